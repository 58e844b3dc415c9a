"""Activations, and losses."""

from cellkit.cases.formula import formulas

ACTIVATIONS = formulas("""
F.relu(x)  # f64
F.relu6(x * 5)  # f64
F.leaky_relu(x)  # f64
F.leaky_relu(x, 0.3)
F.leaky_relu(x, -1.5)
F.elu(x)  # f64
F.elu(x, 0.3)
F.celu(x)  # f64
F.celu(x, 0.3)
F.selu(x)  # f64
F.selu(x, 1.5, 0.7)
F.gelu(x)  # f64
F.gelu(x, approximate=True)
F.silu(x)  # f64 c64
F.swish(x)  # f64
F.mish(x)  # f64
F.mish(x * 30)  # f64
F.sigmoid(x)  # f64 i32 i64 c64
F.sigmoid(x * 60)  # f64 i32 i64 bool
F.log_sigmoid(x)  # f64 c64
F.hardsigmoid(x * 3)  # f64
F.hardsigmoid(x, 0.4, 0.3)  # f64
F.hardswish(x * 3)  # f64 c64
F.hardtanh(x)  # f64
F.hardtanh(x, -0.3, 0.7)
F.hardshrink(x)  # f64
F.hardshrink(x, 0.9)
F.softshrink(x)  # f64
F.softshrink(x, 0.9)
F.tanhshrink(x * 3)  # f64
F.softsign(x)  # f64 c64
F.softplus(x)  # f64 c64
F.softplus(x, 2)
F.softplus(x, 2, 1)
F.thresholded_relu(x)  # f64
F.thresholded_relu(x, 0.3, value=-2.0)
F.prelu(x, w(1))  # f64
F.prelu(img, w(4))
F.prelu(line, w(4), 'NCL')
F.prelu(nhwc, w(4), 'NHWC')
F.rrelu(x, 0.1, 0.5, training=False)  # f64 f16
F.maxout(img, 2)  # f64
F.maxout(nhwc, 2, -1)
F.glu(x)  # f64
F.glu(img, 1)
incubate.nn.functional.swiglu(x, y)  # f64
incubate.nn.functional.swiglu(x)
F.softmax(x)  # f64
F.softmax(odd, 1)
F.softmax(odd, 0)
F.softmax(x * 100)  # f64
F.softmax(x, -1, 'float64')
F.log_softmax(x)  # f64
F.log_softmax(odd, 1)
incubate.softmax_mask_fuse(img, img2[:, :1])  # f64
F.dropout(x, 0.3, training=False)  # f64 f16 bf16
F.dropout(x, 0.3, training=False, mode='downscale_in_infer')
F.dropout(img, 0.3, [0, 1], training=False, mode='downscale_in_infer')
F.alpha_dropout(x, 0.3, training=False) * 2  # f64 f16 bf16 i32 i64 bool c64
""")

LOSSES = formulas("""
F.mse_loss(x, y)  # f64 i32 i64 c64
F.l1_loss(x, y, 'sum')  # f64 i32 i64 c64
F.smooth_l1_loss(x, y)  # f64
F.smooth_l1_loss(x, y, 'none', 0.4)
F.square_error_cost(x, y)  # f64 i32 i64 c64
F.log_loss(unit[:, :1], unit2[:, :1], 0.05)
F.binary_cross_entropy(unit, unit2)  # f64
F.binary_cross_entropy(unit, unit2, v(6), 'none')
F.binary_cross_entropy_with_logits(x, unit)  # f64
F.binary_cross_entropy_with_logits(x, unit, v(6), 'sum', pos)
F.sigmoid_focal_loss(x, unit, alpha=0.4, gamma=1.5)  # f64
F.cross_entropy(x, label)  # f64
F.cross_entropy(x, label, v(6), ignore_index=2, reduction='none')
F.cross_entropy(x, F.softmax(y), soft_label=True)  # f64
F.cross_entropy(unit, label, use_softmax=False)
F.cross_entropy(x, label, label_smoothing=0.2)
F.softmax_with_cross_entropy(x, unsqueeze(label, 1), return_softmax=True)  # f64
F.nll_loss(x, label)  # f64
F.nll_loss(x, label, v(6), 2, 'none')
F.kl_div(x, unit)  # f64
F.kl_div(x, y, 'sum', log_target=True)
F.kl_div(x, unit, 'batchmean')  # fixed
F.label_smooth(unit)  # f64
F.label_smooth(unit, v(1, 6), 0.3)
F.margin_ranking_loss(x, y, sign(z), 0.3)  # f64
F.hinge_embedding_loss(x, sign(y), 0.4)  # f64
F.cosine_embedding_loss(x, y, label % 2 * 2 - 1, 0.1)  # f64
F.triplet_margin_loss(x, y, z, 2.0, 1, swap=True)  # f64
F.soft_margin_loss(x, sign(y))  # f64 i32 i64 c64
F.multi_margin_loss(x, label, 2, 0.7)  # f64
F.multi_label_soft_margin_loss(x, round(unit))  # f64 c64
F.poisson_nll_loss(x, pos, full=True)  # f64 c64
F.gaussian_nll_loss(x, y, pos)  # f64
F.dice_loss(unit, unsqueeze(label, 1))  # f64
F.npair_loss(x, y, label.astype('float32'))
F.hsigmoid_loss(x, label, 6, w(5, 6), w(5, 1))  # f64
F.ctc_loss(reshape(mat, [6, 2, 3]), t([[1, 2], [2, 2]], 'int32'), t([6, 5]), t([2, 1]))
F.ctc_loss(reshape(mat, [6, 2, 3]), t([[0, 1], [1, 1]], 'int32'), t([6, 5]), t([2, 1]), 2, 'none')
F.rnnt_loss(reshape(mat, [1, 4, 3, 3]), t([[1, 2]], 'int32'), t([4], 'int32'), t([2], 'int32'))
incubate.identity_loss(x, 'mean')  # f64
metric.accuracy(mat, reshape(src[:6], [6, 1]), 3), -mat  # f64
nn.functional.loss.edit_distance(small, small[:, ::-1], False, None, label + 1, 6 - label)
text.viterbi_decode(seq, mat, label % 5 + 1)  # f64
text.viterbi_decode(seq, mat, label % 5 + 1, include_bos_eos_tag=False)
""")

FAMILIES = [ACTIVATIONS, LOSSES]
