"""Stand-ins for GitHub Actions and GitLab CI, which no test can reach.

Each runs a pipeline's own commands, job by job in fresh folders, and moves artifacts by the rules
that the service documents. A feature that is not imitated here is an error, never passed over.
"""

import contextlib
import fnmatch
import io
import itertools
import json
import re
import shutil
import zipfile
from pathlib import Path
from string import Template

import yaml

from support import process

INSTALL = 'python -m pip install "$PADDLE_MATRIX_SOURCE"'
_installed_on = set()
# A cell's command is not run twice on the same models: what it left and said is copied. So two
# services share the work of Paddle, as far as they ask for the very same.
_SHARING = """
paddle-matrix() {
    local words="$*" out kept status=0
    words=${words#--matrix matrix.toml }
    if [[ ! $words =~ ^(run|exchange|census) || -z ${SHARED_WORK:-} ]]; then
        command paddle-matrix "$@"
        return
    fi
    out=$(grep -o '[^ ]*/ci-[0-9]*' <<< "$words" | head -n 1)
    kept=$({ echo "$words"; cat "$out"/models/*/*.json 2>&1 || :; } | md5sum | cut -c -9)
    kept=$SHARED_WORK/$kept
    if [[ ! -d $kept ]]; then
        # On one core, the census starts one Paddle in place of two.
        taskset -c "$CORE" paddle-matrix "$@" > "$kept.log" 2>&1 || status=$?
        echo $status > "$kept.status"
        cp -r "$out" "$kept"
    else
        mkdir -p "$out" && cp -r "$kept/." "$out"
    fi
    cat "$kept.log"
    return "$(< "$kept.status")"
}
"""


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def unpacked(name, data):
    """The file, and all that it holds if it is a zip archive, as an .npz file is."""
    yield name, data
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                yield from unpacked(f"{name}/{member}", archive.read(member))


class Service:
    """`environments` are real ones, which stand in where a job would install Paddle."""

    def __init__(self, project, folder, env, environments=()):
        self.project, self.folder, self.environments = project, folder, environments
        self.home = folder / "home"
        self.env = env | {"CI": "true", "HOME": str(self.home)}
        self.env.pop("XDG_CACHE_HOME", None)
        self.log, self.caches, self.artifacts, self.finished = "", {}, {}, {}
        self.touched = set()  # the project's files that some job changed or added
        self._sent = {}
        self._numbers = itertools.count()
        self._runs = itertools.count(1)

    def uploads(self):
        """Every file that has left a runner, in any attempt, by a name that says how."""
        files = {"log": self.log.encode()}
        for label, folder in self._sent.items():
            files |= {f"{label}/{name}": data for name, data in files_in(folder).items()}
        return dict(pair for name, data in files.items() for pair in unpacked(name, data))

    def storage(self, label):
        """A new folder on the service's side."""
        number = next(self._numbers)
        folder = self._sent[f"{label} #{number}"] = self.folder / f"upload {number}"
        folder.mkdir()
        return folder

    @contextlib.contextmanager
    def runner(self):
        """A fresh one, with a checkout."""
        cwd = Path(shutil.copytree(self.project, self.folder / "checkout"))
        self.home.mkdir()
        yield cwd
        shutil.rmtree(cwd / ".paddle-matrix", ignore_errors=True)
        differing = files_in(cwd).items() ^ files_in(self.project).items()
        self.touched |= {name for name, _ in differing if not name.startswith(".git/")}
        shutil.rmtree(cwd)
        shutil.rmtree(self.home)

    def save_cache(self, key, folder):
        if folder.exists():
            self.caches[key] = copy(folder, self.storage(f"cache {key}"))

    def restore_cache(self, key, folder):
        if key in self.caches:
            copy(self.caches[key], folder)
        elif key.startswith("paddle-matrix-envs-cpu-"):
            folder.mkdir(parents=True)
            for each in self.environments:
                (folder / each.name).symlink_to(each)

    def shell(self, script, cwd, env):
        # All jobs have one Python here, so the first install serves the others.
        if self.env["PATH"] in _installed_on:
            script = script.replace(INSTALL, "")
        elif INSTALL in script:
            _installed_on.add(self.env["PATH"])
        # Each script starts a minute after the last, however fast this machine is.
        clock = f'date() {{ command date -d @{1_800_000_000 + 60 * next(self._numbers)} "$@"; }}'
        ran = process(
            ["bash", "-eo", "pipefail", "-c", f"{clock}{_SHARING}{script}"], cwd, self.env | env
        )
        self.log += f"$ {script}\n{ran}\n"
        return ran.status == 0


