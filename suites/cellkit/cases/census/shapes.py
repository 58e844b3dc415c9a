"""Operators that make, move, join and cut tensors."""

from cellkit.cases.formula import formulas

RESHAPING = formulas("""
reshape(x, [-1, 2, 3])  # f64 f16 bf16 i32 i64 bool c64
reshape(img, [0, -1, 6])
reshape(img, [shape(img)[0], 12, -1])  # f64 f16 bf16 i32 i64 bool c64
reshape(scalar, [1, 1])
flatten(img)  # f64 f16 bf16 i32 i64 bool c64
flatten(img, 1, -2)
unflatten(x, 1, [2, 3])  # f64 f16 bf16 i32 i64 bool c64
squeeze(col, 1)  # f64 f16 bf16 i32 i64 bool c64
squeeze(pixel, [-1, 2])
squeeze(pixel)
squeeze(x, 1)
unsqueeze(x, 1)  # f64 f16 bf16 i32 i64 bool c64
unsqueeze(x, [0, -1])
unsqueeze(scalar, 0)
transpose(x, [1, 0])  # f64 f16 bf16 i32 i64 bool c64
transpose(odd, [0, 2, 3, 1])
transpose(vol, [4, 0, 3, 2, 1])
moveaxis(odd, [1, 2], [-1, 1])  # f64 f16 bf16 i32 i64 bool c64
x.T  # f64 f16 bf16 i32 i64 bool c64
atleast_3d(x)  # f64 f16 bf16 i32 i64 bool c64
flip(x, 1)  # f64 i32 i64 bool c64
flip(odd, [-1, 2])
rot90(odd, 1, [2, 3])  # f64 i32 i64 bool c64
rot90(odd, -2, [1, 3])
roll(x, 2, 1)  # f64 i32 i64 bool c64
roll(odd, [1, -2], [1, -1])
roll(x, 3)
tile(x, [1, 2])  # f64 f16 i32 i64 bool c64
tile(col, [2, 1, 3])
expand(col, [-1, 4])  # f64 f16 bf16 i32 i64 bool c64
expand(row, [2, 3, 6])
expand_as(row, x)  # f64 i32 i64 bool
broadcast_to(scalar, [2, 3])  # f64 f16 bf16 i32 i64 bool c64
broadcast_tensors([col, row])  # f64 f16 i32 i64 bool c64
repeat_interleave(x, 2, 1)  # f64 bf16 i32 i64
repeat_interleave(x, 3)
repeat_interleave(row[:3], pick + 1, 0)  # f64 bf16 i32 i64
meshgrid(row, row2[:4])  # f64 i32 i64 c64
cartesian_prod([row, row2])  # f64 i32 i64 c64
combinations(row, 2)  # f64 i32 i64 c64
shape(x), -x  # f64 f16 bf16 i32 i64 bool c64
""")

JOINING = formulas("""
concat([x, y], 1)  # f64 f16 bf16 i32 i64 bool c64 c128
concat([x, y])
concat([img, img2, img3], -2)
concat([x, col], t(1))
concat([x, hollow], 1)
concat([nothing, x])
concat([x])
stack([x, y])  # f64 f16 bf16 i32 i64 bool c64
stack([x, y, z], -1)
stack([scalar, scalar * 2])  # f64 f16 bf16 i32 i64 c64
hstack([x, col]), vstack([x, y]), dstack([x, y])
column_stack([row, row2])
split(x, 2, 1)  # f64 f16 bf16 i32 i64 bool
split(img, [1, -1, 2], -1)
split(img, [1, 3, 2], -1)
split(img, [1, -1], 1)
chunk(img, 3, 2)  # f64 f16 bf16 i32 i64 bool
tensor_split(mat, 4, 1)  # f64 f16 bf16 i32 i64 bool c64
unbind(seq, 1)  # f64 f16 bf16 i32 i64 bool c64
unbind(grid, -1)
unstack(seq, 1)  # f64 i32 i64 c64
unstack(grid, -1)
block_diag([mat, tall])  # f64 f16 bf16 i32 i64 bool c64
multiplex([mat, mat2], reshape(src[:6] % 2, [6, 1]).astype('int32'))
""")

PADDING = formulas(
    *(
        f"F.pad({arguments}, '{mode}'{layout})"
        for mode in ("constant", "reflect", "replicate", "circular")
        for arguments, layout in (
            ("odd, [1, 2, 0, 3]", ""),
            ("nhwc, [2, 1, 3, 0]", ", data_format='NHWC'"),
            ("line, [2, 1]", ", data_format='NCL'"),
            ("vol, [1, 0, 2, 1, 0, 1]", ", data_format='NCDHW'"),
        )
    ),
    """
F.pad(x, [0, 1, 2, 1], value=0.1)  # f64 bf16 i32 i64 c64
F.pad(img, [1, 1, 2, 0], value=-2.5)
F.pad(img, t([1, 1, 2, 0], 'int32'))
F.zeropad2d(img, [1, 0, 2, 1])  # f64 i32 i64 c64
crop(mat, [2, 3], [1, 2])  # f64 i32 i64
crop(img, [-1, 2, 3, -1], [0, 1, 2, 1])
""",
)

