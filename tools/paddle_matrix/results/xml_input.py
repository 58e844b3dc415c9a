"""Parses XML from anywhere: any usual encoding, no entities, limited size and depth."""

import contextlib
import json
import re
from xml.etree import ElementTree
from xml.parsers import expat

from paddle_matrix.files import MIB

MAX_FILE_SIZE = 256 * MIB
MAX_DEPTH = 100

_CHUNK = 64 * 1024
# A declaration that reads as ASCII cannot be right about UTF-16 or UTF-32.
_DECLARED_ENCODING = re.compile(
    rb"""\s*<\?xml[^>]{0,100}?encoding\s*=\s*["'](?!(?i:utf-(?:16|32)))([\w.-]+)["']"""
)


class Unreadable(Exception):
    """The message gives the cause and, where there is one, the position."""


class _RootReached(Exception):
    pass


def decode(data: bytes) -> str:
    """A byte-order mark outranks the declaration, which editors leave as it was."""
    declared = _DECLARED_ENCODING.match(data)
    encoding = declared[1].decode().lower() if declared else json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except LookupError:
        raise Unreadable(f"line 1: unknown encoding {encoding!r}; save it as UTF-8") from None
    except UnicodeError as error:
        at = getattr(error, "start", 0)
        line = data.count(b"\n", 0, at) + 1
        raise Unreadable(f"line {line}, byte {at}: not {encoding} text; save it as UTF-8") from None


def parse(text: str) -> ElementTree.Element:
    document = text.lstrip("\ufeff \t\r\n")
    if not document:
        raise Unreadable("line 1, column 0: the file is empty")
    skipped_lines = text.count("\n", 0, len(text) - len(document))
    try:
        _refuse_entities(document)
        parser = ElementTree.XMLParser()
        parser.feed(document)
        return parser.close()
    except ElementTree.ParseError as error:
        line, column = error.position
        cause = expat.ErrorString(error.code)
        raise Unreadable(f"line {line + skipped_lines}, column {column}: {cause}") from None


def _refuse_entities(document: str) -> None:
    """Read as far as the root element. Entities can only be declared before it."""
    parser = expat.ParserCreate()

    def refuse(name: str, *declaration: object) -> None:
        raise Unreadable(
            f"line {parser.CurrentLineNumber}: declares the entity {name!r}; "
            "entities are refused, so remove the DOCTYPE"
        )

    def stop(*element: object) -> None:
        raise _RootReached

    parser.EntityDeclHandler = refuse
    parser.StartElementHandler = stop
    with contextlib.suppress(_RootReached, expat.ExpatError):  # the real parse reports the error
        for start in range(0, len(document), _CHUNK):
            parser.Parse(document[start : start + _CHUNK], False)
