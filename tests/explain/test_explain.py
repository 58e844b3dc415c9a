"""`explain` on real faults of Paddle."""

import contextlib
import os
import re
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from check.warm_cells import kept_running
from models.planted import files_that_hold_any, found_in
from paddle_matrix.check import routes
from paddle_matrix.check.routes import ExportRunner
from paddle_matrix.explain import reproducer
from paddle_matrix.explain.constants import constants_of, with_stand_ins
from paddle_matrix.explain.shrinking import Shrinker, fewer
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.staging import read_graph
from paddle_matrix.running.process import Silence
from paddle_matrix.running.worker import Worker
from support import AST, OLD, commands_in, keep_releases, process, write

pytestmark = pytest.mark.paddle

ONEDNN = ("--loader", "predictor-onednn")
IN_A_NEW_PROCESS = reproducer.fault_of_script


@pytest.fixture(scope="module", autouse=True)
def _warm_cells():
    with kept_running():
        yield


@pytest.fixture(autouse=True)
def _quick_and_steady(monkeypatch):
    """Scripts run in a fork of their cell. No workaround wins by the machine's speed with it."""

    def in_a_fork(calls, command):
        code = f"import runpy, sys; sys.argv = {command!r}; runpy.run_path(sys.argv[0])"
        return calls.call("timeit:timeit", 120, stmt=code, number=1).fault

    monkeypatch.setattr(reproducer, "fault_of_script", in_a_fork)
    monkeypatch.setattr(
        ExportRunner, "measure", lambda *_: {"runs": [0.002] * 3, "load": 1, "peak": 1}
    )


@pytest.fixture
def two_releases(models):
    keep_releases("2.6.2", "3.3.1")


def explained(cli, model, cell, culprits, *arguments):
    ran = cli("explain", model, "--on", cell, *ONEDNN, *arguments, "--json")
    assert (ran.status, ran.json["status"]) == (0, "explained"), ran
    for finding, (operator, issue) in zip(ran.json["findings"], culprits.items(), strict=True):
        assert operator in finding["operators"] and len(finding["operators"]) <= 6
        assert issue in finding["known_issues"]
        assert f'delete_pass("{finding["passes"][0]}")' in finding["workaround"]
        assert (finding["reproduces"], finding["cured"], finding["own_values"]) == (True, True, [])
        assert finding["latency"] == 0.002
    write("cure.py", f"def configure(config):\n    {finding['workaround']}\n")
    cured = ["--loader", "predictor-custom", "--predictor", "cure.py"]
    assert cli("check", model, "--on", cell, *cured).status == 0
    return ran


def test_two_faults_buried_in_a_mobilenet(cli, two_releases):
    """What cures the first would hide the second."""
    culprits = {"nearest_interp": "onednn-upsample", "pool2d": "onednn-average-pooling"}
    explained(cli, "pir-mobilenets/pool+upsample", AST, culprits)


def test_a_fault_buried_in_a_pdmodel(cli, two_releases):
    culprits = {"batch_norm": "legacy-shared-convolution-fused"}
    explained(cli, "legacy-mobilenets/shared", OLD, culprits)


def test_a_crash_is_explained_with_none_of_the_users_numbers(cli, two_releases):
    own = {"model.json", "model.pdiparams"}
    assert files_that_hold_any(Path("pir/planted/leaky")) == own
    culprits = {"leaky_relu": "onednn-conv-leaky-relu-segfault"}
    ran = explained(cli, "pir/planted/leaky", AST, culprits, "--input", "x=pir/planted/image.npy")
    assert ran.json["findings"][0]["details"][-1].endswith("negative_slope=(seeded)")
    assert Path("explanation/conv2d+add+leaky_relu/inputs-0.npz").is_file()
    assert files_that_hold_any(Path("explanation")) == set()
    assert found_in(ran.out.encode()) == []
    assert not Path("explanation-private").exists()


@pytest.mark.parametrize(("ir", "cell"), [("pir", AST), ("legacy", OLD)])
def test_a_matrix_in_forward_is_not_sent(cli, two_releases, ir, cell):
    write("own.py", "def configure(config):\n    raise ValueError\n")
    given = ["--loader", "predictor-custom", "--predictor", "own.py"]
    given += ["--input", f"x={ir}/planted/x.npy"]
    ran = cli("explain", f"{ir}/planted/projected", "--on", cell, *given)
    assert (
        "none of yours remain" in ran.words
        and "(assign_value, which only makes a constant)" in ran.out
    )
    [graph] = files_that_hold_any(Path(ir, "planted/projected"))
    assert Path("explanation/matmul", graph).is_file()
    assert files_that_hold_any(Path("explanation")) == set()


