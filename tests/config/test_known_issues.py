import pytest

from paddle_matrix.config.known_issues import load_known_issues
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.running.job import Job, known_issues_of
from paddle_matrix.running.judging import Fault, Judge, check_every_entry_matches
from paddle_matrix.running.sources import builtin_source, user_source
from support import AST, ROOT, write

TEST = "suites/test_export.py::test_x[a]"
ENTRY = """
schema = 1
[[issue]]
id = "one"
tests = ["suites/test_export.py::test_x[*]"]
cells = { ir = "pir", paddle = ">=3.3", numpy = ">=2.4" }
outcome = "failed"
exception = "TypeError"
message = "must be Value"
summary = "It fails."
workaround = "Do not."
"""
LISTED = Fault("failed", "x must be Value", "", "TypeError")
HANG = 'outcome = "timeout"\ntimeout = 4'


@pytest.fixture
def job_with(tmp_path):
    def make(text):
        matrix = load_matrix(ROOT / "matrix.toml")
        entries = load_known_issues([write(tmp_path / "known.toml", text)], matrix.file)
        return Job(matrix, [builtin_source()], 60, known_issues=entries)

    return make


def judge_of(job, paddle="3.3.1", numpy="2.4.6"):
    return Judge(job, job.matrix.by_id[AST], {"paddle": paddle, "numpy": numpy, "python": "3.11.7"})


@pytest.mark.parametrize(
    ("faults", "outcome"),
    [
        ([LISTED], "known"),
        ([], "fixed"),
        ([Fault("failed", "x must be Value", "", "ValueError")], "failed"),
        ([Fault("failed", "something else", "", "TypeError")], "failed"),
        ([Fault("crashed", "died on SIGSEGV", "", signal="SIGSEGV")], "crashed"),
        ([LISTED, Fault("error", "in teardown", "", "OSError")], "error"),
    ],
)
def test_only_the_listed_way_of_failing_is_known(job_with, faults, outcome):
    assert judge_of(job_with(ENTRY)).judge(TEST, faults, None, "").outcome == outcome


@pytest.mark.parametrize(
    ("observed", "outcome"),
    [({"numpy": "2.3.5"}, "failed"), ({"paddle": "0.0.0"}, "known")],
    ids=["older numpy", "a source build follows every release"],
)
def test_an_entry_holds_by_what_was_observed(job_with, observed, outcome):
    assert judge_of(job_with(ENTRY), **observed).judge(TEST, [LISTED], None, "").outcome == outcome


def test_a_known_hang_has_its_own_limit(job_with):
    judge = judge_of(job_with(ENTRY.replace('outcome = "failed"', HANG)))
    assert (judge.time_limit(TEST), judge.time_limit("suites/other.py::test")) == (4, 60)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('message = "must be Value"\n', "", r"issue\[1\].message: \(one\) is missing"),
        ('"failed"', '"crashed"', r"issue\[1\].signal"),
        ("must be Value", "(", "not a regular expression"),
        ('ir = "pir"', 'ir = "pri"', r"issue\[1\].cells.ir"),
        ('"Do not."\n', '"Do not."\n' + ENTRY.partition("schema = 1")[2], "already used"),
    ],
)
def test_an_entry_must_say_how_it_fails(job_with, old, new, complaint):
    with pytest.raises(UsageError, match=f"known.toml: .*{complaint}"):
        job_with(ENTRY.replace(old, new))


@pytest.mark.parametrize("typo", [("test_x", "test_z"), ("test_export", "test_exprot")])
def test_an_entry_that_matches_no_test_is_an_error(job_with, typo):
    check_every_entry_matches(job_with(ENTRY), [TEST])
    check_every_entry_matches(job_with(ENTRY), ["a_users_file.py::test"])
    with pytest.raises(UsageError, match="matches no test"):
        check_every_entry_matches(job_with(ENTRY.replace(*typo)), [TEST])


def test_builtin_entries_leave_a_users_file_of_the_same_name_alone(tmp_path):
    matrix = load_matrix(ROOT / "matrix.toml")
    write(tmp_path / "suites/test_export.py", "")
    for base, applies in ((tmp_path, False), (ROOT, True)):
        sources = [user_source(["suites/test_export.py"], base, "--suite")]
        job = Job(matrix, sources, 60, known_issues=known_issues_of(matrix))
        assert bool(job.issues_in_force) is applies
