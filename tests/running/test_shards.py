import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.running.shards import split
from support import ROOT

CELLS = load_matrix(ROOT / "matrix.toml").cells


@given(st.lists(st.sampled_from(CELLS), unique=True, min_size=1), st.integers(1, 70))
def test_shards_have_no_gap_and_no_overlap(cells, count):
    shards = split(cells, count)
    assert len(shards) == count
    assert sorted(cell.id for shard in shards for cell in shard) == sorted(c.id for c in cells)


@pytest.mark.parametrize("count", [2, 3, 5, 7])
def test_each_shard_gets_an_even_share_of_the_cpu_cells(count):
    shards = split(CELLS, count)
    costs = [sum(c.cost for c in shard if c.supported and "-cpu-" in c.id) for shard in shards]
    assert max(costs) - min(costs) <= 1.5


def test_an_empty_shard_says_so_and_exits_0(cli):
    ran = cli("run", "pir-cpu", "--shard", "3/3")
    assert ran.status == 0
    assert "Shard 3/3 is empty" in ran.err


@pytest.mark.parametrize("shard", ["0/3", "4/3", "3", "a/b"])
def test_a_wrong_shard_is_wrong_usage(cli, shard):
    assert cli("run", "--shard", shard).status == 2