def is_in(job, patterns):
    return any(fnmatch.fnmatch(job, each) for each in patterns)


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        return shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    return shutil.copy(source, target)


class GitHub(Service):
    def start(self, variables, event="push"):
        """A new run of the workflow."""
        self.forget_attempts()
        self.workflow = yaml.safe_load(
            (self.project / ".github/workflows/paddle-matrix.yml").read_text()
        )
        self.context = {f"vars.{name}": value for name, value in variables.items()}
        self.context |= {
            "!github.event.pull_request.head.repo.fork": "true",
            "github.run_id": str(next(self._runs)),
            "github.run_attempt": "0",
            f"github.event_name == '{event}'": "true",
        }
        assert self.workflow["defaults"] == {"run": {"shell": "bash"}}
        self.is_on_default_branch = event != "pull_request"
        self.context |= {f"env.{k}": self.fill(v, {}) for k, v in self.workflow["env"].items()}
        self.summary = self.storage("step summary") / "summary.md"

    def forget_attempts(self):
        """As "re-run all jobs" does."""
        self.artifacts, self.finished = {}, {}

    def run(self, lose=()):
        """One attempt. A later one is "re-run failed jobs", which repeats their dependants too."""
        self.context["github.run_attempt"] = str(int(self.context["github.run_attempt"]) + 1)
        repeated = set()
        for name, job in self.workflow["jobs"].items():
            needs = [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])
            if "if" not in job and not all(
                self.context[f"needs.{n}.result"] == "success" for n in needs
            ):
                raise AssertionError(f"{name} was skipped, which counts as a success\n{self.log}")
            asking = re.search(r"(needs\S+) != ''", job.get("if", ""))
            if asking and not self.context.get(asking[1]):
                self.context[f"needs.{name}.result"] = "skipped"
                continue
            matrix = (
                json.loads(self.fill(job["strategy"]["matrix"], {})) if "strategy" in job else None
            )
            for entry in matrix["include"] if matrix else [{}]:
                key = f"{name} {entry.get('name', '')}".strip()
                if not self.finished.get(key) or repeated & set(needs):
                    repeated.add(name)
                    self.finished[key] = not is_in(key, lose) and self.run_job(name, job, entry)
            own = (ok for key, ok in self.finished.items() if key.split()[0] == name)
            self.context[f"needs.{name}.result"] = "success" if all(own) else "failure"
        return self.finished["report"]

    def fill(self, text, local):
        def value(found):
            known = self.context | local
            for alternative in found[1].removeprefix("fromJSON(").removesuffix(")").split(" || "):
                terms = [
                    t[1:-1] if t[0] == "'" else known.get(t, "") for t in alternative.split(" && ")
                ]
                if all(terms):
                    return terms[-1]
            return ""

        return re.sub(r"\$\{\{ (.*?) \}\}", value, text)

    def run_job(self, name, job, entry):
        with self.runner() as cwd:
            return self.run_steps(name, job, entry, cwd)

    def run_steps(self, name, job, entry, cwd):
        ok, output, to_cache = True, self.home / "output", {}
        local = {f"matrix.{key}": value for key, value in entry.items()}
        written = self.workflow["env"] | job.get("env", {})
        env = {key: self.fill(value, local) for key, value in written.items()}
        env |= {"GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": str(self.summary)}
        for step in job["steps"]:
            # No run is cancelled.
            condition = step.get("if", "success()")
            holds = {
                "success()": ok,
                "failure()": not ok,
                "always()": True,
                "runner.environment == 'github-hosted'": ok,
            }
            if not (self.is_on_default_branch if "_branch" in condition else holds[condition]):
                continue
            if "run" in step:
                assert "${{" not in step["run"], "a value is spliced into a script"
                ok &= self.shell(step["run"], cwd, env)
            else:
                given = {key: self.fill(str(value), local) for key, value in step["with"].items()}
                self.use(step["uses"].partition("@")[0], given, cwd, to_cache)
            if output.exists():
                for key, text in (line.split("=", 1) for line in output.read_text().splitlines()):
                    local[f"steps.{step['id']}.outputs.{key}"] = text
                output.unlink()
        for key, folder in to_cache.items() if ok else ():
            self.save_cache(key, folder)
        for key, value in job.get("outputs", {}).items():
            self.context[f"needs.{name}.outputs.{key}"] = self.fill(value, local)
        return ok

    def use(self, action, given, cwd, to_cache):
        written = given.get("path", "")
        path = self.home / written[2:] if written.startswith("~/") else cwd / written
        if action == "actions/upload-artifact":
            assert given["name"] not in self.artifacts or given.get("overwrite") == "True"
            files = list(files_in(path))
            if given.get("include-hidden-files") != "True":
                files = [name for name in files if "/." not in f"/{written}/{name}"]
            if files:
                kept = self.artifacts[given["name"]] = self.storage(f"artifact {given['name']}")
                for name in files:
                    copy(path / name, kept / name)
        elif action == "actions/download-artifact":
            names = fnmatch.filter(self.artifacts, given["pattern"])
            flat = len(names) == 1 or given.get("merge-multiple") == "True"
            for name in names:
                copy(self.artifacts[name], path / ("" if flat else name))
        elif action == "actions/cache":
            self.restore_cache(given["key"], path)
            if given["key"] not in self.caches:
                to_cache[given["key"]] = path
        elif action == "actions/cache/save":
            self.save_cache(given["key"], path)
        elif action == "actions/cache/restore":
            keys = [key for key in self.caches if key.startswith(given["restore-keys"])]
            self.restore_cache(keys[-1] if keys else "", path)
        else:
            assert action in ("actions/checkout", "actions/setup-python")


