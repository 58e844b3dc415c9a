"""Reductions, scans, sorting and searching."""

from cellkit.cases.formula import formulas

# Over everything, one axis, a negative one that is kept, several at once, and a 0-d tensor.
REDUCTIONS = formulas(
    *(
        f"{function}({arguments})"
        for function in (
            *("sum", "mean", "max", "min", "amax", "amin", "prod", "logsumexp", "nansum"),
            *("nanmean",),
        )
        for arguments in (
            *("x", "img, 1", "img, -1, keepdim=True", "odd, [0, -1]"),
            *("odd, [2, 3], keepdim=True", "scalar"),
        )
    ),
    """
sum(x, 1)  # f64 f16 bf16 i32 i64 bool c64 c128
mean(x, 1)  # f64 i32 i64 c64
max(x, 1)  # f64 i32 i64
min(x, 1)  # f64 i32 i64
amax(x, 1)  # f64 i32 i64
amin(x, 1)  # f64 i32 i64
prod(x, 1)  # f64 i32 i64 c64
logsumexp(x, 1)  # f64 i32 i64
sum(x, 1, dtype='float64')
sum(mask, 1)
sum(x, [], keepdim=True)
sum(hollow, 1) + col  # f64 i64 c64
sum(nothing, 0) + x
nansum(log(x), 1), nanmean(log(concat([x, pos], 1)), 1)  # f64 i32 i64 c64
all(mask, 0)
any(mask, 0)
all(img > -1, [-1], keepdim=True)  # f64 f16 bf16 i32 i64 c64
any(img > 2, [1, 3])  # f64 f16 bf16 c64
count_nonzero(ties, 1)  # f64 f16 bf16 i32 i64 bool
std(x, 1)  # f64 i32 i64
std(odd, [1, -1], unbiased=False, keepdim=True)
var(x, 1)  # f64 i32 i64
var(odd, [0, 2], unbiased=False, keepdim=True)
median(x, 1)  # f64 f16 bf16 i32 i64 bool c64
median(odd, -1, keepdim=True)
median(x, 1, mode='min')
median(x)
nanmedian(x, 1)  # f64 i32 i64
nanmedian(log(concat([x, pos], 1)), [1], keepdim=True)  # f64 i32 i64
quantile(x, 0.3, 1)  # f64
quantile(odd, [0.25, 0.8], -1, keepdim=True)
quantile(x, 0.3, 1, interpolation='nearest')
nanquantile(x, 0.6, 1)  # f64
reduce_as(img, mat)  # f64 f16 bf16 i32 i64 bool c64
dist(x, y)  # f64
dist(x, row, 1)
dist(x, y, 3)
renorm(seq, 2, 1, 1.5)  # f64
renorm(seq, 1, -1, 4.0)
trace(mat)  # f64 f16 i32 i64 c64
trace(img, -1, 2, -1)
numel(x), -x  # f64 f16 bf16 i32 i64 bool c64
trapezoid(x, dx=0.3)  # f64
cumulative_trapezoid(x, y, axis=-1)  # f64
""",
)

SCANS = formulas("""
cumsum(x, 1)  # f64 i32 i64 c64
cumsum(x)
cumsum(odd, -2, dtype='float64')
cumprod(x, 1)  # f64 i32 i64 c64
cumprod(odd, -2)
cummax(x, 1)  # f64 i32 i64
cummax(ties, -1, 'int32')
cummin(x, 1)  # f64 i32 i64
cummin(ties)
logcumsumexp(x, 1)  # f64 i32 i64
logcumsumexp(x)
diff(x)  # f64 bf16 i32 i64 bool c64
diff(x, 2, 1, prepend=col)
""")

ORDER = formulas("""
argmax(x, 1)  # f64 i32 i64
argmax(x)
argmax(ties, -1, keepdim=True, dtype='int32')
argmin(x, 1)  # f64 i32 i64
argmin(odd, -2, keepdim=True)
sort(x)  # f64 f16 bf16 i32 i64
sort(odd, 1, descending=True)
argsort(x)  # f64 f16 bf16 i32 i64
argsort(ties, -1, descending=True, stable=True)
topk(x, 2)  # f64 f16 i32 i64
topk(odd, 3, -2, largest=False)
topk(x, t(2))
kthvalue(x, 2)  # f64 i32 i64
kthvalue(odd, 3, 1, keepdim=True)
mode(ties)  # f64 i32 i64
mode(ties, 0, keepdim=True)
unique(ties)  # f64 i32 i64
unique(i, True, True, True)
unique(small, axis=1, return_counts=True, dtype='int32')
unique_consecutive(ties)  # f64 i32 i64
unique_consecutive(small, True, True, axis=1)
searchsorted(sort(row), x)  # f64 i32 i64
searchsorted(sort(ties), ties2, out_int32=True, right=True)
bucketize(x, sort(row))  # f64 i32 i64
nonzero(ties)  # f64 bf16 i32 i64 bool
nonzero(ties, as_tuple=True)
bincount(src)
bincount(pick, row[:3], minlength=9)  # f64 i32 i64
histogram(x, 4, -1, 1)  # f64 i32 i64
histogram(x, 5)
histogram(x, 4, -1, 1, weight=pos, density=True)
histogram_bin_edges(x, 4)  # f64 i32 i64
compat.max(x, dim=1)  # f64 i32 i64
compat.min(x, dim=-1, keepdim=True)  # f64 i32 i64
""")

FAMILIES = [REDUCTIONS, SCANS, ORDER]
