"""What the first release's manual offered to tests still imports from where it was."""

import pytest

from support import AST, tool, write

pytestmark = pytest.mark.paddle

OFFERED = {
    "architectures": "ARCHITECTURES",
    "cell": "Cell, current_cell",
    "compare": "Array, assert_outputs_match",
    "compat": "graph_file, pick_output, proving_graph_mode, set_onednn, forget_conversions",
    "exporting": "Sample, assert_close, assert_reproduces, convert, eager_samples, export, spec",
    "fresh": "FreshProcessError, describe_failure, run_fresh",
    "loaders": "FILE_LOADERS, STATE_DICT, STATE_DICT_SUFFIX, Run, applies, load_executor, "
    "load_jit, load_predictor, load_state_dict, place_predictor, predictor_config, "
    "predictor_runner, static_mode",
    "marks": "ast_only, each_loader, legacy_only, pir_only",
    "models": "MODELS, Mlp, Model, export_model, save_state_dict, train",
    "probe": "Probe",
    "shared_export": "shared_export",
    "tensors": "call, flatten, normal, to_arrays, to_tensors",
}
USES = """
pytest_plugins = ["cellkit.plugin"]
FILE_LOADERS["bare"] = load_jit
MODELS["mine"] = Model(Mlp, (8,))

@each_loader()
def test_model(loader, cell, tmp_path):
    samples = export_model("mine", cell, tmp_path / "net")
    assert_reproduces(FILE_LOADERS[loader](tmp_path / "net", cell), samples, cell)
"""


def test_they_import_and_work(tmp_path):
    imports = "".join(
        f"from cellkit.{module} import {names}\n" for module, names in OFFERED.items()
    )
    ran = tool(tmp_path, "run", AST, "--suite", write(tmp_path / "test_a.py", imports + USES))
    assert (ran.status, f"{AST}: 5 passed" in ran.out) == (0, True), ran
