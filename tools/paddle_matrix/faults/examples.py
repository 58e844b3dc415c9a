"""A known issue's example, and a release, modes and loader in which it fails."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from paddle_matrix import resources
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.config.schema import Selector
from paddle_matrix.config.selectors import Facts, alternatives, listed, ranking_version, selects
from paddle_matrix.faults.matching import on_any_processor
from paddle_matrix.text import natural

_A_NEW_NUMPY = "9999"


@dataclass(frozen=True)
class Setting:
    release: str
    ir: str
    graph: str
    matcher: KnownIssue  # how it fails there
    needs_ir: bool  # it does not fail in the release's other IR mode
    writer: tuple[str, str] | None = None  # the release and IR mode that save it, if others do

    @property
    def loader(self) -> str:
        """A workaround that is a setting is one of the Predictor, in which oneDNN is on."""
        cure, about = self.matcher.cure, [e for e in ALL_LOADERS if self.matcher.is_about(e, "")]
        if cure and cure.config and "predictor-onednn" in about:
            return "predictor-onednn"
        return next(iter(about), "jit")


@functools.cache
def releases() -> list[str]:
    """Those of the packaged matrix, from the oldest."""
    matrix = load_matrix(resources.DEFAULT_MATRIX)
    return sorted((release.version for release in matrix.file.release), key=natural)


@functools.cache
def formula(line: str) -> Any:
    """A `cellkit.formula.line.Line`."""
    return resources.cell_module("formula.line").last_of(line)


def case_of(issue: KnownIssue) -> str:
    """The example's name: its line's; for a script, that of the first case or test it is about."""
    if not issue.has_script:
        return str(formula(issue.example).name)
    first = issue.matchers[0]
    names = [*first.cases, *(re.sub(r".*::|\[.*", "", each) for each in first.tests)]
    return next((name.strip("*_") for name in names), "example")


def modes_of(facts: Facts) -> Iterator[Facts]:
    """The same release in each IR and graph mode that it has, its usual ones first."""
    for ir in ("pir", "legacy") if selects({"paddle": ">=3"}, facts) else ("legacy",):
        yield {**facts, "ir": [ir], "graph": ["ast"]}
        if ir == "pir" or selects({"paddle": "<3.1"}, facts):
            yield {**facts, "ir": [ir], "graph": ["sot"]}


def setting_of(issue: KnownIssue, release: str = "") -> Setting:
    """On the newest release that fails on its own export; else on one that reads another's."""
    named = (v for e in issue.matchers for c in alternatives(e.cells) for v in _versions(c))
    newest_first = [release] if release else sorted({*releases(), *named}, key=natural)[::-1]
    listing = [] if issue.has_script else [e for e in issue.matchers if case_of(issue) in e.cases]
    # Wrong results say most, and what needs no particular processor shows for most people.
    matchers = sorted(
        listing or issue.matchers, key=lambda e: ("isa" in str(e.cells), not e.mismatch)
    )
    found = [
        (matcher, facts)
        for version in newest_first
        for facts in modes_of(_facts_of(version))
        for matcher in matchers
        if selects(matcher.cells, facts)
    ]
    own = [(matcher, facts) for matcher, facts in found if _is_of_own_export(matcher, facts)]
    if own:
        matcher, facts = own[0]
        modes = [each for _, each in own if each["paddle"] == facts["paddle"]]
        needs_ir = all(each["ir"] == facts["ir"] for each in modes)
        return _setting(matcher, facts, needs_ir=needs_ir)
    for matcher, facts in found:
        # The census reads older releases' exports. The other entries are about newer ones'.
        for version in releases() if matcher.cases else reversed(releases()):
            for writer in modes_of(_facts_of(version)):
                if writer != facts and selects(matcher.writer or {}, writer):
                    saving = version, _first(writer, "ir")
                    return _setting(matcher, facts, needs_ir=True, writer=saving)
    # It is about another device, or an axis of a project's own.
    return _setting(matchers[0], next(modes_of(_facts_of(newest_first[0]))), needs_ir=False)


def _is_of_own_export(matcher: KnownIssue, facts: Facts) -> bool:
    if matcher.writer is None:
        return True
    return bool(matcher.tests or matcher.cases) and selects(matcher.writer, facts)


def _versions(cells: Selector) -> list[str]:
    return [each for each in listed(cells.get("paddle", [])) if each[:1].isdigit()]


def _facts_of(release: str) -> Facts:
    versions = [release, ranking_version(release)]
    usual = {"device": ["cpu"], "numpy": [_A_NEW_NUMPY], "system": ["linux"]}
    return on_any_processor({"paddle": versions, **usual})


def _setting(
    matcher: KnownIssue, facts: Facts, *, needs_ir: bool, writer: tuple[str, str] | None = None
) -> Setting:
    release, ir, graph = (_first(facts, axis) for axis in ("paddle", "ir", "graph"))
    return Setting(release, ir, graph, matcher, needs_ir, writer)


def _first(facts: Facts, axis: str) -> str:
    return next(iter(facts[axis]))
