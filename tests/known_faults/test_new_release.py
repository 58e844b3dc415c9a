"""A listed fault on a release that its entry lacks: widening it, and the release notes."""

import json
import tomllib
from pathlib import Path

import pytest
from msgspec.structs import replace

from known_faults.stored import ERROR, off_by, store
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Subject
from support import AST, edit, write, write_matrix

BEFORE, NEW = "pir-cpu-ast-3.2.2", "pir-cpu-ast-3.3.0"
FINE = {"suites/test_a.py::test_fine": []}
# Listed for .json files before 3.3, with an error that the baseline records.
ISSUE, CASE = "onednn-division-swapped", "divide(row,x)"
TEST = f"suites/test_layers.py::test_operator_faults[{CASE}-predictor-onednn]"
ABOUT = {"subjects": {TEST: Subject(CASE, "predictor-onednn")}}


@pytest.fixture
def size(cli, own_baseline):
    write_matrix(add='[[release]]\nversion = "3.3.0"\npython = ["3.11"]')
    [[_, size, _]] = json.loads(own_baseline().read_text())["sizes"]["Linux x86_64 cpu pir"][TEST]
    return size


def outcome(cli, *more):
    return cli("grid", "--format", "json", *more).test(TEST.partition("::")[2])["outcomes"][NEW]


def test_it_is_widened_and_not_drafted_again(cli, size, own_baseline):
    store(FINE | {TEST: [off_by(size)]}, NEW, **ABOUT)
    proposed = cli("known-issues", "--propose", "results")
    assert f"{ISSUE} is listed already" in proposed.err
    file = tomllib.loads(proposed.out)
    [block] = file["widen"]
    assert "issue" not in file
    assert (block["id"], block["cases"], block["cells"]["paddle"]) == (ISSUE, [CASE], ["3.3.0"])
    drafts = write("drafts.toml", proposed.out)
    assert (outcome(cli), outcome(cli, "--known-issues", drafts)) == ("failed", "known")

    for added in ("2 lines", "0 lines"):
        ran = cli("known-issues", "--known-issues", drafts, "--update-baseline", "results")
        assert f"{added} added" in ran.err
        own_baseline()
    assert outcome(cli) == "known"
    store(FINE | {TEST: [off_by(size * 2)]}, NEW, **ABOUT)
    assert outcome(cli) == "failed"


def test_a_fault_that_has_grown_is_offered_with_its_new_bound(cli, size):
    store(FINE | {TEST: [off_by(size * 3)]}, BEFORE, **ABOUT)
    assert "has changed" in cli("grid").words
    drafts = write("drafts.toml", cli("known-issues", "--propose", "results").out)
    assert cli("grid", "--known-issues", drafts).status == 0
    store(FINE | {TEST: [off_by(size * 6)]}, BEFORE, **ABOUT)
    assert cli("grid", "--known-issues", drafts).status == 1


def test_another_failure_of_a_listed_case_is_drafted(cli, size):
    store(FINE | {TEST: [ERROR]}, NEW, **ABOUT)
    assert tomllib.loads(cli("known-issues", "--propose", "results").out).keys() == {
        "schema",
        "issue",
    }


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        (
            'id = "onednn-division-swaped"',
            f"widen[1].id: no known issue has this id. Did you mean '{ISSUE}'",
        ),
        (f'id = "{ISSUE}"\ncases = ["a"]', "widen[1].outcome"),
        (f'id = "{ISSUE}"\noutcome = "failed"\nmismatch = "nan"', "widen[1].tests"),
    ],
)
def test_a_mistake_in_a_widening_names_its_key(cli, block, complaint):
    ran = cli(
        "known-issues", "--known-issues", write("mine.toml", f"schema = 1\n[[widen]]\n{block}")
    )
    assert (ran.status, f"mine.toml: {complaint}" in ran.err) == (2, True), ran


def entries(**hows):
    blocks = (
        f'[[issue]]\nid = "{name}"\ntests = ["a.py::{name}*"]\n{how}\n'
        f'summary = "About {name}."\nworkaround = "Avoid {name}."\n'
        for name, how in hows.items()
    )
    return [write("mine.toml", "schema = 1\n" + "".join(blocks))]


WRONG = 'outcome = "failed"\nmismatch = "values"'
RAISES = 'outcome = "failed"\nexception = "ValueError"\nmessage = "no kernel"'
OLD_ONLY, NEW_ONLY = ('\ncells = { paddle = "<3.3" }', '\ncells = { paddle = ">=3.3" }')
NOTES = [
    ("new", "appears"),
    ("worse", "grows"),
    ("worse", "spreads"),
    ("fixed", "goes"),
    ("unchanged", "outlasts"),
    ("unchanged", "stays"),
]


