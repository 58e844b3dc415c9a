"""On the path of a cell's child processes: plants `heavy_faults.IN_CHILDREN` as each starts."""

import heavy_faults
import pytest

for fault in heavy_faults.IN_CHILDREN:
    fault(pytest.MonkeyPatch())
