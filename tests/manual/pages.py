"""Follows a page of the manual as its reader would."""

import contextlib
import io
import os
import re
import shlex
import subprocess
from pathlib import Path

from paddle_matrix import cli
from support import write

BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```$")
FILE_NAME = re.compile(r"# (\S+\.\w+)\n")
# An error or a time, which differ between machines. A release's number is none.
MEASURE = re.compile(
    r"\(0\)|\(?(?<![\w.-])\d+(?:\.\d+)?(?:e-\d+| m?s\b)\)?|\(?(?<![\w.-])\d+\.\d+(?![.\d])\)?"
)


def steps(page):
    """Each file to write, as ("", name, text), and each command, as ("$", line, its output)."""
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "console":
            for step in re.split(r"(?m)^\$ ", text.replace("\\\n", ""))[1:]:
                yield "$", *step.partition("\n")[::2]
        elif named := FILE_NAME.match(text):
            yield "", named[1], text


def in_this_process(line):
    """What a terminal would show, and the exit status."""
    program, *arguments = shlex.split(line)
    if program == "cd":
        os.chdir(*arguments)
        return "", 0
    if program != "paddle-matrix":
        ran = subprocess.run([program, *arguments], capture_output=True, text=True)
        return ran.stderr + ran.stdout, ran.returncode
    shown = io.StringIO()
    with contextlib.redirect_stdout(shown), contextlib.redirect_stderr(shown):
        status = cli.main(arguments)
    return shown.getvalue(), status


def fits(shown, output):
    """`...` stands for any text, and line breaks do not count."""

    def general(text):
        return " ".join(MEASURE.sub("#", text).split())

    parts = (re.escape(part.strip()) for part in general(shown).split("..."))
    return re.fullmatch(".*".join(parts), general(output)) is not None


def follow(page, run=in_this_process):
    """In the current folder. Returns how many commands it ran."""
    commands = 0
    for is_command, name, text in steps(page):
        if not is_command:
            write(Path(name), text)
            continue
        output, status = run(name)
        assert fits(text, output), f"{page.name}: `{name}` prints:\n{output}"
        is_red = bool(re.search(r"(?m)^(NOT GREEN|NOT SAFE|REFUSED)", text))
        assert status == int(is_red), f"{page.name}: `{name}` exits with {status}:\n{output}"
        commands += 1
    return commands
