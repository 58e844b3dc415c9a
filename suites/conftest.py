from cellkit.cases import CASES
from cellkit.shared_export import shared_export


@shared_export
def check_case(name, cell, prefix):
    return CASES[name].export(cell, prefix)
