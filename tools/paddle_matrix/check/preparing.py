"""From what a user asks for to models that are ready to run: copied, fed, and with their routes."""

import fnmatch
import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from paddle_matrix.check.expecting import expected_outputs
from paddle_matrix.check.given import Given, parse_input, parse_shape, require_fit
from paddle_matrix.check.model import (
    PADDLE_LOAD,
    Checkpoint,
    InputFlag,
    Model,
    NamedModel,
    SourceModel,
    Training,
)
from paddle_matrix.check.routes import ExportRunner, Route, Script
from paddle_matrix.check.samples import Sampler
from paddle_matrix.check.tolerance import Tolerance
from paddle_matrix.config.cells import Cell
from paddle_matrix.config.check_requests import FOR_SOME_MODELS, Request
from paddle_matrix.config.loaders import (
    ALL_LOADERS,
    CUSTOM_PREDICTOR,
    LOADERS,
    PADDLEX_PREDICTOR,
    require_loaders,
)
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.exports import paddlex
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.graph import Graph, Value
from paddle_matrix.exports.paddlex import PaddleXModel
from paddle_matrix.exports.sources import AnyFound, Function, find_models, vetted_copy
from paddle_matrix.exports.staging import stage
from paddle_matrix.text import flag, printable_name, some_of

MAX_MODELS = 1000
MAX_LISTED_VALUES = 2**23  # of a shape in inference.yml: a detector's largest takes minutes a run


def prepare_models(requests: Sequence[Request], runner: ExportRunner) -> list[NamedModel]:
    found = [
        list({f.shown: f for p in r.models for f in find_models(p, runner.new_folder())}.values())
        for r in requests
    ]
    paths = [each.shown for own in found for each in own]
    if len(paths) > MAX_MODELS:
        raise UsageError(f"{len(paths)} models are over the limit of {MAX_MODELS}. Give fewer.")
    in_use = [name for each in requests for name in (*_loaders(each), *_referred_to(each))]
    cells = {cell.id: cell.with_loaders(dict.fromkeys(in_use)) for cell in runner.matrix.cells}
    names = iter(_names(paths))
    models: list[NamedModel] = []
    for request, own in zip(requests, found, strict=True):
        preparation = _Preparation(request, {next(names): each for each in own}, runner, paths)
        models += preparation.models(cells)
    return models


class _Preparation:
    """Of the models of one request, among which its flags are shared out."""

    def __init__(
        self,
        request: Request,
        found: dict[str, AnyFound],
        runner: ExportRunner,
        everything: Sequence[Path],
    ) -> None:
        self._request, self._found, self._everything = request, found, everything
        self._runner = runner
        _require_fitting_flags(request, found.values())
        self._exports = {
            name: stage(each, runner.new_folder() / "export")
            for name, each in found.items()
            if isinstance(each, FoundExport)
        }
        # A source's inputs are known only once a cell has built it.
        self._later = {n: list[InputFlag]() for n, e in found.items() if isinstance(e, Function)}
        self._given: dict[str, list[Given]] = {name: [] for name in found}
        self._words: dict[str, list[str]] = {name: [] for name in found}
        asked = [("--input", each) for each in request.input]
        asked += [("--shape", each) for each in request.shape]
        self._taken: set[Value] = set()  # by flags that name their model
        for option, text in sorted(asked, key=lambda each: not FOR_SOME_MODELS.match(each[1])):
            self._share_out(option, text)

    def models(self, all_cells: Mapping[str, Cell]) -> Iterator[NamedModel]:
        request = self._request
        cells = [all_cells[each.id] for each in request.cells(self._runner.matrix)]
        script = Script.read(request.predictor) if request.predictor else None
        reference = None
        for loader in _referred_to(request):
            reference = Route(cells[0], loader, script if loader == CUSTOM_PREDICTOR else None)
        tolerances = [*flag("--rtol", *request.rtol), *flag("--atol", *request.atol)]
        for name, found in self._found.items():
            expect = self._expect(name)
            shared: dict[str, Any] = {"name": name, "found": found, "request": request}
            shared |= {"cells": cells, "all_cells": [*all_cells.values()]}
            words = [*self._words[name], *flag("--expect", *expect), *tolerances]
            runnable = {**shared, "script": script, "reference": reference, "expect": expect}
            if isinstance(found, FoundExport):
                yield self._export(found, **runnable, words=words)
            elif isinstance(found, Function):
                yield self._source(**runnable, words=[*flag("--weights", request.weights), *words])
            else:
                copy = vetted_copy(found.shown, self._runner.new_folder())
                yield Checkpoint(**shared, loaders=[PADDLE_LOAD], copy=copy)

    def _export(self, found: FoundExport, /, **known: Any) -> Model:
        request, name, expect = self._request, known["name"], known["expect"]
        by_path = {self._found[each].shown: export for each, export in self._exports.items()}
        export, file = self._exports[name], found.beside(paddlex.FILE)
        about = paddlex.read(file, found.show(file)) if file else None
        listed, remarks = [], [*self._not_checked(found)]
        if about and not (self._given[name] or expect):
            listed = _listed_shapes(about, export.graph, remarks)
        given, grow = listed or self._given[name], bool(listed) or request.changes_sizes
        sampler = Sampler(export.graph, given, export.folder, vary=not expect, grow=grow)
        samples = sampler.samples(sampler.sizes)
        return Model(
            **known,
            export=export,
            twin=by_path.get(found.twin.shown) if found.twin else None,
            sampler=sampler,
            samples=samples,
            expected=expected_outputs(expect, export, samples) if expect else None,
            loaders=_loaders(request, is_of_paddlex=about is not None),
            tolerance=Tolerance.asked(request.rtol, request.atol, export.graph),
            paddlex_name=about.name if about else "",
            remarks=remarks,
        )

    def _source(self, **known: Any) -> SourceModel:
        request = self._request

        def copy(file: Path | None, option: str) -> Path | None:
            return vetted_copy(file, self._runner.new_folder(), option) if file else None

        training = Training(
            optimizer=Function.named(request.optimizer, "--optimizer")
            if request.optimizer
            else None,
            loss=Function.named(request.loss, "--loss") if request.loss else None,
            state=copy(request.optimizer_state, "--optimizer-state"),
        )
        return SourceModel(
            **known,
            loaders=_loaders(request),
            weights=copy(request.weights, "--weights"),
            input_flags=self._later[known["name"]],
            training=training if request.train else None,
        )

    def _not_checked(self, found: FoundExport) -> Iterator[str]:
        akin = [*found.methods, *filter(None, [found.twin])]
        if others := [str(each.shown) for each in akin if each.shown not in self._everything]:
            yield (
                f"Not checked: {some_of(others)}, which may belong to the same export. "
                "To check every graph file, give the folder that holds them."
            )

    def _meant(self, option: str, text: str) -> tuple[list[str], str]:
        """The models that it names before a `::`, if it does; and the rest of it."""
        if not (parts := FOR_SOME_MODELS.fullmatch(text)):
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
        for name in (each for each in named or self._found if each in self._later):
            self._later[name].append(InputFlag(option, text, bool(named) or len(self._found) == 1))
            self._words[name] += [option, text]
        for name in (each for each in named or self._found if each in self._exports):
            try:
                given = parse(text, self._exports[name].graph.inputs)
            except UsageError as error:
                refusals.append(
                    UsageError((f"{name}: " if len(self._found) > 1 else "") + str(error))
                )
                continue
            if named or self._taken.isdisjoint(each.input for each in given):
                self._given[name] += given
                self._words[name] += [option, text]
                self._taken.update(each.input for each in given if named)
        if refusals and (named or len(refusals) == len(self._exports) + len(self._later)):
            raise refusals[0]

    def _expect(self, name: str) -> list[str]:
        meant = [self._meant("--expect", str(each)) for each in self._request.expect]
        if len(self._found) > 1 and (vague := [text for named, text in meant if not named]):
            raise UsageError(
                f"--expect {vague[0]}: there are several models. "
                f"Say whose it is, as in --expect {name}::{vague[0]}."
            )
        return [text for named, text in meant if name in named or not named]


