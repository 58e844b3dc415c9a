"""The one table of cases. A new case is one entry in the file of its family."""

from collections import ChainMap

from cellkit.cases import census
from cellkit.cases.case import Case
from cellkit.cases.control_flow import CONTROL_FLOW, STEPS
from cellkit.cases.layers import LAYERS
from cellkit.cases.models import MODELS
from cellkit.cases.saving import SAVING
from cellkit.cases.signatures import OPEN_DIMENSIONS, SIGNATURES

CASES: ChainMap[str, Case] = ChainMap(
    MODELS, LAYERS, CONTROL_FLOW, STEPS, SIGNATURES, OPEN_DIMENSIONS, SAVING, *census.FAMILIES
)

# One would hide the other, and its tests would pass on the wrong case.
if len(CASES) != sum(map(len, CASES.maps)):
    twice = [name for name in CASES if sum(name in family for family in CASES.maps) > 1]
    raise ValueError(f"two families have a case named {', '.join(twice)}: rename one")
