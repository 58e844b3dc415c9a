"""The zoo: one small model of each family, as a source for `check`."""

from paddle import nn
from paddle.static import InputSpec
from paddle.vision import models

CLASSES = 10


def _image(side=64, channels=3):
    return [InputSpec([None, channels, side, side], "float32", "image")]


def alexnet():
    return models.AlexNet(num_classes=0), _image(96)  # its classifier has 55 million weights


def densenet():
    return models.densenet121(num_classes=CLASSES), _image()


def googlenet():
    return models.GoogLeNet(num_classes=0), _image()  # its side classifiers need 224 pixels


def inceptionv3():
    return models.InceptionV3(num_classes=CLASSES), _image(107)


def lenet():
    return models.LeNet(num_classes=CLASSES), _image(28, channels=1)


def mobilenetv1():
    return models.mobilenet_v1(scale=0.25, num_classes=CLASSES), _image()


def mobilenetv2():
    return models.mobilenet_v2(scale=0.25, num_classes=CLASSES), _image()


def mobilenetv3():
    return models.mobilenet_v3_small(scale=0.5, num_classes=CLASSES), _image()


def resnet():
    return models.resnet18(num_classes=CLASSES), _image()


def shufflenetv2():
    return models.shufflenet_v2_x0_25(num_classes=CLASSES), _image()


def squeezenet():
    return models.squeezenet1_1(num_classes=CLASSES), _image()


def vgg():
    return models.vgg11(num_classes=0, with_pool=False), _image(32)


def transformer():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, dropout=0), 2)
    return encoder, [InputSpec([None, None, 16], "float32", "tokens")]


class _LastState(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = nn.LSTM(8, 16, num_layers=2), nn.Linear(16, CLASSES)

    def forward(self, steps):
        return self.head(self.lstm(steps)[0][:, -1])


def lstm():
    return _LastState(), [InputSpec([None, None, 8], "float32", "steps")]
