"""The trends in sentences, and the command that narrows a break down."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from paddle_matrix.config.selectors import ranking_version
from paddle_matrix.grid.packages import PackageChange, package_changes, spell_changes
from paddle_matrix.grid.stored import StoredCell
from paddle_matrix.history import trends as states
from paddle_matrix.history.runs import PastRun, Timeline
from paddle_matrix.history.trends import Trend
from paddle_matrix.results.model import Status
from paddle_matrix.text import command_line, flag, one_line, plural

_TITLES = {
    states.BROKEN: "Failing",
    states.FLAKY: "Flaky",
    "": "Slower",
    states.FIXED: "Fixed",
    states.REMOVED: "Removed",
}
_JOBS = "suites/jobs/"  # their tests run only under their own commands


@dataclass(frozen=True)
class Entry:
    """One test, and the cells in which the same became of it."""

    test: str
    cells: list[str]
    sentences: tuple[str, ...]
    command: str


def headline(timeline: Timeline, trends: Sequence[Trend]) -> str:
    first, last = timeline.runs[0], timeline.runs[-1]
    counts = Counter(_counted_as(each, last) for each in trends if each.state)
    counts["slower"] = sum(each.slower is not None for each in trends)
    changes = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    span = f"{first.started:%Y-%m-%d} to {last.started:%Y-%m-%d}"
    verdict = "GREEN" if states.is_green(timeline, trends) else "NOT GREEN"
    runs = plural(len(timeline.runs), "run")
    return f"{verdict} in {last.id}, the latest of {runs} ({span}): {changes or 'nothing changed'}"


def _counted_as(trend: Trend, last: PastRun) -> str:
    if trend.state != states.BROKEN:
        return trend.state
    if not trend.is_red:
        return "failing as known"
    if trend.cell not in last.cells:
        return "last seen failing in cells that it did not run"
    return trend.state if trend.is_current else "failing that it left out"


def states_of(trend: Trend) -> list[str]:
    return [word for word in (trend.state, "slower" if trend.slower else "") if word]


def without_verdict(run: PastRun) -> list[str]:
    lost = (cell for cell in run.cells.values() if cell.status in (Status.BROKEN, Status.MISSING))
    sentences = []
    for each in lost:
        sentences.append(one_line(f"{each.id} is {each.status} in {run.id}: {each.reason}"))
        if changes := package_changes(each.last_green_packages, each.packages):
            sentences.append(f"Packages changed since it was green: {spell_changes(changes)}.")
    return sentences


def sections(trends: Sequence[Trend]) -> dict[str, list[Entry]]:
    grouped: dict[str, dict[object, Entry]] = {}
    for trend in trends:
        said = tuple(sentences(trend))
        entries = grouped.setdefault(_TITLES[trend.state], {})
        entry = Entry(trend.test, [], said, bisect_command(trend))
        entries.setdefault((trend.test, said), entry).cells.append(trend.cell)
    return {title: list(entries.values()) for title, entries in grouped.items()}


def sentences(trend: Trend) -> Iterator[str]:
    if trend.state == states.FLAKY:
        rate = f"{trend.bad_runs / trend.judged_runs:.0%}"
        yield f"It failed in {trend.bad_runs} of {plural(trend.judged_runs, 'run')} ({rate})."
    elif trend.state == states.BROKEN and trend.failing_since:
        known = "" if trend.is_red else ", though it no longer fails its cell"
        if trend.last_good is None:
            yield f"It has failed since {trend.failing_since.id}, where it first ran{known}."
        else:
            yield f"It has failed since {trend.failing_since.id}{known}."
            yield from _what_changed(trend.last_good, trend.failing_since, trend.cell)
            if changes := packages_behind(trend):
                yield f"Packages changed: {spell_changes(changes)}."
    elif trend.fixed_in:
        yield f"It has passed since {trend.fixed_in.id}."
    elif trend.state == states.REMOVED:
        yield f"It failed in {plural(trend.bad_runs, 'run')}, and is no longer among the tests."
    if trend.slower and trend.slower_since:
        factor, _, before, after = trend.slower
        yield (
            f"It is {factor:g} times as slow since {trend.slower_since.id}: "
            f"it took {before:.3g} s before, and takes {after:.3g} s now."
        )
    if trend.message:
        yield f"Its latest failure: {trend.message}"


def _what_changed(good: PastRun, bad: PastRun, cell: str) -> Iterator[str]:
    old, new = good.cells.get(cell), bad.cells.get(cell)
    if not (old and old.wheel and new and new.wheel):
        yield f"Last good: {good.id}."
        return
    project = "unchanged" if old.suites_digest == new.suites_digest else "changed"
    suites = f" The suites and the project are {project}." if old.suites_digest else ""
    if old.wheel.sha256 == new.wheel.sha256:
        yield f"Last good: {good.id}, on the same wheel: {_build(new)}.{suites}"
    else:
        yield f"Last good: {good.id}, {_build(old)}. First bad: {_build(new)}.{suites}"


def packages_behind(trend: Trend) -> list[PackageChange]:
    old, new = (run and run.cells.get(trend.cell) for run in (trend.last_good, trend.failing_since))
    return package_changes(old.packages, new.packages) if old and new else []


def _build(cell: StoredCell) -> str:
    assert cell.wheel is not None
    commit = f", commit {cell.commit[:12]}" if cell.commit else ""
    return one_line(
        f"{cell.wheel.distribution} {cell.wheel.version} ({cell.wheel.sha256[:12]}){commit}"
    )


def bisect_command(trend: Trend) -> str:
    """Only between two wheels that an index has."""
    if trend.state != states.BROKEN or not (trend.last_good and trend.failing_since):
        return ""
    old, new = (run.cells.get(trend.cell) for run in (trend.last_good, trend.failing_since))
    if not (old and old.wheel and new and new.wheel and new.axes) or trend.test.startswith(_JOBS):
        return ""
    try:
        if Version(old.wheel.version) == Version(new.wheel.version) or new.wheel.candidate:
            return ""
    except InvalidVersion:
        return ""
    axes = new.axes
    is_labelled = ranking_version(axes.get("paddle", "")) != ranking_version(new.wheel.version)
    words = [
        *flag("--suite", trend.test.removesuffix("#2")),
        *("--good", old.wheel.version, "--bad", new.wheel.version),
        *flag("--like", axes.get("paddle") if is_labelled else None),
        *(word for name in ("ir", "device", "graph") for word in flag(f"--{name}", axes.get(name))),
    ]
    return command_line(["paddle-matrix", "bisect", *words])
