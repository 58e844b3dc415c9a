"""The command line's grammar and help."""

import argparse
import math
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from paddle_matrix import __version__
from paddle_matrix.reports import FORMATS

_PATTERN = "a cell id, a group such as pir-cpu, or a glob such as '*-cpu-ast-*'"
_EXAMPLES = """\
paddle-matrix run pir-cpu                 does save and load work under PIR on the CPU?
paddle-matrix check exported/model        on which releases does my model work?
paddle-matrix grid --format html -o grid.html
paddle-matrix signoff --policy cpu        may the newest release ship?

exit status: 0 green, 1 not green, 2 wrong usage or configuration"""

Parser = argparse.ArgumentParser


def parse(arguments: Sequence[str], *, rest_to_pytest: bool = False) -> argparse.Namespace:
    """nox and tox have used up one `--` already, so for them what is unknown goes to pytest."""
    own, passed_on = list(arguments), []
    if "--" in own and {"run", "bisect"} & set(own[: own.index("--")]):
        own, passed_on = own[: own.index("--")], own[own.index("--") + 1 :]
    parser = build_parser()
    options, rest = parser.parse_known_args(own)
    if rest_to_pytest:
        rest, passed_on = [], [*rest, *passed_on]
    # argparse stops at the first option, but `run A -j 2 B` should name both.
    listed = next((name for name in ("patterns", "paths") if name in options), None)
    if rest and (listed is None or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if listed:
        setattr(options, listed, [*getattr(options, listed), *rest])
    options.pytest_arguments = passed_on
    return options


def build_parser() -> Parser:
    parser = Parser(
        prog="paddle-matrix",
        description="A compatibility matrix runner for PaddlePaddle save and load.",
        epilog=_examples(_EXAMPLES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    _add_matrix(parser, None)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str, *examples: str) -> Parser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            epilog=_examples(
                "\n".join(f"paddle-matrix {name} {each}".rstrip() for each in examples)
            ),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        sub.set_defaults(handler=handler)
        _add_matrix(sub, argparse.SUPPRESS)
        return sub

    for define in (_list, _run, _grid, _signoff, _plan, _exchange, _check, _bisect, _housekeeping):
        define(command)
    return parser


Command = Callable[..., Parser]


def _list(command: Command) -> None:
    sub = command("list", "about:list_cells", "show the cells", "", "'*-cpu-*' --json")
    _add_patterns(sub)
    sub.add_argument("--json", action="store_true", help="print JSON")


def _run(command: Command) -> None:
    sub = command(
        "run",
        "run:run",
        "run the suites in cells, then show the grid",
        "pir-cpu",
        "'*-cpu-*' -j 2 --resume",
        "pir-cpu --suite my_tests/ -- -k export",
        "--wheel dist/paddlepaddle-0.0.0-cp311-cp311-linux_x86_64.whl --label rc1",
    )
    sub.usage = "%(prog)s [PATTERN ...] [options] [-- PYTEST_ARGS]"
    _add_patterns(sub)
    _add_results(sub)
    _add_suites(sub.add_argument, "your own pytest files, in place of the matrix's suites")
    _add_running(sub)
    _add_known_issues(sub)
    _add_wheel(sub)
    sub.add_argument("--shard", type=_shard, metavar="I/N", help="run share I of N, from 1")
    _add_plan(sub, "record these cells as planned too, as other jobs run them")
    sub.add_argument("--resume", action="store_true", help="keep results that are still valid")
    sub.add_argument(
        "--retries", type=_whole(0, 100), default=0, metavar="N", help="rerun failed tests N times"
    )


def _grid(command: Command) -> None:
    sub = command(
        "grid",
        "report:grid",
        "merge results into a grid",
        "",
        "artifacts/ --plan matrix --format html -o grid.html",
        "--compare 3.2.2 3.3.1",
    )
    _add_paths(sub)
    _add_output(sub)
    _add_plan(sub, "these cells must have a result")
    sub.add_argument(
        "--plan-exchange",
        action="append",
        default=[],
        metavar="PATTERN",
        help="these cells must have an exchange result",
    )
    sub.add_argument("--policy", metavar="NAME", help="this policy's cells must have a result")
    against = sub.add_mutually_exclusive_group()
    _add_baseline(against.add_argument)
    against.add_argument(
        "--compare", nargs=2, metavar=("OLD", "NEW"), help="show what changed between two releases"
    )


def _signoff(command: Command) -> None:
    sub = command(
        "signoff",
        "report:signoff",
        "decide whether a release may ship",
        "--policy cpu",
        "artifacts/ --baseline last/grid.json -o signoff",
    )
    _add_paths(sub)
    sub.add_argument("--policy", default="release", metavar="NAME", help="default: release")
    _add_baseline(sub.add_argument)
    sub.add_argument("-o", "--output", type=Path, metavar="DIR", help="write the record there")
    sub.add_argument("--release", metavar="LABEL", help="the release or candidate to sign off")
    sub.add_argument(
        "--wheel",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="the evidence must be of this file",
    )
    sub.add_argument("--format", choices=("text", "markdown", "json"), default="text")
    _add_known_issues(sub)


def _plan(command: Command) -> None:
    sub = command(
        "plan",
        "plan:plan",
        "print CI jobs for the cells",
        "--ci github --hosted-only",
        "--ci gitlab '*-3.3.1' --shards 2",
    )
    _add_patterns(sub)
    sub.add_argument("--ci", choices=("github", "gitlab"), required=True)
    sub.add_argument(
        "--shards", type=_whole(1, 10_000), metavar="N", help="at most N jobs for each device"
    )
    sub.add_argument(
        "--hosted-only", action="store_true", help="leave out devices that need your own runners"
    )
    sub.add_argument(
        "--enable",
        default="",
        metavar="DEVICES",
        help="with --hosted-only, keep these devices, as in 'cuda,xpu'",
    )
    sub.add_argument(
        "--outputs", action="store_true", help="print `matrix=` and `cells=` for $GITHUB_OUTPUT"
    )


def _exchange(command: Command) -> None:
    sub = command(
        "exchange",
        "across:exchange",
        "have every cell load the models that every cell saved",
        "'*-cpu-*' -j 2",
        "legacy-cpu-ast-2.6.2 --archive models --write-only",
        "pir-cpu --archive models",
    )
    _add_patterns(sub)
    _add_results(sub)
    sub.add_argument("--archive", type=Path, metavar="DIR", help="keep and read saved models there")
    half = sub.add_mutually_exclusive_group()
    half.add_argument("--write-only", action="store_true", help="only add to the archive")
    half.add_argument("--read-only", action="store_true", help="only read the archive")
    _add_plan(sub, "record these cells as planned too, and expect their models")
    _add_running(sub)
    _add_known_issues(sub)
    _add_wheel(sub)


def _check(command: Command) -> None:
    sub = command(
        "check",
        "across:check",
        "try an exported model on each release and loader",
        "exported/model",
        "rec_infer.tar --shape x=1,3,48,192 --on 'pir-cpu-ast-*'",
        "model.json --input x=x.npy --expect outputs.npz",
    )
    sub.add_argument(
        "model", type=Path, metavar="MODEL", help="a prefix, graph file, folder, .tar or .zip"
    )
    sub.add_argument("--on", action="append", default=[], metavar="PATTERN", help=_PATTERN)
    reference = sub.add_mutually_exclusive_group()
    _add_model_options(sub, reference.add_argument)
    reference.add_argument("--reference", metavar="CELL:LOADER", help="whose outputs are right")
    _add_output(sub)
    _add_running(sub)


def _bisect(command: Command) -> None:
    sub = command(
        "bisect",
        "across:bisect",
        "find the first release in which a suite or a model fails",
        "--suite test_upsample.py --good 3.0.0 --bad 3.3.1",
        "--model exported/model --good 3.0.0 --bad 3.3.1 --json",
    )
    subject = sub.add_mutually_exclusive_group(required=True)
    _add_suites(subject.add_argument, "pytest files that pass on the good release")
    subject.add_argument("--model", type=Path, metavar="MODEL", help="as for `check`")
    sub.add_argument("--good", required=True, metavar="RELEASE")
    sub.add_argument("--bad", required=True, metavar="RELEASE")
    sub.add_argument("--device", default="cpu", help="default: cpu")
    sub.add_argument("--graph", choices=("ast", "sot"), default="ast")
    sub.add_argument("--ir", choices=("pir", "legacy"), help="default: each release's own")
    _add_model_options(sub, sub.add_argument)
    _add_timeout(sub)
    sub.add_argument("--json", action="store_true", help="print JSON")


def _housekeeping(command: Command) -> None:
    sub = command("init", "about:init", "set up another project", "", "my-project --ci github")
    sub.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    sub.add_argument(
        "--ci", choices=("github", "gitlab"), action="append", default=[], help="add a pipeline"
    )
    sub.add_argument("--source", metavar="URL", help="where the project installs this tool from")
    sub = command(
        "envs", "envs:envs", "list, build or delete environments", "", "delete '*-2.6.2-*'"
    )
    sub.add_argument("action", nargs="?", choices=("list", "build", "delete"), default="list")
    sub.add_argument(
        "patterns", nargs="*", metavar="NAME", help="names or globs; for `build`, cell patterns"
    )
    sub.add_argument("--all", action="store_true", help="delete every environment")
    sub.add_argument("--json", action="store_true", help="list as JSON")
    sub = command("known-issues", "about:known_issues", "print the known issues as Markdown", "")
    _add_known_issues(sub)
    command(
        "schema", "about:schema", "print the JSON Schema of matrix.toml", "> matrix.schema.json"
    )
    sub = command("completion", "about:completion", "print shell completion", "bash >> ~/.bashrc")
    sub.add_argument("shell", choices=("bash", "zsh", "tcsh", "fish"))


def _add_matrix(parser: Parser, default: object) -> None:
    parser.add_argument(
        "--matrix",
        type=Path,
        default=default,
        metavar="FILE",
        help="default: ./matrix.toml, else the packaged one",
    )


def _add_patterns(parser: Parser) -> None:
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=f"{_PATTERN}; default: all")


def _add_paths(parser: Parser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="result folders, files, globs or zip archives"
    )
    _add_results(parser)


def _add_results(parser: Parser) -> None:
    parser.add_argument(
        "--results", type=Path, default=Path("results"), metavar="DIR", help="default: results"
    )


def _add_suites(add: Callable[..., object], about: str) -> None:
    add("--suite", action="append", default=[], metavar="PATH", help=about)


def _add_plan(parser: Parser, about: str) -> None:
    parser.add_argument("--plan", action="append", default=[], metavar="PATTERN", help=about)


def _add_baseline(add: Callable[..., object]) -> None:
    add("--baseline", type=Path, metavar="GRID.json", help="an earlier grid to compare with")


def _add_output(parser: Parser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="default: by -o's ending, else text")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: stdout")


def _add_timeout(parser: Parser) -> None:
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="for each test")


