"""Each known issue's script fails for its listed reason, and passes with its workaround."""

import contextlib
import json
import math
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from msgspec.structs import replace

from paddle_matrix import system
from paddle_matrix.config.known_issues import known_issues_of
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.envs.store import EnvironmentStore
from paddle_matrix.faults import scripts
from paddle_matrix.faults.examples import setting_of
from paddle_matrix.faults.matching import is_same_failure
from paddle_matrix.faults.workarounds import is_silent_or_fatal
from paddle_matrix.results.fault import Fault, frames_in
from support import ROOT, process, write

MATRIX = load_matrix(ROOT / "matrix.toml")
ENTRIES = {entry.issue.id: entry for entry in known_issues_of(MATRIX)}
HAS_AVX512 = "avx512f" in Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else False
POOLING = "onednn-average-pooling"


class Releases(contextlib.ExitStack):
    """One import of Paddle for each release and set of flags."""

    def __init__(self):
        super().__init__()
        self._store, self._pythons, self._parents = EnvironmentStore(MATRIX.path), {}, {}

    def python(self, release, *loaders):
        if (release, loaders) not in self._pythons:
            [cell] = [each for each in MATRIX.default_cells() if each.wheels.version == release]
            use = self._store.use_any(cell.with_loaders(loaders).wheels, print, ())
            self._pythons[release, loaders] = self.enter_context(use).python
        return self._pythons[release, loaders]

    def fault_of(self, release, script, *arguments):
        loaders = ("onnx",) if "import paddle2onnx" in script.read_text() else ()
        parent = self._parent((release, *loaders), *sorted(flags_set_by(script, arguments).items()))
        report = script.with_name(f"report{''.join(arguments)}")
        print(json.dumps([str(script), arguments, str(report)]), file=parent.stdin, flush=True)
        status = int(parent.stdout.readline())
        log = Path(f"{report}.log").read_text(errors="replace")
        if report.exists():
            return Fault("failed", **json.loads(report.read_text())).with_operator_from(log)
        if "Timeout (0:" in log:
            return Fault("timeout", log, waited=math.inf)
        frames, signal = frames_in(log, log), system.signal_name(status)
        text = f"died on {signal}" if signal else f"exited with status {status}"
        return Fault("crashed", f"{text}\n{log}", signal=signal, frames=frames) if status else None

    def _parent(self, release, *flags):
        if (release, flags) not in self._parents:
            env = os.environ | {"PYTHONPATH": str(ROOT / "suites"), "OMP_NUM_THREADS": "1"}
            command = [self.python(*release), Path(__file__).with_name("forking.py")]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            parent = subprocess.Popen(command, env=env | dict(flags), **pipes)
            self._parents[release, flags] = self.enter_context(parent)
        return self._parents[release, flags]


def flags_set_by(script, arguments):
    """Those that it sets before it imports anything of Paddle."""
    start = script.read_text().partition("\nimport numpy")[0].partition("\nimport paddle")[0]
    with mock.patch.object(os, "environ", {}), mock.patch.object(sys, "argv", ["", *arguments]):
        exec(start, {})
        return os.environ


@pytest.fixture(scope="module")
def releases():
    with Releases() as shared:
        yield shared


def is_listed(issue, fault):
    """A script tells no stage, and may die where a test only tells of its child's death."""
    for matcher in issue.matchers:
        seen = replace(fault, stage=matcher.stage or "")
        if matcher.exception == "FreshProcessError":
            text = f"{fault.exception}: {fault.text}".removeprefix(": ")
            seen = replace(seen, outcome="failed", exception=matcher.exception, text=text)
        if matcher.outcome == "error":
            seen = replace(seen, outcome="error")
        if matcher.exception == "AssertionError" and "off by" in (matcher.message or ""):
            matcher = replace(matcher, message=None, mismatch="values")  # in the suites' own words
        if is_same_failure(matcher, seen):
            return True
    return False


