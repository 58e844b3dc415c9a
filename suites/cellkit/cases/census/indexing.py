"""Reading and writing parts of a tensor."""

from cellkit.cases.formula import formulas

READING = formulas("""
x[:, 1:4]  # f64 f16 bf16 i32 i64 bool c64
x[0]
x[-1, -2]
img[:, 1]
img[:, ::-1]
x[:, ::-1]
img[..., 1::2]
img[:, :, 4:0:-2]
img[:, -3:-1, None, 2:99]
img[:, :, -99:2]
x[:, pick]
x[:, [4, 0, -1]]
mat[pick, pick2]
img[:, :, pick, 1:3]
x[mask]
x[:, row > 0]  # f64 f16 bf16 i32 i64 bool c64
x[:, pick[0]]  # f64 f16 bf16 i32 i64 bool c64
x[:, : pick[0] + 1]  # f64 f16 bf16 i32 i64 bool c64
slice(img, [1, -1], [1, -4], [3, 99])  # f64 f16 bf16 i32 i64 bool c64
slice(x, [1], [pick[0]], [6])  # f64 f16 bf16 i32 i64 bool c64
strided_slice(x, [1], [0], [6], [2])  # f64 f16 bf16 i32 i64 bool c64
strided_slice(img, [2, 3], [5, -1], [0, -7], [-2, -1])
gather(x, pick, 1)  # f64 bf16 i32 i64 bool c64
gather(mat, pick)
gather(img, pick, -1)
gather(mat, pick[0])  # f64 bf16 i32 i64 bool c64
gather_nd(mat, stack([pick, pick2], 1))  # f64 i32 i64 c64
gather_nd(mat, reshape(pick, [3, 1]))  # f64 i32 i64 bool c64
index_select(x, pick, 1)  # f64 bf16 i32 i64 bool c64
index_select(img, pick.astype('int32'), -2)
index_sample(x, idx)  # f64 i32 i64 c64
take(x, pick)  # f64 bf16 i32 i64 bool c64
take(x, i * 3, mode='wrap')  # f64 bf16 i32 i64 bool c64
take(x, i * 3, mode='clip')
take_along_axis(x, idx, 1)  # f64 i32 i64
take_along_axis(x, idx - 6, -1, broadcast=False)  # f64 i32 i64
masked_select(x, mask)  # f64 f16 bf16 i32 i64 bool c64
masked_select(x, row > 0)  # f64 f16 bf16 i32 i64 bool c64
F.embedding(label, w(6, 4))
F.embedding(small, w(5, 3), padding_idx=2)
F.embedding(small.astype('int32'), w(5, 3), padding_idx=-2, sparse=True)
F.embedding(idx, mat)  # f64 f16 bf16 c64
F.gather_tree(reshape(i, [-1, 3, 2]), reshape(small % 2, [-1, 3, 2]))
""")

WRITING = formulas(
    """
k = x * 1; k[:, 1:3] = 0.1; k  # f64 f16 bf16 i32 i64 bool c64
k = x * 1; k[0] = row; k
k = x * 1; k[:, ::2] = y[:, :3]; k  # f64 f16 bf16 i32 i64 bool c64
k = x * 1; k[:, ::-2] = y[:, :3]; k
k = img * 1; k[:, -1, None, 2:] = scalar; k
k = x * 1; k[mask] = 2.5; k
k = x * 1; k[:, pick] = y[:, :3]; k
k = mat * 1; k[pick, pick2] = row[:3]; k
k = mat * 1; k[pick] = -1.5; k
k = x * 1; k[:, 1:3] += y[:, :2]; k  # f64 i32 i64 c64
k = x * 1; before = k * 2; k[:, 0] = 5; before, k  # f64 f16 bf16 i32 i64 bool c64
scatter(mat, pick, mat2[:3])  # f64 i32 i64
scatter(mat, src[:6], mat2, overwrite=False)
scatter_nd(reshape(pick, [3, 1]), mat[:3], [7, 6])  # f64 i32 i64
scatter_nd_add(mat, stack([pick, pick2], 1), row[:3])  # f64 i32 i64
put_along_axis(x, idx, y[:, :3], 1)  # f64 i32 i64
put_along_axis(x, idx, 0.1, -1)
index_add(mat, pick, 0, mat2[:3])  # f64 f16 i32 i64
index_add(x, pick, -1, y[:, :3])
index_fill(x, pick, 1, 0.1)  # f64 f16 bf16 i32 i64 bool c64
index_put(mat, (pick, pick2), row[:3])  # f64 f16 bf16 i32 i64 bool c64
index_put(mat, (src[:6], dst[:6]), row, accumulate=True)  # f64 f16 bf16 i32 i64 bool c64
masked_fill(x, mask, 0.1)  # f64 f16 bf16 i32 i64 bool c64
masked_fill(x, row > 0, scalar)  # f64 f16 bf16 i32 i64 bool c64
masked_scatter(x, mask, y)  # f64 i32 i64 bool c64
select_scatter(mat, row, 1, 2)  # f64 f16 bf16 i32 i64 bool c64
slice_scatter(mat, tall[:, :2], [1], [1], [5], [2])  # f64 f16 bf16 i32 i64 bool c64
k = x * 1; k.add_(y); k * y  # f64 i32 i64 c64
k = x * 1; F.relu_(k); k  # f64
k = x * 1; k.reshape_([-1, 3]); k  # f64 f16 bf16 i32 i64 bool c64
""",
    *(
        f"put_along_axis(x, small, y, 1, '{how}', include_self={own})"
        for how in ("add", "mul", "mean", "amax", "amin")
        for own in (True, False)
    ),
)

LISTS = formulas("""
a = tensor.array_write(x, t([0])); tensor.array_write(y, t([1]), a);
    tensor.array_read(a, t([1])) - tensor.array_read(a, t([0]))
a = tensor.create_array('float32', [x, y]); tensor.manipulation.tensor_array_to_tensor(a, 1)
a = tensor.create_array('float32', [x, y, z]); concat(a, 1), stack(a)
a = tensor.create_array('float32', [x, y, z]); a.pop(1), a[0]
a = tensor.create_array('float32', [x, y, z]); concat(a[1:3])
static.nn.cond(x[0, 0] > y[0, 0], lambda: x * 2, lambda: x - y)
static.nn.while_loop(lambda n, k: n < pick[0], lambda n, k: (n + 1, k * 1.5), [t(0), x])
""")

GRAPHS = formulas(
    *(f"geometric.segment_{how}(mat, sort(src[:6]))" for how in ("sum", "mean", "max", "min")),
    *(f"geometric.send_u_recv(mat, src, dst, '{how}')" for how in ("sum", "mean", "max")),
    """
geometric.send_u_recv(mat, src, dst, 'min', out_size=8)  # f64 i32 i64
geometric.send_ue_recv(mat, w(8, 6), src, dst)  # f64
geometric.send_ue_recv(mat, w(8, 1), src, dst, 'mul', 'max')
geometric.send_uv(mat, mat2, src, dst)  # f64 i32 i64
geometric.send_uv(mat, mat2, src, dst, 'div')
geometric.reindex_graph(pick, src, t([3, 1, 4], 'int32'))
geometric.sample_neighbors(src, t([0, 2, 3, 5, 6, 7, 8]), pick, 4)
geometric.weighted_sample_neighbors(src, t([0, 2, 3, 5, 6, 7, 8]), v(8), pick, 4)
incubate.graph_khop_sampler(src, t([0, 2, 3, 5, 6, 7, 8]), pick, [4])
""",
)

FAMILIES = [READING, WRITING, LISTS, GRAPHS]
