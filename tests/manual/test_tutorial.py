"""The commands of the README and the tutorial print what those pages show."""

import re
import shutil

import pytest

from manual.pages import fits, follow
from support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")]


@pytest.mark.paddle
def test_the_tutorial(cli):
    assert follow(ROOT / "docs/tutorial.md") >= 10


@pytest.mark.paddle
def test_the_readme(cli):
    shutil.copytree(ROOT / "examples/paddlex-model", "examples/paddlex-model")
    assert follow(ROOT / "README.md") >= 2


def test_only_measures_and_cuts_may_differ():
    shown = "pir-cpu-ast-3.3.1  works (0)  wrong numbers (0.87)\n...\nin 3 of 4, 1.5 ms\n"
    output = "pir-cpu-ast-3.3.1 works (1e-07) wrong numbers (0.9)\nmore\nin 3 of\n 4, 20 ms"
    assert fits(shown, output)
    for old, new in (("3.3.1", "3.2.2"), ("wrong numbers", "works"), ("3 of", "2 of")):
        assert not fits(shown, output.replace(old, new))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{name}#{anchor}"
