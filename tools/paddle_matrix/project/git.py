"""What git says of a checkout."""

import os
import subprocess
from pathlib import Path


def ask_git(folder: Path, *arguments: str) -> str | None:
    """Its output, or None where it gives no answer."""
    # A git hook that runs this tool points these at its own repository.
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    env = {name: value for name, value in os.environ.items() if name not in elsewhere}
    try:
        ran = subprocess.run(
            ["git", "-C", str(folder), *arguments], env=env, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(ran.stdout)


def default_branch(folder: Path) -> str:
    """The remote's, or else a local one of a usual name, or else the one that is checked out."""
    remote = ask_git(folder, "symbolic-ref", "refs/remotes/origin/HEAD")
    if remote:
        return remote.strip().removeprefix("refs/remotes/origin/")
    for name in ("main", "master"):
        if ask_git(folder, "show-ref", "--verify", f"refs/heads/{name}"):
            return name
    return (ask_git(folder, "branch", "--show-current") or "").strip() or "main"
