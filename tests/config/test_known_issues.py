import pytest

from paddle_matrix.config.known_issues import known_issues_of, load_known_issues
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.errors import UsageError
from paddle_matrix.faults.judging import Attempt
from paddle_matrix.kinds.exchange import READ
from paddle_matrix.project.sources import builtin_source, user_source
from paddle_matrix.results.fault import Fault
from paddle_matrix.results.model import Subject
from paddle_matrix.running.job import Job
from paddle_matrix.running.unmatched import check_every_entry_matches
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
    return job.judge_in(
        job.matrix.by_id[AST], {"paddle": paddle, "numpy": numpy, "python": "3.11.7"}
    )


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
    assert judge_of(job_with(ENTRY)).judge(Attempt(TEST, faults=faults)).outcome == outcome


@pytest.mark.parametrize(
    ("observed", "outcome"),
    [({"numpy": "2.3.5"}, "failed"), ({"paddle": "0.0.0"}, "known")],
    ids=["older numpy", "a source build follows every release"],
)
def test_an_entry_holds_by_what_was_observed(job_with, observed, outcome):
    assert (
        judge_of(job_with(ENTRY), **observed).judge(Attempt(TEST, faults=[LISTED])).outcome
        == outcome
    )


def hang_in(stage):
    start = ENTRY.partition('outcome = "failed"')[0]
    return f'{start}{HANG}\n{stage}\nsummary = "a"\nworkaround = "b"'


def test_a_known_hang_has_its_short_limit_only_in_its_stage(job_with):
    judge = judge_of(job_with(hang_in('stage = "run"')))
    assert [judge.short_limit(Attempt(TEST), stage) for stage in ("run", "load")] == [4, None]
    assert judge.short_limit(Attempt("suites/other.py::test"), "run") is None
    for unmarked in ("", 'stage = "call"'):
        assert judge_of(job_with(hang_in(unmarked))).short_limit(Attempt(TEST), "call") is None


@pytest.mark.parametrize(("waited", "outcome"), [(4.0, "known"), (0.5, "timeout")])
def test_time_that_went_on_an_earlier_stage_is_no_known_hang(job_with, waited, outcome):
    attempt = Attempt(TEST, faults=[Fault("timeout", "", "", stage="run", waited=waited)])
    assert judge_of(job_with(hang_in('stage = "run"'))).judge(attempt).outcome == outcome


@pytest.mark.parametrize(
    ("change", "failing", "passing"),
    [
        (("", ""), "failed", "passed"),
        (("outcome", 'loaders = ["onnx"]\noutcome'), "known", "fixed"),
        (("test_x[*]", "test_x[*-onnx]"), "known", "fixed"),
        (("outcome", 'stage = "export"\noutcome'), "known", "passed"),
    ],
    ids=["wildcard", "named", "spelled out", "before any loader"],
)
def test_a_later_loader_has_to_be_named(job_with, change, failing, passing):
    judge = judge_of(job_with(ENTRY.replace(*change)))
    test, about = "suites/test_export.py::test_x[a-onnx]", Subject(loader="onnx")
    fault = Fault("failed", "x must be Value", "", "TypeError", stage="export")
    assert judge.judge(Attempt(test, about, [fault])).outcome == failing
    assert judge.judge(Attempt(test, about)).outcome == passing


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('message = "must be Value"\n', "", r"issue\[1\].message: \(one\) is missing"),
        ('"failed"', '"crashed"', r"issue\[1\].signal"),
        ("must be Value", "(", "not a regular expression"),
        ("summary", 'frame = "Run"\nsummary', "is for a crash or a hang"),
        ("summary", 'example = "x +"\nsummary', r"example: \(one\) 'x \+' is not Python"),
        ("summary", 'example = "absent.py"\nsummary', "absent.py, which is no file"),
        ("summary", 'cure.model = "x"\nsummary', r"example: \(one\) is missing"),
        ("summary", 'example = "x"\ncure.script = true\nsummary', "is no .py file"),
        ("summary", 'stage = "laod"\nsummary', "Did you mean 'load'"),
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


def test_an_exchange_needs_no_reader_with_onednn():
    matrix = load_matrix(ROOT / "matrix.toml")
    job = Job(matrix, [READ], 60, known_issues=known_issues_of(matrix))
    read = "suites/jobs/exchange_read.py::test_read"
    patterns = [
        each for entry in job.known_issues for m in entry.issue.matchers for each in m.tests
    ]
    assert f"{read}[conv-predictor-onednn@*]" in patterns
    check_every_entry_matches(job, [f"{read}[conv-predictor@{AST}]"])


def test_builtin_entries_leave_a_users_file_of_the_same_name_alone(tmp_path):
    matrix = load_matrix(ROOT / "matrix.toml")
    write(tmp_path / "suites/test_export.py", "")
    for base, applies in ((tmp_path, False), (ROOT, True)):
        sources = [user_source(["suites/test_export.py"], base, "--suite")]
        job = Job(matrix, sources, 60, known_issues=known_issues_of(matrix))
        assert job.runs_builtin is applies