def _add_running(parser: Parser) -> None:
    _add_timeout(parser)
    parser.add_argument(
        "-j", "--jobs", type=_whole(1, 1024), default=1, metavar="N", help="cells side by side"
    )


def _add_known_issues(parser: Parser) -> None:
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
        "--ignore-known-issues",
        action="store_true",
        help="ignore all entries, so that known faults fail",
    )


def _add_wheel(parser: Parser) -> None:
    parser.add_argument("--wheel", type=Path, metavar="FILE", help="test this unreleased build")
    parser.add_argument("--label", help="its name in the cells' ids; default: candidate")


def _add_model_options(parser: Parser, add_reference: Callable[..., object]) -> None:
    add = parser.add_argument
    add("--input", action="append", default=[], metavar="NAME=FILE.npy", help="an input's values")
    add("--shape", action="append", default=[], metavar="NAME=1,3,48,192", help="an input's shape")
    add_reference("--expect", type=Path, metavar="FILE.npz", help="the right outputs, in order")
    add("--loader", action="append", default=[], metavar="NAME", help="only these loaders")
    add("--rtol", type=_tolerance, default=1e-4, metavar="R", help="default: 1e-4")
    add("--atol", type=_tolerance, default=1e-5, metavar="A", help="default: 1e-5")


def _examples(lines: str) -> str:
    return "examples:\n" + textwrap.indent(lines, "  ")


def _whole(lowest: int, highest: int) -> Callable[[str], int]:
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


def _seconds(text: str) -> float:
    if not 0 < _number(text) <= 86400:
        raise argparse.ArgumentTypeError("give a number of seconds above 0, up to 86400")
    return float(text)


def _tolerance(text: str) -> float:
    if not 0 <= _number(text) < math.inf:
        raise argparse.ArgumentTypeError("give a number from 0 up, such as 1e-4")
    return float(text)


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count) <= 10_000:
        return int(index), int(count)
    raise argparse.ArgumentTypeError("give I/N with I from 1 to N, such as 2/3")
