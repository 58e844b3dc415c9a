"""A finding in sentences, for every format. Backticks mark code."""

import re
from collections.abc import Iterator, Mapping, Sequence

from paddle_matrix.check import causes
from paddle_matrix.check.timing import milliseconds
from paddle_matrix.config.issue_schema import KnownIssue
from paddle_matrix.explain import finding as states
from paddle_matrix.explain.constants import constants_of
from paddle_matrix.explain.finding import Explanation, Finding
from paddle_matrix.exports.graph import Graph, Operator, Value
from paddle_matrix.faults.signature import PARTICULARS
from paddle_matrix.text import one_line, plural, relative, some_of

_RELEASES = {
    states.HAS_IT: "The small model has this fault on {}.",
    states.IS_RIGHT: "It is right on {}.",
    states.FAILS_OTHERWISE: "It fails in another way on {}.",
    states.CANNOT_READ: "The small model cannot be loaded on {}, so the fault was not tried there.",
    states.CANNOT_RUN: "It does not run at all on {}, even with no passes.",
    states.NOT_TRIED: "It could not be tried on {}.",
}
# Old exports list every switch of every kernel, and repeat a constant as text.
_NOT_SHOWN = re.compile(
    r"mkldnn|cudnn|quantizer|addto|^(Scale_|fuse_|force_|workspace|exhaust|str_value)"
)
_OUT_OF_TIME = "The budget ran out before"


def headline(explanation: Explanation) -> str:
    said = {
        "explained": plural(len(explanation.findings) + len(explanation.export_findings), "fault"),
        "sound": "no fault",
        "unexplained": "no fault was isolated",
    }[explanation.status]
    return one_line(f"{explanation.status.upper()}: {said} in {explanation.subject}")


def numbered(explanation: Explanation) -> Iterator[tuple[int, Finding]]:
    """Faults of export come first in a report."""
    return enumerate(explanation.findings, 1 + len(explanation.export_findings))


def summary(explanation: Explanation) -> Iterator[str]:
    """What a page opens with."""
    for number, each in numbered(explanation):
        kind = causes.kind_of(each.failing.fault)
        yield f"Fault {number}: on {each.route}, `{each.name}` is to blame ({kind})."


def cures(explanation: Explanation) -> dict[str, list[int]]:
    """Each workaround once, with the numbers of the faults that it cures."""
    numbers: dict[str, list[int]] = {}
    for number, each in numbered(explanation):
        if each.workaround:
            numbers.setdefault(each.workaround.text, []).append(number)
    return numbers


def same_cure_as(finding: Finding, explanation: Explanation) -> str:
    """A sentence, if an earlier fault has this workaround."""
    number = next(number for number, each in numbered(explanation) if each == finding)
    first = cures(explanation)[finding.workaround.text][0] if finding.workaround else number
    return f"The workaround of fault {first} cures this one too." if first < number else ""


def symptom(finding: Finding) -> str:
    fault = finding.failing.fault
    said = causes.symptom(fault)
    return _without_numbers(said) if finding.own_values and not fault.ended_process else said


def remarks(explanation: Explanation, *, is_sent: bool = False) -> Iterator[str]:
    for each in explanation.unexplained:
        said = _without_numbers(each.symptom) if is_sent else each.symptom
        yield f"Not explained: {each.route}: {said.rstrip('.')}. {each.why}"
        yield from _citations(each.issues, "It may be the known issue")
    for route, workaround in explanation.first_aid.items():
        yield f"On {route} the whole model is right with this workaround: `{workaround.text}`"
    if explanation.is_out_of_time:
        yield "The budget ran out, so this is the best result so far. Give a larger --budget."
    if explanation.sound:
        yield f"The model gives the right numbers on {some_of([*map(str, explanation.sound)], 12)}."
    if explanation.other_format:
        routes = some_of([*map(str, explanation.other_format)], 12)
        yield f"Left out, as they do not read this format: {routes}."


def operators(graph: Graph) -> dict[Operator, str]:
    """A line for each. The user's constants are never in it."""
    hidden: dict[Operator, dict[str, object]] = {}
    for constant in constants_of(graph):
        for each, name in constant.places:
            word = "(seeded)" if name in graph.stand_ins.get(each, ()) else "(private)"
            hidden.setdefault(each, {})[name] = word
    return {e: _operator(e, {**e.attributes, **hidden.get(e, {})}) for e in graph.operators}


def operator_line(each: Operator) -> str:
    """With no attribute, as one may be the user's constant."""
    return _operator(each, {}) + "."


def _operator(each: Operator, attributes: Mapping[str, object]) -> str:
    shown = (name for name in attributes if not _NOT_SHOWN.search(name))
    said = (f"{n}={_short(attributes[n])}" for n in shown if attributes[n] not in ("", []))
    inputs = ", ".join(map(_shape, each.inputs))
    results = ", ".join(map(_shape, sorted(each.outputs, key=_is_main, reverse=True)[:1]))
    inner = f" with {plural(len(each.inner), 'operator')} inside" if each.inner else ""
    layer = f" in {each.layer}" if each.layer else ""
    return one_line(f"{each.name}({inputs}) -> {results}{inner}{layer}  {' '.join(said)}", 600)


