import os

import paddle
from paddle import nn


def reproduce(folder, workaround):
    net = nn.Sequential(nn.Conv2D(3, 8, 3), nn.ReLU(), nn.Conv2D(8, 8, 3))
    net.eval()
    paddle.jit.to_static(net, full_graph=workaround)
    paddle.set_flags({"FLAGS_use_mkldnn": True})
    os.environ["ONEDNN_VERBOSE"] = "1"  # it prints each primitive that it runs
    standard_output = os.dup(1)
    with (folder / "log").open("wb") as log, paddle.no_grad():
        os.dup2(log.fileno(), 1)
        net(paddle.ones([1, 3, 8, 8]))
        os.dup2(standard_output, 1)
    ran = b"exec,cpu,convolution" in (folder / "log").read_bytes()
    assert ran, "oneDNN is switched on, but it ran no convolution"
