"""Every name that the reference lists as public imports, and it lists all that the manual shows."""

import re

import pytest

from support import AST, ROOT, tool, write


def public_names():
    section = (ROOT / "docs/reference.md").read_text().partition("## Commands")[0]
    rows = re.findall(r"(?m)^\| `(cellkit[\w.]+)` \| (.*?) \|", section)
    return {(module, name) for module, names in rows for name in re.findall(r"`(\w+)`", names)}


def test_they_are_those_of_the_manual_and_of_inits_files():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("tools/**/project/*.in")]
    text = "\n".join(page.read_text() for page in pages if page.name != "reference.md")
    imports = re.findall(r"from (cellkit[\w.]+) import (.+)", text)
    shown = {(module, name) for module, names in imports for name in names.split(", ")}
    shown.update(re.findall(r"(cellkit\.\w+)\.(\w+)\(", text))
    assert public_names() == shown


@pytest.mark.paddle
def test_they_import(tmp_path):
    imports = "".join(f"from {module} import {name}\n" for module, name in public_names())
    suite = f'{imports}pytest_plugins = ["cellkit.plugin"]\ndef test(cell): pass'
    ran = tool(tmp_path, "run", AST, "--suite", write(tmp_path / "test_a.py", suite))
    assert ran.status == 0, ran
