"""Columns for JUnit files that name no cell."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from paddle_matrix.grid.model import Column
from paddle_matrix.results.discovery import Found
from paddle_matrix.results.model import Status, Verdict, decide
from paddle_matrix.text import natural


def foreign_columns(found: Sequence[Found], taken: Collection[str]) -> list[Column]:
    """One column for each file. An identical copy counts once."""
    copies: dict[object, list[Found]] = {}
    for each in found:
        copies.setdefault(each.sha256 or each.path, []).append(each)
    originals = [min(group, key=_simplest_path) for group in copies.values()]
    columns = []
    names = _names([each.path for each in originals], taken)
    for name, original, group in zip(names, originals, copies.values(), strict=True):
        report = original.report
        obstacle = None
        if report.problem:
            obstacle = Verdict(Status.BROKEN, f"{original.path}: {report.problem}")
        verdict = decide(report.cases, obstacle)
        column = Column(name, verdict.status, verdict.reason, cases=report.cases)
        column.files = {str(each.path): each.sha256 for each in group}
        column.unreadable, column.is_of_check = report.unreadable, report.is_of_check
        columns.append(column)
    return sorted(columns, key=lambda column: (natural(column.id), column.id))


def _simplest_path(each: Found) -> tuple[int, str, int, str]:
    """Of `a.xml` and `rerun/a (1).xml`, the first gives the name."""
    return len(each.path.name), each.path.name, len(each.path.parts), str(each.path)


def _names(paths: list[PurePosixPath], taken: Collection[str]) -> list[str]:
    """After the file; where those repeat, after its folder; then after as much as it takes."""
    options = [_candidate_names(path) for path in paths]
    chosen = [0] * len(paths)
    while True:
        names = [names[at] for names, at in zip(options, chosen, strict=True)]
        uses = Counter([*names, *taken])
        clashing = [
            i for i, name in enumerate(names) if uses[name] > 1 and chosen[i] + 1 < len(options[i])
        ]
        if not clashing:
            return names
        for i in clashing:
            chosen[i] += 1


def _candidate_names(path: PurePosixPath) -> list[str]:
    folders = Path(path).absolute().parent.parts[1:]
    with_file = ["/".join([*folders[at:], path.stem]) for at in reversed(range(len(folders)))]
    return [path.stem, *folders[-1:], *with_file, str(Path(path).absolute())]
