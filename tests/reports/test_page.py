"""The HTML grid, in a real browser."""

import pytest
from playwright.sync_api import expect

from paddle_matrix import reports
from paddle_matrix.grid.merge import merge
from paddle_matrix.grid.model import Column, Grid
from paddle_matrix.results.discovery import find_results
from paddle_matrix.results.model import Failure, Outcome, Status, Subject, TestResult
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
    page.locator("#operators button").last.click()
    expect(page.locator("#detail-title")).to_have_text("c.py::t[z] in 3.3.1: known")
