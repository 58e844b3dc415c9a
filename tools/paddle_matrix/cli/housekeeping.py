"""`paddle-matrix init`, `schema` and `completion`."""

import json
from argparse import Namespace
from pathlib import Path

from paddle_matrix.cli import flags
from paddle_matrix.errors import GREEN
from paddle_matrix.text import say


def define(command: flags.Command) -> None:
    sub = command("init", _init, "set up another project", "", "my-project --ci github")
    sub.add_argument("folder", nargs="?", type=Path, default=Path(), metavar="DIR")
    sub.add_argument(
        "--ci", choices=("github", "gitlab"), action="append", default=[], help="add a pipeline"
    )
    sub.add_argument(
        "--full", action="store_true", help="write Paddle's whole matrix, with the built-in suites"
    )
    sub.add_argument("--source", metavar="URL", help="where the project installs this tool from")
    command("schema", _schema, "print the JSON Schema of matrix.toml", "> matrix.schema.json")
    sub = command("completion", _completion, "print shell completion", "bash >> ~/.bashrc")
    sub.add_argument("shell", choices=("bash", "zsh", "tcsh", "fish"))


def _init(given: Namespace) -> int:
    from paddle_matrix.scaffold import create_project, ignore_results, next_step, own_source

    source = given.source or own_source()
    for path, created in create_project(given.folder, source, given.ci, full=given.full).items():
        say(f"created {path}" if created else f"kept {path}, which already exists")
    say(ignore_results(given.folder))
    if given.ci and "file:" in source:
        say(
            f"The pipeline installs from {source}. "
            "Set PADDLE_MATRIX_SOURCE in it to a URL that CI can reach."
        )
    say(next_step(given.folder, source, full=given.full))
    return GREEN


def _schema(given: Namespace) -> int:
    from paddle_matrix.config.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
    return GREEN


def _completion(given: Namespace) -> int:
    import shtab

    print(shtab.complete(given.parser, shell=given.shell))
    return GREEN
