"""`history`."""

from collections.abc import Sequence
from pathlib import Path

from paddle_matrix.history.runs import Timeline, read_timeline
from paddle_matrix.history.trends import Trend, find_trends


def history(paths: Sequence[str], output: Path | None = None) -> tuple[Timeline, list[Trend]]:
    timeline = read_timeline(paths, output)
    return timeline, find_trends(timeline)
