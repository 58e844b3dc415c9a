"""The HTML grid, in a real browser."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from paddle_matrix import reports
from paddle_matrix.grid.merge import merge
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results.discovery import find_results
from paddle_matrix.results.model import Failure, IssueNote, Outcome, Status, Subject, TestResult
from paddle_matrix.shells import forms_of
from support import AST, SOT, make_result

MARKUP = '</script><img src=x onerror="document.title=1"><!--'
CRASH = TestResult(Outcome.CRASHED, "died on SIGSEGV", "the stack", "last words")


@pytest.fixture
def show(blank_page, tmp_path):
    def open_grid(grid):
        (file := tmp_path / "grid.html").write_text(reports.render(grid, "html"), encoding="utf-8")
        blank_page.goto(file.as_uri())
        return blank_page

    return open_grid


@pytest.fixture
def page(show, tmp_path):
    same = {"a.py::same": "passed", MARKUP: TestResult(Outcome.FAILED, MARKUP, MARKUP)}
    make_result(tmp_path / "r", AST, same | {"a.py::known": "known", "z.py::dies": "passed"})
    make_result(tmp_path / "r", SOT, same | {"a.py::known": "passed", "z.py::dies": CRASH})
    return show(merge(find_results([str(tmp_path / "r")])))


def rows(page):
    return page.locator("#tests tbody th")


def test_the_overview_comes_first_and_differences_are_on_top(page):
    assert (
        page.locator("#overview").bounding_box()["y"] < page.locator("#tests").bounding_box()["y"]
    )
    expect(rows(page)).to_have_text(["z.py::dies", MARKUP, "a.py::known", "a.py::same"])
    expect(page.locator("#tests tbody tr").first.locator("td")).to_have_text(["✓", "C"])


def test_filters_are_kept_in_the_url(page):
    page.get_by_label("Text").fill("sigsegv")
    expect(rows(page)).to_have_text(["z.py::dies"])
    page.get_by_label("Text").fill("a.py")
    page.locator("[name=outcome]").select_option("passed")
    page.locator("[name='axis.graph']").select_option("ast")
    page.reload()
    expect(rows(page)).to_have_text(["a.py::same"])
    expect(page.locator("#tests thead th")).to_have_text(["Test", AST])


def test_a_click_shows_the_message_the_log_the_proof_and_the_command(page):
    page.locator("#tests td.crashed").click()
    for text in (
        "SIGSEGV",
        "last words",
        "c0ffee",
        f"{SOT} --results results/.repeat -- --only-test 'z.py::dies'",
    ):
        expect(page.get_by_role("dialog")).to_contain_text(text)


def test_the_keyboard_is_enough(page):
    page.locator("#filters select").last.focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail-title")).to_have_text(f"a.py::known in {AST}: known")
    page.keyboard.press("Escape")
    expect(page.locator("#tests td.known")).to_be_focused()


def test_markup_in_results_stays_text(page):
    page.locator("#causes button", has_text="onerror").click()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_it_follows_the_dark_setting(page):
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 20, 26)")


def test_a_large_grid_draws_only_a_part_and_filters_the_whole(show):
    cases = {f"test_{number:04}": TestResult(Outcome.PASSED) for number in range(2000)}
    page = show(Grid([Column(f"cell-{n}", Status.PASSED, cases=cases) for n in range(100)]))
    drawn = rows(page).count()
    assert 0 < drawn < 100
    page.get_by_role("button", name="Show more").click()
    expect(rows(page)).to_have_count(2 * drawn)
    page.get_by_label("Text").fill("1999")
    expect(rows(page)).to_have_text(["test_1999"])


def census_case(calls, loader, outcome="passed", operators="", **failure):
    subject = Subject(calls, loader, calls=calls, operators=operators)
    return TestResult(
        Outcome(outcome), subject=subject, failure=Failure(**failure) if failure else None
    )


def test_operators_come_silent_faults_first_and_can_be_searched(show):
    cases = {
        f"c.py::t[op{n}-{loader}]": census_case(f"op{n}", loader)
        for n in range(2500)
        for loader in ("jit", "executor", "predictor", "predictor-onednn")
    }
    cases |= {
        "c.py::t[a]": census_case("a", "jit", "known", exception="TypeError"),
        "c.py::t[b]": census_case(MARKUP, "jit", "crashed", ending="crashed"),
        "c.py::t[z]": census_case(
            "zoom", "predictor", "known", "bilinear_interp", mismatch="values"
        ),
        "c.py::t[z2]": census_case("zoom", "predictor"),
    }
    releases = ("2.6.2", "3.0.0", "3.1.1", "3.2.2", "3.3.1")
    page = show(
        Grid([Column(each, Status.FAILED, "", {"paddle": each}, cases) for each in releases])
    )
    names = page.locator("#operators tbody th")
    assert names.all_inner_texts()[:3] == ["zoom", MARKUP, "a"]
    assert names.count() < 200  # of 2,503 rows, from 50,000 results
    expect(page.locator("#operators thead tr:last-child th")).to_have_count(20)
    page.fill("#operator-search", "Interp")
    expect(names).to_have_text(["zoom"])
    page.locator("#operators td[title]").last.click()
    title = page.locator("#detail-title")
    expect(title).to_have_text("zoom through predictor in 3.3.1: 1 of 2 loads passed")


@pytest.fixture
def sliced(show, tmp_path):
    """A slice of one release's census, in which one operator has two known crashes and a pass."""
    crash = {"ending": "crashed", "signal": "SIGSEGV"}
    cases = {
        f"c.py::t[pool{n}]": replace(
            census_case("avg_pool2d", "jit", "known", **crash), message="died on SIGSEGV", issue="x"
        )
        for n in (1, 2)
    }
    cases["c.py::t[pool3]"] = census_case("avg_pool2d", "jit")
    cases["c.py::t[relu]"] = census_case("relu", "jit")
    cases["c.py::t[norm]"] = replace(
        census_case("norm", "executor", "failed", exception="ValueError"),
        message="ValueError: the index of OP(gather) must be below 12, but got 27 in linear_3.w_0",
    )
    notes = [IssueNote("x", "It dies.", "Do not.")]
    fields = {"kind": "census", "filters": ["-k pool"], "known_issues": notes}
    make_result(tmp_path / "r", AST, cases, **fields)
    return show(merge(find_results([str(tmp_path / "r")])))


