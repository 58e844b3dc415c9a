"""A child pipeline for GitLab CI. Values reach its scripts through variables alone."""

import re
from typing import Any

from paddle_matrix.ci.jobs import TOOL_PYTHON, CiJob, Pipeline

# Each share is up to four jobs, and a few more check and report. 200 is what `parallel:matrix`
# allows, and is well below the 500 active jobs of GitLab's free tier.
MAX_SHARES = (200 - 1) // 4

# What the jobs write and upload. It is new in each pipeline, so it holds no file of the user's.
_OUT = ".paddle-matrix/ci-$CI_PIPELINE_ID"
_RESULTS, _MODELS, _REPORT = f"{_OUT}/results", f"{_OUT}/models", f"{_OUT}/report"
# What the service's cache carries from one pipeline to the next.
_CACHE, _HISTORY = ".paddle-matrix/cache", ".paddle-matrix/history"

_TOOL = 'paddle-matrix --matrix "$MATRIX_FILE"'
_GRID = f'{_TOOL} grid {_RESULTS} --plan "$PLAN" --plan-exchange "$EXCHANGE_PLAN"'
_GRID += ' --plan-census "$CENSUS_PLAN" --plan-check "$CHECK_PLAN" ${last:+--baseline "$last"}'
_QUICK, _REFRESH = "${QUICK:+--quick}", "${REFRESH:+--refresh}"
_RUN = f'{_TOOL} run "$CELLS" {_QUICK} {_REFRESH}'
_EXCHANGE = f'{_TOOL} exchange "$CELLS" {_QUICK} {_REFRESH}'
_CENSUS = f'{_TOOL} census "$CELLS" {_REFRESH}'
_STORED_GRIDS = f"find {_HISTORY} -name '*.json' | sort"
_KEPT_RUNS = 100
_ENDINGS = ("html", "md", "xml", "svg")
_INSTALL = [
    'python -m pip install "$PADDLE_MATRIX_SOURCE"',
    'for python in ${PYTHONS:-}; do uv python install "$python"; done',
]
# A device's image may have a Python that is too old for the tool.
_OWN_PYTHON = [
    "tool=$(mktemp -d)",
    'python3 -m pip install --target "$tool/uv" uv',
    f'"$tool/uv/bin/uv" venv --no-project --seed --python {TOOL_PYTHON} "$tool/venv"',
    'export PATH="$tool/venv/bin:$PATH"',
]
# The project's own packages stay out of the service's cache.
_UNINSTALL_PROJECT = f"find {_CACHE}/envs -maxdepth 2 -name projects -exec rm -rf {{}} + || true"
_STEPS = {
    "run": ("run", f'{_RUN} --plan "$PLAN" --results {_RESULTS} -j 2', _RESULTS),
    "exchange": ("run", f"{_EXCHANGE} --results {_RESULTS} -j 2", f"{_RESULTS}/exchange"),
    "write": ("run", f"{_EXCHANGE} --archive {_MODELS} --write-only", _MODELS),
    "read": (
        "read",
        f'{_EXCHANGE} --plan "$PLAN" --results {_RESULTS} --archive {_MODELS} --read-only -j 2',
        f"{_RESULTS}/exchange",
    ),
    "census": ("run", f"{_CENSUS} --results {_RESULTS} -j 2", f"{_RESULTS}/census"),
    "check": ("run", f"{_TOOL} check --results {_RESULTS} -j 2", f"{_RESULTS}/check"),
}


def child_pipeline(
    plan: Pipeline, matrix_file: str, *, quick: bool, refresh: bool
) -> dict[str, Any]:
    pipeline: dict[str, Any] = {
        "stages": ["run", "read", "report"],
        # Without a rule, a child of a merge request's pipeline would have no jobs.
        "workflow": {"rules": [{"when": "always"}]},
        "variables": {
            "PLAN": plan.cells,
            "EXCHANGE_PLAN": plan.exchange_cells,
            "CENSUS_PLAN": plan.census_cells,
            "CHECK_PLAN": plan.check_cells,
            "QUICK": ("yes" if quick else ""),
            "REFRESH": ("yes" if refresh else ""),
            "MATRIX_FILE": {"value": matrix_file, "expand": False},
            "PADDLE_MATRIX_CACHE": f"$CI_PROJECT_DIR/{_CACHE}",
            # The parent's values of these two take precedence.
            "PADDLE_MATRIX_SOURCE": ".",
            "PADDLE_MATRIX_POLICY": "cpu",
        },
        "default": {"image": f"python:{TOOL_PYTHON}", "before_script": _INSTALL},
    }
    steps = {
        "run": plan.run,
        "exchange": plan.on_one_runner,
        "write": plan.across_jobs,
        "read": plan.across_jobs,
        "census": plan.census,
        "check": plan.check,
    }
    for step, jobs in steps.items():
        pipeline |= {f"{step} {job.name}": _job(job, step) for job in jobs}
    pipeline["report"] = {
        "stage": "report",
        # A grid for each earlier run on the default branch. Other branches only read it.
        "cache": {
            "key": "paddle-matrix-grids",
            "paths": [f"{_HISTORY}/"],
            "policy": "$HISTORY_POLICY",
            "unprotect": True,
            "when": "always",
        },
        "rules": [
            {
                "if": "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH",
                "variables": {"HISTORY_POLICY": "pull-push"},
                "when": "always",
            },
            {"variables": {"HISTORY_POLICY": "pull"}, "when": "always"},
        ],
        "script": [
            f"mkdir -p {_HISTORY}",
            f"last=$({_STORED_GRIDS} | tail -n 1)",
            *(f"{_GRID} -o {_REPORT}/grid.{ending} || true" for ending in _ENDINGS),
            f"{_GRID} || red=1",
            f'{_GRID} -o "{_HISTORY}/$(date -u +%Y%m%dT%H%M%SZ).json" || true',
            f"{_STORED_GRIDS} | head -n -{_KEPT_RUNS} | xargs rm -f",
            f"{_TOOL} history {_HISTORY} -o {_REPORT}/history.html || true",
            f"cp -r {_HISTORY} {_REPORT}/",
            f'{_TOOL} signoff {_RESULTS} {_QUICK} --policy "$PADDLE_MATRIX_POLICY"'
            f" -o {_REPORT}/signoff",
            'test -z "${red:-}"',
        ],
        "artifacts": {
            "when": "always",
            "paths": [f"{_REPORT}/"],
            "reports": {"junit": f"{_REPORT}/grid.xml"},
        },
    }
    return pipeline


def _job(job: CiJob, step: str) -> dict[str, Any]:
    stage, script, artifact = _STEPS[step]
    entry: dict[str, Any] = {
        "stage": stage,
        "variables": {"CELLS": job.cell_ids, "PYTHONS": job.extra_pythons},
        "script": [script, _UNINSTALL_PROJECT],
        "cache": {"key": job.cache_key, "paths": [f"{_CACHE}/envs/"]},
        "artifacts": {"when": "always", "paths": [f"{artifact}/"]},
    }
    if job.device.image:
        entry |= {"image": job.device.image, "before_script": [*_OWN_PYTHON, *_INSTALL]}
    if job.device.hosted:  # GitLab's hosted runners take the jobs that have no tag
        return entry | {"when": "always"}
    device = re.sub(r"[.+]", r"\\\g<0>", job.cells[0].axes["device"])
    switched_on = {"if": f"$PADDLE_MATRIX_DEVICES =~ /(^|[, ]){device}([, ]|$)/", "when": "always"}
    return entry | {"tags": [job.device.runner], "rules": [switched_on]}
