"""Small suites, drawn by a seed, get plain pytest's outcomes, though crashes split them.

They all go into one project, so that Paddle starts once for each side. For plain pytest a crash
is a failure. Set SUITE_SEED to try other suites.
"""

import json
import os
import random
import textwrap

import pytest

from support import AST, process, tool, write

pytestmark = pytest.mark.paddle

SUITES = 6
SCOPES = ("function", "class", "module", "package", "session")
BODIES = {
    "pass": "pass",
    "fail": "assert False",
    "skip": "pytest.skip('as it runs')",
    "xfail": "pytest.xfail('as it runs')",
    "crash": "crash()",
    "subtests": "for n in (0, 1):\n    with subtests.test(n=n): assert n < {number} % 2 + 1",
    "link": "assert answer == 42",
    "remembers": "assert {earlier!r} not in ran",
    "needs": "if {earlier!r} not in ran: pytest.skip('needs another')\nassert {number} % 2",
}
TOP_CONFTEST = """
    import ctypes, json, os, pathlib, pytest
    OUTCOMES = {}

    @pytest.fixture(scope="session")
    def ran(): return set()
    @pytest.fixture
    def answer(): return 42
    @pytest.fixture
    def crash():
        return (lambda: pytest.fail("")) if "PLAIN" in os.environ else lambda: ctypes.string_at(0)

    def pytest_pycollect_makeitem(collector, name, obj):
        if name.startswith("again_"):  # a second test with the id of another
            return pytest.Function.from_parent(collector, name=name[6:], callobj=obj)

    def pytest_runtest_logreport(report):
        if report.when == "call" or not report.passed:
            OUTCOMES.setdefault(report.nodeid, []).append(report.outcome)

    def pytest_sessionfinish():
        if "PLAIN" in os.environ: pathlib.Path("plain.json").write_text(json.dumps(OUTCOMES))
    """
FIXTURE = """
@pytest.fixture(scope="{scope}")
def {name}():
    os.environ["{name}"] = "set"
    paddle.set_flags({{"FLAGS_check_nan_inf": True}})
    yield
    del os.environ["{name}"]
"""
HOLDS = """\
assert os.environ["{name}"] == "set"
assert paddle.get_flags("FLAGS_check_nan_inf")["FLAGS_check_nan_inf"]
"""
IMPORTS = "import os, paddle, pytest\n"


def draw_test(chance, name, fixtures, earlier, in_class):
    kind = chance.choice([*BODIES, "pass", "pass", "needs"])
    asked = chance.sample(fixtures, chance.randint(0, 2))
    body = BODIES[kind].format(number=chance.randint(0, 9), earlier=chance.choice(earlier))
    body = "".join(HOLDS.format(name=each) for each in asked) + f"{body}\nran.add({name!r})\n"
    arguments = ", ".join([*["self"][:in_class], "ran, answer, crash, subtests", *asked])
    mark = chance.choice(
        [*[""] * 8, "@pytest.mark.skip\n", "@pytest.mark.skipif(False, reason='')\n"]
    )
    return f"{mark}def {name}({arguments}):\n{textwrap.indent(body, '    ')}"


def draw_suite(chance, folder):
    """Returns its test files."""
    fixtures = {f"{folder.name}_{scope}": scope for scope in SCOPES}
    conftest = IMPORTS + "".join(FIXTURE.format(name=n, scope=s) for n, s in fixtures.items())
    override = "@pytest.fixture\ndef answer(): return 41\n" * chance.randint(0, 1)
    write(folder / "conftest.py", conftest + override)
    write(folder / "__init__.py", "")
    earlier, files = ["nothing"], [folder / f"test_{number}.py" for number in range(3)]
    for file in files:
        text = IMPORTS
        for number in range(chance.randint(2, 4)):
            name, in_class = f"test_{folder.name}{file.stem[-1]}{number}", chance.random() < 0.3
            test = draw_test(chance, name, list(fixtures), earlier, in_class)
            if in_class:
                test = f"class Test{number}:\n{textwrap.indent(test, '    ')}"
            elif chance.random() < 0.3:
                test += draw_test(chance, f"again_{name}", list(fixtures), earlier, False)
            text += test
            earlier.append(name)
        if chance.random() < 0.3:
            file.symlink_to(write(folder.parent / "shared" / f"{folder.name}_{file.name}", text))
        else:
            write(file, text)
    return files


def test_the_outcomes_are_plain_pytests(tmp_path):
    chance = random.Random(int(os.environ.get("SUITE_SEED", "0")))
    write(tmp_path / "conftest.py", TOP_CONFTEST)
    files = [f for number in range(SUITES) for f in draw_suite(chance, tmp_path / f"s{number}")]
    paths = [str(file.relative_to(tmp_path)) for file in files]

    suites = [word for path in paths for word in ("--suite", path)]
    tool(tmp_path, "run", AST, *suites, "--", "--assert=plain")
    tests = tool(tmp_path, "grid", "--format", "json").json["tests"]
    ours = {test["id"]: test["outcomes"][AST] for test in tests}

    python = json.loads((tmp_path / "results" / AST / "cell.json").read_text())["python"]
    plain = [python, "-m", "pytest", "--assert=plain", "--tb=no", *paths]
    process(plain, tmp_path, {"PLAIN": "1", "PATH": os.defpath})
    theirs = {
        test: min(outcomes, key=["failed", "skipped", "passed"].index)
        for test, outcomes in json.loads((tmp_path / "plain.json").read_text()).items()
    }
    assert set(ours.values()) == {"passed", "failed", "skipped", "crashed"}
    assert {test: each.replace("crashed", "failed") for test, each in ours.items()} == theirs
