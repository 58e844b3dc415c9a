"""One layer or operator at a time through every loader, since they break one at a time."""

from cellkit.cases.case import each_case
from cellkit.cases.layers import LAYERS
from cellkit.marks import each_loader


@each_loader()
@each_case(LAYERS)
def test_layer(case, loader, check_case):
    check_case(case, loader)
