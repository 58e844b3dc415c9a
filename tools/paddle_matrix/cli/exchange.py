"""`paddle-matrix exchange`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import show_grid


def define(command: flags.Command) -> None:
    sub = command(
        "exchange",
        _exchange,
        "have every cell load the models that every cell saved",
        '"*-cpu-*" -j 2',
        "legacy-cpu-ast-2.6.2 --archive models --write-only",
        "pir-cpu --archive models",
        "--suite tests/test_checkpoint.py",
    )
    sub.usage = "%(prog)s [PATTERN ...] [options] [-- PYTEST_ARGS]"
    flags.add_patterns(sub)
    flags.add_results(sub)
    flags.add_suites(sub.add_argument, "your own pytest files, whose tests use `@saved` folders")
    sub.add_argument("--archive", type=Path, metavar="DIR", help="keep and read saved models there")
    sub.add_argument(
        "--writer",
        action="append",
        default=[],
        metavar="PATTERN",
        help="these cells save their models too; with --wheel, the default is every release",
    )
    half = sub.add_mutually_exclusive_group()
    half.add_argument("--write-only", action="store_true", help="only add to the archive")
    half.add_argument("--read-only", action="store_true", help="only read the archive")
    flags.add_plan(sub, "record these cells as planned too, and expect their models")
    flags.add_quick(sub)
    flags.add_refresh(sub)
    flags.add_running(sub)
    flags.add_known_issues(sub)
    flags.add_wheel(sub)


def _exchange(given: Namespace) -> int:
    from paddle_matrix.commands.exchange import ExchangeOptions, exchange

    return show_grid(exchange(flags.options_of(ExchangeOptions, given)))
