"""Building blocks of GitHub-flavoured Markdown in which other people's text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from paddle_matrix.shells import pasteable
from paddle_matrix.text import one_line, printable, printable_name

# GitHub drops a step summary over 1 MiB without a word. This leaves room for a sign-off beside it.
MAX_BYTES = 900_000

_MARKUP = re.compile(r"[&<>|`*\[\]\\~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"}


def escape(text: str) -> str:
    return _MARKUP.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), printable_name(text))


def prose(text: str) -> str:
    """Backticks mark code, as in Markdown. Everything else stays text."""
    parts = re.split(r"`([^`|]+)`", one_line(text, 2000))
    return "".join(f"`{part}`" if at % 2 else escape(part) for at, part in enumerate(parts))


def code(text: str) -> str:
    return f"<code>{escape(text).replace(_ENTITIES['@'], '&#64;')}</code>"


def command(text: str) -> str:
    return code(pasteable(text))


def block(text: str, indent: str = "") -> str:
    """As one piece, so that a document is never cut inside it."""
    inert = re.sub(r"[&<>@`]|(?<=\])\(", lambda found: f"&#{ord(found[0])};", printable(text))
    return "\n".join(indent + line for line in f"<pre>\n{inert}\n</pre>".split("\n"))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Every value is escaped here."""
    yield "| " + " | ".join(map(escape, header)) + " |"
    yield "|" + "---|" * len(header)
    for row in rows:
        yield "| " + " | ".join(map(escape, row)) + " |"
    yield ""


def document(lines: Iterable[str], limit: int = MAX_BYTES) -> str:
    kept, size = [], 0
    for line in lines:
        size += len(line.encode()) + 1
        if size > limit:
            kept += ["", "**Cut here: the report is too long. The HTML format has all of it.**"]
            break
        kept.append(line)
    return "\n".join(kept).rstrip("\n") + "\n"
