"""The library that a sign-off is about, where the matrix installs one from the project."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from paddle_matrix.project.git import ask_git
from paddle_matrix.results.model import Record


@dataclass(frozen=True)
class Library:
    packages: dict[str, str]  # versions by name
    commit: str | None
    uncommitted: bool  # what was tested differs from that commit

    def __str__(self) -> str:
        names = ", ".join(f"{name} {version}" for name, version in self.packages.items())
        changes = ", with uncommitted changes" * self.uncommitted
        return f"{names} (commit {self.commit[:12]}{changes})" if self.commit else names


def library_of(records: Sequence[Record], folder: Path) -> Library | None:
    """The commit is today's, as sign-off holds the results to today's files."""
    versions: dict[str, dict[str, None]] = {}
    for record in records:
        for name, version in record.library.items():
            versions.setdefault(name, {})[version] = None
    if not versions:
        return None
    packages = {name: " and ".join(each) for name, each in versions.items()}
    commit = ask_git(folder, "rev-parse", "--verify", "HEAD")
    if not commit or not ask_git(folder, "ls-files"):  # and not merely a folder lying in a checkout
        return Library(packages, None, False)
    edited = ask_git(folder, "status", "--porcelain", "--untracked-files=no")
    new = ask_git(folder, "ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/")
    used = {name for record in records if record.project for name in record.project.untracked}
    has_new = not used.isdisjoint((new or "").split("\0"))
    return Library(packages, commit.strip(), bool(edited) or has_new)
