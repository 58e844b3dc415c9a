"""The value of `strategy.matrix` for GitHub Actions."""

from collections.abc import Sequence

from paddle_matrix.ci.jobs import CiJob

MAX_JOBS = 256


def strategy_matrix(jobs: Sequence[CiJob]) -> dict[str, object]:
    return {
        "include": [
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
    }