@pytest.fixture
def two_releases(cli):
    write_matrix()
    hows = {"appears": WRONG + NEW_ONLY, "goes": RAISES + OLD_ONLY, "outlasts": RAISES + OLD_ONLY}
    files = entries(grows=WRONG, spreads=RAISES, stays=WRONG, **hows)
    both = {"stays": [off_by(0.1)], "outlasts": [ERROR], "spreads": [ERROR], "fine": []}
    old = both | {"appears": [], "grows": [off_by(0.1)], "goes": [ERROR]}
    new = both | {"appears": [off_by(1.0)], "grows": [off_by(0.5)], "goes": []}
    edit("mine.toml", '"a.py::spreads*"]', '"a.py::spreads"]\n#')
    edit(
        "mine.toml",
        'workaround = "Avoid spreads."',
        f'workaround = "b"\n[[issue.also]]\ntests = ["a.py::far"]{NEW_ONLY}',
    )
    for cell, tests in ((BEFORE, old | {"far": []}), (AST, new | {"far": [ERROR]})):
        store({f"a.py::{name}": faults for name, faults in tests.items()}, cell, files=files)


def test_release_notes_go_by_fault(cli, two_releases):
    cli("grid", f"results/{BEFORE}", "-o", "old.json")
    for against in (["--compare", "3.2.2", "3.3.1"], [f"results/{AST}", "--baseline", "old.json"]):
        grid = cli("grid", *against, "--format", "json").json
        assert [(each["change"], each["id"]) for each in grid["faults"]] == NOTES
        regressions = {each["test"] for each in grid["changes"] if each["kind"] == "regression"}
        assert regressions == {"a.py::appears", "a.py::far"}
        for shown in ("text", "markdown", "html"):
            words = cli("grid", *against, "--format", shown).words
            assert "1 new, 2 worse, 1 fixed, 2 unchanged" in words
            assert "About appears." in words and "Avoid appears." in words


def test_the_sign_off_record_opens_with_them(cli, two_releases):
    assert cli("signoff", "--policy", "cpu", "-o", "record").out.startswith("Faults since 3.2.2")
    headings = [
        line for line in Path("record/signoff.md").read_text().splitlines() if "## " in line
    ]
    assert headings[0].startswith("## Faults since 3.2.2: 1 new")
    faults = json.loads(Path("record/signoff.json").read_text())["faults"]
    assert [(each["change"], each["id"]) for each in faults] == NOTES


def test_a_fault_whose_tests_did_not_run_on_both_is_neither_new_nor_fixed(cli):
    files = entries(early=RAISES, late=RAISES)
    store(FINE | {"a.py::early": [ERROR]}, BEFORE, files=files)
    store(FINE | {"a.py::late": [ERROR]}, AST, files=files)
    faults = cli("grid", "--compare", "3.2.2", "3.3.1", "--format", "json").json["faults"]
    assert [each["change"] for each in faults] == ["not compared"] * 2


CONVERSION = "ConvertPirAttribute2RuntimeAttribute not support [pir::DoubleAttribute]"


@pytest.mark.parametrize(
    ("fault", "cited"),
    [
        (Fault("failed", CONVERSION, "", "NotImplementedError", stage="call"), "onednn-upsample"),
        (Fault("error", CONVERSION, "", "NotImplementedError", stage="setup"), "onednn-upsample"),
        (
            Fault("crashed", "died", signal="SIGSEGV", frames=("data", "FusedMatmulOp::Build(a)")),
            "onednn-matmul-leaky-relu-segfault",
        ),
        (
            replace(
                ERROR, text="More than one shadow output named with x", exception="RuntimeError"
            ),
            "input-returned-as-output",
        ),
        (replace(ERROR, text="Broadcast dimension mismatch"), None),
        (replace(ERROR, text="std::exception", exception="RuntimeError"), None),
        (Fault("crashed", "died", signal="SIGSEGV"), None),
        (off_by(0.28), None),
    ],
)
def test_a_users_red_test_cites_what_fits_and_stays_red(cli, fault, cited):
    write("tests/test_a.py", "")
    write_matrix(change={'suites = ["builtin"]': 'suites = ["tests"]'})
    store(FINE | {"tests/test_a.py::test_mine": [fault]})
    grid = cli("grid")
    assert grid.status == 1
    assert (
        f"It may be the known issue {cited}:" in grid.words if cited else "may be" not in grid.out
    )


@pytest.mark.paddle
def test_an_assertion_of_paddles_own_is_no_silent_fault(cli):
    assert (
        cli("run", AST, "--", "-k", "same_process or under_its_prefix or Upsample-jit").status == 0
    )
    silent = cli("compatibility").out.partition("## Crashes")[0]
    assert "static-model-drops-its-prefix" in silent
    assert "optimizer-state-in-the-same-process" not in silent
