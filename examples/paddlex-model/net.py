from paddle import nn
from paddle.static import InputSpec


def build():
    """As a text detector does, it shrinks the image and scales its map up again."""
    detector = nn.Sequential(
        nn.Conv2D(3, 8, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Upsample(scale_factor=2),
        nn.Conv2D(8, 1, 1),
    )
    return detector, [InputSpec([None, 3, None, None], "float32", "x")]
