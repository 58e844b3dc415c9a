"""Refuses a known issue that names a test which does not exist."""

from collections.abc import Collection
from pathlib import Path

from paddle_matrix import resources
from paddle_matrix.config.selectors import matches_test
from paddle_matrix.errors import suggest
from paddle_matrix.running.job import Job


def check_every_entry_matches(job: Job, collected: Collection[str]) -> None:
    """An entry that matches no test is an error, unless it is about files that did not run."""
    if any("::" in target for source in job.sources for target in source.targets):
        return
    if job.exchanging and not all(source.builtin for source in job.sources):
        return  # it takes only some of a file's tests, and gives them other ids
    files: dict[str, list[str]] = {}
    for test in collected:
        files.setdefault(test.partition("::")[0], []).append(test)
    roots = {resources.ROOT, job.matrix.path.parent, *(source.root for source in job.sources)}
    for entry in job.known_issues:
        for number, matcher in enumerate(entry.issue.matchers):
            if entry.origins[number][0] in resources.BUILTIN_FILES and not job.runs_builtin:
                continue
            if matcher.writer is not None:
                continue  # its tests exist only where that writer is read, and as it saved them
            home = entry.origins[number][0].parent
            for pattern in matcher.tests:
                file = pattern.partition("::")[0]
                ran = [each for each in files if matches_test(file, each)]
                # Without a wildcard in it, the file's name rules out most tests at once.
                near = collected if "*" in file else (t for each in ran for t in files[each])
                if pattern in collected or any(matches_test(pattern, test) for test in near):
                    continue
                if ran or not any(_exists(root, file) for root in {*roots, home}):
                    hint = suggest(pattern, sorted(collected), cutoff=0)
                    problem = f"{pattern!r} matches no test. {hint} Correct or remove the entry."
                    raise entry.mistake("tests", problem, number)


def _exists(root: Path, pattern: str) -> bool:
    try:
        return any(root.glob(pattern))
    except (ValueError, NotImplementedError):  # not a relative path
        return False
