"""Where and how a known issue shows, in words."""

import itertools
from collections.abc import Sequence

from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.config.schema import Selector
from paddle_matrix.config.selectors import accepts, alternatives, describe, listed, selects
from paddle_matrix.faults import examples
from paddle_matrix.text import some_of

_FORMATS = {"legacy": "`.pdmodel` files (legacy IR)", "pir": "`.json` files (PIR)"}
_CONDITIONS = {"isa": "processor", "graph": "graph mode"}

_Place = tuple[Selector, Selector]  # of the cell that runs a model, and of the one that saved it


def where_it_shows(issue: KnownIssue) -> str:
    """By the releases of the packaged matrix, as in "`.json` files (PIR) on 3.0.0 to 3.2.2"."""
    places = [
        (cells, writer)
        for matcher in issue.matchers
        for cells in alternatives(matcher.cells)
        for writer in alternatives(matcher.writer or {})
    ]
    by_format = {name: _releases_in_words(places, ir) for ir, name in _FORMATS.items()}
    said = [f"{name} on {releases}" for name, releases in by_format.items() if releases]
    if set(by_format.values()) == {"every release"}:
        said = ["Every release, in both formats"]
    return "; ".join([*(said or [describe(issue.cells)]), *_shared_conditions(places)])


def how_it_shows(issue: KnownIssue) -> str:
    said = list(dict.fromkeys(map(_way, issue.matchers)))
    ways = some_of([way for way in said if way.rpartition(" in ")[0] not in said], 3)
    return f"{ways}; intermittent" if issue.intermittent else ways


def _way(matcher: KnownIssue) -> str:
    if matcher.mismatch:
        return "NaN" if matcher.mismatch == "nan" else f"wrong {matcher.mismatch}"
    if matcher.exception == "FreshProcessError":  # the suites' own, for a child's failure
        return "a failure in a child process"
    way = matcher.exception or matcher.signal or str(matcher.outcome)
    return f"{way} in {place}" if (place := matcher.frame or matcher.stage) else way


def _releases_in_words(places: Sequence[_Place], saved_as: str) -> str:
    def shows_on(release: str) -> bool:
        return any(
            selects({"ir": writer.get("ir", cells.get("ir", saved_as))}, {"ir": [saved_as]})
            and selects({"paddle": cells.get("paddle", release)}, {"paddle": [release]})
            for cells, writer in places
        )

    # Before 3.0 nothing saves a .json, though one can be given to it.
    is_read = any(
        writer.get("ir") == "pir" and cells.get("ir") != "pir" for cells, writer in places
    )
    has_format = ">=3" if saved_as == "pir" and not is_read else ">=0"
    releases = [each for each in examples.releases() if accepts(has_format, each)]
    runs = [list(run) for shows, run in itertools.groupby(releases, shows_on) if shows]
    if runs == [releases]:
        return "every release"
    return " and ".join(" to ".join(dict.fromkeys([run[0], run[-1]])) for run in runs)


def _shared_conditions(places: Sequence[_Place]) -> list[str]:
    """What else has to hold wherever it shows."""
    (cells, writer), said = places[0], []
    for axis, values in cells.items():
        if axis not in ("ir", "paddle") and all(each.get(axis) == values for each, _ in places):
            said.append(f"only with {_CONDITIONS.get(axis, axis)} {' or '.join(listed(values))}")
    if "paddle" in writer and all(each.get("paddle") == writer["paddle"] for _, each in places):
        said.append(f"only if saved by Paddle {' or '.join(listed(writer['paddle']))}")
    return said
