"""`bisect`."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.bisect.models import ModelTrials
from paddle_matrix.bisect.releases import Line, require_release
from paddle_matrix.bisect.search import Bisection, Trial, search
from paddle_matrix.check.routes import open_runner
from paddle_matrix.commands.check import ModelOptions
from paddle_matrix.config.matrix import EVERYTHING, load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.project.sources import Source, user_source
from paddle_matrix.running.batch import run_cells
from paddle_matrix.running.cell import Run
from paddle_matrix.running.job import Job
from paddle_matrix.text import say


@dataclass(frozen=True, kw_only=True)
class BisectOptions(ModelOptions):
    good: str
    bad: str
    suite: Sequence[str] = ()
    model: Path | None = None
    device: str = "cpu"
    graph: str = "ast"
    ir: str | None = None
    like: str | None = None
    pytest_arguments: Sequence[str] = ()


def bisect(options: BisectOptions) -> Bisection:
    matrix = load_matrix(options.matrix)
    line = Line(matrix, options.device, options.graph, options.ir, options.like)
    good, bad = require_release(options.good, "--good"), require_release(options.bad, "--bad")
    if good == bad:
        raise UsageError("--good and --bad are the same release. Give two different ones.")
    trials = _of_model if options.model else _of_suite
    with trials(options, line, good) as attempt:
        return search(good, bad, lambda: line.releases_between(good, bad), attempt)


def _source(suites: Sequence[str]) -> Source:
    """A built-in test goes by its id, wherever the tool is installed."""
    files = [Path(each.partition("::")[0]) for each in suites]
    bundled = (resources.ROOT / each for each in files if not each.exists())
    if sum(e.is_relative_to(resources.SUITES) and e.is_file() for e in bundled) == len(files):
        return Source(resources.ROOT, tuple(f"{resources.ROOT / e}" for e in suites), builtin=True)
    return user_source(suites, Path(), "--suite")


@contextlib.contextmanager
def _of_suite(options: BisectOptions, line: Line, good: str) -> Iterator[Callable[[str], Trial]]:
    # No known issues: the fault that is searched for may well be one of them.
    job = Job(
        line.matrix,
        [_source(options.suite)],
        timeout=options.timeout or line.matrix.file.timeout,
        pytest_arguments=options.pytest_arguments,
    )
    with tempfile.TemporaryDirectory(prefix="paddle-matrix-") as name:

        def attempt(release: str) -> Trial:
            cells = [line.cell(release)]
            [result] = run_cells(Run.start(job, Path(name), cells), cells)
            return Trial.of(release, result.record)

        yield attempt


@contextlib.contextmanager
def _of_model(options: BisectOptions, line: Line, good: str) -> Iterator[Callable[[str], Trial]]:
    if options.pytest_arguments:
        say("pytest's arguments are for --suite. With --model, --loader narrows the search.")
    with open_runner(line.matrix, options.timeout) as runner:
        model = options.one_model(runner, models=[options.model], on=[EVERYTHING])
        yield ModelTrials(model, runner, line, good, options.words()).attempt