@pytest.mark.parametrize(
    ("file", "cell"), [("pir/{}/model.json", AST), ("legacy/{}/model.pdmodel", OLD)]
)
def test_paddle_runs_a_graph_whose_every_constant_is_seeded(cli, models, file, cell):
    path = Path(file.format("planted/constants"))
    graph = read_graph(FoundExport(path, path))
    path.write_bytes(graph.encode(with_stand_ins(graph, constants_of(graph))))
    ran = cli("check", path, "--on", cell, "--loader", "executor")
    assert ran.status == 0, ran


def test_values_that_the_fault_needs_go_into_a_private_folder(cli, two_releases):
    given = ["--input", "x=pir/planted/x.npy", "-o", "sent/out"]
    ran = cli("explain", "pir/planted/softplus", "--on", AST, *ONEDNN, *given)
    assert "come from yours: `softplus.threshold`, `x`." in ran.words, ran
    assert "PRIVATE, in `sent/out-private/softplus`. Do not post that folder." in ran.words
    assert "threshold=(private)" in ran.words and "output # is off by up to # in" in ran.words
    assert "The script reproduces the fault, and passes with --workaround." in ran.words
    assert "sent/out-private/softplus/reproduce.py\n" in ran.out
    assert files_that_hold_any(Path("sent/out-private")) >= {"model.json", "inputs-0.npz"}
    assert Path("sent/out-private/.gitignore").read_text() == "*\n"
    sent = {each.name for each in Path("sent/out").rglob("*.*")}
    assert sent == {"explanation.html", "bug-report.md", "known-issue.toml"}
    assert files_that_hold_any(Path("sent/out")) == set() and found_in(ran.out.encode()) == []
    assert "No model is attached" in Path("sent/out/softplus/bug-report.md").read_text()


def test_two_runs_into_one_folder_keep_their_pages(cli, two_releases):
    given = ["explain", "pir/pool", "--on", AST, *ONEDNN, "--json"]
    pages = [Path(cli(*given).json["page"]) for _ in range(2)]
    assert [page.name for page in pages] == ["explanation.html", "explanation-2.html"]
    assert "pool2d-2" not in pages[0].read_text() and "pool2d-2" in pages[1].read_text()


def test_a_fault_behind_a_label_is_found_in_the_scores(cli, two_releases):
    explained(cli, "pir/outputs/faulty/Label", AST, {"pool2d": "onednn-average-pooling"})


def test_a_sound_model_gives_no_finding(cli, models):
    ran = cli("explain", "pir/conv", "--on", AST, "--json")
    assert (ran.status, ran.json["status"], ran.json["findings"]) == (1, "sound", [])
    assert not Path("explanation").exists()


def test_the_command_that_check_prints_leaves_a_folder_to_send(cli, two_releases, monkeypatch):
    monkeypatch.setattr(reproducer, "fault_of_script", IN_A_NEW_PROCESS)
    before = {path: path.read_bytes() for path in Path("pir/constant").iterdir()}
    command, _ = commands_in(cli("check", "pir/constant", "--on", AST).out)
    ran = cli(*command, "-o", "out")
    assert "It takes 2 runs of one loaded model to show" in ran.words
    assert '     config.delete_pass("constant_folding_pass")\n' in ran.out
    assert "The script reproduces the fault, and passes with --workaround." in ran.words
    assert {path: path.read_bytes() for path in Path("pir/constant").iterdir()} == before
    [folder] = filter(Path.is_dir, Path("out").iterdir())
    # As its reader runs it: from anywhere, with nothing of the tool's.
    [(python, script)] = re.findall(r"(\S+)[ \\\n]+(\S+reproduce.py)\n", ran.out)
    cured = [python, Path(script).absolute(), "--workaround"]
    assert process(cured, "/", {"PATH": os.environ["PATH"]}).status == 0
    report = (folder / "bug-report.md").read_text()
    assert all(part in report for part in ("3.3.1, commit ", "Linux", "## Expected", "## Got"))
    page = Path("out/explanation.html").read_text()
    assert page.count('<g class="faulty"') == 2 and "✗ multiply" in page
    # The drafted entry loads, and a check of the small model cites it.
    matrix = Path("matrix.toml").read_text()
    write("matrix.toml", f'known_issues = ["{folder}/known-issue.toml"]\n{matrix}')
    assert "issue multiply-set_value" in cli("check", folder, "--on", AST).words


def test_the_attribute_that_an_older_release_cannot_read(cli):
    keep_releases("2.6.2", "3.0.0", "3.2.2", "3.3.1")
    test = "suites/jobs/exchange_read.py::test_read[conv-predictor@pir-cpu-ast-3.2.2]"
    ran = cli("explain", "--test", test, "--on", "pir-cpu-ast-3.0.0", "--json")
    [finding] = ran.json["findings"]
    assert finding["attributes"] == ["pool2d.strides"]
    assert finding["workaround"] == "pip install paddlepaddle==3.3.1"
    assert finding["releases"]["pir-cpu-ast-3.2.2"] == "right"


