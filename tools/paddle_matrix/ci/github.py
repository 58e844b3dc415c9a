"""What GitHub's workflow is told: the value of `strategy.matrix` for each of its jobs."""

import json
from collections.abc import Sequence

from paddle_matrix.ci.jobs import CiJob, Pipeline

MAX_JOBS = 256


def outputs(pipeline: Pipeline) -> dict[str, str]:
    """A job whose matrix is "" is skipped."""
    return {
        "matrix": strategy_matrix(pipeline.run),
        "cells": pipeline.cells,
        "exchange_cells": pipeline.exchange_cells,
        "exchange_matrix": strategy_matrix(pipeline.on_one_runner) * bool(pipeline.on_one_runner),
        "write_matrix": strategy_matrix(pipeline.across_jobs) * bool(pipeline.across_jobs),
        "census_matrix": strategy_matrix(pipeline.census),
        "census_cells": pipeline.census_cells,
        "check_matrix": strategy_matrix(pipeline.check),
        "check_cells": pipeline.check_cells,
    }


def strategy_matrix(jobs: Sequence[CiJob]) -> str:
    entries = [
        {
            "name": job.name,
            "runner": job.device.runner,
            "device": job.cells[0].axes["device"],
            "cells": job.cell_ids,
            "pythons": job.extra_pythons,
            "cache_key": job.cache_key,
        }
        for job in jobs
    ]
    return json.dumps({"include": entries})
