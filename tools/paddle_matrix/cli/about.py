"""The commands that run no cell: list, init, known-issues, schema and completion."""

import json
from argparse import Namespace

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import GREEN
from paddle_matrix.text import printable


def list_cells(options: Namespace) -> int:
    cells = load_matrix(options.matrix).select(options.patterns)
    if options.json:
        rows = ({"id": c.id, **c.axes, "supported": c.supported, "reason": c.reason} for c in cells)
        print("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]")
        return GREEN
    width = max(len(cell.id) for cell in cells)
    for cell in cells:
        print(
            cell.id
            if cell.supported
            else f"{cell.id:{width}}  unsupported: {printable(cell.reason or '')}"
        )
    return GREEN


def init(options: Namespace) -> int:
    from paddle_matrix.cli.output import say
    from paddle_matrix.scaffold import create_project, own_source

    source = options.source or own_source()
    for path, created in create_project(options.folder, source, options.ci).items():
        say(f"created {path}" if created else f"kept {path}, which already exists")
    if options.ci and "file:" in source:
        say(
            f"The pipeline installs from {source}. "
            "Set PADDLE_MATRIX_SOURCE in it to a URL that CI can reach."
        )
    say("Next: nox -s pir-cpu")
    return GREEN


def known_issues(options: Namespace) -> int:
    from paddle_matrix.cli.output import print_data
    from paddle_matrix.cli.run import known_issues_from
    from paddle_matrix.reports.known_issues import known_issues_page

    print_data(known_issues_page(known_issues_from(options, load_matrix(options.matrix))))
    return GREEN


def schema(options: Namespace) -> int:
    from paddle_matrix.config.schema import json_schema

    print(json.dumps(json_schema(), indent=1))
    return GREEN


def completion(options: Namespace) -> int:
    import shtab

    from paddle_matrix.cli.parser import build_parser

    print(shtab.complete(build_parser(), shell=options.shell))
    return GREEN
