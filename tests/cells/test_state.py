"""Paddle's state is put back with regard to who changed it. The folder has a `[` in its name."""

import json

import pytest

from support import AST, tool, write

pytestmark = pytest.mark.paddle

FILES = {
    "pytest.ini": """
        [pytest]
        addopts = -k nothing
        faulthandler_timeout = 60
        filterwarnings =
            error::pytest.PytestConfigWarning
        """,
    "my_project.py": "ANSWER = 42",
    "on_import.py": "import os; os.environ['OF_A_HELPER'] = '1'",
    "lazily.py": "import os; os.environ['OF_A_LAZY_HELPER'] = '1'",
    "conftest.py": """
        import os, paddle, pytest
        @pytest.fixture(scope="session")
        def checks_nan():
            paddle.set_flags({"FLAGS_check_nan_inf": True})
            os.environ["OF_A_FIXTURE"] = "1"
        @pytest.fixture(scope="session")
        def sets_again():
            os.environ["OF_BOTH"] = os.environ["OF_BOTH"]
            paddle.set_default_dtype("float16")
        """,
    "test_a.py": """
        import os, unittest, paddle, pytest, on_import
        paddle.enable_static()
        paddle.set_flags({"FLAGS_enable_pir_api": False})

        def test_its_module_keeps_static_mode(cell):
            assert not paddle.in_dynamic_mode()
            assert paddle.get_flags("FLAGS_enable_pir_api")["FLAGS_enable_pir_api"]
        def test_leaks():
            import lazily
            paddle.disable_static()
            paddle.set_flags({"FLAGS_check_nan_inf": True, "FLAGS_enable_pir_api": False})
            paddle.jit.enable_to_static(False)
            os.environ["LEAKED"] = "1"
            os.chdir("/")
        class Doubles(unittest.TestCase):
            @classmethod
            def setUpClass(cls): paddle.set_default_dtype("float64")
            def test_a(self): paddle.set_default_dtype("float16")
            def test_b(self): assert paddle.get_default_dtype() == "float64"
        """,
    "test_b.py": """
        import os, paddle, on_import
        from my_project import ANSWER
        assert paddle.in_dynamic_mode()

        def test_clean(cell):
            assert paddle.in_dynamic_mode() and paddle.get_default_dtype() == "float32"
            assert not paddle.get_flags("FLAGS_check_nan_inf")["FLAGS_check_nan_inf"]
            assert os.path.exists("my_project.py") and ANSWER == 42
            assert not {"LEAKED", "FLAGS_cudnn_deterministic", "MY_TOKEN"} & set(os.environ)
            assert os.environ["CUDA_VISIBLE_DEVICES"] == "3"
            assert (cell.pir, cell.full_graph, cell.place, cell.rtol) == (True, True, "cpu", 1e-5)
        def test_a_helper_is_imported_only_once():
            assert {"OF_A_HELPER", "OF_A_LAZY_HELPER"} <= set(os.environ)
        def test_first_to_ask(checks_nan): pass
        """,
    "test_c.py": """
        import os, paddle
        os.environ["OF_BOTH"] = "1"
        paddle.set_default_dtype("float16")
        def test_a_fixture_sees_what_the_import_set(sets_again): pass
        """,
    "test_d.py": """
        import os, paddle
        def test_nan(checks_nan): paddle.log(paddle.to_tensor([-1.0], "float32"))
        def test_variable(checks_nan): assert os.environ["OF_A_FIXTURE"]
        def test_set_to_what_it_was(sets_again):
            assert os.environ["OF_BOTH"] and paddle.get_default_dtype() == "float16"
        """,
    "shared/test_s.py": "def test_linked(value): assert value == 1",
    "shared/conftest.py": "import pytest\n@pytest.fixture\ndef value(): return 1",
    "half/conftest.py": "import pytest\n@pytest.fixture\ndef value(): return 0.5",
}
STRAY = {
    "FLAGS_enable_pir_api": "0",
    "FLAGS_cudnn_deterministic": "1",
    "PYTEST_ADDOPTS": "-k nothing",
    "MY_TOKEN": "hunter2",
    "CUDA_VISIBLE_DEVICES": "3",
    "CUDA_LICENSE_KEY": "hunter2",
    "NO_PROXY": "me:hunter2@localhost",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state") / "my [project]"
    for name, text in FILES.items():
        write(folder / name, text)
    (folder / "half/test_s.py").symlink_to("../shared/test_s.py")
    suites = [*(f"test_{each}.py" for each in "abcd"), "half/test_s.py"]
    tool(folder, "run", AST, *(word for each in suites for word in ("--suite", each)), **STRAY)
    return folder


@pytest.fixture(scope="module")
def grid(project):
    return tool(project, "grid", "--format", "json")


@pytest.mark.parametrize(
    "test",
    [
        "test_its_module_keeps_static_mode",
        "test_b",
        "test_clean",
        "test_a_helper_is_imported_only_once",
        "test_a_fixture_sees_what_the_import_set",
        "test_variable",
        "test_set_to_what_it_was",
    ],
)
def test_it_has_the_state_that_its_author_meant(grid, test):
    assert grid.outcomes()[test] == "passed", grid.test(test)


def test_a_session_fixtures_flag_still_catches_a_nan_in_a_later_module(grid):
    assert grid.outcomes()["test_nan"] == "failed"
    assert "nan" in grid.test("test_nan")["messages"][AST].lower()


def test_a_link_gets_the_conftest_beside_it(grid):
    assert grid.test("test_linked")["id"] == "half/test_s.py::test_linked"
    assert "0.5 == 1" in grid.test("test_linked")["messages"][AST]


def test_the_record_says_what_ran_and_with_which_variables(project, grid):
    assert grid.outcomes()["test_leaks"] == "skipped"  # it left the label
    folder = project / "results" / AST
    record = json.loads((folder / "cell.json").read_text())
    assert record["observed"].items() >= {"paddle": "3.3.1", "pir": True, "device": "cpu"}.items()
    assert (project / record["python"]).exists()
    assert record["variables"]["CUDA_VISIBLE_DEVICES"] == "3"
    assert not any(b"hunter2" in file.read_bytes() for file in folder.iterdir())