@pytest.mark.paddle
@pytest.mark.parametrize("name", [name for name, each in ENTRIES.items() if each.issue.example])
def test_it_fails_as_listed_and_passes_with_its_workaround(name, releases, tmp_path, monkeypatch):
    monkeypatch.setattr(scripts, "SECONDS_OF_A_HANG", 5)
    issue, setting = ENTRIES[name].issue, setting_of(ENTRIES[name].issue)
    for file, content in scripts.reproducer(ENTRIES[name], setting).items():
        (tmp_path / file).write_bytes(content)
    script = tmp_path / scripts.SCRIPT
    if setting.writer:
        assert releases.fault_of(setting.writer[0], script, "--save") is None
    fault = releases.fault_of(setting.release, script)
    for _ in range(30 if issue.intermittent and not fault else 0):
        fault = fault or releases.fault_of(setting.release, script)
    may_pass = HAS_AVX512 and name.endswith("-avx512")
    assert is_listed(issue, fault) if fault else may_pass, (setting.release, fault)
    if issue.cure:
        assert releases.fault_of(setting.release, script, "--workaround") is None


def test_each_silent_fault_and_crash_has_an_example_and_says_what_cures_it():
    issues = [entry.issue for entry in ENTRIES.values()]
    grave = [each for each in issues if any(map(is_silent_or_fatal, each.matchers))]
    lacking = {each.id for each in grave if not (each.example and (each.cure or each.no_cure))}
    # These two raise an error in a child process, and need C++ code.
    assert lacking == {
        "native-sot-loses-plugin-device",
        "native-sot-cannot-name-operator-on-plugin",
    }


def test_the_words_of_a_workaround_give_the_calls_that_are_run():
    for issue in (entry.issue for entry in ENTRIES.values() if entry.issue.cure):
        assert all(f"`{call}`" in issue.workaround for call in issue.cure.config), issue.id


@pytest.mark.paddle
@pytest.mark.parametrize("name", [POOLING, "float8-loads-as-int8", "negative-step-read-wrongly"])
def test_the_printed_commands_need_only_paddle(cli, releases, name):
    ran = cli("known-issues", name, "-o", "out")
    assert ran.out.splitlines() == [
        "python out/reproduce.py",
        "python out/reproduce.py --workaround",
    ]
    assert "With Paddle 3.3.1" in ran.err
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    commands = ([releases.python("3.3.1"), *line.split()[1:]] for line in ran.out.splitlines())
    assert [process(each, ".", env).status for each in commands] == [1, 0]
    assert ENTRIES[name].issue.summary[:20] in Path("out/bug-report.md").read_text()


def test_it_writes_over_nothing_but_its_own_files(cli):
    assert [cli("known-issues", POOLING, "-o", "out").status for _ in "12"] == [0, 0]
    write("out/reproduce.py", "mine")
    ran = cli("known-issues", POOLING, "-o", "out")
    assert (ran.status, Path("out/reproduce.py").read_text()) == (2, "mine")


def test_a_query_that_is_no_id_is_told_the_ids_that_fit(cli):
    ran = cli("known-issues", "AvgPool2D", "-o", "out")
    assert (ran.status, POOLING in ran.err, Path("out").exists()) == (2, True, False)


def test_an_entrys_words_stay_comments(cli):
    entry = """
        schema = 1
        [[issue]]
        id = "mine"
        tests = ["a.py"]
        outcome = "failed"
        mismatch = "values"
        summary = "a\\nraise SystemExit(7)\\r```"
        workaround = "b')\\nraise SystemExit(7)"
        example = "abs(x)"
        """
    cli("known-issues", "mine", "-o", "out", "--known-issues", write("mine.toml", entry))
    assert flags_set_by(Path("out/reproduce.py"), []) == {}
    with pytest.raises(SystemExit, match="No code can show the workaround"):
        flags_set_by(Path("out/reproduce.py"), ["--workaround"])
