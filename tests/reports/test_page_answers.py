"""The questions that people bring to the page, at a desk and on a phone, on real results."""

import contextlib
import json
import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from paddle_matrix.results.model import Outcome, TestResult
from support import (
    AST,
    OLD,
    SOT,
    keep_releases,
    make_result,
    one_cell_project,
    process,
    tool,
    write,
)

pytestmark = pytest.mark.paddle

FAULTS = "Upsample or same_twice or buffer or memory or (round_trip and mlp)"
UPSAMPLE = "suites/test_layers.py::test_layer[Upsample-predictor-onednn]"
NO_FAULT = "No known fault showed"
WIDTHS = {"desk": 1280, "phone": 390}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A green run with an exchange; then a red, filtered one, against that as its baseline."""
    folder = tmp_path_factory.mktemp("runs")
    for arguments in (
        ["run", AST, "--", "-k", FAULTS],
        ["run", SOT, "--", "-k", "round_trip and mlp"],
        ["exchange", AST, "--writer", OLD],
        ["grid", "-o", "green.html"],
        ["grid", "-o", "green.json"],
    ):
        assert (ran := tool(folder, *arguments)).status == 0, ran
    tool(folder, "run", AST, "--no-known-issues", "--results", "red", "--", "-k", "Upsample")
    before = json.loads((folder / "green.json").read_text())
    [upsample] = [each for each in before["tests"] if each["id"] == UPSAMPLE]
    upsample["outcomes"][AST] = "passed"  # so that there is a regression
    (folder / "green.json").write_text(json.dumps(before))
    tool(folder, "grid", "red", "--baseline", "green.json", "-o", "red.html")
    return folder


at_each_width = pytest.mark.parametrize("visit", WIDTHS, indirect=True)


@pytest.fixture
def visit(request, blank_page, runs):
    """At a desk, unless the test is about what is in view."""
    width = WIDTHS[getattr(request, "param", "desk")]
    blank_page.set_viewport_size({"width": width, "height": 800})
    blank_page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    def visit(file, fragment=""):
        blank_page.goto("about:blank")
        blank_page.goto((runs / file).as_uri() + fragment)
        assert blank_page.evaluate("document.documentElement.scrollWidth") <= width
        return blank_page

    return visit


def names(page):
    return page.locator("#tests tbody th").all_inner_texts()


def square(page, test, cell):
    page.fill("[name=q]", test)
    column = page.locator("#tests thead th").all_inner_texts().index(cell) - 1
    return page.locator("#tests tbody tr").first.locator("td").nth(column)


@at_each_width
@pytest.mark.parametrize("button", ["[data-release='3.3.1']", f"[data-cell='{AST}']"])
def test_known_faults_are_one_click_from_the_overview(visit, button):
    page = visit("green.html")
    page.locator(f"#overview {button}").click()
    dialog = page.get_by_role("dialog")
    kinds = [text.partition(":")[0] for text in dialog.locator("h3").all_inner_texts()[:3]]
    assert kinds == ["Wrong, with no warning", "Crashes and hangs", "Errors"]
    expect(dialog.locator(".faults li").first).to_contain_text("returns twice is exported once")
    expect(dialog.locator("code", has_text="config.disable_onednn()").first).to_be_visible()
    assert dialog.locator("a[href='https://github.com/PaddlePaddle/Paddle/issues/79749']").count()
    assert "`" not in dialog.locator(".faults").last.inner_text()
    dialog.evaluate("box => box.scrollTop = box.scrollHeight")
    expect(dialog.get_by_role("button", name="Close")).to_be_in_viewport()


def test_search_takes_several_words_and_the_issues_text(visit):
    page = visit("green.html")
    for words in ("segfault", "disable_onednn", "Upsample onednn"):
        page.fill("[name=q]", words)
        assert names(page) and (UPSAMPLE in names(page)) == (words != "segfault")
    page.select_option("[name=outcome]", "different")
    page.fill("[name=q]", "")
    assert names(page) == []  # though most tests ran in one cell only


def test_text_and_outcome_match_in_the_same_cell(visit, runs):
    make_result(runs / "two", AST, {"a.py::t": TestResult(Outcome.KNOWN, "the needle")})
    make_result(runs / "two", SOT, {"a.py::t": TestResult(Outcome.FAILED, "the hay")})
    tool(runs, "grid", "two", "-o", "two.html")
    assert names(visit("two.html", "#q=needle&outcome=known")) == ["a.py::t"]
    assert names(visit("two.html", "#q=needle&outcome=failed")) == []


@at_each_width
def test_an_exchange_score_leads_to_its_cause_in_plain_words(visit):
    page = visit("green.html")
    score = page.locator(".plain button", has_text="0/5i").first
    expect(score).to_have_css("background-color", "rgb(255, 242, 196)")
    score.click()
    expect(page.get_by_role("dialog")).to_contain_text("read only .json models")
    page.get_by_role("dialog").locator("li button").first.click()
    expect(page.locator("#detail-title")).to_contain_text(f"jit@{OLD}] in {AST}: incompatible")


@pytest.mark.parametrize(
    ("test", "cell"),
    [
        (UPSAMPLE, SOT),  # which that cell's -k left out
        (f"suites/jobs/exchange_read.py::test_read[mlp-predictor@{OLD}]", AST),
        ("suites/jobs/exchange_write.py::test_write[mlp]", AST),
    ],
)
def test_the_copied_command_runs_just_that_test(visit, runs, test, cell):
    page = visit("green.html")
    square(page, test, cell).click()
    page.get_by_role("dialog").get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    _, *command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert "-k" not in command and command[-1] == test
    tool(runs, *command)
    repeated = tool(runs, "grid", "results/.repeat", "--format", "json").json["tests"]
    assert [each["id"] for each in repeated] == [test]
    shutil.rmtree(runs / "results/.repeat")


def test_a_cell_without_that_kind_of_result_offers_no_command(visit):
    page = visit("green.html")
    square(page, "test_write[mlp]", SOT).click()
    expect(page.get_by_role("dialog")).to_contain_text("It was no part of this cell's run.")
    assert page.get_by_role("button", name="Copy").count() == 0


@at_each_width
def test_the_red_page_opens_with_its_causes(visit):
    page = visit("red.html")
    expect(page.locator("h2").first).to_have_text("1 cause of failure")
    expect(page.locator("#causes li").first).to_be_in_viewport()
    expect(page.locator("#overview .status.failed")).to_contain_text("filtered")
    vanished = page.locator("#changes summary")
    expect(vanished).to_have_count(2)
    expect(vanished.first).to_contain_text(re.compile(r"from pir-cpu-\S+: \d+ tests"))
    page.locator("#changes > ul > li > button").first.click()
    expect(page.locator("#detail-title")).to_have_text(f"{UPSAMPLE} in {AST}: failed")
    text = page.locator("main").inner_text()
    assert not re.search(r"\(s\)|\b1 (cell|test|regression|fixe)s|\b0 fix\b", text)


@at_each_width
def test_the_check_page_opens_with_its_answer_and_its_table(visit, runs, exported):
    if not (runs / "check.html").exists():
        tool(runs, "check", exported / "pir-3.3.1/upsample", "--on", AST, "-o", "check.html")
    page = visit("check.html")
    answer, table = page.locator(".answer"), page.locator("h2").first
    expect(answer).to_contain_text(f"It works on {AST}, through jit")
    expect(table).to_contain_text("Check of")
    assert answer.bounding_box()["y"] < table.bounding_box()["y"] < 400
    expect(page.locator("#causes")).to_contain_text("This fault may hide others")
    page.locator("[data-release='3.3.1']").click()
    expect(page.get_by_role("dialog")).to_contain_text("Known issue onednn-upsample")
    expect(page.get_by_role("dialog")).not_to_contain_text(NO_FAULT)
    page.keyboard.press("Escape")
    page.evaluate("scrollTo(0, 0)")
    page.locator(".scroll").first.evaluate("box => box.scrollLeft = 9999")
    expect(page.locator(".plain tbody th").first).to_be_in_viewport(ratio=1)
    page.locator(".plain button.failed").click()
    expect(page.get_by_role("dialog")).to_contain_text("onednn-upsample")
    command = shlex.split(page.get_by_role("dialog").locator(".command pre").inner_text())
    assert tool(runs, *command[1:], "--format", "json").outcomes() == {"predictor-onednn": "failed"}


@at_each_width
def test_a_shared_filter_shows_itself_and_search_is_one_key_away(visit):
    page = visit("green.html", "#q=lstm&axis.device=npu&colour=red")
    banner = page.locator("#filtered")
    expect(banner).to_be_in_viewport()
    for said in ('text "lstm"', "device npu (not in these results)", "no filter colour"):
        expect(banner).to_contain_text(said)
    banner.get_by_role("button").click()
    assert names(page) and banner.is_hidden()
    page = visit("green.html")
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("[name=q]")).to_be_focused()


@at_each_width
def test_what_to_do_about_a_refusal_is_in_view(visit, runs):
    one_cell_project(runs / "project")
    write(runs / "project/tests/test_a.py", "")
    tool(runs / "project", "signoff", runs / "red", "--policy", "one", "-o", runs / "signoff")
    page = visit("signoff/signoff.html")
    box = page.locator("td[data-label='What to do']").first.bounding_box()
    assert 0 <= box["x"] <= box["x"] + box["width"] <= page.viewport_size["width"]


def test_the_sign_off_page_has_its_overview_on_top_and_commands_that_run(visit, runs):
    project = runs / "library"
    one_cell_project(project)
    write(project / "tests/test_a.py", "def test_it(): pass")
    make_result(project / "results", SOT)
    assert tool(project, "signoff", "--policy", "one", "-o", "refused").status == 1
    page = visit("library/refused/signoff.html")
    page.get_by_role("button", name="Copy").click()
    assert (
        tool(project, *shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:]).status == 0
    )
    assert tool(project, "signoff", "--policy", "one", "-o", "approved").status == 0
    page = visit("library/approved/signoff.html")
    assert page.locator("h2").all_inner_texts()[:2] == ["Overview", "Wheels"]
    page.locator("[data-release='3.3.1']").click()
    expect(page.get_by_role("dialog")).to_contain_text(NO_FAULT)


def test_a_missing_cells_command_has_the_runs_options_and_fills_the_gap(visit, runs):
    write(runs / "mine/test_a.py", "def test_it(): pass")
    tool(runs, "run", AST, "--plan", SOT, "--suite", "mine", "--results", "half")
    assert tool(runs, "grid", "half", "-o", "half.html").status == 1
    page = visit("half.html")
    page.locator("#overview .status.missing").click()
    tool(runs, *shlex.split(page.locator("dialog .command pre").inner_text())[1:])
    assert tool(runs, "grid", "half", "--format", "json").outcomes(SOT) == {"test_it": "passed"}


def test_the_operator_table_has_what_the_suites_found(visit):
    page = visit("green.html", "#operator=upsample")
    expect(page.locator("#operators td.known")).to_have_text(["E"])
    expect(page.locator("#operator-scope")).to_be_visible()


@at_each_width
def test_the_explanation_opens_with_a_summary_and_has_its_cure_once(visit, runs, exported):
    folder = runs / "explained"
    if not folder.exists():
        folder.mkdir()
        with contextlib.chdir(folder):
            keep_releases("3.0.0", "3.3.1")
        route = ["--on", AST, "--loader", "predictor-onednn"]
        assert tool(folder, "explain", exported / "pir-3.3.1/upsample", *route).status == 0
    page = visit("explained/explanation/explanation.html")
    expect(page.locator("#summary")).to_contain_text("nearest_interp is to blame")
    expect(page.locator(".command.code")).to_have_count(1)
    expect(page.locator("#summary .command.code")).to_be_in_viewport()
    expect(page.locator("main")).to_contain_text(
        "The small model cannot be loaded on pir-cpu-ast-3.0.0"
    )
    script = shlex.split(page.locator(".command:not(.code) pre").inner_text())
    if page.viewport_size["width"] == WIDTHS["desk"]:
        assert "NotImplementedError" in process(script, folder).err


@at_each_width
def test_history_has_a_strip_and_a_plot_for_each_test(visit, runs):
    tool(runs, "history", "green.json", "red", "-o", "history.html")
    page = visit("history.html")
    first = page.locator("#strips article").first
    expect(first).to_contain_text(UPSAMPLE)
    expect(first.locator(".strip span")).to_have_text(["✓", "✗"])
    assert first.locator("polyline").get_attribute("points").count(",") == 4
    expect(first.locator(".state")).to_have_text("failing")
    expect(first.locator(".nights span")).to_have_text([re.compile("^green "), re.compile("^red ")])
    expect(first).to_contain_text("Its latest failure: NotImplementedError")
    page.fill("#search", "failing")
    page.reload()
    states = page.locator("#strips article .state").all_inner_texts()
    assert states == ["failing"] * page.locator("#strips article").count() != []
    page.fill("#search", "mlp-jit sot")
    expect(page.locator("#strips article")).to_have_count(1)
