import json
import os
import shlex
import shutil
import sys

import pytest
import yaml

from ci.services import GitHub, GitLab, files_in
from support import AST, ROOT, TOOL, edit, make_result, process, tool_env, write, write_matrix

MANY_WHEELS = "[axis.six]\n" + "".join(f'v{n} = {{ packages = ["six=={n}"] }}\n' for n in range(30))
WITH_IMAGE = {'runner = "cuda"': 'runner = "cuda"\nimage = "example.org/cuda:12.6"'}


def supported(cli, *patterns):
    return sorted(cell["id"] for cell in cli("list", *patterns, "--json").json if cell["supported"])


def planned(jobs):
    return sorted(cell for job in jobs for cell in job["cells"].split())


def test_github_gets_a_job_for_each_wheel_on_its_devices_runner(cli):
    jobs = cli("plan", "--ci", "github").json["include"]
    assert planned(jobs) == supported(cli)
    assert len({job["cache_key"] for job in jobs}) == len({job["name"] for job in jobs}) == 13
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
    write_matrix(change=WITH_IMAGE)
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


def test_a_device_has_its_own_image_on_gitlab(cli):
    write_matrix(change=WITH_IMAGE)
    pipeline = cli("plan", "--ci", "gitlab").json
    images = {name: job["image"] for name, job in pipeline.items() if "image" in job}
    assert images.pop("default") == "python:3.11"
    assert images == {name: "example.org/cuda:12.6" for name in pipeline if " cuda-" in name}
    assert pipeline["run xpu-3.3.1"]["variables"]["PYTHONS"] == "3.10"
    assert "expose_as" not in pipeline["report"]["artifacts"]


def test_only_hosted_runners_put_environments_into_githubs_cache():
    jobs = yaml.safe_load((ROOT / ".github/workflows/paddle-matrix.yml").read_text())["jobs"]
    steps = [step for job in jobs.values() for step in job["steps"]]
    caching = [step for step in steps if ".cache/" in step.get("with", {}).get("path", "")]
    assert {step.get("if") for step in caching} == {"runner.environment == 'github-hosted'"}


def test_a_reader_on_github_gets_every_writers_entry_in_one_archive(tmp_path):
    shutil.copytree(ROOT / ".github", tmp_path / "project/.github")
    service = GitHub(tmp_path / "project", tmp_path, dict(os.environ))
    service.start({})
    read = service.workflow["jobs"]["read"]
    [download] = [step for step in read["steps"] if "download-artifact" in step.get("uses", "")]
    [exchange] = [step for step in read["steps"] if "--archive" in step.get("run", "")]
    archive = exchange["run"].partition("--archive ")[2].split()[0]
    read["steps"] = [download, {"run": f"cat {archive}/{{one,two}}/manifest.json"}]
    for writer in ("one", "two"):
        entry = write(tmp_path / f"models-{writer}/{writer}/manifest.json", "{}").parent
        service.artifacts[f"models-{writer}"] = entry.parent
    assert service.run_job("read", read, {}), service.log


@pytest.mark.parametrize("service", [GitHub, GitLab])
def test_the_cache_gets_the_environments_without_the_projects_packages(service, cli, tmp_path):
    write(tmp_path / "bin/python", "#!/bin/sh").chmod(0o755)
    # In place of a cell's work, the files that it would leave in the tool's cache folder.
    leaving = f"""\
        #!/bin/sh
        case "$*" in *"plan --ci"*) exec {shlex.join(TOOL)} "$@";; esac
        cd "${{PADDLE_MATRIX_CACHE:-$HOME/.cache/paddle-matrix}}"
        mkdir -p envs/one/projects
        touch envs/one/paddle envs/one/projects/own beside
        """
    write(tmp_path / "bin/paddle-matrix", leaving).chmod(0o755)
    env = tool_env(PATH=f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    env.pop("PADDLE_MATRIX_CACHE", None)
    cli("init", "project", "--ci", service.__name__.lower(), "--full")
    pipeline = service(tmp_path / "project", tmp_path, env)
    pipeline.start({"PADDLE_MATRIX_CELLS": AST})
    steps = ["run", "write", "read", "census", "exchange"]
    for step in steps:  # one at a time, as only the first job of a key saves it
        if step == "exchange":
            own = '[exchange]\nsuites = ["paddle_suites"]\n[promise]'
            edit(tmp_path / "project/matrix.toml", "\n[promise]", f"\n{own}")
            pipeline.start({"PADDLE_MATRIX_CELLS": AST})
        pipeline.caches.clear()
        pipeline.run(lose=[f"{other}*" for other in (*steps, "report") if other != step])
        [cached] = pipeline.caches.values()
        assert list(files_in(cached)) == ["one/paddle"], (step, pipeline.log)


@pytest.mark.parametrize("file", sorted(ROOT.glob(".github/workflows/*")), ids=lambda f: f.name)
def test_a_workflow_uploads_only_from_a_folder_of_its_own_run(file):
    workflow = yaml.safe_load(file.read_text())
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]
    uploads = [step["with"] for step in steps if "upload-artifact" in step.get("uses", "")]
    assert uploads
    for given in uploads:
        folder = workflow["env"][given["path"].removeprefix("${{ env.").split()[0]]
        assert folder.startswith(".paddle-matrix/ci-${{ github.run_id }}")
        assert given["include-hidden-files"]


def test_a_flake_survives_a_rerun_of_all_jobs(tmp_path):
    project = tmp_path / "project"
    shutil.copytree(ROOT / ".github", project / ".github")
    write(tmp_path / "bin/paddle-matrix", f'#!/bin/sh\nexec {shlex.join(TOOL)} "$@"').chmod(0o755)
    env = tool_env(PATH=f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    service = GitHub(project, tmp_path, env)
    service.start({})
    report = service.workflow["jobs"]["report"]
    [merge] = [each for each in report["steps"] if each.get("name") == "Merge"]
    merge["run"] = 'paddle-matrix grid "$OUT/results" -o "$OUT/report/grid.json"'
    report["steps"] = [each for each in report["steps"] if "uses" in each or each is merge]
    for attempt, outcome in enumerate(["failed", "passed"], 1):
        service.forget_attempts()
        service.context["github.run_attempt"] = str(attempt)
        for cell in (AST, "pir-cpu-ast-3.2.2"):
            name = f"results-run-{cell}-{attempt}"
            make_result(tmp_path / name, cell, {"suites/test_a.py::test_one": outcome})
            service.artifacts[name] = tmp_path / name
        service.run_job("report", report, {})
    [test] = json.loads((service.artifacts["report"] / "grid.json").read_text())["tests"]
    assert test["outcomes"][AST] == "flaky", service.log