DIAGONALS = formulas("""
diag(row)  # f64 f16 i32 i64 c64
diag(row, -1, 0.5)
diag(mat, 2)
diagflat(tall, 1)  # f64 f16 i32 i64 c64
diag_embed(x)  # f64 i32 i64
diag_embed(x, -1, 0, 2)
diagonal(mat)  # f64 f16 bf16 i32 i64 bool c64
diagonal(odd, 1, -1, 2)
tril(mat)  # f64 f16 i32 i64 bool c64
tril(img, -1)
triu(mat)  # f64 f16 i32 i64 bool c64
triu(img, 2)
diagonal_scatter(mat, row)  # f64 f16 i32 i64 bool c64
diagonal_scatter(mat, row[:4], 2)  # f64 f16 i32 i64 bool c64
vander(row, 3, increasing=True)  # f64 i32 i64 c64
""")

MAKING = formulas("""
full([6], 0.1) + x  # f64 f16 bf16 c64
full(shape(x), 2.5) * x  # f64 f16 bf16 c64
full([2, 3], scalar)  # f64 f16 bf16 i32 i64 bool c64
full_like(x, 0.1) + x  # f64 i32 i64 c64
full_like(x, 7, 'int32') + i.astype('int32')
ones([6]) + x, zeros([6]) - x  # f64 f16 bf16 c64
ones_like(x) + x, zeros_like(x) - x  # f64 i32 i64 c64
empty([0, 6]), empty_like(hollow), -x  # f64 f16 bf16 i32 i64 bool c64
eye(6) * mat  # f64 f16 bf16 c64
eye(6, 4) + tall  # f64 f16 bf16 c64
arange(6) + i
arange(0.5, 2.0, 0.25) * x  # f64 f16 bf16 c64
arange(shape(x)[0]), -x  # f64 f16 bf16 i32 i64 bool c64
arange(pick[0], 9, 2)
range(0, 5, 1) * x  # f64 f16 bf16 c64
linspace(-1, 2, 6) * x  # f64 f16 bf16 c64
linspace(scalar, 5.0, 4)  # f64 f16 bf16 i32 i64 bool
logspace(0.1, 1, 6, 2.0) * x  # f64 f16 bf16 c64
t([0.1, 0.2, 0.3, 0.4, 0.5, 0.6]) * x
t([0.1, 0.2, 0.3, 0.4, 0.5, 0.6], 'float64') * x.astype('float64')
t([True, False, True, True, False, False]) & mask
t([1e-40, -0.0, 3e38, 1e-7, -1e20, 1.0000001]) * unit
maximum(x, -full([6], 1e999)), minimum(x, full([6], 1e999))  # f64 f16 bf16
tril_indices(3, 3, 0) + i[0]
triu_indices(4, 4, 1) + i[0]
F.one_hot(label, 7)
F.one_hot(small, 4)
F.sequence_mask(label, 7)
F.sequence_mask(label, dtype='float32')
shard_index(reshape(label, [-1, 1]), 6, 2, 1, -3)
k = x * 1; assign(y, k); k + x * y  # f64 i32 i64 bool c64
""")

# Tensors with no elements, and with no axes.
EDGES = formulas(
    *(
        f"{line}, -x"
        for line in (
            *("exp(hollow)", "F.relu(nothing)", "hollow + hollow", "nothing * row", "hollow.T"),
            *("reshape(nothing, [3, 0, 2])", "matmul(nothing, mat)", "x[:, 3:3]", "x[x > 99]"),
            *("F.softmax(nothing)", "cast(hollow, 'int32')", "cumsum(hollow, 1)"),
            *("matmul(hollow, hollow, transpose_y=True)", "gather(x, nonzero(row > 99)[:, 0], 1)"),
        )
    ),
    *(
        f"{function}(scalar)"
        for function in (
            *("exp", "abs", "tanh", "F.relu6", "F.sigmoid", "F.gelu", "flatten", "cumsum"),
            *("squeeze", "sort", "F.hardswish"),
        )
    ),
    "F.softmax(scalar) + scalar",
    "F.log_softmax(scalar) + scalar",
    "argmax(scalar), -scalar",
    "scalar * 0.3 - scalar",
)

FAMILIES = [RESHAPING, JOINING, PADDING, DIAGONALS, MAKING, EDGES]