def where(finding: Finding, size: int) -> Iterator[str]:
    count = len(finding.graph.operators)
    yield f"{count} of the model's {plural(size, 'operator')}."
    if not finding.is_smallest:
        yield f"{_OUT_OF_TIME} it was as small as it can be."
    if len(finding.failing.runs) > 1:
        yield f"It takes {len(finding.failing.runs)} runs of one loaded model to show."
    if finding.is_of_any_model:
        yield "Each other operator that was tried fails alike, so the fault is not this one's."
    if finding.repeats:
        yield "The model has this fault in more than one place."
    if finding.blamed_attributes:
        yield f"The message names {_listed(finding.blamed_attributes)}."
    if finding.route.lines:
        yield f"It shows after `{'; '.join(finding.route.lines)}`, which avoids an earlier fault."
    for cured, words in ((True, "cures it there too"), (False, "was not seen to cure it there")):
        if routes := [str(r) for r, is_cured in finding.other_routes.items() if is_cured is cured]:
            remedy = f", and the workaround {words}" if finding.workaround else ""
            yield f"It also fails on {some_of(routes, 12)}{remedy}."


def why(finding: Finding) -> Iterator[str]:
    if finding.cures is None:
        yield f"{_OUT_OF_TIME} the passes were tried."
    elif finding.cures:
        cured_by = (
            " and ".join(f"`{p}`" for p in c.passes) or _setting(c.setting) for c in finding.cures
        )
        yield f"The fault goes away without {', or without '.join(cured_by)}."
    else:
        yield "No optimisation pass or setting makes the difference."
    for state, sentence in _RELEASES.items():
        if cells := [cell.id for cell, found in finding.releases.items() if found == state]:
            yield sentence.format(", ".join(cells))
    yield from _citations(
        finding.issues, f"It {'matches' if finding.is_smallest else 'may be'} the known issue"
    )


def what_to_do(finding: Finding) -> str:
    """To follow the workaround's own line, if there is one."""
    workaround = finding.workaround
    if workaround is None:
        if finding.workarounds_tried is None:
            return f"{_OUT_OF_TIME} a workaround was tried on the small model."
        if not finding.failing.under_test.expected:
            return "No workaround was found: no route runs the model, so none could be proved."
        return f"No workaround was found, of {finding.workarounds_tried} that were tried."
    said = "With this workaround the whole model gives the right numbers"
    if workaround.latency is None:
        return f"{said}."
    said += f", and takes {milliseconds(workaround.latency)} ms a run"
    before = workaround.latency_before
    return f"{said}, against {milliseconds(before)} ms without it." if before else f"{said}."


def upstream(finding: Finding) -> Iterator[str]:
    if finding.reproduces is None:
        yield f"{_OUT_OF_TIME} its script was run."
    elif not finding.reproduces:
        yield "Warning: its script did not fail in this way. The fault may be intermittent."
    elif finding.is_cured is False:
        yield "Its script fails. Warning: it also did with --workaround."
    else:
        cured = finding.workaround and finding.workaround.applied_to(finding.route).cell
        how = "with --workaround" if cured is finding.route.cell else "in that other release"
        yield "The script reproduces the fault" + (f", and passes {how}" if cured else "") + "."
    assert finding.script is not None
    if finding.own_values:
        folder = relative(finding.script.parent)
        yield (
            f"The fault needs these values, which come from yours: {_listed(finding.own_values)}. "
            f"So the small model and its script are PRIVATE, in `{folder}`. "
            "Do not post that folder. The folder to send has only the bug report, and a draft of "
            "a known issue."
        )
        return
    yield "The small model has random weights, constants and inputs, so none of yours remain."
    names = "It still has your model's names, shapes, axes and operator options"
    yield names + (", and your settings are there too." if finding.route.script else ".")


def _without_numbers(message: str) -> str:
    """One about the user's own values may quote them."""
    return PARTICULARS.sub("#", message)


def _citations(issues: Sequence[KnownIssue], start: str) -> Iterator[str]:
    for issue in issues[:2]:
        yield f"{start} {issue.id}: {issue.summary}" + (
            f" ({issue.upstream})" if issue.upstream else ""
        )


def _setting(text: str) -> str:
    return f"`{text}`" if "(" in text else text


def _listed(names: Sequence[str]) -> str:
    return some_of([f"`{one_line(each, 80)}`" for each in names], 8)


def _is_main(output: Value) -> int:
    """The others are statistics, or a note of the input's shape that begins with 0."""
    return len(output.shape) * (output.shape[:1] != (0,))


def _shape(value: Value) -> str:
    if not value.dtype:
        return "list"
    return (f"{value.dtype} " if value.dtype != "float32" else "") + str(list(value.shape)).replace(
        " ", ""
    )


def _short(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_short, value[:8]))}{',...' * (len(value) > 8)}]"
    return f"{value:g}" if isinstance(value, float) else str(value)
