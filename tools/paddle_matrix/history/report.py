"""A history as text, Markdown, JSON or a page."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from paddle_matrix.grid.views import SYMBOLS
from paddle_matrix.history import trends as states
from paddle_matrix.history import wording
from paddle_matrix.history.runs import CODES, PastRun, Timeline
from paddle_matrix.history.trends import Trend
from paddle_matrix.reports import markdown, pages, terminal
from paddle_matrix.text import plural, some_of

HISTORY_SCHEMA = 1

_MAX_ENTRIES = 50  # of a section
_FIRST_LETTER = ord("0")
# A duration is one letter, in steps of a quarter of a doubling from a millisecond on.
_STEPS_OF_A_DOUBLING, _LAST_STEP, _SHORTEST = 4, 78, 0.001


def as_text(timeline: Timeline, trends: Sequence[Trend]) -> str:
    lines = []
    for title, entries in wording.sections(trends).items():
        lines.append(f"{title}:")
        for each in entries[:_MAX_ENTRIES]:
            lines += terminal.wrap(f"* {each.test} in {some_of(each.cells, 8)}", hang="    ")
            lines += terminal.wrap(" ".join(each.sentences), "    ")
            lines += terminal.command_lines(each.command, "    ") if each.command else []
        lines += [*_more(entries), ""]
    for sentence in (
        *wording.without_verdict(timeline.runs[-1]),
        wording.headline(timeline, trends),
    ):
        lines += terminal.wrap(sentence)
    return terminal.document(lines)


def as_markdown(timeline: Timeline, trends: Sequence[Trend]) -> str:
    code, escape = markdown.code, markdown.escape
    lines = [f"## {escape(wording.headline(timeline, trends))}", ""]
    lines += (escape(each) + "\n" for each in wording.without_verdict(timeline.runs[-1]))
    for title, entries in wording.sections(trends).items():
        lines += [f"### {title}", ""]
        for each in entries[:_MAX_ENTRIES]:
            said = escape(f"in {some_of(each.cells, 8)}. {' '.join(each.sentences)}")
            lines.append(f"- {code(each.test)} {said}")
            if each.command:
                lines.append(f"  - {markdown.command(each.command)}")
        lines += ["", *_more(entries), ""]
    return markdown.document(lines)


def _more(entries: Sequence[wording.Entry]) -> list[str]:
    more = plural(len(entries) - _MAX_ENTRIES, "more test")
    return (
        [f"And {more}; the HTML and JSON formats have them all."]
        if len(entries) > _MAX_ENTRIES
        else []
    )


def as_json(timeline: Timeline, trends: Sequence[Trend]) -> str:
    runs = [
        {"id": run.id, "started": run.started.isoformat(), "green": run.is_green}
        for run in timeline.runs
    ]
    tests = [*map(_trend_json, trends)]
    return json.dumps({"schema": HISTORY_SCHEMA, "runs": runs, "tests": tests}, indent=1) + "\n"


def _trend_json(trend: Trend) -> dict[str, object]:
    def build(run: PastRun | None) -> dict[str, object] | None:
        cell = run.cells.get(trend.cell) if run else None
        if run is None or cell is None:
            return None
        wheel = cell.wheel and {"version": cell.wheel.version, "sha256": cell.wheel.sha256}
        return {"run": run.id, "wheel": wheel, "commit": cell.commit}

    is_flaky = trend.state == states.FLAKY
    return {
        "id": trend.test,
        "cell": trend.cell,
        "state": trend.state or "slower",
        "failing_since": trend.failing_since and trend.failing_since.id,
        "flips": trend.flips,
        "slower": trend.slower and trend.slower.factor,
        "seconds_before": trend.slower and round(trend.slower.before, 3),
        "seconds_after": trend.slower and round(trend.slower.after, 3),
        "message": trend.message or None,
        "slower_since": trend.slower_since and trend.slower_since.id,
        "flaky_rate": round(trend.bad_runs / trend.judged_runs, 3) if is_flaky else None,
        "fixed_in": trend.fixed_in and trend.fixed_in.id,
        "last_good": build(trend.last_good),
        "first_bad": build(trend.failing_since),
        "package_changes": [*map(vars, wording.packages_behind(trend))],
        "bisect": wording.bisect_command(trend) or None,
    }


def as_html(timeline: Timeline, trends: Sequence[Trend]) -> str:
    """Two letters for each result. The page's script draws only the rows in view."""
    steps = np.log2(np.maximum(timeline.seconds, _SHORTEST) / _SHORTEST) * _STEPS_OF_A_DOUBLING
    durations = np.minimum(steps.round(), _LAST_STEP).astype(np.uint8) + _FIRST_LETTER
    letters = timeline.outcomes + np.uint8(ord("a"))
    said = {
        t.row: [" ".join(wording.sentences(t)), wording.bisect_command(t), wording.states_of(t)]
        for t in trends
    }
    by_name = sorted(range(len(timeline.rows)), key=lambda row: timeline.rows[row][::-1])
    rows = [
        [
            *timeline.rows[row],
            letters[row].tobytes().decode(),
            durations[row].tobytes().decode(),
            *said.get(row, ()),
        ]
        for row in dict.fromkeys([*said, *by_name])
    ]
    data = {
        "runs": [[run.id, f"{run.started:%Y-%m-%d %H:%M}"] for run in timeline.runs],
        "rows": rows,
        "outcomes": {chr(ord("a") + code): outcome for outcome, code in CODES.items()},
        "symbols": SYMBOLS,
        "scale": [_FIRST_LETTER, _STEPS_OF_A_DOUBLING, _SHORTEST],
    }
    return pages.render(
        "report/history.html",
        scripts=["common.js", "commands.js", "search.js", "history.js"],
        data=data,
        title=wording.headline(timeline, trends),
        green=states.is_green(timeline, trends),
        remarks=wording.without_verdict(timeline.runs[-1]),
    )


FORMATS: dict[str, Callable[[Timeline, Sequence[Trend]], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "html": as_html,
    "json": as_json,
}
