"""From what a user asks for to models that are ready to run: copied, fed, and with their routes."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.check.judging import Tolerance
from paddle_matrix.check.routes import ExportRunner, Route, Script
from paddle_matrix.check.samples import Given, Samples, make_samples, parse_input, parse_shape
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.loaders import ALL_LOADERS, CUSTOM_PREDICTOR, LOADERS, require_loaders
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.exports import arrays
from paddle_matrix.exports.finding import Found, find_exports
from paddle_matrix.exports.graph import Value
from paddle_matrix.exports.staging import Export, stage
from paddle_matrix.text import flag, plural, printable_name

MAX_MODELS = 1000

_FOR_SOME_MODELS = re.compile(r"([^=]+?)::(.*)", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The fields have the names of `check`'s flags, and of the keys of `[[check]]`."""

    models: Sequence[Path] = ()
    on: Sequence[str] = ()
    input: Sequence[str] = ()
    shape: Sequence[str] = ()
    expect: Sequence[str] = ()
    loader: Sequence[str] = ()
    predictor: Path | None = None
    reference: str | None = None
    rtol: float | None = None
    atol: float | None = None


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    path: Path  # as a command can give it
    export: Export
    samples: Samples
    expected: Sequence[Path] | None  # for each run
    expect: Sequence[str]  # the files that those are from
    cells: Sequence[Cell]
    all_cells: Sequence[Cell]  # of the matrix, with the packages that these loaders need
    loaders: Sequence[str]
    script: Script | None
    reference: Route | None
    tolerance: Tolerance
    words: Sequence[str]  # the flags that feed and judge it in this way
    other_methods: Sequence[Path]  # of its export, that were not asked for

    def route(self, cell: Cell, loader: str) -> Route:
        return Route(cell, loader, self.script if loader == CUSTOM_PREDICTOR else None)

    def flags_for(self, *loaders: str) -> list[str]:
        script = self.script.path if self.script and CUSTOM_PREDICTOR in loaders else None
        return [*flag("--loader", *loaders), *flag("--predictor", script), *self.words]


def prepare_models(requests: Sequence[Request], runner: ExportRunner) -> list[Model]:
    found = [
        list({f.shown: f for p in r.models for f in find_exports(p, runner.new_folder())}.values())
        for r in requests
    ]
    paths = [each.shown for own in found for each in own]
    if len(paths) > MAX_MODELS:
        raise UsageError(f"{len(paths)} models are over the limit of {MAX_MODELS}. Give fewer.")
    loaders = [_loaders(request) for request in requests]
    named = [_reference(each.reference, runner.matrix) for each in requests]
    in_use = [*(n for own in loaders for n in own), *(r.loader for r in filter(None, named))]
    cells = {cell.id: cell.with_loaders(dict.fromkeys(in_use)) for cell in runner.matrix.cells}
    names = iter(_names(paths))
    models: list[Model] = []
    for request, own, its_loaders, reference in zip(requests, found, loaders, named, strict=True):
        preparation = _Preparation(request, {next(names): each for each in own}, runner, paths)
        models += preparation.models(cells, its_loaders, reference)
    return models


