"""`paddle-matrix explain`."""

from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.cli.output import print_data, print_text
from paddle_matrix.errors import GREEN, NOT_GREEN


def define(command: flags.Command) -> None:
    sub = command(
        "explain",
        _explain,
        "find the operators and the pass behind a red result, and a workaround",
        "exported/model --on pir-cpu-ast-3.3.1 --loader predictor-onednn",
        "net.py:build --weights best.pdparams --on 3.3",
        "--test 'suites/test_layers.py::test_layer[Upsample-predictor-onednn]' "
        "--on pir-cpu-ast-3.3.1",
    )
    add = sub.add_argument
    add("models", type=Path, nargs="*", metavar="MODEL", help=flags.MODEL_HELP)
    add("--test", metavar="ID", help="a red or known test, in place of a model")
    flags.add_results(sub)
    flags.add_model_options(sub, with_cells=True)
    add("--budget", type=flags.seconds, default=600.0, metavar="SECONDS", help="default: 600")
    where = "for the reproducers and the page; default: explanation"
    add("-o", "--output", type=Path, default=Path("explanation"), metavar="DIR", help=where)
    add("--json", action="store_true", help="print JSON")
    flags.add_timeout(sub)
    flags.add_wheel(sub)


def _explain(given: Namespace) -> int:
    from paddle_matrix.commands.explain import ExplainOptions, explain
    from paddle_matrix.explain.report import as_json, as_text

    explanation = explain(flags.options_of(ExplainOptions, given))
    if given.json:
        print_data(as_json(explanation))
    else:
        print_text(as_text(explanation))
    return GREEN if explanation.status == "explained" else NOT_GREEN
