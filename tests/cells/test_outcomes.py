"""Tests in a real cell that look better than they are, and what their results say of them."""

import csv
import io
from xml.etree import ElementTree

import pytest

from support import AST, tool, write

pytestmark = pytest.mark.paddle

SUITE = """
    import asyncio, ctypes, functools, time, unittest
    import numpy as np, paddle, pytest
    from cellkit.compare import assert_outputs_match
    from cellkit.stages import stage

    def segfault(): ctypes.string_at(0)
    def wrapped(test): return functools.wraps(test)(lambda *a: test(*a))

    class Plain(unittest.TestCase):
        async def test_async(self): pass
        def test_generator(self): yield
        async def test_async_generator(self): yield
        @wrapped
        async def test_wrapped_async(self): pass
        def test_all_subtests_skip(self):
            for n in (0, 1):
                with self.subTest(n): self.skipTest("not here")
        def test_one_subtest_runs(self):
            for n in (0, 1):
                with self.subTest(n): n or self.skipTest("not here")
        def test_negative(self): self.assertEqual(-1, 1)
    class Awaited(unittest.IsolatedAsyncioTestCase):
        async def test_awaited(self): await asyncio.sleep(0)
        def test_generator_there(self): yield
    def test_all_pytest_subtests_skip(subtests):
        with subtests.test(): pytest.skip("not here")
    @wrapped
    def test_wrapped_generator(): yield

    @pytest.fixture
    def dying():
        yield
        segfault()
    def test_crash_after_failing(dying): assert 3 == 4
    def test_crash_after_passing(dying): pass
    @pytest.fixture
    def failing():
        yield
        assert 3 == 4
    def test_crash_after_a_failing_teardown(dying, failing): pass
    class Dying(unittest.TestCase):
        def tearDown(self): segfault()
        def test_crash_after_failing_there(self): self.assertEqual(3, 4)
    class DyingSooner(unittest.TestCase):
        def setUp(self):
            self.addCleanup(segfault)
            raise KeyError("in setUp")
        def test_crash_after_failing_set_up(self): pass
    class Bypassed(unittest.TestCase):
        def run(self, result): pass
        def test_bypassed(self): assert False
    def test_staged_as_listed():
        with stage("load"): segfault()
    def test_staged_otherwise():
        with stage("run"): segfault()
    def test_framed_otherwise(): segfault()

    def test_hang_that_passes_slowly(): time.sleep(0.5)
    def test_stuck_after_a_slow_start():
        with stage("export"): time.sleep(0.5)
        with stage("run"): pass
    def test_stuck_as_listed():
        with stage("run"): time.sleep(600)

    def bfloat16(*values): return [paddle.to_tensor(values).astype("bfloat16").numpy()]
    def test_bfloat16_nan():
        assert_outputs_match(bfloat16(np.nan), bfloat16(np.nan), rtol=0.01, atol=0)
    @pytest.mark.parametrize("loader, dtype", [("jit", "bfloat16")], ids=["near"])
    def test_bfloat16(loader, dtype):
        assert_outputs_match(bfloat16(1 + 2**-7), bfloat16(1.0), rtol=0.01, atol=0)
    @pytest.mark.parametrize("sign, rank", [(1, 1), (-1, 2), (1, 0)])
    def test_off(sign, rank):
        right = np.full([2] * rank, sign * 0.5)
        assert_outputs_match([right * 1.001], [right], rtol=1e-5, atol=0)
    def test_off_by_numpy(): np.testing.assert_allclose([1.0, -2.0], [1.0, -2.1])
    """
