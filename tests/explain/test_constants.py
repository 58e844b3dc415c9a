"""Which of a graph's numbers count as the user's, on real exports of both formats."""

from pathlib import Path

import pytest

from models.planted import FLOATS, INTEGERS, found_in
from paddle_matrix.explain import wording
from paddle_matrix.explain.constants import constants_of, with_stand_ins
from paddle_matrix.explain.finding import Explanation, Unexplained
from paddle_matrix.explain.output import private_folder
from paddle_matrix.explain.report import as_html, as_text
from paddle_matrix.exports import legacy, pir
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.staging import read_graph

GRAPHS = ["pir-3.3.1/{}/model.json", "legacy-2.6.2/{}/model.pdmodel"]


@pytest.fixture(params=GRAPHS, ids=["pir", "legacy"])
def read(exported, request):
    def graph_of(name):
        path = exported / request.param.format(name)
        return read_graph(FoundExport(path, path))

    return graph_of


def seeded(graph):
    return with_stand_ins(graph, constants_of(graph))


def reread(graph):
    data = graph.encode(graph)
    return pir.read(data.decode()) if graph.ir == "pir" else legacy.read(data)


@pytest.mark.paddle
def test_no_constant_remains_in_the_file_or_in_the_printed_lines(read):
    graph = read("planted/constants")
    planted = {*FLOATS[:22].tolist(), *FLOATS[-12:-1].tolist(), *INTEGERS[[0, 1, 2, 3, 5]].tolist()}
    assert set(found_in(graph.encode(graph))) >= planted
    assert found_in(graph.encode(seeded(graph))) == []
    for each, word in ((graph, "(private)"), (seeded(graph), "(seeded)")):
        lines = "\n".join(wording.operators(each).values())
        assert word in lines and found_in(lines.encode()) == []


@pytest.mark.paddle
def test_a_mask_is_the_users_and_sizes_are_not(read):
    def numbers(graph):
        return {own for each in graph.all_operators for own in graph.numbers_in(each).values()}

    graph = read("planted/constants")
    before, after = numbers(graph), numbers(reread(seeded(graph)))
    assert (0, 0, 1, 0) in before - after
    assert {(7,), (0, 0, 5, 5), (5, 5)} <= before & after


@pytest.mark.paddle
def test_bounds_keep_their_order_and_equal_numbers_stay_equal(read):
    graph = read("planted/constants")
    by_old = {graph.numbers_in(c.places[0][0])[c.places[0][1]]: c for c in constants_of(graph)}
    low, high, limit = (by_old[FLOATS[at].item(),] for at in (-11, -10, -6))
    assert 0 < low.stand_in[0] < high.stand_in[0]
    assert len(limit.places) == 2  # before the loop, and in it


@pytest.mark.paddle
@pytest.mark.parametrize("name", ["rnn", "sound/LSTM", "upsample", "pool", "sound/branching"])
def test_plain_layers_have_no_constant_of_the_users(read, name):
    assert [each.name for each in constants_of(read(name))] == []


def test_the_page_quotes_no_number_of_an_unexplained_fault():
    unexplained = Unexplained("a route", "index 73100019 is out of range", "It is intermittent.")
    explanation = Explanation("net", unexplained=[unexplained])
    assert "index # is out of range" in as_html(explanation)
    assert "73100019" in as_text(explanation)


@pytest.mark.parametrize(
    ("output", "private"),
    [("out/", "out-private"), ("a/../b/c", "b/c-private"), ("results/why", "results-private")],
)
def test_the_private_folder_is_outside_what_gets_sent(output, private):
    assert private_folder(Path(output), Path("results")) == Path(private).absolute()
