"""Selectors pick cells by axis; test patterns pick tests by id."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from paddle_matrix.config.reader import Key, Mistake
from paddle_matrix.config.schema import Selector, Selectors
from paddle_matrix.errors import suggest

# For each axis, everything that a cell answers to: its value, its version, perhaps "newest".
Facts = Mapping[str, Collection[str]]

NEWEST = "newest"
_AFTER_EVERY_RELEASE = "9999"


@functools.cache
def ranking_version(version: str) -> str:
    """A version to order and match by. Source builds say 0.0.0, yet follow every release."""
    try:
        parsed = Version(version)
    except InvalidVersion:
        return _AFTER_EVERY_RELEASE
    return parsed.base_version if any(parsed.release) else _AFTER_EVERY_RELEASE


def is_range(value: str) -> bool:
    return value.lstrip().startswith(("<", ">", "=", "!", "~"))


def selects(selectors: Selectors, facts: Facts) -> bool:
    return any(
        all(
            any(accepts(value, fact) for value in listed(values) for fact in facts.get(axis, ()))
            for axis, values in selector.items()
        )
        for selector in alternatives(selectors)
    )


@functools.cache
def accepts(value: str, fact: str) -> bool:
    if not is_range(value):
        return value.lower() == fact.lower()
    try:
        return SpecifierSet(value).contains(Version(Version(fact).base_version))
    except InvalidVersion:
        return False


def names_value(selectors: Selectors, axis: str, value: str) -> bool:
    return any(named == axis and accepts(each, value) for named, each in _conditions(selectors))


def check_selectors(
    selectors: Selectors, known: Mapping[str, Collection[str] | None], key: Key
) -> None:
    """Refuse an axis or a value that does not exist. None stands for any value."""
    for axis, value in _conditions(selectors):
        if axis not in known:
            raise Mistake((*key, axis), f"no such axis. {suggest(axis, known)}")
        names = known[axis]
        if is_range(value):
            check_range(value, (*key, axis))
        elif names is not None and value.lower() not in map(str.lower, names):
            raise Mistake((*key, axis), f"{value!r} matches nothing. {suggest(value, names)}")


def check_range(value: str, key: Key) -> None:
    try:
        SpecifierSet(value)
    except InvalidSpecifier:
        raise Mistake(key, f'{value!r} is no version range. Write it like ">=3.0,<3.3".') from None


def describe(selectors: Selectors) -> str:
    return "; ".join(
        " ".join("/".join(listed(values)) for values in selector.values()) or "every cell"
        for selector in alternatives(selectors)
    )


def matches_test(pattern: str, test_id: str) -> bool:
    """Only `*` is a wildcard, as ids hold brackets. A file or function covers its parts."""
    return _test_regex(pattern).match(test_id) is not None


@functools.cache
def _test_regex(pattern: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, pattern.split("*"))
    # Atomic groups keep a pattern of many stars from backtracking without end.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    last = f".*{rest[-1]}" if rest else ""
    return re.compile(rf"{first}{middle}{last}(\Z|::|\[)", re.DOTALL)


def alternatives(selectors: Selectors) -> list[Selector]:
    return selectors if isinstance(selectors, list) else [selectors]


def listed(values: str | list[str]) -> list[str]:
    return [values] if isinstance(values, str) else values


def _conditions(selectors: Selectors) -> Iterator[tuple[str, str]]:
    for selector in alternatives(selectors):
        for axis, values in selector.items():
            for value in listed(values):
                yield axis, value