CRASH, HANG = 'outcome = "crashed"\nsignal = "SIGSEGV"', 'outcome = "timeout"\ntimeout = 0.3'
ENTRIES = {
    "crash": CRASH,
    "staged": f'{CRASH}\nstage = "load"',
    "framed": f'{CRASH}\nframe = "paddle::AnalysisPredictor"',
    "hang": HANG,
    "stuck": f'{HANG}\nstage = "run"',
}
OUTCOMES = {
    "test_async": "failed",
    "test_generator": "failed",
    "test_async_generator": "failed",
    "test_wrapped_async": "failed",
    "test_all_subtests_skip": "skipped",
    "test_one_subtest_runs": "passed",
    "test_awaited": "passed",
    "test_generator_there": "failed",
    "test_all_pytest_subtests_skip": "skipped",
    "test_wrapped_generator": "failed",
    "test_crash_after_failing": "failed",
    "test_crash_after_passing": "known",
    "test_crash_after_failing_there": "failed",
    "test_crash_after_failing_set_up": "failed",
    "test_crash_after_a_failing_teardown": "error",
    "test_bypassed": "skipped",
    "test_staged_as_listed": "known",
    "test_staged_otherwise": "crashed",
    "test_framed_otherwise": "crashed",
    "test_hang_that_passes_slowly": "fixed",
    "test_stuck_after_a_slow_start": "fixed",
    "test_stuck_as_listed": "known",
    "test_bfloat16_nan": "failed",
    "test_bfloat16[near]": "passed",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outcomes")
    write(folder / "test_a.py", SUITE)
    entries = (
        f'[[issue]]\nid = "{name}"\ntests = ["test_a.py::*test_{name}_*"]\n{how}\n'
        'summary = "a"\nworkaround = "b"\n'
        for name, how in ENTRIES.items()
    )
    write(folder / "known.toml", "schema = 1\n" + "".join(entries))
    ran = tool(folder, "run", AST, "--suite", "test_a.py", "--known-issues", "known.toml")
    assert ran.status == 1, ran
    return folder


@pytest.fixture(scope="module")
def grid(folder):
    return tool(folder, "grid", "--format", "json")


@pytest.mark.parametrize(("test", "outcome"), OUTCOMES.items())
def test_outcome(grid, test, outcome):
    assert grid.outcomes()[test] == outcome


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("test_async", "never ran"),
        ("test_all_subtests_skip", "every subtest was skipped: not here"),
        ("test_negative", "AssertionError: -1 != 1"),
        ("test_crash_after_failing", "assert 3 == 4"),
        ("test_crash_after_failing_there", "3 != 4"),
        ("test_stuck_as_listed", "no result within 0.3 s"),
        ("test_bfloat16_nan", "holds NaN"),
    ],
)
def test_message(grid, test, message):
    assert message in grid.test(test)["messages"][AST]


def test_a_result_carries_data(grid):
    near = grid.test("test_bfloat16[near]")
    assert near["about"] == {"loader": "jit", "dtype": "bfloat16"}
    assert near["largest_errors"] == {AST: 0.00781}
    assert grid.test("test_off[1-1]")["failures"][AST] == {
        "stage": "compare",
        "exception": "AssertionError",
        "mismatch": "values",
    }
    assert grid.test("test_negative")["failures"][AST] == {
        "stage": "call",
        "exception": "AssertionError",
    }
    crash = grid.test("test_crash_after_passing")["failures"][AST]
    assert (crash["stage"], crash["signal"]) == ("teardown", "SIGSEGV")
    assert crash["frame"].startswith("string_at")


def test_wrong_numbers_are_one_cause_and_other_assertions_are_not_it(folder):
    causes = tool(folder, "grid").out.split("\n* ")
    [wrong] = [cause for cause in causes if "wrong numbers" in cause]
    assert wrong.partition("4 times")[0].count("::test_off") == 4


def test_durations_reach_every_format(folder, grid):
    name = "test_hang_that_passes_slowly"
    rows = list(csv.DictReader(io.StringIO(tool(folder, "grid", "--format", "csv").out)))
    cases = ElementTree.fromstring(tool(folder, "grid", "--format", "junit").out).iter("testcase")
    seconds = grid.test(name)["seconds"][AST]
    assert seconds > 0
    assert [float(row["seconds"]) for row in rows if name in row["test"]] == [seconds]
    assert [float(case.get("time")) for case in cases if name in case.get("name")] == [seconds]
    assert [row["largest_error"] for row in rows if "[near]" in row["test"]] == ["0.00781"]
