"""The tests import the user's package as it was installed, or the result does not vouch for it."""

import json

import pytest

from support import AST, edit, make_wheel, one_cell_project, tool, write

pytestmark = pytest.mark.paddle

INSTALLED = {
    "mylib/__init__.py": "def fancy():\n    import mylib_utils",
    "mylib/core.py": "",
}
CHECKOUT = {
    **INSTALLED,
    "mylib/extra.py": "",
    "mylib_utils.py": "",
    "helper.py": "",
    "tests/__init__.py": "",
    "tests/test_it.py": """
        import helper, mylib.core
        def test_installed(): assert "site-packages" in mylib.core.__file__
        def test_submodule_left_out(): import mylib.extra
        def test_module_left_out(): mylib.fancy()
        """,
    "mylib/tests/__init__.py": "",
    "mylib/tests/util.py": "",
    "mylib/tests/test_inside.py": """
        from . import util
        from .. import core
        def test_inside(): assert "site-packages" in core.__file__
        """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    one_cell_project(folder)
    wheel = make_wheel(folder / "dist", "mylib", files=INSTALLED)
    edit(folder / "matrix.toml", "packages = [\n", f'packages = ["dist/{wheel.name}",\n')
    edit(folder / "matrix.toml", '["tests"]', '["tests", "mylib/tests"]')
    for name, text in CHECKOUT.items():
        write(folder / name, text)
    return folder


def record(project):
    return json.loads((project / "results" / AST / "cell.json").read_text())


def test_a_module_that_the_wheel_lacks_is_red(project):
    ran = tool(project, "run", AST)
    assert tool(project, "grid", "--format", "json").outcomes() == {
        "test_installed": "passed",
        "test_inside": "passed",
        "test_submodule_left_out": "failed",
        "test_module_left_out": "failed",
    }
    assert "your built package lacks 'mylib.extra'" in ran.words
    assert (len(record(project)["under_test"]), record(project)["from_checkout"]) == (1, [])


def test_where_pytest_needs_the_checkout_the_result_says_so(project):
    matrix = (project / "matrix.toml").read_text().replace('"tests", "mylib/tests"', '"mylib"')
    write(project / "mylib/core.py", '"""\n>>> 1\n1\n"""')
    write(project / "doctests.toml", 'pytest_args = ["--doctest-modules", "-k", "core"]\n' + matrix)
    ran = tool(project, "run", AST, "--matrix", "doctests.toml")
    assert (ran.status, "Not tested: your installed package" in ran.words) == (0, True), ran
    assert (record(project)["under_test"], "mylib.core" in record(project)["from_checkout"]) == (
        {},
        True,
    )
    signed = tool(project, "signoff", "--policy", "one", "--matrix", "doctests.toml")
    assert (signed.status, "leave --doctest-modules out" in signed.words) == (1, True), signed
