"""Reading and cutting graphs, on real exports of both formats."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix.exports import legacy, pir
from paddle_matrix.exports.cutting import Cutter
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.legacy_editing import LegacyEditor
from paddle_matrix.exports.pir_editing import PirEditor
from paddle_matrix.exports.staging import read_graph

GRAPHS = ["pir-3.3.1/{}/model.json", "legacy-2.6.2/{}/model.pdmodel"]


def reread(graph):
    data = graph.encode(graph)
    return pir.read(data.decode()) if graph.ir == "pir" else legacy.read(data)


def outline(graph):
    operators = [(each.name, each.attributes, len(each.inputs)) for each in graph.all_operators]
    ends = [[(v.shape, v.dtype) for v in each] for each in (graph.inputs, graph.outputs)]
    return operators, ends, [each.name for each in graph.parameters]


@pytest.mark.paddle
@pytest.mark.parametrize("name", ["sound/branching", "sound/LSTM", "rnn", "shared", "constant"])
@pytest.mark.parametrize("file", GRAPHS)
@given(data=st.data())
def test_any_piece_is_a_graph_that_reads_back(exported, file, name, data):
    path = Path(exported, file.format(name))
    cutter = Cutter(read_graph(FoundExport(path, path)))
    steps = data.draw(st.sets(st.sampled_from(cutter.steps), min_size=1))
    piece = cutter.cut(steps)
    assert steps <= set(piece.operators)
    assert outline(reread(piece)) == outline(piece)
    made = {*piece.inputs, *piece.parameters, *piece.producer}
    assert all(value in made or value not in cutter.graph.producer for value in piece.consumers)


@pytest.mark.paddle
def test_a_piece_has_none_of_the_owners_source_lines(exported):
    path = Path(exported, GRAPHS[1].format("sound/branching"))
    graph = read_graph(FoundExport(path, path))
    assert b"small.py" in path.read_bytes()
    assert b"small.py" not in graph.encode(graph)


@pytest.mark.paddle
@pytest.mark.parametrize("name", ["sound/branching", "sound/LSTM", "planted/constants"])
def test_an_editor_keeps_what_it_does_not_edit(exported, name):
    text, data = (Path(exported, each.format(name)).read_bytes() for each in GRAPHS)
    assert json.loads(PirEditor(text).encode()) == json.loads(text)
    from_a_later_release = b"\xa2\x06\x03new"  # the field 100
    written = LegacyEditor(data + from_a_later_release).encode()
    assert written.endswith(from_a_later_release)
    assert len(written) == len(data + from_a_later_release)
    assert outline(legacy.read(written)) == outline(legacy.read(data))
