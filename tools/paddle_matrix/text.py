"""Making other people's text safe to show, and putting words in order."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

# Control characters, what XML forbids, and the marks that reorder or break a line.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Mark(NamedTuple):
    """The results behind one entry of a table, for a format that can colour it and open them."""

    state: str  # an outcome
    cell: str
    tests: list[str]


class Table(NamedTuple):
    """A small table of words that each format can draw. The first column names the rows."""

    title: str
    header: list[str]
    rows: list[list[str]]
    legend: str = ""
    marks: Mapping[tuple[int, int], Mark] = MappingProxyType({})  # by row and column
    commands: Mapping[int, str] = MappingProxyType({})  # by row, to follow its last entry


def say(message: str) -> None:
    """Messages go to standard error, as standard output is for data."""
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """The text with unsafe characters spelled out, as in `\\x1b`. Newlines and tabs stay."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def printable_name(text: str) -> str:
    """Like `printable`, and on one line."""
    if text.isprintable():
        return text
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def one_line(text: str, limit: int = 300) -> str:
    line = " ".join(printable(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."


def shortened(text: str, limit: int) -> str:
    """The start and the end of a long text, with the cut marked."""
    if len(text) <= limit:
        return text
    head, tail = limit // 4, limit - limit // 4
    return f"{text[:head]}\n[... {len(text) - limit} characters cut ...]\n{text[-tail:]}"


def quoted(word: str) -> str:
    """For a shell, and so that no part of it reads as a command to the log of a CI service."""
    if word.startswith(":") or "##[" in word:
        return "'" + word.replace("'", "'\"'\"'").replace("##[", "##''[") + "'"
    return shlex.quote(word)


def command_line(words: Iterable[str]) -> str:
    return printable(" ".join(map(quoted, words)))


def flag(name: str, *values: object) -> list[str]:
    """The flag before each value that is not None."""
    return [word for value in values if value is not None for word in (name, str(value))]


def relative(path: Path) -> Path:
    """As short as it can be said from here."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("es" if noun.endswith("x") else "s") * (count != 1)


def some_of(names: list[str], limit: int = 4) -> str:
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def natural(text: str) -> list[tuple[bool, int, str]]:
    """A sort key under which 3.10 follows 3.9, and words follow numbers."""
    parts = re.findall(r"[0-9]{1,18}|[^0-9]+", text)
    return [(not part.isascii() or not part.isdigit(), _number(part), part) for part in parts]


def _number(part: str) -> int:
    return int(part) if part.isascii() and part.isdigit() else 0
