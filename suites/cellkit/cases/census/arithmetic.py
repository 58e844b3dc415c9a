"""Element-wise operators: functions of one value, and of two."""

from cellkit.cases.formula import formulas

UNARY = formulas("""
abs(x)  # f64 i32 i64 c64 c128
acos(unit)  # f64 c64
acosh(pos + 1)  # f64 i32 i64 c64
angle(x)  # f64 c64
asin(unit)  # f64 c64
asinh(x)  # f64 i32 i64 c64
assign(x)  # f64 f16 bf16 i32 i64 bool c64
atan(x)  # f64 i32 i64 c64
atanh(unit)  # f64 c64
ceil(x)  # f64 f16 bf16 i32 i64
clone(x)  # f64 f16 bf16 i32 i64 bool c64
conj(x)  # f64 i32 i64 c64
cos(x)  # f64 i32 i64 c64
cosh(x)  # f64 i32 i64 c64
deg2rad(x)  # f64 f16 bf16 i32 i64 bool c64
digamma(pos)  # f64 i32 i64
erf(x)  # f64 f16 i32 i64
erfinv(unit)  # f64
exp(x)  # f64 f16 i32 i64 c64 c128
expm1(x)  # f64 f16 i32 i64 c64
floor(x)  # f64 f16 bf16 i32 i64
frac(x)  # f64
gammaln(pos)  # f64
i0(x)  # f64 i32 i64
i0e(x)  # f64 i32 i64
i1(x)  # f64 i32 i64
i1e(x)  # f64 i32 i64
lgamma(pos)  # f64 i32 i64
log(pos)  # f64 f16 bf16 i32 i64 c64
log10(pos)  # f64 f16 bf16 i32 i64 c64
log1p(pos)  # f64 f16 bf16 i32 i64 c64
log2(pos)  # f64 f16 bf16 i32 i64 c64
logit(unit)  # f64
logit(unit, 0.25)  # f64
multigammaln(pos + 1, 2)  # f64
polygamma(pos, 1)  # f64 i32 i64
polygamma(pos, 3)
rad2deg(x)  # f64 f16 bf16 i32 i64 bool c64
reciprocal(pos)  # f64 i32 i64 c64
round(x)  # f64 i32 i64 c64
round(ties)
round(x, decimals=2)  # f64 i32 i64 c64
rsqrt(pos)  # f64 i32 i64
sgn(x)  # f64 c64
sign(x)  # f64 i32 i64 c64
signbit(x)  # f64 i32 i64
sin(x)  # f64 i32 i64 c64
sinc(x)  # f64 c64
sinh(x)  # f64 i32 i64 c64
sqrt(pos)  # f64 i32 i64 c64
square(x)  # f64 i32 i64 c64
stanh(x)  # f64 i32 i64 c64
stanh(x, 0.3, 2.5)  # f64 i32 i64 c64
tan(unit)  # f64 i32 i64 c64
tanh(x)  # f64 i32 i64 c64
trunc(x * 3)  # f64 i32 i64 bool
pow(x, 2)  # f64 i32 i64 c64
pow(pos, -1.3)
pow(pos, 0) + x  # f64 i32 i64 c64
scale(x, 0.1, 0.3)  # f64 f16 bf16 c64
scale(x, -3, 2, bias_after_scale=False)
scale(x, scalar, 1.5)
scale(x, 2, 0.5, act='tanh')
clip(x, -0.3, 0.7)  # f64 i32 i64
clip(x, min=0.1)
clip(x, max=-0.1)
clip(x, -abs(scalar), abs(scalar))  # f64 i32 i64
increment(scalar * 1, 2.5)  # f64 i32 i64 bool
isfinite(1 / ties)  # f64 i32 i64 bool
isinf(1 / ties)  # f64 i32 i64 bool
isnan(log(x))  # f64 f16 bf16 i32 i64
isneginf(-1 / ties)  # f64 i32 i64 bool
isposinf(1 / ties)  # f64 i32 i64 bool
nan_to_num(log(ties), 0.5, 7, -7)  # f64 i32 i64
frexp(x)  # f64
x.detach() * 2  # f64 f16 bf16 i32 i64 bool c64
x.cpu() * 2  # f64 f16 bf16 i32 i64 bool c64
amp.debugging.check_numerics(x, 'op', 'x')  # f64 f16 bf16
-x  # f64 f16 bf16 i32 i64 bool c64
""")

BINARY = formulas("""
add(x, y)  # f64 i32 i64 bool c64 c128
subtract(x, y)  # f64 bf16 i32 i64 c64
multiply(x, y)  # f64 bf16 i32 i64 bool c64 c128
divide(x, y)  # f64 i32 i64 c64 c128
divide(i, j, rounding_mode='trunc')
divide(x, pos, rounding_mode='floor')
floor_divide(x, y)  # f64 f16 bf16 i32 i64
remainder(x, y)  # f64 i32 i64 c64
pow(pos, y)  # f64 bf16 i32 i64 c64
maximum(x, y)  # f64 bf16 i32 i64
minimum(x, y)  # f64 bf16 i32 i64
fmax(x, y)  # f64 i32 i64
fmin(x, y)  # f64 i32 i64
fmax(log(x), y), fmin(log(x), y)  # f64
atan2(x, y)  # f64 f16 i32 i64
copysign(x, y)  # f64 f16 bf16 i32 i64 bool
heaviside(ties, y)  # f64 i32 i64
hypot(x, y)  # f64 i32 i64 c64
ldexp(x, small)  # f64 f16 bf16 i32 i64 bool c64
logaddexp(x, y)  # f64 i32 i64
nextafter(x, y)  # f64
gammainc(pos, pos2)  # f64
gammaincc(pos, pos2)  # f64
lerp(x, y, 0.3)  # f64
lerp(x, row, unit)  # f64
add_n([x, y, z])  # f64 f16 bf16 i32 i64 c64
gcd(i, j)  # fixed
lcm(i, j)  # fixed
x + 0.1  # f64 f16 bf16 i32 i64 bool c64
x + 0.1, -x
tanh(x) + 0.1
-x, w(6) + 0.1
tanh(x + 0.1)  # f64
tanh(x) * 1
x - 3  # f64 f16 bf16 i32 i64 bool c64
2.5 - x
x * 0.1  # f64 f16 bf16 i32 i64 bool c64
x / 3  # f64 f16 bf16 i32 i64 bool c64
3 / pos
x // 0.3  # f64 f16 bf16 i32 i64 bool
x % 0.7  # f64 i32 i64 bool c64
2 ** x
x ** 3
i / j
i // j
i % j
i * 0.5
x + y.astype('float64')
""")

