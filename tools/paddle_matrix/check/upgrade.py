"""`--from` and `--to`: whether each model survives the upgrade, and through which loaders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paddle_matrix.check.causes import ModelResults, word_for
from paddle_matrix.text import Table, plural

SAFE, BREAKS, ALREADY_BROKEN, UNPROVED = "safe", "breaks", "already-broken", "unproved"

# From the worst.
_WORDS = {
    BREAKS: "breaks",
    UNPROVED: "is unproved",
    ALREADY_BROKEN: "was already broken",
    SAFE: "is safe",
}
_PLURALS = {
    BREAKS: "break",
    UNPROVED: "are unproved",
    ALREADY_BROKEN: "were already broken",
    SAFE: "are safe",
}
_LEGEND = (
    "A loader is a way of running a model. Safe: on the new release it gives the numbers that the "
    "model gave on the old one. Breaks: it fails on the new release, and did not before. Already "
    "broken: it fails on both. Unproved: it could not be tested, so it is not known to be safe."
)


@dataclass(frozen=True)
class ModelUpgrade:
    model: str
    old: str  # the releases
    new: str
    verdicts: dict[str, str]  # by loader
    symptoms: list[str]  # on the new release
    mended: list[str]  # the loaders that fail only on the old one

    @property
    def worst(self) -> str:
        return min(self.verdicts.values(), key=[*_WORDS].index)

    def loaders(self, verdict: str) -> str:
        return ", ".join(name for name, each in self.verdicts.items() if each == verdict)

    @property
    def line(self) -> str:
        parts = (
            f"{_WORDS[each]} through {self.loaders(each)}" for each in _WORDS if self.loaders(each)
        )
        mended = f" It mends {', '.join(self.mended)}." if self.mended else ""
        return f"{self.model}, from {self.old} to {self.new}: {'; '.join(parts)}.{mended}"

    def as_json(self) -> Iterator[dict[str, str]]:
        for loader, verdict in self.verdicts.items():
            yield {"model": self.model, "loader": loader, "verdict": verdict}


def upgrade_of(results: ModelResults) -> ModelUpgrade | None:
    model = results.model
    if model.upgrade is None:
        return None
    old, new = (
        {each.route.loader: each for each in results.routes if each.route.cell is cell}
        for cell in model.upgrade
    )

    def verdict(loader: str) -> str:
        if loader not in new or new[loader].verdict.doubt:
            return UNPROVED
        if new[loader].verdict.is_green:
            return SAFE
        if not old:  # its cell could not run
            return UNPROVED
        return ALREADY_BROKEN if loader in old and old[loader].verdict.fault else BREAKS

    return ModelUpgrade(
        model.name,
        model.upgrade.old.axes["paddle"],
        model.upgrade.new.axes["paddle"],
        verdicts={loader: verdict(loader) for loader in new or model.route_names},
        symptoms=list(dict.fromkeys(word_for(e.verdict) for e in new.values() if e.verdict.fault)),
        mended=[name for name, each in old.items() if each.verdict.fault and verdict(name) == SAFE],
    )


def headline(upgrades: Sequence[ModelUpgrade], is_green: bool) -> str:
    steps = {(each.old, each.new) for each in upgrades}
    step = " from Paddle {} to {}".format(*steps.pop()) if len(steps) == 1 else " Paddle"
    worst = [each.worst for each in upgrades]
    counted = ((worst.count(each), each) for each in _WORDS if each in worst)
    counts = ", ".join(f"{n} {(_WORDS if n == 1 else _PLURALS)[each]}" for n, each in counted)
    start = "SAFE" if is_green else "NOT SAFE"
    return f"{start} to upgrade{step}: of {plural(len(upgrades), 'model')}, {counts}"


def summary(upgrades: Sequence[ModelUpgrade]) -> Table:
    """For a reader who wants the answer, and not the routes."""
    shown = [each for each in _WORDS if any(upgrade.loaders(each) for upgrade in upgrades)]
    names = {each: each.replace("-", " ").capitalize() for each in _WORDS}
    header = ["Model", "Verdict", *(f"{names[each]} through" for each in shown)]
    rows = [
        [
            each.model,
            names[each.worst] + (f" ({', '.join(each.symptoms)})" if each.symptoms else ""),
            *map(each.loaders, shown),
        ]
        for each in sorted(upgrades, key=lambda each: [*_WORDS].index(each.worst))
    ]
    return Table("The models", header, rows, _LEGEND)
