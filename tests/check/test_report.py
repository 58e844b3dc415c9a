"""What `check` says: the answer first, each cause once, and next steps that run."""

import sys

import pytest

from paddle_matrix.check.routes import Route
from paddle_matrix.check.timing import Timed, Timing, speed_in_words
from paddle_matrix.config.matrix import load_matrix
from support import AST, OLD, ROOT, commands_in, process, tool_env, write, write_matrix

pytestmark = pytest.mark.paddle


def test_a_newer_model_is_red_on_an_older_release_with_the_cause_once(cli, models):
    ran = cli("check", "pir/conv", "--on", "pir-cpu-ast-3.0.0", "--on", AST)
    assert ran.out.startswith(f"It works on {AST}, through jit, executor, predictor,")
    assert f"Reference: {AST}:jit" in ran.words
    assert "predictor-onednn is the Predictor as shipped" in ran.words
    assert ran.words.count("strides is not right") == ran.words.count("by a newer release") == 1


def test_a_pdmodel_under_pir_gets_the_cell_that_reads_it(cli, models):
    ran = cli("check", "legacy/text", "--on", AST, "--shape", "ids=1,3")
    assert f"It works on {AST}, through predictor, predictor-onednn." in ran.words
    command, converting = commands_in(ran.out)
    assert converting[:4] == ["convert", "legacy/text/model.v1.pdmodel", "--to", AST]
    assert command[-4:] == ["--on", "legacy-cpu-ast-3.3.1", "--shape", "ids=1,3"]
    assert cli(*command).status == 0


def test_a_crash_names_its_pass_and_its_known_issue(cli, models):
    ran = cli("check", "pir/leaky", "--on", AST, "--loader", "predictor-onednn")
    assert "died on SIGSEGV (in the pass conv_activation_mkldnn_fuse_pass)" in ran.words
    assert "Known issue onednn-conv-leaky-relu-segfault" in ran.words


def test_a_doubled_output_is_cited(cli, models):
    given = ["--input", "x=pir/row.npy", "--expect", "pir/twice.npz"]
    ran = cli("check", "pir/twice", "--on", AST, *given)
    assert (ran.status, ran.words.count("Known issue repeated-output-dropped")) == (1, 1)


def test_bisect_is_advised_only_where_a_release_was_right(cli, models):
    cells = ["--on", OLD, "--on", AST, "--loader", "predictor-onednn"]
    ran = cli("check", "legacy/pool", *cells)
    assert [command[0] for command in commands_in(ran.out)] == ["explain", "convert"]
    assert "It may be the known issue onednn-average-pooling" in ran.words
    ran = cli("bisect", "--model", "legacy/pool", "--good", "2.6.2", "--bad", "3.3.1", *cells[4:])
    assert "--good 2.6.2 is not good" in ran.err and "paddle-matrix explain" in ran.err


def test_bisect_says_when_no_release_broke_it(cli, models):
    ends = ["--good", "3.2.2", "--bad", "3.3.1"]
    ran = cli("bisect", "--model", "pir/constant", *ends)
    assert ran.status == 1
    assert "No release between them broke it: predictor and predictor-onednn" in ran.err


def test_the_advised_bisect_finds_the_release(cli, models):
    write("test_export.py", "\n".join([
        "import paddle",
        "def test_export():",
        "    net = paddle.nn.Sequential(paddle.nn.Conv2D(3, 4, 3), paddle.nn.Upsample(None, 2))",
        "    paddle.jit.save(net, 'up/model', [paddle.static.InputSpec([1, 3, 8, 8])])",
    ]))  # fmt: skip
    older = "pir-cpu-ast-3.2.2"
    assert cli("run", older, "--suite", "test_export.py").status == 0
    _, command, _ = commands_in(cli("check", "up", "--on", older, "--on", AST).out)
    found = cli(*command, "--json").json
    assert (found["last_good"], found["first_bad"]) == ("3.2.2", "3.3.0")  # which is unlisted
    assert len(found["first_bad_commit"]) == 40


def test_timing_has_no_part_in_the_verdict(cli, models):
    loaders = ["--loader", "jit", "--loader", "predictor-onednn"]
    ran = cli("check", "pir/pool", "--on", AST, *loaders, "--time", "--format", "json")
    assert ran.outcomes() == {"jit": "passed", "predictor-onednn": "failed"}
    assert [each["loader"] for each in ran.json["timings"]] == ["jit", "predictor-onednn"]
    assert f"It is fastest through jit on {AST}, at " in ran.out  # the other one is wrong
    for each in ran.json["timings"]:
        assert 0 < each["quartiles"][0] <= each["median"] <= each["quartiles"][1]
        assert each["load"] > 0 and each["peak_bytes"] > 2**20


def test_slower_means_beyond_the_noise():
    def timing(*medians, spread=0.01):
        rounds = ([m * (1 - spread), m, m * (1 + spread)] for m in medians)
        return Timing.of([{"runs": runs, "load": 1, "peak": None} for runs in rounds])

    assert timing(2, 2, 2).is_slower_than(timing(1, 1, 1.2))
    assert not timing(2, 2, 1.1).is_slower_than(timing(1, 1, 1))
    assert not timing(2, 2, 2, spread=0.6).is_slower_than(timing(1, 1, 1, spread=0.6))
    assert not timing(1.1, 1.1, 1.1).is_slower_than(timing(1, 1, 1))


@pytest.mark.parametrize(
    ("factor", "said"),
    [(2, "3.3.1 is slower than 2.6.2: jit takes 2.0 times as long."), (1, "3.3.1 is no slower")],
)
def test_the_newer_release_is_compared_in_words(factor, said):
    def timed(cell, seconds):
        timing = Timing.of([{"runs": [seconds] * 3, "load": 1, "peak": None}] * 3)
        return Timed("m", Route(load_matrix().by_id[cell], "jit"), timing, None, True)

    assert said in [*speed_in_words([timed(AST, factor), timed(OLD, 1)], with_models=False)][1]


def test_nox_checks_the_models_of_the_matrix(cli, models):
    write("team/settings.py", "def configure(config):\n    config.disable_onednn()\n")
    entries = f"""
        [[check]]
        model = "../pir/conv"
        on = ["{AST}"]
        input = ["x=../pir/x.npy"]
        expect = ["../pir/right.npz"]

        [[check]]
        model = "../pir/pool"
        on = ["{AST}"]
        loader = ["predictor-custom"]
        predictor = "settings.py"
        """
    write_matrix("team/matrix.toml", add=entries)
    noxfile = (ROOT / "tools/paddle_matrix/templates/project/noxfile.py.in").read_text()
    write("team/noxfile.py", noxfile[noxfile.index("import nox") :])
    ran = cli("check", "--matrix", "team/matrix.toml", "--format", "json")
    assert ran.status == 0, ran
    assert [test["id"] for test in ran.json["tests"]][-2:] == [
        "conv::predictor-onednn",
        "pool::predictor-custom",
    ]
    nox = [sys.executable, "-m", "nox", "-f", "team/noxfile.py", "-s", "check", "--"]
    ran = process([*nox, "--loader", "predictor-onednn", "--format", "json"], ".", tool_env())
    assert ran.status == 1
    assert [test["outcomes"][AST] for test in ran.json["tests"]].count("failed") == 1
    assert ran.json["tests"][0]["id"] == "conv::predictor-onednn"
