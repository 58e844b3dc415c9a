"""The known issues' workarounds. The runner says which this cell has to run."""

import subprocess
import sys

import pytest

from cellkit.cases.formula import formula
from cellkit.cases.variants import with_variants
from cellkit.compare import assert_outputs_match, tolerance_for
from cellkit.jobs import parameters
from cellkit.loaders import FILE_LOADERS, applies
from cellkit.tolerances import assert_runs_alike

PLANNED = [
    pytest.param(each, id=each["name"], marks=pytest.mark.about(**each["about"]))
    for each in parameters()["workarounds"]
]


@pytest.fixture(scope="module")
def exports():
    return {}


def run_script(script):
    """As its reader will. It sets the IR mode that its fault needs."""
    ran = subprocess.run([sys.executable, script, "--workaround"], capture_output=True)
    said = ran.stderr.decode(errors="replace").strip()
    print(said)
    if ran.returncode:
        last = said.rpartition("\n")[2]
        raise RuntimeError(f"with its workaround, the script ended with {ran.returncode}: {last}")


def assert_computes_the_same(rewritten, example, cell):
    for own, wanted in zip(rewritten.eager_samples(), example.eager_samples()):
        rtol, atol = tolerance_for(example.dtype, wanted.outputs, (cell.rtol, cell.atol))
        assert_outputs_match(own.outputs, wanted.outputs, rtol=rtol, atol=atol, scaled=True)


if PLANNED:  # or pytest makes up one test, and skips it

    @pytest.mark.parametrize("planned", PLANNED)
    def test_workaround(planned, cell, exports, tmp_path):
        if planned["script"]:
            run_script(planned["script"])
            return
        name, loader = planned["about"]["case"], planned["about"]["loader"]
        if not applies(loader, cell):
            pytest.skip("this wheel lacks the loader")
        cure, example = planned["cure"], formula(planned["example"])
        case = formula(cure["model"]) if cure["model"] else with_variants().get(name, example)
        key = cure["model"] or name
        if key not in exports:
            samples = case.export(cell, tmp_path / "model")
            if cure["model"] and case.line != example.line and not cure["changes_outputs"]:
                assert_computes_the_same(case, example, cell)
            exports[key] = tmp_path / "model", samples
        prefix, samples = exports[key]

        def configure(config):
            exec("\n".join(cure["config"]), {"config": config})

        options = {"configure": configure} if cure["config"] else {}
        run = FILE_LOADERS[loader](prefix, cell, **options)
        assert_runs_alike(run, samples, case.dtype, (cell.rtol, cell.atol))
