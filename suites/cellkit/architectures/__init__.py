"""Well-known networks with their real structure at a small width. A new one is one entry here."""

from cellkit.architectures.bmn import BMN
from cellkit.architectures.resnet import RESNET
from cellkit.architectures.se_resnext import SE_RESNEXT

ARCHITECTURES = {"resnet": RESNET, "se_resnext": SE_RESNEXT, "bmn": BMN}
