import paddle


def reproduce(folder, workaround):
    x, boxes = paddle.rand([2, 18, 6, 6]), paddle.rand([2, 6, 4])
    x.stop_gradient, boxes.stop_gradient = False, workaround
    labels, anchors = paddle.zeros([2, 6], "int32"), [10, 13, 16, 30, 33, 23]
    paddle.vision.ops.yolo_loss(x, boxes / 2, labels, anchors, [0, 1, 2], 1, 0.7, 8).backward()
