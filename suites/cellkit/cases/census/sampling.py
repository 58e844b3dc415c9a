"""Random operators. Eager mode and each loader get the same seed before each run."""

from cellkit.cases.formula import formulas

SAMPLING = formulas("""
uniform([6], min=-2, max=3) + x
uniform(shape(x), seed=7) + x
randn([6]) + x
normal(1.5, 0.3, [6]) + x
normal(x, pos)
randint(-5, 50, [6]) + i
randint_like(i, 0, 50) + i
randperm(6) + i
bernoulli(unit)
poisson(pos)
binomial(abs(i) + 5, unit)
multinomial(unit, 3)
multinomial(unit, 9, replacement=True)
standard_gamma(pos)
k = x * 1; tensor.random.exponential_(k, 2.0) + x
distribution.Dirichlet(pos).sample()
F.gumbel_softmax(x, 0.5)
F.gumbel_softmax(x, hard=True, axis=0)
F.class_center_sample(label, 9, 5)[0], -label
""")

FAMILIES = [SAMPLING]
