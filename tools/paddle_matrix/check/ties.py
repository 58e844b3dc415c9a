"""A ranking is right in any order of the scores that are tied within rounding."""

import fnmatch
from collections.abc import Iterator, Sequence

import numpy as np

from paddle_matrix import resources
from paddle_matrix.check.tolerance import Limit
from paddle_matrix.exports.arrays import Array
from paddle_matrix.exports.dataflow import downstream
from paddle_matrix.exports.graph import Graph, Operator

_RANKING = (
    *("argmax", "argmin", "arg_max", "arg_min", "argsort", "topk", "top_k*", "kthvalue"),
    *("*nms*", "*generate_proposals*", "viterbi_decode", "crf_decoding"),
)
_DETECTION_ROW, _SCORE_COLUMN = 6, 1  # NMS gives a label, a score and a box
_MAX_COLUMNS, _MAX_MOVED_ROWS = 16, 20_000
_COMPARE = resources.cell_module("compare")


def is_ranking(operator: Operator) -> bool:
    return any(fnmatch.fnmatchcase(operator.name, each) for each in _RANKING)


def ranked_places(graph: Graph) -> list[int]:
    """Of the outputs that follow a ranking."""
    ranked = downstream(graph, is_ranking)
    return [place for place, output in enumerate(graph.outputs) if output in ranked]


def untied(
    actual: Sequence[Array], expected: Sequence[Array], limits: Sequence[Limit], places: list[int]
) -> list[Array]:
    """`actual`, with those outputs' rows in the expected order where only ties have swapped."""
    outputs = list(actual)
    places = [p for p in places if actual[p].shape == expected[p].shape and expected[p].size]
    allowed = {place: _allowed(expected[place], limits[place]) for place in places}
    for place in places:
        for scores, slack, axis in _sorted_scores(expected[place], allowed[place]):
            together = [p for p in places if expected[p].shape[: scores.ndim] == scores.shape]

            def rows(array: Array, like: Array = scores, axis: int = axis) -> Array:
                moved = np.moveaxis(array, axis, like.ndim - 1)
                return moved.reshape(like.size // like.shape[axis], like.shape[axis], -1)

            got, wanted, limit = (
                np.concatenate([rows(each[p]).astype(np.float64) for p in together], axis=2)
                for each in (outputs, expected, allowed)
            )
            order = _order(got, wanted, limit, rows(scores)[..., 0], rows(slack)[..., 0])
            for p in together if order is not None else ():
                assert order is not None
                shape = np.moveaxis(outputs[p], axis, scores.ndim - 1).shape
                ordered = np.take_along_axis(rows(outputs[p]), order[..., None], axis=1)
                outputs[p] = np.moveaxis(ordered.reshape(shape), scores.ndim - 1, axis)
    return outputs


def _allowed(expected: Array, limit: Limit) -> Array:
    if expected.dtype.kind != "f":
        return np.zeros(expected.shape)
    atol = np.reshape(limit.atol, expected.shape) if np.ndim(limit.atol) else limit.atol
    unit = _COMPARE.largest_unmasked(expected) if limit.scaled else 1
    allowed = atol * unit + limit.rtol * _COMPARE.finite_sizes(expected)
    return np.asarray(np.maximum(allowed, limit.floor))


def _sorted_scores(output: Array, allowed: Array) -> Iterator[tuple[Array, Array, int]]:
    """The output itself or one of its columns, with its allowance and the axis that is sorted."""
    if output.dtype.kind != "f":
        return
    for axis in range(output.ndim):
        if _is_sorted(output, axis):
            yield output, allowed, axis
    width = output.shape[-1] if output.ndim > 1 else 0
    for column in range(width if width <= _MAX_COLUMNS else 0):
        scores, axis = output[..., column], output.ndim - 2
        if (width == _DETECTION_ROW and column == _SCORE_COLUMN) or (
            _is_sorted(scores, axis) and not np.array_equal(scores, scores.round())
        ):  # sorted by image and class first
            yield scores, allowed[..., column], axis


def _is_sorted(values: Array, axis: int) -> bool:
    along = np.moveaxis(values, axis, 0)
    rises, falls = along[1:] >= along[:-1], along[1:] <= along[:-1]
    return len(along) > 1 and bool(rises.all() or falls.all())


def _order(got: Array, wanted: Array, limit: Array, scores: Array, slack: Array) -> Array | None:
    """For each expected row, the row that came in its place. None if one is not among its ties."""

    def are_alike(one: Array, other: Array, within: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray((one == other) | (np.abs(one - other) <= within))

    order: Array = np.indices(scores.shape)[1]
    moved = np.asarray(~are_alike(got, wanted, limit).all(axis=2))
    if np.count_nonzero(moved) > _MAX_MOVED_ROWS:
        return None
    for line in np.flatnonzero(moved.any(axis=1)):
        free = np.flatnonzero(moved[line])
        for row in np.flatnonzero(moved[line]):
            fits = are_alike(scores[line, free], scores[line, row], slack[line, row])
            fits &= are_alike(got[line, free], wanted[line, row], limit[line, row]).all(axis=1)
            if not fits.any():
                return None
            order[line, row], free = free[fits.argmax()], np.delete(free, fits.argmax())
    return order
