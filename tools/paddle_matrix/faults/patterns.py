"""Whether a model holds the operators that a known issue names."""

import fnmatch
import re
from collections.abc import Iterator, Sequence

from paddle_matrix.config.patterns import Part, parts_of
from paddle_matrix.exports.graph import Graph, Operator
from paddle_matrix.exports.traits import TRAITS

# The legacy IR's names, as PIR has them.
_LEGACY_SPELLING = re.compile(
    r"^(elementwise|reduce)_|_v2$|(?<=reshape)2|(?<=transpose)2|(?<=ze)2$"
)
_RENAMED = {
    **{"elementwise_mul": "multiply", "elementwise_div": "divide", "elementwise_sub": "subtract"},
    **{"elementwise_max": "maximum", "elementwise_min": "minimum", "fill_constant": "full"},
    **{"elementwise_pow": "elementwise_pow", "flatten_contiguous_range": "flatten"},
}


def holds(graph: Graph, pattern: str) -> bool:
    """Whether each part of the pattern has an operator of its own in the graph."""
    parts = parts_of(pattern)
    return _have_one_each([[*_matching(graph, part)][: len(parts)] for part in parts])


def matching(graph: Graph, pattern: str) -> list[Operator]:
    """The operators that fit any part of the pattern."""
    found = {operator for part in parts_of(pattern) for operator in _matching(graph, part)}
    return [each for each in graph.all_operators if each in found]


def common_name(operator: Operator) -> str:
    return _RENAMED.get(operator.name) or _LEGACY_SPELLING.sub("", operator.name)


def _have_one_each(choices: Sequence[Sequence[Operator]]) -> bool:
    if not choices:
        return True
    first, *rest = choices
    return any(_have_one_each([[o for o in c if o is not mine] for c in rest]) for mine in first)


def _matching(graph: Graph, part: Part) -> Iterator[Operator]:
    for operator in graph.all_operators:
        names = {operator.name, common_name(operator)}
        if any(fnmatch.filter(names, each) for each in part.names) and all(
            any(
                fnmatch.fnmatchcase(_spelled(graph, operator, each.attribute), v)
                for v in each.values
            )
            != each.negated
            for each in part.conditions
        ):
            yield operator


def _spelled(graph: Graph, operator: Operator, attribute: str) -> str:
    """An attribute in lower case, a list as in 3x3; or one of three facts about its inputs."""
    first = operator.inputs[0] if operator.inputs else None
    value: object
    match attribute:
        case "input_dtype":
            value = first and first.dtype
        case "input_rank":
            value = first and len(first.shape)
        case "shared":  # another operator reads one of its parameters
            weights = set(graph.parameters).intersection(operator.inputs)
            value = any(len(graph.consumers.get(each, ())) > 1 for each in weights)
        case _ if attribute in TRAITS:
            value = TRAITS[attribute](graph, operator)
        case _:
            value = operator.attributes.get(attribute)
    items = value if isinstance(value, list) else [value]
    return "x".join(f"{e:g}" if isinstance(e, float) else str(e).lower() for e in items)
