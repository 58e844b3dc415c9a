"""Convolutions, pooling, normalisation, resampling, recurrence and attention."""

from cellkit.cases.formula import formulas

CONVOLUTIONS = formulas("""
F.conv1d(line, w(3, 4, 3))  # f64
F.conv1d(line, w(4, 2, 2), w(4), 2, 'SAME', 1, 2)
F.conv1d(seq, w(3, 6, 2), padding=[1, 2], dilation=2, data_format='NLC')
F.conv2d(img, w(3, 4, 3, 3))  # f64
F.conv2d(odd, w(3, 4, 3, 2), w(3), [2, 1], [1, 0, 2, 1])
F.conv2d(odd, w(3, 4, 2, 2), stride=2, padding='SAME')
F.conv2d(odd, w(3, 4, 2, 2), padding='SAME', dilation=2)
F.conv2d(odd, w(3, 4, 2, 2), padding='VALID', dilation=[3, 2])
F.conv2d(img, w(6, 2, 3, 3), groups=2)
F.conv2d(img, w(4, 1, 3, 3), padding=1, groups=4)
F.conv2d(img, w(8, 1, 3, 3), w(8), 2, 2, 2, 4)
F.conv2d(nhwc, w(3, 4, 3, 2), w(3), data_format='NHWC')
F.conv2d(nhwc, w(4, 1, 3, 3), groups=4, data_format='NHWC')
F.conv2d(img, reshape(mat, [1, 4, 3, 3]))  # f64
nn.Conv2D(4, 3, 3, padding=2, padding_mode='reflect')(img)  # f64
F.conv3d(vol, w(3, 4, 2, 2, 2))  # f64
F.conv3d(vol, w(4, 2, 2, 3, 1), w(4), [2, 1, 2], 1, [1, 2, 1], 2)
F.conv3d(vol, w(4, 1, 2, 2, 2), w(4), groups=4)
F.conv3d(vol, w(3, 4, 2, 2, 2), padding='SAME', data_format='NDHWC')
F.conv1d_transpose(line, w(4, 3, 3), w(3), 2, 1, 1)  # f64
F.conv2d_transpose(img, w(4, 3, 2, 2))  # f64
F.conv2d_transpose(odd, w(4, 3, 3, 3), w(3), 2, 1, output_padding=1)
F.conv2d_transpose(odd, w(4, 3, 3, 3), stride=2, output_size=[16, 12])
F.conv2d_transpose(odd, w(4, 3, 3, 3), stride=2, padding='SAME')
F.conv2d_transpose(odd, w(4, 3, 2, 2), padding=[1, 0, 0, 2], dilation=2, groups=2)
F.conv2d_transpose(img, w(4, 1, 3, 3), stride=2, groups=4)
F.conv2d_transpose(nhwc, w(4, 3, 2, 2), w(3), 2, data_format='NHWC')
F.conv3d_transpose(vol, w(4, 3, 2, 2, 2))  # f64
F.conv3d_transpose(vol, w(4, 1, 2, 3, 2), w(2), 2, 1, 1, groups=2)
F.unfold(img, 2)  # f64
F.unfold(odd, [3, 2], [2, 1], [1, 0], [1, 2])
F.fold(line, [4, 4], 2)  # fixed f64 c64
F.fold(line, [4, 4], 2, strides=2, paddings=1)  # fixed
""")

