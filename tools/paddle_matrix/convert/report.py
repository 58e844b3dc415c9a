"""What `convert` says, and the record that it leaves beside the model."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from paddle_matrix.check.timing import milliseconds
from paddle_matrix.convert.changes import Change
from paddle_matrix.reports.terminal import document, table, wrap
from paddle_matrix.text import one_line, plural, some_of

CONVERSION_SCHEMA = 1
CONVERTED, UNCHANGED, REFUSED = "converted", "unchanged", "refused"

_MAX_LAYERS = 3


@dataclass(frozen=True)
class ProvedRoute:
    cell: str
    loader: str
    outcome: str
    largest_error: float | None
    latency: float | None  # in seconds
    latency_before: float | None  # of the original, through that loader, where it is right


@dataclass(frozen=True)
class Gradients:
    reached: int
    parameters: int


@dataclass(frozen=True, kw_only=True)
class ConversionReport:
    status: str
    original: str
    target: str
    model: str | None = None
    reason: str = ""  # of a refusal
    obstacles: Sequence[Change] = ()
    changes: Sequence[Change] = ()
    routes: Sequence[ProvedRoute] = ()
    reference: str = ""
    samples: Sequence[str] = ()
    trainable: bool | None = None  # None where `jit.load` does not read it on the target
    gradients: Gradients | None = None
    copied: Sequence[str] = ()
    original_hashes: dict[str, str] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)

    def as_json(self) -> str:
        return (
            json.dumps({"schema": CONVERSION_SCHEMA, **dataclasses.asdict(self)}, indent=1) + "\n"
        )

    def as_text(self) -> str:
        if self.status == REFUSED:
            lines = [*wrap(self.reason), *_listed("In the way:", self.obstacles)]
            return document([*lines, "", *wrap(f"REFUSED: {self.original} for {self.target}")])
        lines = [*_listed("Changes:", self.changes)] or ["It needs no change, so it was copied."]
        rows = [
            [
                each.loader,
                f"{each.largest_error or 0:.2g}",
                _time(each.latency_before),
                _time(each.latency),
            ]
            for each in self.routes
        ]
        lines += ["", f"It gives the right numbers on {self.target} with these loaders:"]
        lines += table([["", "largest error", "original's time", "new time"]], rows)
        lines += wrap(
            f"Compared with the outputs of {self.reference}, on {'; '.join(self.samples)}."
        )
        lines += wrap(
            "The original was timed on its own release. `-` means that it did not run there."
        )
        lines += wrap(self._training)
        lines += wrap(f"Copied too: {some_of([*self.copied], 20)}.") if self.copied else []
        return document([*lines, "", f"{self.status.upper()}: {self.model}"])

    @property
    def _training(self) -> str:
        if self.trainable is None:
            return f"It cannot be trained in {self.target}, as `jit.load` does not read it there."
        if self.gradients is None:
            return "It cannot be trained: a backward pass through `jit.load` fails."
        reached = f"gradients reach {self.gradients.reached} of its"
        start = "It can be trained" if self.trainable else "It is for inference only"
        return f"{start}: {reached} {plural(self.gradients.parameters, 'parameter')}."


def _listed(title: str, changes: Sequence[Change]) -> Iterator[str]:
    if changes:
        yield title
    for like, count in Counter(dataclasses.replace(each, layer="") for each in changes).items():
        alike = (each for each in changes if dataclasses.replace(each, layer="") == like)
        layers = [*dict.fromkeys(each.layer for each in alike if each.layer)]
        where = f" in {some_of(layers, _MAX_LAYERS)}" if layers else ""
        times = f" ({count} times)" if count > 1 else ""
        name = f"{like.operator}{times}{where}" if like.operator else "The file"
        issue = f" Known issue {like.issue}." if like.issue else ""
        yield from wrap(one_line(f"* {name}: {like.what}.{issue}", 1000))


def _time(seconds: float | None) -> str:
    return "-" if seconds is None else f"{milliseconds(seconds)} ms"
