"""Laying out plain text within 100 columns."""

import re
import shlex
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, chop_cells

from paddle_matrix import system
from paddle_matrix.shells import forms_of
from paddle_matrix.text import printable, quoted

WIDTH = 100

_COLOURS = {
    "31": r"NOT GREEN|NOT SAFE|REFUSED|FAILED|BROKEN|MISSING",
    "32": r"^GREEN|^CONVERTED|^UNCHANGED|^SAFE|APPROVED|(?<=  )passed",
}


def wrap(text: str, indent: str = "", hang: str = "  ") -> list[str]:
    """Break at spaces, and inside a word only if it is wider than a line."""
    lines: list[str] = []
    line = indent
    for word in text.split():
        for goes_on, piece in enumerate(chop_cells(word, WIDTH - len(indent + hang))):
            if goes_on or (line.strip() and cell_len(line) + 1 + cell_len(piece) > WIDTH):
                lines.append(line)
                line = indent + hang
            line += f" {piece}" if line.strip() else piece
    return [*lines, line]


def cut(text: str, width: int = WIDTH) -> str:
    return text if cell_len(text) <= width else chop_cells(text, width - 3)[0] + "..."


def quotation(text: str, indent: str) -> Iterator[str]:
    """Lines as they are, behind a bar. A long one goes on for a few more."""
    width = WIDTH - len(indent) - 2
    for line in text.expandtabs(4).splitlines():
        yield from (f"{indent}| {piece}" for piece in chop_cells(cut(line, 3 * width), width))


def command_lines(command: str, indent: str) -> list[str]:
    """A command that can be pasted on this system."""
    if system.WINDOWS:  # whose two shells go on to a next line in different ways
        lines = []
        for shell, form in forms_of(command):
            lines += [f"{indent}In {shell}:", f"{indent}  {form}"] if shell else [indent + form]
        return lines
    try:
        words = [quoted(word) for word in shlex.split(command)]
    except ValueError:
        return [cut(indent + command)]
    lines = [indent]
    for word in words:
        if lines[-1].strip() and cell_len(lines[-1]) + cell_len(word) + 3 > WIDTH:
            lines[-1] += " \\"
            lines.append(indent + "  ")
        lines[-1] += f" {word}" if lines[-1].strip() else word
    return lines


def table(header: Sequence[Sequence[str]], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Aligned columns under one or more header lines. A wide table goes on in further blocks."""
    lines = [[cut(text, WIDTH // 2 - 2) for text in line] for line in (*header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    blocks: list[list[int]] = [[0]]
    for at in range(1, len(widths)):
        if sum(widths[each] + 2 for each in blocks[-1]) + widths[at] > WIDTH:
            blocks.append([0])
        blocks[-1].append(at)
    for block in blocks:
        for line in lines:
            padded = (line[at] + " " * (widths[at] - cell_len(line[at])) for at in block)
            yield "  ".join(padded).rstrip()
        yield ""


def document(lines: Sequence[str]) -> str:
    """Join lines. None may read as a command to the log of a CI service."""
    text = printable("\n".join(lines)).strip("\n") + "\n"
    return re.sub(r"(?m)^(\s*)::", r"\1;:", text).replace("##[", "#.[")


def coloured(text: str) -> str:
    """Colour only repeats what the words say."""
    for code, words in _COLOURS.items():
        text = re.sub(rf"(?m)\b(?:{words})\b", rf"\033[{code}m\g<0>\033[0m", text)
    return text
