"""A test that passes under another IR mode, device or graph mode is skipped. The rest count."""

import json
import shutil

import pytest

from support import AST, SOT, one_cell_project, tool, write, write_matrix

pytestmark = pytest.mark.paddle

SUITE = """
    import unittest, paddle, pytest
    from paddle.pir_utils import OldIrGuard

    def double(x):
        return x * 2 + 1
    def call(convert):
        convert(double)(paddle.ones([2]))

    class InSetUp(unittest.TestCase):
        def setUp(self): paddle.set_flags({"FLAGS_enable_pir_api": False})
        def tearDown(self): paddle.set_flags({"FLAGS_enable_pir_api": True})
        def test_set_up(self): pass
    class GuardedClass(unittest.TestCase):
        @classmethod
        def setUpClass(cls): OldIrGuard().__enter__()  # and never left
        def test_guarded_class(self): pass
    def test_after_that_class(tmp_path):
        assert paddle.static.Program is paddle.pir.Program
        paddle.jit.save(paddle.nn.Linear(2, 2), str(tmp_path / "m"), [paddle.ones([2])])
        assert (tmp_path / "m.json").exists()
    def test_guarded_body():
        with OldIrGuard(): pass
    def test_conversion_off(cell):
        paddle.jit.enable_to_static(False)
        call(cell.to_static)
        paddle.jit.enable_to_static(True)
    def test_eager_reference(cell):
        for enabled in (True, False):
            paddle.jit.enable_to_static(enabled)
            call(cell.to_static)
    def test_other_graph_mode(cell):
        call(paddle.jit.to_static(full_graph=not cell.full_graph))
    def test_plain_to_static():
        call(paddle.jit.to_static)
    @pytest.fixture(scope="module")
    def made_off_label():
        with OldIrGuard(): return 4
    def test_with_that_fixture(made_off_label): pass
    def test_with_that_fixture_again(made_off_label): pass
    def test_eager_reference_then_save(cell, tmp_path):
        net = cell.to_static(paddle.nn.Linear(2, 2), input_spec=[paddle.static.InputSpec([2])])
        for enabled in (False, True):
            paddle.jit.enable_to_static(enabled)
        paddle.jit.save(net, str(tmp_path / "net"))
    def test_with_mocks(monkeypatch):
        for name in ("paddle.get_device", "paddle.get_flags", "os.getpid", "json.dumps"):
            monkeypatch.setattr(name, lambda *any: "gpu:0")
    def test_fails_off_label():
        with OldIrGuard(): assert 3 == 4
    """
OFF_LABEL = {
    "test_set_up": "with PIR off",
    "test_guarded_class": "with PIR off",
    "test_guarded_body": "with PIR off",
    "test_with_that_fixture": "with PIR off",
    "test_with_that_fixture_again": "with PIR off",
    "test_conversion_off": "with to_static switched off",
    "test_other_graph_mode": "with full_graph=",
    "test_below_the_conftest": "with to_static switched off",
}
ON_LABEL = [
    "test_after_that_class",
    "test_eager_reference",
    "test_plain_to_static",
    "test_eager_reference_then_save",
    "test_with_mocks",
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    one_cell_project(folder)
    write(folder / "tests/a/conftest.py", "import paddle; paddle.jit.enable_to_static(False)")
    write(folder / "tests/a/test_a.py", "def test_below_the_conftest(): pass")
    write(folder / "tests/test_b.py", SUITE)
    tool(folder, "run", "pir-cpu")
    return folder


@pytest.mark.parametrize("cell", [AST, SOT])
def test_each_is_skipped_with_its_reason(project, cell):
    ran = tool(project, "grid", "--format", "json")
    assert ran.outcomes(cell) == {
        **dict.fromkeys(OFF_LABEL, "skipped"),
        **dict.fromkeys(ON_LABEL, "passed"),
        "test_fails_off_label": "failed",
    }
    for name, reason in OFF_LABEL.items():
        assert reason in ran.test(name)["messages"][cell]
        assert cell in ran.test(name)["off_label"]


@pytest.mark.parametrize("format_name", ["text", "markdown", "html"])
def test_the_grid_shows_them(project, format_name):
    shown = tool(project, "grid", "--format", format_name).out.partition("To look at")[2]
    assert "off-label: it passed with PIR off" in shown


def test_sign_off_refuses_them_unless_waived(project):
    def refused(*more):
        ran = tool(project, "signoff", "--policy", "one", "--format", "json", *more)
        return {(r["kind"], r["test"].rpartition("::")[2]) for r in ran.json["refusals"]}

    failed = {("failed", "test_fails_off_label")}
    assert refused() == {("off-label", name) for name in OFF_LABEL} | failed
    waiver = 'cells = {}\nrefusals = ["off-label"]\nowner = "a"\nreason = "b"\nexpires = 2999-01-01'
    write(project / "waived.toml", f"{(project / 'matrix.toml').read_text()}\n[[waiver]]\n{waiver}")
    assert refused("--matrix", "waived.toml") == failed


def test_pir_in_a_legacy_cell_before_3_0(tmp_path):
    suite = """
        import unittest, paddle
        class Guarded(unittest.TestCase):
            @classmethod
            def setUpClass(cls): paddle.pir_utils.IrGuard().__enter__()
            def test_guarded(self): pass
        def test_after(): assert paddle.static.Program is paddle.base.framework.Program
        """
    write(tmp_path / "test_a.py", suite)
    cell = "legacy-cpu-ast-2.6.2"
    assert "passed, 1 off-label" in tool(tmp_path, "run", cell, "--suite", "test_a.py").out
    outcomes = tool(tmp_path, "grid", "--format", "json").outcomes(cell)
    assert outcomes == {"test_guarded": "skipped", "test_after": "passed"}


def test_another_device(tmp_path):
    """On the suites' own plug-in, the one other device that needs no hardware."""
    if not shutil.which("c++"):
        pytest.skip("needs a C++ compiler")
    build = """
        import shutil
        from cellkit.native import build
        def test(cell): shutil.copy(build.build(build.HOST_DEVICE, cell.cache_dir), "plugins")
        """
    suite = """
        import paddle
        def test_elsewhere():
            paddle.set_device("host_device:0")
            paddle.set_device("cpu")
        def test_here(): paddle.set_device("cpu")
        """
    (tmp_path / "plugins").mkdir()
    assert tool(tmp_path, "run", AST, "--suite", write(tmp_path / "test_b.py", build)).status == 0
    root = json.dumps(str(tmp_path / "plugins"))
    write_matrix(tmp_path / "matrix.toml", add=f"[env]\nCUSTOM_DEVICE_ROOT = {root}")
    tool(tmp_path, "run", AST, "--suite", write(tmp_path / "test_a.py", suite))
    ran = tool(tmp_path, "grid", "--format", "json")
    assert ran.outcomes() == {"test_elsewhere": "skipped", "test_here": "passed"}
    assert "on host_device:0" in ran.test("test_elsewhere")["messages"][AST]