def test_a_slice_says_that_it_is_one(sliced):
    expect(sliced.locator("#operator-scope")).to_contain_text(f"slice of the census in {AST}")
    sliced.locator("[data-release='3.3.1']").click()
    expect(sliced.get_by_role("dialog")).to_contain_text("only a slice: 5 tests of census")


def test_the_death_of_a_tests_child_is_listed_among_the_crashes(show, tmp_path):
    message = "FreshProcessError: the fresh process died on SIGABRT"
    case = TestResult(
        Outcome.KNOWN, message, issue="x", failure=Failure("call", "FreshProcessError")
    )
    make_result(tmp_path / "r", AST, {"a.py::t": case}, known_issues=[IssueNote("x", "a", "b")])
    page = show(merge(find_results([str(tmp_path / "r")])))
    page.locator("[data-release='3.3.1']").click()
    expect(page.locator("dialog h3")).to_have_text(["Crashes and hangs: 1 known fault"])


def test_a_whole_census_is_not_called_a_slice(show, tmp_path):
    make_result(tmp_path / "r", AST, {"c.py::t": census_case("relu", "jit")}, kind="census")
    page = show(merge(find_results([str(tmp_path / "r")])))
    expect(page.locator("#operators td")).to_have_text(["✓"])
    expect(page.locator("#operator-scope")).to_be_hidden()


def test_the_keyboard_opens_all_cases_of_a_square_and_there_is_a_way_back(sliced):
    sliced.locator("#operator-search").focus()
    for key in ("Tab", "ArrowDown", "ArrowUp", "ArrowRight", "ArrowLeft", "Enter"):
        sliced.keyboard.press(key)
    dialog, back = sliced.get_by_role("dialog"), sliced.locator("#back")
    expect(dialog.locator("li b")).to_have_text(["known", "known", "passed"])
    expect(back).to_be_hidden()
    dialog.get_by_role("button", name="pool2").click()
    expect(sliced.locator("#detail-title")).to_have_text(f"c.py::t[pool2] in {AST}: known")
    back.click()
    expect(dialog.locator("li b")).to_have_count(3)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("FatalError: `Segmentation fault` is detected by the operating system.", "pool1 pool2"),
        ("ValueError: the index of OP(gather) must be below 8, but got 9 in conv_1.w_0", "norm"),
        ("ValueError: the disk of this machine is full", ""),
        (f"{AST} relu", "relu"),
        (f"{SOT} relu", ""),
    ],
)
def test_search_takes_a_pasted_error_and_a_cells_name(sliced, query, found):
    sliced.get_by_label("Text").fill(query)
    expect(rows(sliced)).to_have_text([f"c.py::t[{name}]" for name in found.split()])


def test_both_searches_stay_in_the_url(sliced):
    sliced.fill("#operator-search", "AvgPool2D")
    sliced.get_by_label("Text").fill("relu")
    sliced.reload()
    expect(sliced.locator("#operators tbody th")).to_have_text(["avg_pool2d"])
    expect(rows(sliced)).to_have_text(["c.py::t[relu]"])
    expect(sliced.locator("#filtered span")).to_have_text('Filtered by text "relu". ')


def test_copied_goes_back_to_copy(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("#tests td.crashed").click()
    button = page.locator("dialog .command button")
    button.click()
    expect(button).to_have_text("Copied")
    expect(button).to_have_text("Copy")


@pytest.mark.parametrize(
    "test", ["a.py::t[1, b & c]", 'a.py::t[$x 100% it\'s "so"]', "a.py::模型", "a.py::t[\\]\\"]
)
def test_on_windows_the_page_gives_the_commands_that_a_terminal_does(
    browser, tmp_path, monkeypatch, test
):
    make_result(tmp_path / "r", AST, {test: "failed"})
    grid = merge(find_results([str(tmp_path / "r")]))
    page = browser.new_page(offline=True, user_agent="Mozilla/5.0 (Windows NT 10.0; Win64; x64)")
    page.set_content(reports.render(grid, "html"))
    page.locator("#tests td.failed").click()
    monkeypatch.setattr("paddle_matrix.system.WINDOWS", True)
    forms = [form for _, form in forms_of(grid.columns[0].command(test))]
    assert page.locator("dialog .command pre").all_inner_texts() == forms
    page.close()
