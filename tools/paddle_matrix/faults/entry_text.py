"""Drafts as a file of known issues, of which a new entry is refused until it has its words."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from paddle_matrix.faults.drafting import Draft
from paddle_matrix.faults.widening import Offer
from paddle_matrix.text import one_line, plural

_OF_WIDENINGS = """\
# Faults that are listed for other releases, or at another size. These blocks work as they are.
# Remove one if its tests fail for a new reason."""
_OF_DRAFTS = """\
# Drafts. Reproduce each in plain Paddle, then write its summary and a workaround that you ran.
# Remove an entry whose fault is not Paddle's."""


def as_toml(offers: Sequence[Offer], drafts: Sequence[Draft]) -> str:
    lines = ["schema = 1"]
    if offers:
        lines += ["", _OF_WIDENINGS, *(line for offer in offers for line in _widening(offer))]
    if drafts:
        lines += ["", _OF_DRAFTS, *(line for draft in drafts for line in _entry(draft))]
    return "".join(f"{line}\n" for line in lines)


def one_entry(comment: str, keys: Mapping[str, object]) -> str:
    return "\n".join([f"# {comment}", "", "schema = 1", "", "[[issue]]", *_lines(keys), ""])


def _widening(offer: Offer) -> Iterator[str]:
    seen = plural(len(offer.sightings), "failure")
    yield ""
    yield f"# {offer.issue.id}: {one_line(offer.issue.summary)}"
    yield f"# Listed for: {one_line(offer.listed_for)}"
    yield f"# {seen}, as in: {one_line(offer.sightings[0].case.message, 200)}"
    for number, block in enumerate(offer.blocks):
        yield from ([""] if number else [])
        yield from ("[[widen]]", *_lines(block))


def _entry(draft: Draft) -> Iterator[str]:
    first, *others = draft.places
    yield ""
    yield f"# {plural(draft.count, 'failure')}, as in: {one_line(draft.example.case.message, 200)}"
    yield "[[issue]]"
    yield from _lines({"id": draft.id, **first, **draft.how, "summary": "", "workaround": ""})
    for place in others:
        yield from ("", "[[issue.also]]", *_lines(place))


def _lines(keys: Mapping[str, object]) -> Iterator[str]:
    for key, value in keys.items():
        if isinstance(value, list) and len(value) > 1:
            yield from (f"{key} = [", *(f"    {_spelled(each)}," for each in value), "]")
        else:
            yield f"{key} = {_spelled(value)}"


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{_key(key)} = {_spelled(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}" if value else "{}"
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)  # JSON's strings, numbers and lists are TOML's


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name)
