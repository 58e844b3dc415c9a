"""Writes a command for the shell of the system that shows it.

Commands are made and stored for a POSIX shell, as one system's results are read on another.
"""

import re
import shlex
from collections.abc import Sequence

from paddle_matrix import system

_BARE = re.compile(r"[\w.\\/:=+*-]+")
_SPLIT_BY_POWERSHELL = re.compile(r"-\w.*[.:]")  # as `-Wa.b` into `-Wa` and `.b`
_NOT_TEXT_IN_BOTH = re.compile('["%$`\u201c-\u201e]|\\\\$|^$')  # between double quotes
_SINGLE_QUOTES = re.compile("['\u2018-\u201b]")


def forms_of(command: str) -> list[tuple[str, str]]:
    """The shell's name and the command. On Windows two, where no one form suits both shells."""
    if not system.WINDOWS:
        return [("", command)]
    try:
        words = shlex.split(command)
    except ValueError:  # it is from a result that someone has edited
        return [("", command)]
    # To PowerShell, a first word in quotes is a string and no program.
    if all(map(_is_bare, words[:1])) and not any(map(_differs, words)):
        return [("", _for_cmd(words))]
    return [("cmd", _for_cmd(words)), ("PowerShell", _for_powershell(words))]


def pasteable(command: str) -> str:
    """For running text, which has room for one line."""
    forms = (f"{form} (in {shell})" if shell else form for shell, form in forms_of(command))
    return " or ".join(forms)


def _is_bare(word: str) -> bool:
    return bool(_BARE.fullmatch(word)) and not _SPLIT_BY_POWERSHELL.match(word)


def _differs(word: str) -> bool:
    return not _is_bare(word) and bool(_NOT_TEXT_IN_BOTH.search(word))


def _for_cmd(words: Sequence[str]) -> str:
    return " ".join(word if _is_bare(word) else _in_double_quotes(word) for word in words)


def _in_double_quotes(word: str) -> str:
    """A doubled quote leaves cmd inside the quotes, and only outside them can `%` be escaped."""
    doubled = re.sub(r'(\\*)(["%]|\Z)', r"\1\1\2", word)  # backslashes, where a quote will follow
    pieces = doubled.replace('"', '""').split("%")
    return "^%".join(f'"{piece}"' if piece else "" for piece in pieces) or '""'


def _for_powershell(words: Sequence[str]) -> str:
    line = " ".join(word if _is_bare(word) else _in_single_quotes(word) for word in words)
    return line if _is_bare(words[0]) else f"& {line}"


def _in_single_quotes(word: str) -> str:
    return "'" + _SINGLE_QUOTES.sub(r"\g<0>\g<0>", word) + "'"
