from paddle import nn
from paddle.static import InputSpec

SPEC = [InputSpec([None, 4], "float32", "x")]


class Residual(nn.Layer):
    def forward(self, x):
        y = x * 2
        y.add_(x)
        return y


class MendedResidual(nn.Layer):
    def forward(self, x):
        y = x * 2
        return y + x


def build():
    return nn.Sequential(nn.Linear(4, 4), Residual()), SPEC


def build_mended():
    return nn.Sequential(nn.Linear(4, 4), MendedResidual()), SPEC
