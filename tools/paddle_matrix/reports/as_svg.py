"""The grid as a badge."""

import html

from rich.cells import cell_len

from paddle_matrix.grid.model import Grid
from paddle_matrix.results.model import Status, spell_counts
from paddle_matrix.text import natural, one_line

_GREEN, _RED, _GREY = "#2e7d32", "#c62828", "#444"
_LETTER, _MARGIN = 6.6, 7  # pixels, in an 11-pixel font of fixed width
_MAX_RELEASES = 3


def render(grid: Grid) -> str:
    ran = {column.axes.get("paddle") for column in grid.columns if column.cases}
    releases = sorted(filter(None, ran), key=natural)
    if len(releases) > _MAX_RELEASES:
        releases = [f"{releases[0]} to {releases[-1]}"]
    counts = grid.status_counts
    counts.pop(Status.UNSUPPORTED, None)
    label = one_line(f"Paddle {', '.join(releases)}", 80)
    verdict = spell_counts(counts) or "nothing ran"
    if any(column.is_quick for column in grid.columns):
        verdict += " (quick plan)"
    left, right = (round(cell_len(text) * _LETTER) + 2 * _MARGIN for text in (label, verdict))
    colour = _GREEN if grid.green else _RED
    said = html.escape(f"{label}: {verdict}")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" '
        f'aria-label="{said}">\n<title>{said}</title>\n'
        f"{_part(0, left, _GREY, label)}{_part(left, right, colour, verdict)}</svg>\n"
    )


def _part(start: int, width: int, colour: str, text: str) -> str:
    return (
        f'<rect x="{start}" width="{width}" height="20" fill="{colour}"/>\n'
        f'<text x="{start + width / 2}" y="14" fill="#fff" font-family="monospace" font-size="11" '
        f'text-anchor="middle">{html.escape(text)}</text>\n'
    )
