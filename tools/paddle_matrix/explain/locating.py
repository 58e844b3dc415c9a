"""Finds the layer and the statement of a source that its export treats otherwise."""

import ast
import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paddle_matrix.check.eager import EagerRuns, call_source
from paddle_matrix.check.routes import ExportRunner, Route
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.errors import UsageError
from paddle_matrix.explain.probing import is_alike
from paddle_matrix.exports.finding import find_exports
from paddle_matrix.exports.graph import Graph
from paddle_matrix.exports.staging import read_graph
from paddle_matrix.results.fault import Fault
from paddle_matrix.running.calls import Answer
from paddle_matrix.text import plural, say

_CALLS = "cellkit.source.locating"
_FRAME = re.compile(r'File "(.+)", line (\d+)')


@dataclass(eq=False)
class ExportFinding:
    """A fault that came in with the export."""

    route: Route
    fault: Fault
    limits: tuple[float, float]  # by which its outputs were compared
    layer: str = ""  # as `named_sublayers` has it
    kind: str = ""  # that layer's class
    graph: Graph | None = None  # of that layer's export
    source: str = ""  # as in net.py:13
    statement: str = ""  # unless only the layer's `forward` is known
    issues: Sequence[KnownIssue] = ()
    is_issue_sure: bool = False
    other_routes: list[Route] = field(default_factory=list)
    script: Path | None = None
    is_private: bool = False  # the script's folder has the user's inputs
    is_self_contained: bool = False  # and the source too
    python: str = "python"
    reproduces: bool | None = None

    @property
    def place(self) -> str:
        return f"{f'the layer `{self.layer}`' if self.layer else 'the model itself'} ({self.kind})"

    @property
    def called(self) -> set[str]:
        """The names that may be Paddle's, in the statement and of the layer."""
        return {self.kind, *re.findall(r"(\w+)\s*\(", self.statement)}


class Locator:
    def __init__(self, eager: EagerRuns, runner: ExportRunner, finding: ExportFinding) -> None:
        self._eager, self._runner, self._finding = eager, runner, finding
        self._inputs = [*map(str, eager.samples.files)]
        self._layers: Mapping[str, Mapping[str, Any]] = {}

    def locate(self) -> None:
        """Fills the finding in as it goes, so that it holds the best so far."""
        finding = self._finding
        self._layers = self._call("called_layers", inputs=self._inputs[0]).value or {}
        while True:
            about = self._layers.get(finding.layer, {})
            finding.kind = about.get("kind", "")
            self._name_line(about.get("file", ""), about.get("line", 0), is_statement=False)
            inner = [name for name, each in self._layers.items() if each["caller"] == finding.layer]
            if inner:
                say(f"  Trying {plural(len(inner), 'sublayer')} of {finding.place}.")
            if not self.narrow_to(inner):
                break
        say(f"Found {finding.place}. Looking for the statement.")
        self._find_statement()

    def narrow_to(self, names: Sequence[str]) -> bool:
        """To the first of these layers that fails in the same way when it is exported alone."""
        finding = self._finding
        while names:
            folder = self._runner.new_folder()
            more = {"inputs": self._inputs, "folder": str(folder), "limits": finding.limits}
            fault = self._call("try_alone", names=names, **more).fault
            if fault is None or not (count := len([*folder.iterdir()])):
                break
            if is_alike(fault, finding.fault):
                finding.layer, finding.fault = names[count - 1], fault
                with contextlib.suppress(UsageError):  # it may not have been written
                    finding.graph = read_graph(find_exports(folder / str(count - 1), folder)[0])
                return True
            names = names[count:]
        return False

    def _find_statement(self) -> None:
        """One of Paddle's own layers has none of the user's, so its caller's is taken."""
        name = self._finding.layer
        while name in self._layers and not self._layers[name]["files"]:
            name = self._layers[name]["caller"]
        if name not in self._layers:
            return
        files, fault = self._layers[name]["files"], self._finding.fault
        if fault.mismatch:
            prefix = str(self._runner.new_folder() / "model")
            more = {"inputs": self._inputs, "prefix": prefix, "limits": self._finding.limits}
            found = self._call("first_wrong_statement", name=name, files=files, **more).value
        else:  # the translator lists the lines of the source in its message
            frames = [each for each in _FRAME.findall(fault.trace) if each[0] in files]
            found = frames[-1] if frames else None
        if found:
            self._name_line(found[0], int(found[1]), is_statement=True)

    def _name_line(self, file: str, line: int, *, is_statement: bool) -> None:
        path, home = Path(file), Path(self._eager.arguments["file"]).parent
        if "site-packages" in path.parts:
            home = next(each for each in path.parents if each.name == "site-packages")
        shown = path.relative_to(home) if path.is_relative_to(home) else path
        self._finding.source = f"{shown.as_posix()}:{line}" if file else ""
        self._finding.statement = _statement_at(path, line) if is_statement else ""

    def _call(self, function: str, **more: object) -> Answer:
        cell, source = self._finding.route.cell, self._eager.arguments
        return call_source(self._runner, cell, f"{_CALLS}:{function}", source=source, **more)


def _statement_at(file: Path, line: int) -> str:
    """The innermost one there."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except (OSError, SyntaxError):  # it may be for a later Python
        return ""
    statements = (each for each in nodes if isinstance(each, ast.stmt))
    around = [each for each in statements if each.lineno <= line <= (each.end_lineno or 0)]
    return ast.unparse(around[-1]) if around else ""