POOLING = formulas(
    *(
        f"F.{kind}_pool{arguments}"
        for kind in ("avg", "max")
        for arguments in (
            *("1d(line, 2)", "1d(line, 4, 2, 1, ceil_mode=True)", "2d(img, 2)"),
            *("2d(odd, [3, 2], [2, 1], [1, 0])", "2d(odd, 2, 2, ceil_mode=True)"),
            *("2d(img, 3, 2, 1, ceil_mode=True)", "2d(odd, 3, 2, 1, ceil_mode=True)"),
            *("2d(odd, 3, 2, 'SAME')", "2d(odd, 3, 2, [0, 1, 2, 1])"),
            *("2d(nhwc, 3, 2, 1, data_format='NHWC')", "3d(vol, 2)"),
            *("3d(vol, 3, 2, 1, ceil_mode=True)", "3d(vol, 2, 1, data_format='NDHWC')"),
        )
    ),
    *(
        f"F.adaptive_{kind}_pool{arguments}"
        for kind in ("avg", "max")
        for arguments in (
            *("1d(line, 4)", "2d(img, 1)", "2d(img, 3)", "2d(odd, [3, 2])", "2d(odd, [None, 8])"),
            *("3d(vol, [2, 3, 1])",),
        )
    ),
    """
F.avg_pool2d(odd, 2)  # f64 f16
F.max_pool2d(odd, 2)  # f64 f16
F.adaptive_avg_pool2d(odd, 2)  # f64 f16
F.avg_pool2d(img, 3, 2, 1, exclusive=False)
F.avg_pool2d(img, 3, 2, 1, ceil_mode=True, exclusive=False)
F.avg_pool2d(nhwc, 3, 2, 1, ceil_mode=True, exclusive=False, data_format='NHWC')
F.avg_pool2d(img, 3, 2, 1, ceil_mode=True, exclusive=False, data_format='NHWC')
F.avg_pool2d(img, 2, divisor_override=3)
F.adaptive_avg_pool2d(nhwc, [2, 1], 'NHWC')
F.adaptive_max_pool2d(odd, 3, return_mask=True)  # f64
F.max_pool2d(odd, 3, 2, 1, return_mask=True)
F.max_pool2d(odd, 2, return_mask=True, ceil_mode=True)
F.max_pool3d(vol, 2, return_mask=True)  # f64
F.lp_pool1d(abs(line), 3.0, 2)  # f64 c64
F.lp_pool2d(odd, 2.0, 2)  # f64
F.lp_pool2d(nhwc, 4.0, 3, 2, 1, ceil_mode=True, data_format='NHWC')
F.fractional_max_pool2d(odd, 3, random_u=0.3)  # f64 f16
F.fractional_max_pool2d(odd, [4, 2], 2, 0.7, return_mask=True)
F.fractional_max_pool3d(vol, 2, random_u=0.3)  # f64 f16
a, m = F.max_pool1d(line, 3, return_mask=True); F.max_unpool1d(a, m, 3)  # f64
a, m = F.max_pool2d(img, 2, return_mask=True); F.max_unpool2d(a, m, 2)  # f64
a, m = F.max_pool2d(odd, 2, return_mask=True); F.max_unpool2d(a, m, 2, output_size=[7, 5])
a, m = F.max_pool3d(vol[:, :, :, :4], 2, return_mask=True); F.max_unpool3d(a, m, 2)  # f64
""",
)

NORMALISATION = formulas("""
nn.BatchNorm2D(4)(img)  # f64
nn.BatchNorm2D(4, epsilon=0.3)(odd)
nn.BatchNorm2D(4, data_format='NHWC')(nhwc)
nn.BatchNorm2D(4, weight_attr=False, bias_attr=False)(img)
nn.BatchNorm2D(4, use_global_stats=False)(img)
nn.BatchNorm1D(6)(x)  # f64
nn.BatchNorm1D(6, data_format='NLC')(seq)
nn.BatchNorm3D(4)(vol)  # f64
nn.BatchNorm(4, act='relu')(img)  # f64
F.layer_norm(x, [6], w(6), w(6))  # f64
F.layer_norm(seq, [6], epsilon=0.001)
F.layer_norm(seq, [6], w(6))
F.layer_norm(seq, [6], None, w(6))
F.layer_norm(x + 3, [6], w(6), w(6))  # f64
nn.LayerNorm([7, 5])(odd)  # f64
nn.GroupNorm(2, 4)(img)  # f64
nn.GroupNorm(1, 4, 0.3, bias_attr=False)(line)
nn.GroupNorm(2, 4, data_format='NHWC')(nhwc)
nn.InstanceNorm2D(4)(img)  # f64
nn.InstanceNorm1D(4, 0.3, weight_attr=False, bias_attr=False)(line)  # f64
nn.InstanceNorm3D(4)(vol)  # f64
F.local_response_norm(img, 3)  # f64
F.local_response_norm(nhwc, 2, 0.3, 0.6, 1.5, 'NHWC')
incubate.nn.functional.fused_rms_norm(seq, w(6), w(6), 0.1, 2)[0]
incubate.nn.functional.fused_layer_norm(seq, w(6), w(6), 0.1, begin_norm_axis=2)[0]
nn.quant.quant_layers.FakeQuantAbsMax()(x)
nn.quant.quant_layers.MovingAverageAbsMaxScale()(x)
nn.quant.weight_quantize(tile(one_sq, [16, 16]).astype('float16'), arch=80)
nn.SpectralNorm([6, 4], 1, 2)(tall)  # f64
nn.utils.weight_norm(nn.Linear(6, 4))(x)  # f64
nn.utils.spectral_norm(nn.Linear(6, 4))(x)  # f64
""")

