"""How the project differs from the one that a result is evidence about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from paddle_matrix.files import digest_of
from paddle_matrix.project.evidence import Evidence
from paddle_matrix.project.listing import TooLarge
from paddle_matrix.results.model import Record
from paddle_matrix.text import some_of

_CODE_SUFFIXES = (".py", ".toml", ".ini", ".cfg")


@dataclass(frozen=True)
class Changes:
    problem: str = ""  # why the result does not hold for today's project
    absent: dict[str, str] = field(default_factory=dict)  # untracked files, with their hashes


def changes_since(
    record: Record, today: Evidence, entries: Sequence[str], others: Sequence[Record] = ()
) -> Changes:
    """`entries` are the cell's own packages. The `others` may have written files since."""
    then = record.project
    if (then.suites if then else record.suites_digest) != (today.suites if then else today.digest):
        return Changes("it ran another version of the suites")
    if then is None:
        return Changes()
    if problem := then.problem or today.problem:
        return Changes(problem)
    written = {n: h for each in others if each.project for n, h in each.project.uncounted.items()}
    try:
        found = _compare(record, today, entries, then.uncounted)
        if found.problem and written.keys() - then.uncounted.keys():
            return _compare(record, today, entries, written | then.uncounted)
    except TooLarge as error:
        return Changes(str(error))
    return found


def _compare(
    record: Record, today: Evidence, entries: Sequence[str], uncounted: Mapping[str, str]
) -> Changes:
    assert record.project is not None
    then = record.project
    # A file of known issues may have been added since, or named and edited.
    since = today.uncounted - uncounted.keys()
    uncounted = {**uncounted, **{name: record.project_files.get(name, "") for name in since}}
    untracked = {name: each for name, each in then.untracked.items() if name not in uncounted}
    # A copy without git has what the result names. A file that was added to git since is as it was.
    names = (today.tracked or set(record.project_files)) - then.untracked.keys()
    tracked = today.hashes(names - uncounted.keys()) if then.tracked else {}
    tracked |= {name: each for name, each in uncounted.items() if each and then.tracked}

    now = today.hashes(untracked)
    absent = {name: each for name, each in untracked.items() if name not in now}
    packages = today.package_files(entries)
    known = {*tracked, *then.untracked, *uncounted, *today.uncounted}
    changed = {name for name in now if now[name] != untracked[name]}
    changed |= (today.for_pytest | packages) - known
    # Where git does not say what belongs to the project, all its code does.
    unvouched = (name for name in absent if not then.tracked or name.startswith("../"))
    changed.update(name for name in unvouched if name.endswith(_CODE_SUFFIXES))
    is_tracked_alike = not then.tracked or digest_of(tracked) == then.tracked
    if not is_tracked_alike and record.project_files:
        named = record.project_files
        changed.update(n for n in {*named, *tracked} if named.get(n) != tracked.get(n))

    if changed:
        is_of_package = not changed.isdisjoint(packages) or (packages and changed & absent.keys())
        what = "the package under test" if is_of_package else "the project"
        return Changes(f"{what} has changed since it ran: {some_of(sorted(changed))}")
    if not is_tracked_alike and not today.tracked:
        return Changes("it ran in a git checkout, and this is none")
    if not is_tracked_alike:
        return Changes("the project has changed since it ran: the files that git tracks differ")
    return Changes(absent=absent)
