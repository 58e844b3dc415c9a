"""The flags that several commands share, and the way from parsed flags to a command's options."""

import argparse
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol, TypeVar

from paddle_matrix.reports import FORMATS

PATTERN_HELP = 'a cell id, a group such as pir-cpu, or a glob such as "*-cpu-ast-*"'
MODEL_HELP = (
    "an export (a prefix, graph file, folder, .tar or .zip), or a source as FILE.py:FUNCTION"
)

Parser = argparse.ArgumentParser
Handler = Callable[[argparse.Namespace], int]
T = TypeVar("T")


class Command(Protocol):
    """Adds a command, and returns its parser."""

    def __call__(self, name: str, handler: Handler, summary: str, *examples: str) -> Parser: ...


def options_of(shape: type[T], given: argparse.Namespace, **more: Any) -> T:
    """A command's options have its flags' names."""
    names = getattr(shape, "__dataclass_fields__", ())
    return shape(**{name: value for name, value in vars(given).items() if name in names}, **more)


def add_patterns(parser: Parser, default: str = "all") -> None:
    parser.add_argument(
        "patterns", nargs="*", metavar="PATTERN", help=f"{PATTERN_HELP}; default: {default}"
    )


def add_paths(parser: Parser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="result folders, files, globs or zip archives"
    )
    add_results(parser)


def add_results(parser: Parser) -> None:
    parser.add_argument(
        "--results", type=Path, default=Path("results"), metavar="DIR", help="default: results"
    )


def add_suites(add: Callable[..., object], about: str) -> None:
    add("--suite", action="append", default=[], metavar="PATH", help=about)


def add_plan(parser: Parser, about: str) -> None:
    parser.add_argument("--plan", action="append", default=[], metavar="PATTERN", help=about)


def add_quick(parser: Parser, about: str = "run the matrix's [quick] plan") -> None:
    parser.add_argument("--quick", action="store_true", help=about)


def add_refresh(parser: Parser, about: str = "resolve every requirement again") -> None:
    parser.add_argument("--refresh", action="store_true", help=about)


def add_baseline(add: Callable[..., object]) -> None:
    add("--baseline", type=Path, metavar="GRID.json", help="an earlier grid to compare with")


def add_output(parser: Parser, formats: Iterable[str] = FORMATS) -> None:
    parser.add_argument("--format", choices=[*formats], help="default: by -o's ending, else text")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")


def add_timeout(parser: Parser) -> None:
    parser.add_argument("--timeout", type=seconds, metavar="SECONDS", help="for each test")


def add_running(parser: Parser, about: str = "cells side by side", jobs: int | None = 1) -> None:
    add_timeout(parser)
    parser.add_argument("-j", "--jobs", type=whole(1, 1024), default=jobs, metavar="N", help=about)


def add_batch(parser: Parser) -> None:
    parser.usage = "%(prog)s [PATTERN ...] [options] [-- PYTEST_ARGS]"
    parser.add_argument("--shard", type=_shard, metavar="I/N", help="run share I of N, from 1")
    add_plan(parser, "record these cells as planned too, as other jobs run them")
    parser.add_argument("--resume", action="store_true", help="keep results that are still valid")
    add_refresh(parser)


def add_known_issues(parser: Parser) -> None:
    parser.add_argument(
        "--known-issues",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a further file of known issues",
    )
    parser.add_argument(
        "--no-known-issues",
        action="store_true",
        help="ignore all entries, so that known faults fail",
    )


def add_wheel(parser: Parser) -> None:
    parser.add_argument("--wheel", type=Path, metavar="FILE", help="test this unreleased build")
    parser.add_argument("--label", help="its name in the cells' ids; default: candidate")


def add_model_options(parser: Parser, *, with_cells: bool) -> None:
    def add_list(add: Callable[..., object], name: str, metavar: str, about: str) -> None:
        add(name, action="append", default=[], metavar=metavar, help=about)

    add, add_reference = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    if with_cells:
        add_list(add, "--on", "PATTERN", f"a release such as 3.3, {PATTERN_HELP}")
    add("--weights", type=Path, metavar="FILE", help="a source's .pdparams; default: seeded ones")
    add_list(add, "--input", "NAME=FILE.npy", "an input's values, or FILE.npz for a whole sample")
    add_list(add, "--shape", "NAME=1,3,48,192", "an input's shape; repeat either for more samples")
    add_list(add_reference, "--expect", "FILE.npz", "a sample's right outputs, in order")
    if with_cells:
        add_reference("--reference", metavar="CELL:LOADER", help="whose outputs are right")
    add_list(add, "--loader", "NAME", "only these, such as jit, predictor-paddlex or onnx")
    settings = "also try the Predictor with your settings, from this file's configure(config)"
    add("--predictor", type=Path, metavar="FILE.py", help=settings)
    rtol = "the relative tolerance of all outputs, or of output N; default: based on rounding"
    add_list(add, "--rtol", "[N=]R", rtol)
    atol = "the absolute tolerance; if you give only one, the other is --rtol 1e-4 or --atol 1e-5"
    add_list(add, "--atol", "[N=]A", atol)


def add_training(parser: Parser) -> None:
    add, function = parser.add_argument, "FILE.py:FUNCTION"
    add("--train", action="store_true", help="for a source: also resume and fine-tune training")
    add("--optimizer", metavar=function, help="takes the parameters, and returns your optimizer")
    add("--loss", metavar=function, help="takes the model's outputs, and returns your loss")
    add("--optimizer-state", type=Path, metavar="FILE", help="a .pdopt to go on from")


def whole(lowest: int, highest: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if text.isdecimal() and len(text) < 9 and lowest <= int(text) <= highest:
            return int(text)
        raise argparse.ArgumentTypeError(f"give a whole number from {lowest} to {highest}")

    return convert


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def seconds(text: str) -> float:
    if not 0 < _number(text) <= 86400:
        raise argparse.ArgumentTypeError("give a number of seconds above 0, up to 86400")
    return float(text)


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= 10_000:
        return int(index), int(count)
    raise argparse.ArgumentTypeError("give I/N with I from 1 to N, such as 2/3")
