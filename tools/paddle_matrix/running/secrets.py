"""Keeps the values of the caller's variables out of what a run leaves, as CI uploads all of it."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace

from paddle_matrix.results.model import Result, TestResult, TestResults, worse
from paddle_matrix.text import printable

MIN_LENGTH = 8  # a shorter value is no secret, and would be found in every other word
_LONG_PIECE = 16

# pytest, and this tool, cut long text, and may do so in the middle of a value.
_CUT_AFTER = re.compile(r"\s*\[?\.\.\.")
_CUT_BEFORE = re.compile(r"\.\.\.\]?\s*\Z")
_LOGIN = re.compile(r"(?:://|^)([^/\s:@]*):([^/\s]*)@")
_IN_A_QUERY = re.compile(r"(?i)(?:password|pwd|secret|token|key|sig\w*)=([^&;\s]+)")
_JSON_VALUE = re.compile(r'[:\[,]\s*("(?:[^"\\]|\\.)*")(?!\s*:)')
_WORDS_OF_A_RECORD = (
    *("reason", "command", "repeat", "explain", "exports", "filters", "other_suites"),
    *("deselected", "dropped", "variables"),
)

T = TypeVar("T")


class Secrets:
    """Puts `${NAME}` in place of each variable's value."""

    def __init__(self, values: Mapping[str, str]) -> None:
        forms = {
            form: name
            for name, value in values.items()
            for form in _forms_of(value)
            if len(form) >= MIN_LENGTH
        }
        self._forms = list(forms.items())
        ends = {end for form in forms for end in (form[:MIN_LENGTH], form[-MIN_LENGTH:])}
        self._any = re.compile("|".join(map(re.escape, ends)) or "(?!)")

    def scrub(self, text: str) -> str:
        if not self._any.search(text):
            return text
        found = ((*span, name) for form, name in self._forms for span in _spans_of(form, text))
        pieces, done = [], 0
        for start, end, name in sorted(found, key=lambda each: (each[0], -each[1])):
            if start >= done:
                pieces += [text[done:start], f"${{{name}}}"]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def may_go_on(self, text: str) -> bool:
        """Whether the text ends in what could be the start of a secret."""
        return any(
            text.endswith(form[:length])
            for form, _ in self._forms
            for length in range(1, min(len(form), len(text) + 1))
        )

    def scrub_result(self, result: Result) -> Result:
        if not self._forms:
            return result
        record, cases = result.record, TestResults()
        words = {name: self._within(getattr(record, name)) for name in _WORDS_OF_A_RECORD}
        if "flags" in record.observed:
            words["observed"] = record.observed | {"flags": self._within(record.observed["flags"])}
        for test, case in result.cases.items():
            name, clean = self.scrub(test), self._scrub_case(case)
            cases[name] = worse(cases.get(name, clean), clean)
        return Result(replace(record, **words), cases)

    def _scrub_case(self, case: TestResult) -> TestResult:
        texts = ("message", "detail", "log", "xfail", "subject", "faults")
        return replace(case, **{name: self._within(getattr(case, name)) for name in texts})

    def _within(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.scrub(value)
        if isinstance(value, msgspec.Struct):
            return replace(value, **self._within(msgspec.structs.asdict(value)))
        if isinstance(value, dict):
            return {key: self._within(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._within, value))
        return value


def _forms_of(value: str) -> Iterator[str]:
    """The ways in which a test's output spells a value, or the part of it that matters."""
    passwords = [*(each for _, each in _LOGIN.findall(value)), *_IN_A_QUERY.findall(value)]
    parts = [value, *passwords, *map(unquote, passwords), *_texts_in_json(value)]
    for part in (*parts, *(line.strip() for each in parts for line in each.splitlines())):
        if len(part) >= MIN_LENGTH:
            raw = part.encode(errors="surrogateescape")
            yield from (part, printable(part), " ".join(part.split()), quote(raw, safe=""))
            yield from (repr(part)[1:-1], ascii(part)[1:-1], repr(raw)[2:-1])
            yield json.dumps(part)[1:-1]


def _texts_in_json(value: str) -> Iterator[str]:
    """The fields of a service account's key, say, without their names."""
    for text in _JSON_VALUE.findall(value) if value.lstrip().startswith(("{", "[")) else ():
        with contextlib.suppress(ValueError):
            yield json.loads(text)


def _spans_of(form: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the text has the value, or its start or its end with the rest cut off.

    A long piece of a token goes anyway. An address or a path shares its ends with harmless text.
    """
    is_token = not re.search(r"[/\\:%\s]", form)
    enough = min(len(form), _LONG_PIECE) if is_token else len(form)
    for head in re.finditer(f"(?={re.escape(form[:MIN_LENGTH])})", text):
        start = head.start()
        end = start + _common_length(text[start : start + len(form)], form)
        # The value may itself go on with a dot, which is then one of the mark's.
        if end - start >= enough or any(_CUT_AFTER.match(text, end - dots) for dots in range(4)):
            yield start, end
    for tail in re.finditer(f"(?<={re.escape(form[-MIN_LENGTH:])})", text):
        end = tail.start()
        start = end - _common_length(text[max(end - len(form), 0) : end][::-1], form[::-1])
        before = (text[max(start - MIN_LENGTH, 0) : start + dots] for dots in range(4))
        if end - start >= enough or any(map(_CUT_BEFORE.search, before)):
            yield start, end


def _common_length(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
