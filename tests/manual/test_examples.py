"""Each example's commands print what its README shows."""

import subprocess
from pathlib import Path

import pytest

from manual.pages import follow
from support import ROOT, write

pytestmark = pytest.mark.paddle

EXAMPLES = sorted(each.parent.name for each in ROOT.glob("examples/*/README.md"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, cli):
    """Without what a reader's own run has left in the folder."""
    folder, listing = ROOT / "examples" / name, ["git", "ls-files", "-co", "--exclude-standard"]
    for file in subprocess.check_output(listing, cwd=folder, text=True).splitlines():
        write(Path(file), (folder / file).read_text())
    assert follow(folder / "README.md") >= 3
