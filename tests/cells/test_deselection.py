"""Tests that were left out are shown, and sign-off refuses it unless the matrix asked."""

import pytest

from support import AST, edit, one_cell_project, write

pytestmark = pytest.mark.paddle

BAD = "tests/sub/test_bad.py"
DROPS_ITEMS = """
    def pytest_collection_modifyitems(config, items):
        dropped = [item for item in items if "bad" in item.nodeid]
        items[:] = [item for item in items if item not in dropped]
    """
CONFTESTS = {
    "silently": DROPS_ITEMS,
    "telling pytest": DROPS_ITEMS + "    config.hook.pytest_deselected(items=dropped)",
    "by collect_ignore": 'collect_ignore = ["sub"]',
    "before it is made": 'def pytest_pycollect_makeitem(name):\n if "bad" in name: return []',
    "by an option": 'def pytest_configure(config): config.option.keyword = "good"',
}


@pytest.fixture(autouse=True)
def project(cli):
    one_cell_project()
    write("tests/test_good.py", "def test_good(): pass")
    write(BAD, "def test_bad(): assert False")


def refusals(cli):
    ran = cli("signoff", "--policy", "one", "--format", "json")
    return [(each["kind"], each["test"].partition("::")[0]) for each in ran.json["refusals"]]


@pytest.mark.parametrize("how", CONFTESTS)
def test_a_conftest_that_drops_a_file_is_refused(cli, how):
    write("tests/conftest.py", CONFTESTS[how])
    assert f"1 deselected by a conftest or plug-in in {AST}: {BAD}" in cli("run", AST).words
    assert refusals(cli) == [("filtered", BAD)]


@pytest.mark.parametrize(
    "asked",
    [
        'deselect = ["tests/sub"]',
        'deselect = ["*::test_bad"]',
        'env = { PYTEST_ADDOPTS = "-k good" }',
        'env = { PYTEST_ADDOPTS = "--ignore tests/sub" }',
    ],
)
def test_the_matrix_may_ask_for_it(cli, asked):
    edit("matrix.toml", "schema = 1\n", f"schema = 1\n{asked}\n")
    assert f"1 deselected by your options or matrix.toml in {AST}: {BAD}" in cli("run", AST).words
    assert refusals(cli) == []


def test_what_the_matrix_asks_does_not_cover_a_conftest(cli):
    edit("matrix.toml", "schema = 1\n", 'schema = 1\nenv = { PYTEST_ADDOPTS = "-k test" }\n')
    write("tests/conftest.py", CONFTESTS["telling pytest"])
    cli("run", AST)
    assert refusals(cli) == [("filtered", BAD)]


def test_the_callers_options_are_not_the_matrixs(cli, monkeypatch):
    edit("matrix.toml", "schema = 1\n", 'schema = 1\npass_env = ["PYTEST_ADD*"]\n')
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k good")
    assert cli("run", AST).status == 0
    assert "filtered (PYTEST_ADDOPTS=-k good)" in cli("signoff", "--policy", "one").words


def test_a_mistyped_id_beside_a_good_one_is_an_error(cli):
    good, typo = "tests/test_good.py::test_good", f"{BAD}::test_bda"
    ran = cli("run", AST, "--", "--only-test", good, "--only-test", typo)
    assert ran.status == 2
    assert f"{typo!r}. Did you mean '{BAD}::test_bad'?" in ran.err
    assert cli("grid").status == 1
