from paddle import nn
from paddle.static import InputSpec


def build():
    classifier = nn.Sequential(
        nn.Conv2D(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(8, 5)
    )
    return classifier, [InputSpec([None, 3, 32, 32], "float32", "image")]
