"""Making other people's text safe to show."""

import re

# Control characters, what XML forbids, and the marks that reorder or break a line.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_URL_TOKEN = re.compile(r"(?i)([?&][\w-]*(?:token|key|secret|password|signature|sig)=)[^&\s]+")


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


def without_credentials(text: str) -> str:
    return _URL_TOKEN.sub(r"\1***", _URL_LOGIN.sub("***@", text))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some_of(names: list[str], limit: int = 4) -> str:
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
