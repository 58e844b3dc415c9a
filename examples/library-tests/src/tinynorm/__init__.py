"""A library of one layer."""

import paddle


class RMSNorm(paddle.nn.Layer):
    def __init__(self, size):
        super().__init__()
        self.weight = self.create_parameter([size])

    def forward(self, x):
        return self.weight * x * paddle.rsqrt((x * x).mean(-1, keepdim=True))
