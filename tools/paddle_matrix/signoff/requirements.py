"""Which cells a policy requires, of which release or candidate."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import Policy, Release
from paddle_matrix.config.selectors import Facts, names_value
from paddle_matrix.errors import UsageError, suggest
from paddle_matrix.kinds import KINDS
from paddle_matrix.results.discovery import Found
from paddle_matrix.results.model import Planned, Wheel
from paddle_matrix.results.plan import planned


@dataclass(frozen=True)
class Requirements:
    matrix: Matrix
    name: str
    policy: Policy
    subject: str  # the release or candidate that "newest" stands for
    cells: list[Cell]
    devices_without_cells: dict[str, str]  # that the policy names, each with the reason

    @property
    def by_kind(self) -> dict[str, list[Cell]]:
        """The cells that need a result of each kind."""
        kinds = (kind for kind in KINDS.values() if kind.required_by(self.policy))
        return {kind.name: kind.cells(self.matrix, self.cells) for kind in kinds}

    def facts_of(self, refused: str) -> Facts:
        """Of a cell, or of a device that has none, for a waiver to select."""
        if refused in self.devices_without_cells:
            return {"device": [refused], "paddle": [self.subject]}
        return self.matrix.by_id[refused].facts

    @property
    def plan(self) -> list[tuple[Planned, str]]:
        return [(planned(cell), kind) for kind, cells in self.by_kind.items() for cell in cells]


def requirements_of(
    matrix: Matrix, name: str | None, found: Sequence[Found], release: str | None
) -> Requirements:
    policies = matrix.file.policy
    name = name or (next(iter(policies)) if len(policies) == 1 else "release")
    if not policies:
        raise UsageError(
            f"{matrix.path} has no policy, so sign-off does not know which results to require. "
            "To require every cell, add the line `[policy.release]`, and below it `cells = {}`."
        )
    if name not in policies:
        raise UsageError(f"{matrix.path}: policy.{name}: no such policy. {suggest(name, policies)}")
    candidates = _candidates(found)
    if release is None and len(candidates) > 1:
        raise UsageError(
            f"The results hold several candidates: {', '.join(candidates)}. "
            "Choose one with --release."
        )
    matrix = with_found_candidates(matrix, found)
    labels = dict.fromkeys(cell.axes["paddle"] for cell in matrix.cells)
    subject = release or matrix.newest
    if subject not in labels:
        raise UsageError(f"--release: there is no {subject!r}. {suggest(subject, labels)}")

    policy = matrix.policy(name)
    named = matrix.in_plan(matrix.named_by(policy.cells, subject))
    cells = [cell for cell in named if cell.supported]
    if not cells:
        raise UsageError(
            f"{matrix.path}: policy.{name}.cells: requires no supported cell. Widen it."
        )
    lacking = {
        device: next(
            (cell.reason or "" for cell in named if cell.axes["device"] == device),
            "the release's `devices` leave it out",
        )
        for device in matrix.file.device
        if names_value(policy.cells, "device", device)
        and not matrix.is_quick  # which may leave a device to the whole plan
        and all(cell.axes["device"] != device for cell in cells)
    }
    return Requirements(matrix, name, policy, subject, cells, lacking)


def with_found_candidates(matrix: Matrix, found: Sequence[Found]) -> Matrix:
    """A candidate is in no matrix file, so its cells are rebuilt from what its results say."""
    pythons = list(dict.fromkeys(python for each in matrix.file.release for python in each.python))
    for label, wheel in _candidates(found).items():
        if all(release.name != label for release in matrix.file.release):
            release = Release(version=wheel.version, label=label, python=pythons)
            matrix = matrix.with_candidate(release, Path(wheel.source), wheel.sha256)
    return matrix


def _candidates(found: Sequence[Found]) -> dict[str, Wheel]:
    records = sorted(filter(None, (each.report.record for each in found)), key=lambda r: r.started)
    return {r.axes["paddle"]: r.wheel for r in records if r.wheel and r.wheel.candidate}