class GitLab(Service):
    def start(self, variables, event="push"):
        """A new pipeline, as far as its child. The events have GitHub's names."""
        self.occasion = {
            "CI_PIPELINE_SOURCE": "schedule" if event == "schedule" else "push",
            "CI_COMMIT_BRANCH": "topic" if event == "pull_request" else "main",
            "CI_DEFAULT_BRANCH": "main",
        }
        self.artifacts, self.finished, self.id = {}, {}, str(next(self._runs))
        parent = yaml.safe_load((self.project / ".gitlab-ci.yml").read_text())
        self.forwarded = parent["variables"] | variables
        self.child = {}
        assert self.run_job("plan", parent["plan"], []), self.log
        [include] = parent["paddle-matrix"]["trigger"]["include"]
        self.child = yaml.safe_load(
            (self.artifacts[include["job"]] / include["artifact"]).read_text()
        )

    def run(self, lose=()):
        """A later call retries the jobs that failed."""
        jobs = {name: job for name, job in self.child.items() if "script" in job}
        earlier = []
        for stage in self.child["stages"]:
            own = [name for name, job in jobs.items() if job["stage"] == stage]
            for name in own:
                assert jobs[name].get("rules", [jobs[name]])[0]["when"] == "always"
                if not self.finished.get(name):
                    ok = not is_in(name, lose) and self.run_job(name, jobs[name], earlier)
                    self.finished[name] = ok
            earlier += own
        return self.finished["report"]

    def run_job(self, name, job, earlier):
        with self.runner() as cwd:
            return self.run_script(name, job, earlier, cwd)

    def run_script(self, name, job, earlier, cwd):
        predefined = {"CI_PROJECT_DIR": str(cwd), "CI_PIPELINE_ID": self.id} | self.occasion
        written = self.child.get("variables", {}) | job.get("variables", {}) | self.forwarded
        rule = 0 if self.occasion["CI_COMMIT_BRANCH"] == "main" else -1
        written |= job.get("rules", [{}])[rule].get("variables", {})
        env = predefined | {
            key: value["value"]
            if isinstance(value, dict)
            else Template(value).substitute(predefined)
            for key, value in written.items()
        }

        def expanded(text):
            return Template(text).substitute(env)

        cache = job.get("cache")
        if cache:
            [cached] = cache["paths"]
            self.restore_cache(cache["key"], cwd / cached)
        for other in filter(self.artifacts.__contains__, earlier):
            copy(self.artifacts[other], cwd)
        before = self.child.get("default", {}).get("before_script", [])
        ok = self.shell("\n".join([*before, *job["script"]]), cwd, env)
        pushes = cache and expanded(cache.get("policy", "pull-push")) == "pull-push"
        if pushes and (ok or cache.get("when") == "always"):
            self.save_cache(cache["key"], cwd / cached)
        artifacts = job["artifacts"]
        assert artifacts.keys() <= {"when", "paths", "reports"}
        for kind, path in artifacts.get("reports", {}).items():  # whether or not the job passed
            copy(cwd / expanded(path), self.storage(f"{kind} report"))
        if ok or artifacts.get("when") == "always":
            kept = self.artifacts[name] = self.storage(f"artifact {name}")
            for path in map(expanded, artifacts["paths"]):
                if (cwd / path).exists():
                    copy(cwd / path, kept / path)
        return ok