class _Preparation:
    """Of the models of one request, among which its flags are shared out."""

    def __init__(
        self,
        request: Request,
        found: dict[str, Found],
        runner: ExportRunner,
        everything: Sequence[Path],
    ) -> None:
        self._request, self._found, self._everything = request, found, everything
        self._matrix = runner.matrix
        self._exports = {
            n: stage(each, runner.new_folder() / "export") for n, each in found.items()
        }
        self._given: dict[str, list[Given]] = {name: [] for name in found}
        self._words: dict[str, list[str]] = {name: [] for name in found}
        asked = [("--input", each) for each in request.input]
        asked += [("--shape", each) for each in request.shape]
        self._taken: set[Value] = set()  # by flags that name their model
        for option, text in sorted(asked, key=lambda each: not _FOR_SOME_MODELS.match(each[1])):
            self._share_out(option, text)

    def models(
        self, all_cells: dict[str, Cell], loaders: Sequence[str], named: Route | None
    ) -> Iterator[Model]:
        request, matrix = self._request, self._matrix
        chosen = matrix.select(request.on) if request.on else matrix.default_cells()
        cells = [
            all_cells[c.id] for c in dict.fromkeys([*([named.cell] if named else []), *chosen])
        ]
        script = Script.read(request.predictor) if request.predictor else None
        reference = None
        if named:
            is_custom = named.loader == CUSTOM_PREDICTOR
            reference = Route(cells[0], named.loader, script if is_custom else None)
        for name, export in self._exports.items():
            expect, found = self._expect(name), self._found[name]
            graph = export.graph
            samples = make_samples(graph.inputs, self._given[name], export.folder, vary=not expect)
            tolerances = [*flag("--rtol", request.rtol), *flag("--atol", request.atol)]
            yield Model(
                name=name,
                path=found.shown,
                export=export,
                samples=samples,
                expected=_expected(expect, export, samples) if expect else None,
                expect=expect,
                cells=cells,
                all_cells=[*all_cells.values()],
                loaders=loaders,
                script=script,
                reference=reference,
                tolerance=Tolerance.asked(request.rtol, request.atol, graph),
                words=[*self._words[name], *flag("--expect", *expect), *tolerances],
                other_methods=[m.shown for m in found.methods if m.shown not in self._everything],
            )

    def _meant(self, option: str, text: str) -> tuple[list[str], str]:
        """The models that it names before a `::`, if it does; and the rest of it."""
        if not (parts := _FOR_SOME_MODELS.fullmatch(text)):
            return [], text
        names = [n for n in self._found if n == parts[1] or fnmatch.fnmatchcase(n, parts[1])]
        if not names:
            hint = suggest(parts[1], self._found)
            raise UsageError(f"{option} {text}: there is no model {parts[1]!r}. {hint}")
        return names, parts[2]

    def _share_out(self, option: str, whole: str) -> None:
        """One that names no model goes to all that it fits and that have none of their own."""
        named, text = self._meant(option, whole)
        parse = parse_input if option == "--input" else parse_shape
        refusals = []
        for name in named or self._found:
            try:
                given = parse(text, self._exports[name].graph.inputs)
            except UsageError as error:
                refusals.append(UsageError(f"{name}: " * (len(self._found) > 1) + str(error)))
                continue
            if named or self._taken.isdisjoint(each for each, _ in given):
                self._given[name] += given
                self._words[name] += [option, text]
                self._taken.update(each for each, _ in given if named)
        if refusals and (named or len(refusals) == len(self._found)):
            raise refusals[0]

    def _expect(self, name: str) -> list[str]:
        meant = [self._meant("--expect", str(each)) for each in self._request.expect]
        if len(self._found) > 1 and (vague := [text for named, text in meant if not named]):
            raise UsageError(
                f"--expect {vague[0]}: there are several models. "
                f"Say whose it is, as in --expect {name}::{vague[0]}."
            )
        return [text for named, text in meant if name in named or not named]


def _expected(files: Sequence[str], export: Export, samples: Samples) -> list[Path]:
    if len(files) != samples.count:
        raise UsageError(
            f"--expect: is given {plural(len(files), 'time')}, for "
            f"{plural(samples.count, 'sample')}. Give it once for each, in the same order."
        )
    copies = []
    for number, file in enumerate(files):
        outputs = list(arrays.read_named_arrays(Path(file), "--expect").values())
        for at, declared in enumerate(export.graph.outputs[: len(outputs)]):
            if declared.dtype == arrays.BFLOAT16 and outputs[at].dtype.kind == "f":
                outputs[at] = arrays.stored_as(outputs[at], declared.dtype)
        copies.append(arrays.save_arrays(export.folder / f"expected-{number}.npz", outputs))
    return [copies[run % len(copies)] for run in range(len(samples.files))]


def _loaders(request: Request) -> list[str]:
    if request.expect and request.reference:
        raise UsageError("--expect and --reference both say what is right. Give one of the two.")
    names = require_loaders(request.loader, "--loader") or list(LOADERS)
    is_referred_to = (request.reference or "").endswith(f":{CUSTOM_PREDICTOR}")
    if (CUSTOM_PREDICTOR in names or is_referred_to) and not request.predictor:
        raise UsageError(f"{CUSTOM_PREDICTOR} needs its settings. Give --predictor FILE.py too.")
    wanted = {*names, *[CUSTOM_PREDICTOR] * bool(request.predictor)}
    return [name for name in ALL_LOADERS if name in wanted]


def _reference(text: str | None, matrix: Matrix) -> Route | None:
    if text is None:
        return None
    pattern, colon, loader = text.rpartition(":")
    cells = matrix.select([pattern]) if colon else []
    if len(cells) != 1:
        raise UsageError(
            f"--reference {text}: name one cell and a loader, as in pir-cpu-ast-3.3.1:jit."
        )
    return Route(cells[0], require_loaders([loader], "--reference")[0])


def _names(paths: Sequence[Path]) -> list[str]:
    """What tells each from the others: its path, less what they all begin and end with."""
    if len(set(paths)) == 1:
        names = [str(paths[0].with_suffix(""))] * len(paths)
    else:
        whole = [Path(os.path.abspath(each)) for each in paths]  # noqa: PTH100 (links stay)
        bare = [each.with_suffix("") for each in whole]
        parts = [each.parts for each in (bare if len(set(bare)) == len(set(whole)) else whole)]
        for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
            while min(map(len, parts)) > 1 and len({each[end] for each in parts}) == 1:
                parts = [each[rest] for each in parts]
        # Zoos call every export `inference` or `model`, in a folder that has its name.
        tops = [each[:1] for each in parts]
        names = ["/".join(each) for each in (tops if len(set(tops)) == len(set(whole)) else parts)]
    # The matrix may check one model twice, with other settings.
    counts = [names[: at + 1].count(name) for at, name in enumerate(names)]
    return [printable_name(n) + f"#{c}" * (c > 1) for n, c in zip(names, counts, strict=True)]
