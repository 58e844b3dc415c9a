"""The other end of a `FreshProcess`."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

from cellkit.cell import current_cell
from cellkit.compare import mismatch_of
from cellkit.fresh import ANSWERED, FreshProcessError, describe_failure
from cellkit.harness.crash_stacks import report_crashes_to
from cellkit.stages import stage_of


def serve(message_file: str) -> None:
    """Answer one call for each line of standard input."""
    file, proved = Path(message_file), False
    for _ in sys.stdin:
        try:
            if not proved:
                from cellkit.harness import proof

                report_crashes_to(sys.stderr.fileno())
                proved = bool(proof.enter(current_cell()))
            function, args, kwargs = pickle.loads(file.read_bytes())
            answer = pickle.dumps((function(*args, **kwargs), None))
        except Exception as error:
            failure = FreshProcessError(describe_failure(error))
            vars(failure).update(cellkit_mismatch=mismatch_of(error))
            if stage := stage_of(error):
                vars(failure).update(cellkit_stage=stage)
            answer = pickle.dumps((None, failure))
        file.write_bytes(answer)
        print(ANSWERED, end="", flush=True)
