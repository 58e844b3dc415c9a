"""Scripts that show a fault with nothing but Paddle and numpy: `explain`'s, and a known issue's."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from paddle_matrix import resources
from paddle_matrix.config.known_issues import Entry
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.faults.examples import Setting, formula
from paddle_matrix.faults.wording import where_it_shows
from paddle_matrix.files import MIB, read_text
from paddle_matrix.text import one_line

SCRIPT, COMPARISON = "reproduce.py", "compare.py"
SAVED_FOLDER = "saved"  # where another release leaves its export for the script
SECONDS_OF_A_HANG = 10

_OF_FLOAT32 = (1e-5, 1e-6)  # the CPU's tolerances
# What `cellkit.loading` does for each, in words that every release knows.
_SETTINGS = {
    "predictor": ["config.disable_mkldnn()"],
    "predictor-onednn": ["config.enable_mkldnn()  # as it is by default"],
    "predictor-no-passes": [
        "config.disable_mkldnn()",
        "config.switch_ir_optim(False)",
        'getattr(config, "set_optimization_level", int)(0)  # absent before 3.0',
    ],
}


def render(template: str, **values: object) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES / "scripts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["literal"] = repr
    return templates.get_template(f"{template}.py.in").render(**values)


def way(loader: str, lines: Sequence[str] = (), **more: object) -> dict[str, object]:
    """How a script loads its model. `lines` are calls on the Predictor's `config`."""
    api = ALL_LOADERS[loader].api or loader
    return {"api": api, "lines": [*_SETTINGS.get(loader, ()), *lines], "script": False, **more}


def comparison() -> bytes:
    return (resources.SUITES / "cellkit" / COMPARISON).read_bytes()


def reproducer(entry: Entry, setting: Setting) -> dict[str, bytes]:
    """The files of a known issue's reproducer, by name."""
    issue, cure = entry.issue, entry.issue.cure
    about = {
        "issue": issue,
        "setting": setting,
        "comments": list(_comments(entry, setting)),
        "hang": SECONDS_OF_A_HANG if setting.matcher.outcome == "timeout" else 0,
    }
    if issue.has_script:
        body = read_text(entry.script, limit=MIB)
        return {SCRIPT: render("known_script", body=body, **about).encode()}
    lines = {"as_it_fails": formula(issue.example)}
    ways = {"as_it_fails": way(setting.loader)}
    if cure:
        lines["with_workaround"] = formula(cure.model or issue.example)
        ways["with_workaround"] = way(setting.loader, cure.config)
    script = render("known_model", lines=lines, ways=ways, of_float32=_OF_FLOAT32, **about)
    inputs = {f"{name}.npz": _packed(line) for name, line in lines.items()}
    return {SCRIPT: script.encode(), COMPARISON: comparison(), **inputs}


def _comments(entry: Entry, setting: Setting) -> Iterator[str]:
    issue = entry.issue
    beside = " and paddle2onnx, onnx and onnxruntime" if setting.loader == "onnx" else ""
    usage = (
        f"Run it with Paddle {setting.release}{beside}. It exits non-zero while the fault stands"
    )
    paragraphs = [
        f"{issue.id}: {issue.summary}",
        f"Where: {where_it_shows(issue)}.",
        f"Workaround: {issue.workaround}",
        f"{usage}, and 0 with --workaround." if issue.cure else f"{usage}.",
    ]
    if setting.writer:
        paragraphs.append(f"`{SCRIPT} --save` with Paddle {setting.writer[0]} makes its model.")
    for paragraph in paragraphs:
        yield from textwrap.wrap(one_line(paragraph, len(paragraph)), 98)


def _packed(line: Any) -> bytes:
    import numpy as np

    arrays = {
        f"{name}-{run}": array
        for run, batch in enumerate(line.batches())
        for name, array in zip(line.source.inputs, batch, strict=True)
    }
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return packed.getvalue()