RESAMPLING = formulas(
    *(
        f"F.interpolate({arguments}, mode='{mode}')"
        for mode in ("nearest", "bilinear", "bicubic")
        for arguments in ("img, [9, 4]", "odd, scale_factor=2", "odd, scale_factor=[1.5, 0.7]")
    ),
    """
F.interpolate(odd, [9, 8])  # f64 f16 bf16 i32 i64
F.interpolate(odd, [3, 2], mode='area')
F.interpolate(odd, [9, 8], mode='bilinear', align_corners=True)
F.interpolate(odd, [9, 8], mode='bilinear', align_mode=1)
F.interpolate(odd, [9, 8], mode='bicubic', align_corners=True)
F.interpolate(odd, [3, 2], mode='bilinear', antialias=True)
F.interpolate(nhwc, [9, 8], data_format='NHWC')
F.interpolate(nhwc, [9, 8], mode='bilinear', data_format='NHWC')
F.interpolate(odd, shape(img)[2:], mode='bilinear')  # f64 f16 bf16
F.interpolate(line, [5], mode='linear', data_format='NCW')
F.interpolate(line, [12], mode='linear', align_corners=True, data_format='NCW')
F.interpolate(vol, [3, 7, 6], mode='trilinear', data_format='NCDHW')
F.interpolate(vol, scale_factor=2, data_format='NCDHW')
F.grid_sample(odd, grid)  # f64
F.grid_sample(odd, grid, 'nearest', 'border', False)
F.grid_sample(odd, grid, 'bilinear', 'reflection', False)
F.affine_grid(reshape(row, [1, 2, 3]), [1, 1, 3, 4])  # f64
F.affine_grid(reshape(row, [1, 2, 3]), [1, 1, 3, 4], align_corners=False)
F.pixel_shuffle(img, 2)  # f64
F.pixel_shuffle(nhwc, 2, 'NHWC')
F.pixel_unshuffle(img, 3)  # f64
F.pixel_unshuffle(img, 2, 'NHWC')
F.channel_shuffle(img, 2)  # f64
F.channel_shuffle(nhwc, 2, 'NHWC')
F.temporal_shift(concat([img, img2]), 2)  # f64
F.temporal_shift(concat([nhwc, -nhwc]), 2, 0.3, data_format='NHWC')  # f64
""",
)

SEQUENCES = formulas("""
nn.SimpleRNN(6, 3)(seq)
nn.SimpleRNN(6, 3, 2, activation='relu')(seq)
nn.GRU(6, 3)(seq)
nn.GRU(6, 3, direction='bidirect', time_major=True)(seq)
nn.LSTM(6, 3)(seq)
nn.LSTM(6, 3, 2, 'bidirect', dropout=0.3)(seq)
nn.LSTM(6, 3)(seq, None, label % 5 + 1)
nn.LSTM(6, 6)(seq, (unsqueeze(x, 0), unsqueeze(y, 0)))
nn.LSTM(6, 4, proj_size=2)(seq)
nn.SimpleRNNCell(6, 6)(x, y)[0]  # f64
nn.GRUCell(6, 6)(x, y)[0]  # f64
nn.LSTMCell(6, 6)(x, (y, z))[1]  # f64
nn.MultiHeadAttention(6, 2)(seq)  # f64
nn.MultiHeadAttention(6, 3, need_weights=True)(seq, seq2, seq3, w(5, 5))
nn.TransformerEncoderLayer(6, 2, 8, activation='gelu', normalize_before=True)(seq)  # f64
nn.TransformerDecoderLayer(6, 2, 8)(seq, seq2)  # f64
F.scaled_dot_product_attention(img, img2, img3, training=False)  # f64 i32 i64
F.scaled_dot_product_attention(img, img2, img3, is_causal=True, training=False)
""")

FAMILIES = [CONVOLUTIONS, POOLING, NORMALISATION, RESAMPLING, SEQUENCES]
