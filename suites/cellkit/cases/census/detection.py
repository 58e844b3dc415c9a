"""Vision and detection operators."""

from cellkit.cases.formula import formulas

_ONE_IMAGE = "img[:1], boxes, t([6], 'int32')"
_SIZE = "t([[48, 64]], 'int32')"
_ANCHORS = "[10, 13, 16, 30, 33, 23]"

DETECTION = formulas(f"""
vision.ops.roi_align({_ONE_IMAGE}, 2)
vision.ops.roi_align({_ONE_IMAGE}, (3, 2), 0.7, 2, aligned=False)
vision.ops.roi_pool({_ONE_IMAGE}, 2)
vision.ops.roi_pool({_ONE_IMAGE}, (3, 2), 0.7)
vision.ops.psroi_pool(deep[:1], boxes, t([6], 'int32'), 3)
vision.ops.psroi_pool({_ONE_IMAGE}, 1, 0.7)
vision.ops.nms(boxes)  # f64
vision.ops.nms(boxes, 0.15, row)
vision.ops.matrix_nms(batch_boxes, F.sigmoid(seq), 0.3, 0.2, 5, 8, return_index=True)  # f64
vision.ops.matrix_nms(batch_boxes, F.sigmoid(seq), 0.3, 0.2, 5, 8, True, 1.5, -1, False, True)
vision.ops.box_coder(boxes, [0.1, 0.1, 0.2, 0.2], boxes2)  # f64
vision.ops.box_coder(boxes, v(6, 4), batch_boxes / 4, 'decode_center_size', False)  # f64
vision.ops.prior_box(img, odd, [2.0]), -img  # f64
vision.ops.prior_box(img, odd, [2.0], [4.0], [2.0], flip=True, clip=True, offset=0.3,
    steps=[1.5, 0.5], min_max_aspect_ratios_order=True), -img
vision.ops.yolo_box(deep[:1], {_SIZE}, {_ANCHORS}, 1, 0.3, 8)
vision.ops.yolo_box(deep[:1], {_SIZE}, [10, 13, 16, 30], 3, 0.1, 4, False, scale_x_y=1.2,
    iou_aware=True, iou_aware_factor=0.3)
vision.ops.yolo_loss(deep, batch_boxes / 6, (small * 0).astype('int32'), {_ANCHORS}, [0, 1, 2],
    1, 0.7, 8)
vision.ops.yolo_loss(deep, batch_boxes / 6, small.astype('int32'), {_ANCHORS}, [0, 2],
    4, 0.3, 4, unit, False, scale_x_y=1.2)
vision.ops.deform_conv2d(img, deep, w(3, 4, 3, 3), padding=1)  # f64
vision.ops.deform_conv2d(img, deep, w(4, 2, 3, 3), w(4), 1, 2, 2, groups=2, mask=deep[:, :9])  # f64
a, order, counts = vision.ops.distribute_fpn_proposals(boxes * 40, 2, 4, 3, 80,
    rois_num=t([6], 'int32')); concat(a), order, counts
vision.ops.generate_proposals(reshape(row, [1, 1, 2, 3]), reshape(tall / 4, [1, 4, 2, 3]),
    t([[8.0, 8.0]]), reshape(boxes, [2, 3, 1, 4]), v(2, 3, 1, 4), 5, 3, 0.4, 0.2,
    return_rois_num=True)
vision.transforms.normalize(img[0], [0.1, 0.2, 0.3, 0.4], [2.0, 0.5, 1.5, 3.0])  # f64 f16 bf16 c64
""")

FAMILIES = [DETECTION]
