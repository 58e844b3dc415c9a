"""Off the CPU, Paddle logs how it chooses each kernel, so that the cell can see a fallback.

That is over nine tenths of the log, and of no use to its reader.
"""

import re

_KERNEL_CHOICE = re.compile(
    rb"I\d{4} [\d:. ]+ (pd_op_to_kernel_pass|kernel_factory|phi_utils)\.cc:\d+\] .*\n"
)


def without_kernel_choices(log: bytes) -> bytes:
    return _KERNEL_CHOICE.sub(b"", log)
