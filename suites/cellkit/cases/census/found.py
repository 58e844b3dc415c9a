"""Small graphs that were found to fail, though each operator is right by itself."""

from cellkit.cases.formula import formulas

NEIGHBOURS = formulas("""
matmul(F.conv2d(img, w(4, 4, 3, 3), padding=1), w(6, 6))
matmul(x, F.conv2d_transpose(img, w(4, 4, 3, 3), padding=1))
split(F.conv2d_transpose(img, w(4, 4, 3, 3), padding=1), 2, 1)
F.sigmoid(F.gelu(F.linear(x, w(6, 6), w(6))))
F.leaky_relu(compat.nn.functional.linear(x, w(4, 6), w(4)))
transpose(squeeze(img, 2), [0, 1, 3, 2])
F.prelu(reshape(img, [0, 0, 36]), w(1))
F.conv3d(-vol_Nx2x5x6x4, w(3, 4, 2, 2, 2), padding='SAME', data_format='NDHWC')
k = unique_consecutive(small, True, True)[2]; k // k
sort(incubate.graph_khop_sampler(src, t([0, 2, 3, 5, 6, 7, 8]), pick, [4])[2])
""")

BRANCHES = formulas("""
k = x + y; cumsum(k, 1), k
k = F.linear(y, w(6, 4), w(4)); F.poisson_nll_loss(k, k, full=True), k
k = exp(x); F.dropout(k, 0.3, training=False, inplace=True), k + y
exp(x), exp(x)
(x * 2, y * 2)[0]
""")

OPEN_AXES = formulas("""
trapezoid(x_N, dx=0.3)
tensor_split(x_6xN, 4, 1)
squeeze(x_6xN, 1).T
pdist(squeeze(x_6xN, 1))
cumulative_trapezoid(x_N, y_N)
inner(x, y)
block_diag([mat, x])
pdist(x)
vander(x_N, 3, increasing=True)
combinations(x_N, 2)
""")

EDGES = formulas("""
scalar // 0.3
inner(scalar, x)
cummin(scalar)
repeat_interleave(scalar, 3)
img[:, 3:3], -img
pixel[:, 3:3], -pixel
cumulative_trapezoid(col, x_Nx1), -col
big - 1
fmax(x, full_like(y, 1e999 * 0))
""")

BACKWARD = formulas("""
einsum('bchw,bcwk->bhk', img, img)
nn.LSTM(6, 4, direction='bidirect')(seq)[0]
""")

FAMILIES = [BACKWARD, NEIGHBOURS, BRANCHES, OPEN_AXES, EDGES]
