"""Finds known issues by an id, an operator's or a layer's name, some words, or a pasted error."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from paddle_matrix.config.issue_schema import KnownIssue

MAX_QUERY = 100_000  # characters; a pasted error with its stacks has some thousands
_MAX_WORDS = 12  # a longer query is a pasted error

_ENOUGH_OF_QUERY, _ENOUGH_OF_MESSAGE = 0.7, 0.75
_COMMON = {
    *("a", "an", "and", "are", "as", "at", "be", "by", "does", "for", "from", "in", "is", "it"),
    *("its", "my", "not", "of", "on", "or", "the", "to", "when", "with"),
    *("error", "functional", "nn", "paddle"),
}
_SIGNALS = {
    "SIGSEGV": "segmentation fault segfault",
    "SIGABRT": "aborted abort",
    "SIGFPE": "floating point exception",
}
# The syntax of a regular expression, and a name that Paddle generates, such as `linear_2.w_0`.
_NOT_WORDS_OF_MESSAGE = re.compile(r"\\[a-zA-Z]|\(\?\w+\)|\w+_\d\w*")
_MISMATCHES = {"values": "wrong numbers values silent", "nan": "nan"}


@dataclass(frozen=True)
class _Document:
    issue: KnownIssue
    about: frozenset[str]  # the words of its id and its summary
    words: frozenset[str]  # those, and all others


def search(query: str, issues: Sequence[KnownIssue]) -> list[KnownIssue]:
    """The best match comes first. An id gives that issue alone."""
    if named := [each for each in issues if each.id.lower() == query.strip().lower()]:
        return named
    documents = list(map(_document, issues))
    counts = Counter(word for each in documents for word in each.words)
    words = _words(query)
    rarity = {word: math.log(1 + len(issues) / max(counts[word], 1)) for word in words}

    scores = {}
    for each in documents:
        shared = sum(rarity[word] for word in words & each.words)
        share = shared / sum(rarity.values()) if words else 0.0
        is_about = share >= _ENOUGH_OF_QUERY and len(words) <= _MAX_WORDS
        as_error = max(_fit_as_error(query, words, matcher) for matcher in each.issue.matchers)
        if is_about or as_error:
            prominence = len(words & each.about) / max(len(words), 1)
            scores[each.issue.id] = as_error + share + prominence / 2
    found = (each for each in issues if each.id in scores)
    return sorted(found, key=lambda each: -scores[each.id])


def _fit_as_error(query: str, words: frozenset[str], matcher: KnownIssue) -> float:
    """0 unless the query may be this failure. A longer message that fits says more."""
    if matcher.frame and matcher.frame in query:
        return 3.0
    if matcher.signal:
        is_named = (
            matcher.signal in query or _SIGNALS.get(matcher.signal, "\0")[:12] in query.lower()
        )
        return 0.5 if is_named else 0.0
    if not matcher.message:
        return 0.0
    own = _words(_NOT_WORDS_OF_MESSAGE.sub(" ", matcher.message))
    weight = min(len(own), 10) / 10
    if own and re.search(matcher.message, query):
        return 2.0 + weight
    # Another operator, name or number in its place leaves most of the words as they were.
    share = len(own & words) / len(own) if len(own) >= 4 else 0.0
    return share + weight if share >= _ENOUGH_OF_MESSAGE else 0.0


def _document(issue: KnownIssue) -> _Document:
    texts = [issue.workaround, *issue.passes]
    for each in issue.matchers:
        texts += [*each.operators, *(each.loaders or ()), each.exception or "", each.frame or ""]
        texts += (name.partition("(")[0] for name in each.cases)
        texts += (test.partition("[")[2].partition("-")[0] for test in each.tests)
        texts += [_SIGNALS.get(each.signal or "", ""), _MISMATCHES.get(each.mismatch or "", "")]
        texts += [{"crashed": "crash", "timeout": "hang"}.get(each.outcome or "", "")]
        texts.append(f"wrong {each.mismatch}" if each.mismatch else "")
    about = _words(f"{issue.id} {issue.summary}")
    return _Document(issue, about, about | _words(" ".join(texts)))


def _words(text: str) -> frozenset[str]:
    """So that `AvgPool2D` is `avg_pool2d`, `crashes` is `crash`, and MKL-DNN is oneDNN."""
    plain = re.sub(r"mkl-?dnn", "onednn", text.lower().replace("_", ""))
    words = set(re.findall(r"[^\W\d][^\W]*", plain)) - _COMMON
    return frozenset(re.sub(r"(?<=\w{3})(es|s|ing|ed|e)$", "", word) for word in words)
