import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix.bisect.releases import Line
from paddle_matrix.bisect.search import Trial, search
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import MatrixError
from paddle_matrix.results.model import Status
from support import ROOT

RELEASES = [str(number) for number in range(8)]


def bisect(first_bad, broken=()):
    def attempt(release):
        if release in broken:
            return Trial(release, Status.BROKEN, "install failed")
        return Trial(release, Status.FAILED if int(release) >= first_bad else Status.PASSED)

    return search(RELEASES[0], RELEASES[-1], lambda: RELEASES[1:-1], attempt)


@pytest.mark.parametrize("first_bad", range(1, 8))
def test_eight_releases_take_five_trials_at_most(first_bad):
    found = bisect(first_bad)
    assert (found.last_good.release, found.first_bad.release) == (
        f"{first_bad - 1}",
        f"{first_bad}",
    )
    assert len(found.trials) <= 5


@given(st.integers(1, 7), st.sets(st.sampled_from(RELEASES[1:-1])))
def test_releases_that_cannot_be_tried_leave_the_narrowest_range(first_bad, broken):
    found = bisect(first_bad, broken)
    low, high = int(found.last_good.release), int(found.first_bad.release)
    assert low < first_bad <= high
    assert [each.release for each in found.between] == RELEASES[low + 1 : high]
    assert broken >= set(RELEASES[low + 1 : high])


@pytest.mark.parametrize(
    ("first_bad", "broken", "complaint"),
    [(0, (), "--good 0 is not good"), (9, (), "--bad 7 is not bad"), (3, ("7",), "install failed")],
)
def test_both_ends_are_confirmed_first(first_bad, broken, complaint):
    with pytest.raises(MatrixError, match=complaint):
        bisect(first_bad, broken)


def test_an_unlisted_release_runs_in_its_default_ir_mode():
    line = Line(load_matrix(ROOT / "matrix.toml"), "cpu", "ast", None)
    assert [line.cell(v).id for v in ("2.6.1", "3.2.0")] == [
        "legacy-cpu-ast-2.6.1",
        "pir-cpu-ast-3.2.0",
    ]
