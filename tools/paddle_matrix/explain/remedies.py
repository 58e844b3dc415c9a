"""What could make a route right, and which of that does so for a small model."""

import ast
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from paddle_matrix.check.routes import Route, RunOutput, Script, passes_in
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.explain.probing import Failing, Prober
from paddle_matrix.explain.shrinking import fewer
from paddle_matrix.exports.graph import PIR, Graph
from paddle_matrix.text import one_line

# The Predictor cannot do without these.
_NECESSARY = ("dead_code_elimination_pass", "replace_fetch_with_shadow_output_pass")
_LOADING = {
    "jit": "layer = paddle.jit.load(prefix)",
    "executor": "program, feeds, fetches = paddle.static.load_inference_model(prefix, executor)",
    "predictor": "config = paddle.inference.Config(graph_file, params_file)",
}


@dataclass(frozen=True)
class Remedy:
    """A change to a route."""

    text: str  # to paste
    lines: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()  # that the lines delete
    setting: str = ""  # that it does without
    dropped: int = 0  # the line of the user's `configure` at which a statement is left out
    loader: str = ""
    fresh: bool = False
    cell: Cell | None = None

    def applied_to(self, route: Route) -> Route:
        if self.loader:
            return Route(route.cell, self.loader, lines=self.lines)
        script = _without(route.script, self.dropped) if route.script and self.dropped else None
        return dataclasses.replace(
            route,
            cell=self.cell or route.cell,
            script=script or route.script,
            lines=(*route.lines, *self.lines),
            fresh=route.fresh or self.fresh,
        )


def settings_that_cure(prober: Prober, route: Route, failing: Failing) -> list[Remedy]:
    """For a Predictor: from the narrowest to the widest."""
    if ALL_LOADERS[route.loader].api != "predictor":
        return []

    def cures(remedy: Remedy) -> bool:
        return prober.is_right(remedy.applied_to(route), failing.under_test, failing.fault)

    graph = failing.under_test.export.graph
    found = _own_settings(route, cures) + _passes(passes_in(failing.ran.log), cures)
    for alternatives in wide_settings(graph, failing.ran):
        found += filter(None, [next(filter(cures, alternatives), None)])
    return found


def other_ways(route: Route, graph: Graph, runs: int) -> Iterator[Remedy]:
    """Where no setting helps: another loader, or a new load for each run."""
    own = ALL_LOADERS[route.loader].api
    # Whoever converts a model wants it out of Paddle, and has no use for Paddle's loaders.
    for api, line in _LOADING.items() if own in _LOADING else ():
        loader = "predictor-custom" if api == "predictor" else api
        if api != own and Route(route.cell, loader).reads(graph):
            settings = wide_settings(graph, RunOutput((), None)) if api == "predictor" else []
            for lines in [(), *(spellings[-1].lines for spellings in settings)]:
                yield Remedy("; ".join([line, *lines]), lines, loader=loader)
    if runs > 1:
        yield Remedy("# Load the model anew for each run.", fresh=True)


def other_release(cell: Cell) -> Remedy:
    wheels = cell.wheels
    return Remedy(f"pip install {wheels.distribution}=={wheels.version}", cell=cell)


def _passes(logged: Sequence[str], cures: Callable[[Remedy], bool]) -> list[Remedy]:
    """Each pass without which it is right; or else a smallest set of them."""
    # A pass may log one of the library's two names, and answer only to the other.
    twins = (name.replace("mkldnn", "onednn") for name in logged)
    names = [name for name in dict.fromkeys([*logged, *twins]) if name not in _NECESSARY]

    def single_ones(group: Sequence[str]) -> list[str]:
        if not cures(_deleting(group)):
            return []
        if len(group) == 1:
            return list(group)
        return single_ones(group[: len(group) // 2]) + single_ones(group[len(group) // 2 :])

    found = single_ones(names) if names else []
    if not found and names and cures(_deleting(names)):
        return [_deleting(fewer(names, lambda some: cures(_deleting(some))))]
    # Deleting many can bring on another fault, which deleting one would not.
    found = found or [name for name in names if cures(_deleting([name]))]
    # A later pass builds on earlier ones, so less is lost with it. Placement is all of oneDNN.
    found.sort(key=lambda name: ("placement" in name, -names.index(name)))
    return [_deleting([name]) for name in found]


def _deleting(passes: Sequence[str]) -> Remedy:
    lines = tuple(f'config.delete_pass("{name}")' for name in passes)
    return Remedy("; ".join(lines), lines, tuple(passes))


def wide_settings(graph: Graph, ran: RunOutput) -> list[list[Remedy]]:
    """Each in the spellings that releases have for it, of which the last is in all of them."""
    no_passes = "set_optimization_level(0)" if ran.runs_pir(graph) else "switch_ir_optim(False)"
    settings = [
        [_calling(call, "oneDNN") for call in ("disable_onednn()", "disable_mkldnn()")],
        [_calling(no_passes, "the optional passes")],
    ]
    if ran.has_new_ir and graph.suffix != PIR:
        settings.append([_calling("enable_new_ir(False)", "PIR")])
    return settings


def _calling(call: str, setting: str) -> Remedy:
    return Remedy(f"config.{call}", (f"config.{call}",), setting=setting)


def _own_settings(route: Route, cures: Callable[[Remedy], bool]) -> list[Remedy]:
    """Each statement of the user's `configure` without which it is right."""
    found = []
    for statement in _statements(ast.parse(route.script.text)) if route.script else ():
        assert route.script is not None
        code = one_line(ast.unparse(statement), 120)
        where = f"line {statement.lineno} of {one_line(route.script.path.name)}"
        removal = Remedy(f"# Remove {where}: {code}", setting=code, dropped=statement.lineno)
        if cures(removal):
            switch = re.fullmatch(r"\w+\.(enable_\w+|switch_\w+)\((True)?\)", code)
            undoing = [_calling(f"{switch[1]}(False)", code)] if switch else []
            found.append(next(filter(cures, undoing), removal))
    return found


def _statements(tree: ast.Module) -> list[ast.stmt]:
    functions = (each for each in tree.body if isinstance(each, ast.FunctionDef))
    return next((each.body for each in functions if each.name == "configure"), [])


def _without(script: Script, line: int) -> Script:
    """Every other statement keeps its line."""
    lines = script.text.split("\n")
    for statement in _statements(ast.parse(script.text)):
        if statement.lineno == line:
            lines[line - 1] = lines[line - 1].encode()[: statement.col_offset].decode() + "pass"
            for at in range(line, statement.end_lineno or line):
                lines[at] = ""
    return Script(script.path, "\n".join(lines))
