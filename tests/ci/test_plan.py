import json
import shutil
import sys

import pytest

from support import ROOT, process, write, write_matrix

MANY_WHEELS = "[axis.six]\n" + "".join(f'v{n} = {{ packages = ["six=={n}"] }}\n' for n in range(30))


def supported(cli, *patterns):
    return sorted(cell["id"] for cell in cli("list", *patterns, "--json").json if cell["supported"])


def planned(jobs):
    return sorted(cell for job in jobs for cell in job["cells"].split())


def test_github_gets_a_job_for_each_wheel_on_its_devices_runner(cli):
    jobs = cli("plan", "--ci", "github").json["include"]
    assert planned(jobs) == supported(cli)
    assert len({job["cache_key"] for job in jobs}) == len({job["name"] for job in jobs}) == 15
    runners = {(job["device"], job["runner"]) for job in jobs}
    assert runners == {("cpu", "ubuntu-latest"), ("cuda", "cuda"), ("xpu", "xpu")}


def test_shards_keep_the_cells_of_a_wheel_together(cli):
    jobs = cli("plan", "--ci", "github", "*-cpu-*", "--shards", "2").json["include"]
    assert planned(jobs) == supported(cli, "*-cpu-*")
    one, other = ({cell.rpartition("-")[2] for cell in job["cells"].split()} for job in jobs)
    assert one.isdisjoint(other)


def test_each_services_limit_is_kept(cli):
    write_matrix(add=MANY_WHEELS)
    jobs = cli("plan", "--ci", "github").json["include"]
    assert (len(jobs), planned(jobs)) == (255, supported(cli))
    pipeline = cli("plan", "--ci", "gitlab").json
    assert 190 < sum("script" in entry for entry in pipeline.values()) <= 200


def test_accelerators_need_a_setting(cli):
    ran = cli("plan", "--ci", "github", "--hosted-only", "--enable", "xpu", "--outputs")
    outputs = dict(line.split("=", 1) for line in ran.out.splitlines())
    assert planned(json.loads(outputs["matrix"])["include"]) == supported(cli, "*-cpu-*", "*-xpu-*")
    assert supported(cli, outputs["cells"]) == supported(cli, "*-cpu-*", "*-xpu-*")
    pipeline = cli("plan", "--ci", "gitlab").json
    assert pipeline["run cuda-3.3.1"]["tags"] == ["cuda"]
    assert "$PADDLE_MATRIX_DEVICES" in pipeline["run cuda-3.3.1"]["rules"][0]["if"]
    assert not {"tags", "rules"} & pipeline["run cpu-3.3.1"].keys()


def test_an_empty_plan_is_an_error(cli):
    assert cli("plan", "--ci", "github", "pir-cuda", "--hosted-only").status == 2


def test_the_pipelines_meet_their_schemas(cli):
    child = write("child.yml", cli("plan", "--ci", "gitlab").out)
    checks = {
        "vendor.gitlab-ci": [ROOT / ".gitlab-ci.yml", child],
        "vendor.github-workflows": list(ROOT.glob(".github/workflows/*.yml")),
    }
    for schema, files in checks.items():
        ran = process(
            [sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema, *files], "."
        )
        assert ran.status == 0, ran


def test_the_workflows_pass_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on the PATH")
    ran = process(["actionlint", *ROOT.glob(".github/workflows/*.yml")], ROOT)
    assert ran.status == 0, ran
