"""The pytest files in `suites/jobs` that these commands run in a cell."""

from paddle_matrix.running.sources import builtin_source

WRITE = builtin_source("jobs", "exchange_write.py")
READ = builtin_source("jobs", "exchange_read.py")
CHECK = builtin_source("jobs", "check_model.py")


def parameter_of(test: str) -> str:
    """What is between the brackets of a test's id, or "" if it has none."""
    return test.partition("[")[2].removesuffix("]")
