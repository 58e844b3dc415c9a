"""`paddle-matrix bisect`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.errors import GREEN, NOT_GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "bisect",
        _bisect,
        "find the first release in which a suite or a model fails",
        "--suite test_upsample.py --good 3.0.0 --bad 3.3.1",
        "--model exported/model --good 3.0.0 --bad 3.3.1 --json",
    )
    subject = sub.add_mutually_exclusive_group(required=True)
    flags.add_suites(subject.add_argument, "pytest files that pass on the good release")
    subject.add_argument("--model", type=Path, metavar="MODEL", help="as for `check`")
    sub.add_argument("--good", required=True, metavar="RELEASE")
    sub.add_argument("--bad", required=True, metavar="RELEASE")
    sub.add_argument("--device", default="cpu", help="default: cpu")
    sub.add_argument("--graph", choices=("ast", "sot"), default="ast")
    sub.add_argument("--ir", choices=("pir", "legacy"), help="default: each release's own")
    sub.add_argument(
        "--like", metavar="LABEL", help="take the index of this release, such as a nightly"
    )
    flags.add_model_options(sub, with_cells=False)
    flags.add_training(sub)
    flags.add_timeout(sub)
    sub.add_argument("--json", action="store_true", help="print JSON")


def _bisect(given: Namespace) -> int:
    from paddle_matrix.bisect.report import as_json, as_text
    from paddle_matrix.commands.bisect import BisectOptions, bisect

    finding = bisect(flags.options_of(BisectOptions, given))
    print(as_json(finding) if given.json else as_text(finding))
    return NOT_GREEN if finding.between else GREEN