def test_a_setting_that_fails_any_model_is_one_fault(cli, two_releases):
    write("own.py", "def configure(c):\n    c.disable_glog_info()\n    c.enable_memory_optim()\n")
    route = ["--loader", "predictor-custom", "--predictor", "own.py"]
    [finding] = cli("explain", "pir/conv", "--on", AST, *route, "--json").json["findings"]
    assert finding["settings"] == ["c.enable_memory_optim()"]
    assert (finding["workaround"], finding["cured"]) == ("config.enable_memory_optim(False)", True)


@pytest.fixture
def hangs_by_work(monkeypatch):
    """A run is silent only once it has computed a hundred times more than these models need."""
    next_event, run_began = Worker.next_event, {}

    def work_of(worker):
        return sum(psutil.Process(worker._fork_pid).cpu_times()[:2])

    def wait(worker, deadline):
        while True:
            try:
                event = next_event(worker, time.monotonic() + 0.05)
            except Silence:
                if worker in run_began and work_of(worker) - run_began[worker] > 0.3:
                    raise
                continue
            if event and (event["event"], event.get("name")) == ("stage", "run"):
                with contextlib.suppress(psutil.NoSuchProcess):
                    run_began[worker] = work_of(worker)
            return event

    monkeypatch.setattr(Worker, "next_event", wait)


def test_a_hang_keeps_its_loop_and_the_budget_ends_the_search(
    cli, two_releases, hangs_by_work, monkeypatch
):
    clock, shrink = SimpleNamespace(monotonic=lambda: 0), Shrinker.shrink

    def shrink_for_the_whole_budget(shrinker):
        shrink(shrinker)
        clock.monotonic = lambda: time.monotonic() + 600

    monkeypatch.setattr(routes, "time", clock)
    monkeypatch.setattr(Shrinker, "shrink", shrink_for_the_whole_budget)
    route = ["--loader", "predictor", "--shape", "x=2,3,4", "--timeout", "0.01"]
    ran = cli("explain", "pir/rnn", "--on", AST, *route, "--budget", "600", "--json")
    [finding] = ran.json["findings"]
    assert ran.json["out_of_time"] and finding["workaround"] == "config.set_optimization_level(0)"
    assert ran.err.index("Workaround, tried on the whole model") < ran.err.index("looking for")
    assert finding["symptom"].startswith("timeout") and "while" in finding["operators"]
    # There was no time to seed its weights.
    assert finding["own_values"] and not [*Path("explanation").rglob("model.*")]
    assert Path(finding["reproducer"]).is_file()
    assert Path(finding["reproducer"]).is_relative_to(Path("explanation-private").absolute())


def test_a_fault_of_the_export_itself_is_unexplained(cli, models):
    given = ["--input", "x=pir/x.npy", "--expect", "pir/wrong.npz", "--loader", "predictor"]
    ran = cli("explain", "pir/conv", "--on", AST, *given)
    assert ran.status == 1
    assert "the fault arose while the model was exported" in ran.words and "UNEXPLAINED" in ran.out


def test_a_red_tests_export_is_kept_and_the_grid_leads_to_it(cli, two_releases):
    test = "suites/test_layers.py::test_layer[Upsample-predictor-onednn]"
    ran = cli("run", AST, "--no-known-issues", "--results", "my results", "--", "-k", "Upsample")
    [kept] = Path("my results", AST, "exports").iterdir()
    assert np.load(kept / "inputs-0.npz")["arr_0"].ndim == 4
    command = commands_in(cli("grid", "my results").out)[-1]
    assert command == commands_in(ran.out)[-1] and command[-2:] == ["--test", test]
    explained = cli(*command, "--json")
    assert "run again" not in explained.err
    assert explained.json["findings"][0]["operators"][-1].endswith("_interp")
    cli("run", AST, "--results", "my results", "--", "-k", "Upsample and jit")
    assert not kept.exists()


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ([], 2, "Give one MODEL"),
        (["pir/sound"], 2, "could be any of"),
        (["--test", "suites/test_x.py::test_y"], 2, "--test needs its cell"),
        (["pir/conv", "-o", "pir/x.npy"], 2, "is a file"),
        (
            ["--test", "suites/test_round_trip.py::test_round_trip[mlp-jit]", "--on", AST],
            1,
            "passed",
        ),
    ],
)
def test_what_cannot_be_explained_says_why(cli, models, arguments, status, complaint):
    ran = cli("explain", *arguments)
    assert (ran.status, complaint in ran.err) == (status, True), ran


@given(
    st.integers(1, 300).flatmap(
        lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1, max_size=4))
    )
)
def test_shrinking_leaves_just_what_is_needed(case):
    size, needed = case
    assert [*fewer(range(size), lambda part: needed <= set(part))] == sorted(needed)