# A row, a column, both ways at once, a 0-d tensor on either side, and ranks that differ by two.
BROADCASTS = formulas(
    *(
        f"{function}({operands})"
        for function in ("add", "subtract", "multiply", "divide", "maximum", "remainder")
        for operands in (
            *("x, row", "row, x", "x, col", "col, row", "x, scalar", "scalar, x"),
            *(
                "scalar, scalar * 3",
                "img, mat",
                "mat, img",
                "img, w(4, 1, 1)",
                "w(1, 4, 1, 1), img",
            ),
        )
    )
)

LOGIC = formulas("""
equal(ties, ties2)  # f64 f16 bf16 i32 i64 bool
not_equal(ties, ties2)  # f64 f16 bf16 i32 i64 bool
greater_than(ties, ties2)  # f64 f16 bf16 i32 i64 bool c64
greater_equal(ties, ties2)  # f64 f16 bf16 i32 i64 bool c64
less_than(ties, ties2)  # f64 f16 bf16 i32 i64 bool c64
less_equal(ties, ties2)  # f64 f16 bf16 i32 i64 bool c64
x > 0.1
col <= row  # f64 f16 bf16 i32 i64 bool c64
equal_all(x[0, 0] > 0, x[0, 1] > 0), equal_all(x, x), -x  # f64 i32 i64 bool
isclose(x, y, 0.5, 0.1)  # f64 c64
isclose(log(x), log(x), equal_nan=True), isclose(log(x), log(x))  # f64 i32 i64
allclose(x, x + 0.01, 0.0, 0.02), allclose(x, x + 0.01, 0.0, 0.005), -x  # f64
logical_and(mask, mask2)
logical_or(mask, mask2)
logical_xor(mask, mask2)
logical_not(mask)
logical_and(ties, ties2)  # f64 i32 i64 bool
bitwise_and(i, j)
bitwise_or(i, j)
bitwise_xor(i, j)
bitwise_not(i)
mask & mask2, mask | mask2, mask ^ mask2, ~mask
bitwise_left_shift(i, small)
bitwise_right_shift(i, small)
bitwise_right_shift(i, small, is_arithmetic=False)
where(mask, x, y)  # f64 i32 i64 bool c64
where(col > 0, row, x)  # f64 i32 i64 bool c64
where(mask, 0.1, x)  # f64 f16 bf16 c64
where(mask)
isin(i, pick)  # fixed
isin(src, pick, invert=True)
is_empty(x), is_empty(hollow), -x  # f64 i32 i64
""")

# An integer that has been through a float comes back as another.
LARGE_INTEGERS = formulas(
    *(
        line.replace("BIG", name)
        for name in ("big", "big32")
        for line in (
            *("-(BIG + 2)", "abs(BIG - 1)", "BIG * 3", "BIG // 3", "BIG % 10", "-BIG", "abs(BIG)"),
            *("BIG + BIG", "sum(BIG, 1)", "max(BIG, 1)", "cumsum(BIG, 1)", "argmax(BIG, 1)"),
            *("sort(BIG)", "clip(BIG, 0)", "concat([BIG, BIG], 1)", "BIG[:, 1:4]", "BIG.T"),
            *("reshape(BIG, [-1, 2, 3])", "tile(BIG, [1, 2])", "BIG.astype('float64')"),
        )
    ),
    """
abs(i + 16777217)
abs(i + 9007199254740993)
i * 16777217
full_like(i, 9007199254740993) + i
full([6], 9007199254740993, 'int64') + i
t([9007199254740993, 1, 2, 3, 4, 5]) + i
arange(16777217, 16777223) + i
clip(big32, 16777617, 16778617)
maximum(big, big2)
big > big2
big32 > 16778217
F.pad(big, [0, 0, 1, 1], value=16777217)
k = big * 1; k[:, 0] = 9007199254740993; k
masked_fill(i, mask, 16777217)
""",
)

CASTS = formulas(
    *(f"cast(x * 9, '{dtype}')" for dtype in ("float64", "float16", "int8", "int32", "int64")),
    """
cast(ties, 'bool')
cast(pos * 90, 'uint8')
cast(cast(x, 'bfloat16'), 'float32')
cast(cast(x * 900, 'int16'), 'int32')
cast(cast(x * 9, 'int32'), 'float32')
cast(i, 'float32')
cast(mask, 'float32')
cast(big, 'int32')
cast(x, 'bfloat16')
complex(x, y)
as_real(complex(x, row))
as_real(polar(pos, x))
c = complex(x, y); real(c), imag(c), angle(c), abs(c)
as_real(as_complex(grid) * 2)
""",
)

FAMILIES = [UNARY, BINARY, BROADCASTS, LOGIC, LARGE_INTEGERS, CASTS]