def _require_fitting_flags(request: Request, found: Collection[AnyFound]) -> None:
    """None may be passed over in silence."""
    sources = [each for each in found if isinstance(each, Function)]
    if not request.train and request.training_words:
        raise UsageError(f"{request.training_words[0]} is for training. Give --train too.")
    if (request.weights or request.train) and not sources:
        raise UsageError(
            f"{'--weights' if request.weights else '--train'} needs the model's source. "
            "Give it as FILE.py:FUNCTION, as in net.py:build."
        )
    if (request.weights or request.optimizer_state) and sources[1:]:
        raise UsageError(
            "A checkpoint belongs to one source. Check each by itself, or list them as [[check]]."
        )
    if request.reference and sources:
        raise UsageError("--reference: a source's reference is its eager mode. Leave the flag out.")
    feeds = (*request.input, *request.shape, *request.expect, *request.loader, request.predictor)
    if any(feeds) and not any(isinstance(each, FoundExport | Function) for each in found):
        raise UsageError(
            "A checkpoint is only read, so it takes no inputs and no loaders. "
            "To run it, give its source, as in net.py:build --weights FILE."
        )


def _listed_shapes(about: PaddleXModel, graph: Graph, remarks: list[str]) -> list[Given]:
    """The smallest, the usual and the largest. `remarks` is told which were taken."""
    listed = {each: about.shapes[each.name] for each in graph.inputs if each.name in about.shapes}
    for each, shapes in listed.items():
        for shape in shapes:
            require_fit(each, shape, f"{about.file}: {paddlex.SHAPES_KEY}.{each.name}")
    samples = list(dict.fromkeys(zip(*listed.values(), strict=False)))
    taken = [each for each in samples if max(map(math.prod, each)) <= MAX_LISTED_VALUES]
    if taken:
        remarks.append(f"The shapes are from {about.file}.")
    for sample in (each for each in samples if each not in taken):
        large = max(sample, key=math.prod)
        remarks.append(
            f"{about.file} also lists {list(large)}, which is too large to try by default. "
            "To try it, give it with --shape."
        )
    return [Given(each, shape) for own in taken for each, shape in zip(listed, own, strict=True)]


def _loaders(request: Request, *, is_of_paddlex: bool = False) -> list[str]:
    if request.expect and request.reference:
        raise UsageError("--expect and --reference both say what is right. Give one of the two.")
    usual = [*LOADERS, PADDLEX_PREDICTOR] if is_of_paddlex else list(LOADERS)
    names = require_loaders(request.loader, "--loader") or usual
    if CUSTOM_PREDICTOR in (*names, *_referred_to(request)) and not request.predictor:
        raise UsageError(f"{CUSTOM_PREDICTOR} needs its settings. Give --predictor FILE.py too.")
    wanted = {*names, *([CUSTOM_PREDICTOR] if request.predictor else [])}
    return [name for name in ALL_LOADERS if name in wanted]


def _referred_to(request: Request) -> list[str]:
    """The loader of `--reference`, if there is one."""
    _, colon, loader = (request.reference or "").rpartition(":")
    return require_loaders([loader] if colon else [], "--reference")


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
    return [
        printable_name(n) + (f"#{c}" if c > 1 else "") for n, c in zip(names, counts, strict=True)
    ]
