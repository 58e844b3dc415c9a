"""A workaround for the whole model, tried before the search for its fault begins."""

from collections.abc import Iterator

from paddle_matrix.check.causes import ExportResult
from paddle_matrix.config.loaders import ALL_LOADERS
from paddle_matrix.explain.finding import Workaround
from paddle_matrix.explain.probing import Prober
from paddle_matrix.explain.remedies import Remedy, other_ways, wide_settings


def first_aid(prober: Prober, result: ExportResult) -> Workaround | None:
    fault = result.verdict.fault
    assert fault is not None
    for remedy in _remedies(result):
        if prober.cures_whole(remedy.applied_to(result.route), fault):
            return Workaround([remedy], None, None)
    return None


def _remedies(result: ExportResult) -> Iterator[Remedy]:
    graph = result.examination.model.export.graph
    if ALL_LOADERS[result.route.loader].api == "predictor":
        for issue in result.issues[:2]:
            if issue.cure and issue.cure.config:
                yield Remedy("; ".join(issue.cure.config), tuple(issue.cure.config))
        yield from (spellings[-1] for spellings in wide_settings(graph, result.ran))
    yield from other_ways(result.route, graph, runs=1)
