"""Products, norms, decompositions and transforms."""

from cellkit.cases.formula import formulas

PRODUCTS = formulas("""
matmul(x, mat)  # f64 i32 i64 c64 c128
matmul(seq, seq2, transpose_y=True)
matmul(seq, seq2, transpose_x=True)
matmul(tall, seq, True, True)
matmul(img, tall)
matmul(mat, img)
matmul(row, row2)
matmul(x, row)
matmul(row, img)
matmul(unsqueeze(seq, 1), img)  # f64 i32 i64 c64
mm(x, tall)  # f64 i32 i64 c64
bmm(sq, sq2)  # f64
mv(mat, row)  # f64
dot(row, row2)  # f64 i32 i64 c64
dot(x, y)
inner(x, mat)  # f64 i32 i64 c64
outer(row, row2)  # f64 bf16 i32 i64 bool c64
vecdot(x, y)  # f64 i32 i64 c64
kron(col, tall)  # f64 f16 i32 i64 c64
cross(x[:, :3], y[:, :3], 1)  # f64 i32 i64 c64
cross(grid, grid * grid, -2)  # f64 i32 i64 c64
addmm(y, x, mat)  # f64
addmm(row, x, mat, beta=0.3, alpha=-1.7)
baddbmm(sq, sq2, sq)  # f64
baddbmm(sq, sq2, sq, beta=0.3, alpha=-1.7)
tensordot(img, mat, 2)  # fixed f64 i32 i64 c64
tensordot(seq, tall, [[2], [0]])  # fixed
einsum('bij,bkj->bik', seq, seq2)  # f64 c64
einsum('...ii->...i', sq)
einsum('bi,ij,bj->b', x, mat, y)
einsum('i,j', row, row2)
einsum('bchw->wb', odd)
linalg.multi_dot([mat, mat2, tall])  # f64
linalg.matrix_power(sq, 3)  # fixed f64 c64
linalg.matrix_power(one_sq, -2)
F.linear(x, w(6, 4), w(4))  # f64
F.linear(seq, tall)
compat.nn.functional.linear(seq, w(4, 6), w(4))  # f64
F.bilinear(x, y, w(3, 6, 6), w(1, 3))  # f64
F.cosine_similarity(x, y)  # f64
F.cosine_similarity(img, img2, -1, 0.5)
F.pairwise_distance(x, y, 3.0, 0.1, True)  # f64
cdist(seq, seq2)  # f64 c64
cdist(seq, seq2, 1.0)
pdist(mat)  # f64 c64
linalg.cov(tall, rowvar=False, ddof=False)  # f64
linalg.corrcoef(tall)  # f64
""")

NORMS = formulas("""
linalg.norm(x)  # f64 c64
linalg.norm(x, 1, -1, keepdim=True)
linalg.norm(x, 3, 1)
linalg.norm(x, 1e999, 1)
linalg.norm(ties, 0, 1)
linalg.norm(img, 'fro', [2, 3])
linalg.matrix_norm(sq, 'nuc')  # f64 c64
linalg.matrix_norm(sq, -1, keepdim=True)
linalg.vector_norm(img, 1.5, [1, 2])  # f64 c64
linalg.cond(one_sq)  # f64 c64
F.normalize(x)  # f64
F.normalize(img, 1, -1, 4.0)
""")

DECOMPOSITIONS = formulas("""
linalg.det(sq)  # f64 c64
linalg.slogdet(sq)  # f64 c64
compat.slogdet(sq)  # f64 c64
linalg.inv(sq)  # f64 c64
linalg.pinv(tall)  # f64 c64
linalg.pinv(spd, hermitian=True)
linalg.solve(sq, sq2)  # f64
linalg.solve(one_sq, row[:4])  # f64
linalg.triangular_solve(sq, sq2)  # f64 c64
linalg.triangular_solve(sq, sq2, upper=False, transpose=True, unitriangular=True)
linalg.cholesky(spd)  # f64
linalg.cholesky(spd, upper=True)
linalg.cholesky_solve(sq, linalg.cholesky(spd))  # f64
linalg.cholesky_solve(sq, linalg.cholesky(spd, True), True)
linalg.cholesky_inverse(tril(one_sq))  # f64 c64
a, b, c, d = linalg.lstsq(tall, mat); a, c  # f64
a, b, c, d = linalg.lstsq(tall, mat, driver='gelsd'); a, b, c, d
linalg.lu(sq)  # f64 c64
linalg.lu(tall, get_infos=True)
a, p = linalg.lu(sq); linalg.lu_unpack(a, p)  # f64 c64
a, p = linalg.lu(one_sq); linalg.lu_solve(tall[:4], a, p)  # f64 c64
linalg.qr(sq)  # f64 c64
linalg.qr(tall, 'complete')
linalg.qr(tall, 'r')
linalg.svd(sq)  # f64 c64
linalg.svd(tall, full_matrices=True)
linalg.svdvals(sq)  # f64
a, b = linalg.eig(sq); as_real(a), as_real(b)
as_real(linalg.eigvals(sq))
linalg.eigh(spd)  # f64 c64
linalg.eigh(sq, 'U')
linalg.eigvalsh(spd)  # f64 c64
linalg.eigvalsh(sq, 'U')
linalg.matrix_rank(mat * (row > 0).astype('float32')), -mat
linalg.matrix_rank(mat, 1.5), -mat  # f64 c64
linalg.matrix_rank(spd, abs(scalar), hermitian=True), -spd  # f64 c64
linalg.matrix_rank(mat, atol=0.5, rtol=0.3), -mat
linalg.matrix_exp(one_sq / 4)  # f64 i32 i64 bool
linalg.householder_product(tall, row[:4])  # f64 i32 i64 c64
""")

TRANSFORMS = formulas("""
as_real(fft.fft(x))
as_real(fft.fft(complex(x, y), 8, 1, 'ortho'))
as_real(fft.ifft(complex(x, y), 4, norm='forward'))
as_real(fft.rfft(x))
as_real(fft.rfft2(odd, [6, 8], norm='ortho'))
fft.irfft(complex(x, y))
fft.irfftn(complex(img, img2), [5, 7], [-2, -1], 'forward')
fft.hfft(complex(x, y))
as_real(fft.ihfft(x))
as_real(fft.fftn(odd, axes=[1, 3]))
fft.fftfreq(6, 0.5) * x  # f64 f16 bf16 c64
signal.frame(wave, 8, 3)  # f64 i32 i64 c64
signal.frame(row, 4, 1, axis=0)
signal.overlap_add(seq, 2)  # f64 i32 i64 c64
signal.overlap_add(tall, 3, axis=0)
as_real(conj(signal.stft(wave, 8)))
as_real(conj(signal.stft(wave, 8, 3, 6, v(6))))
as_real(conj(signal.stft(wave, 8, 3, center=False, normalized=True, onesided=False)))
signal.istft(complex(seq, seq2), 8, 2)
audio.features.MelSpectrogram(sr=64, n_fft=16, hop_length=4, n_mels=3, f_min=1.0)(wave)  # f64
""")

FAMILIES = [PRODUCTS, NORMS, DECOMPOSITIONS, TRANSFORMS]
