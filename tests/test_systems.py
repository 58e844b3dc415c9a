"""Windows and macOS, by feeding in what they would give."""

import errno
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest

from paddle_matrix import system
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.reports.terminal import command_lines
from paddle_matrix.running.variables import cell_variables
from paddle_matrix.system import run_captured
from support import AST, ROOT, TOOL, process, tool_env


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (0xC0000005, "SIGSEGV"),
        (0xC0000005 - 2**32, "SIGSEGV"),
        (0xC0000094, "SIGFPE"),
        (0xC000001D, "SIGILL"),
        (0xC0000409, "SIGABRT"),
        (0xC0000135, "exception 0xC0000135"),
        (0xFFFFFFFF, ""),  # exit(-1)
        (-11, "SIGSEGV"),
        (3, ""),
        (0, ""),
    ],
)
def test_an_exit_code_names_its_signal(code, name):
    assert system.signal_name(code) == name


def test_an_abort_on_windows_is_told_from_an_exit_by_its_last_words():
    assert system.signal_name(3, "Fatal Python error: Aborted\n") == "SIGABRT"
    assert system.signal_name(4, "Fatal Python error: Aborted\n") == ""


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        (r"paddle-matrix grid 'out\结果' -j 2", [r"paddle-matrix grid out\结果 -j 2"]),
        ("nox -- --only-test 'a.py::t[1, b & c]'", ['nox -- --only-test "a.py::t[1, b & c]"']),
        ("nox -Wa.b @file a,b", ['nox "-Wa.b" "@file" "a,b"']),
        ("nox " + "word " * 30, ["nox" + " word" * 30]),
        (
            """nox '$(calc) %OS% it'"'"'s'""",
            [
                *("In cmd:", '  nox "$(calc) "^%"OS"^%" it\'s"'),
                *("In PowerShell:", "  nox '$(calc) %OS% it''s'"),
            ],
        ),
        (
            r"'C:\a b\python.exe' r.py",
            [
                *("In cmd:", r'  "C:\a b\python.exe" r.py'),
                *("In PowerShell:", r"  & 'C:\a b\python.exe' r.py"),
            ],
        ),
    ],
)
def test_on_windows_a_command_is_one_line_for_its_shells(command, lines, monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", True)
    assert command_lines(command, "") == lines


def test_elsewhere_a_command_is_broken_only_between_words():
    long = "test[" + "x" * 200 + "]"
    assert command_lines(f"nox -- --only-test '{long}' -v", "") == [
        "nox -- --only-test \\",
        f"  '{long}' \\",
        "  -v",
    ]


def test_a_pipe_gets_utf_8_whatever_the_locale(tmp_path):
    ran = process([*TOOL, "grid", "模型"], tmp_path, tool_env(PYTHONIOENCODING="cp1252"))
    assert "模型" in ran.err
    ran = process([*TOOL, "模型"], tmp_path, tool_env(PYTHONIOENCODING="cp1252"))
    assert "模型" in ran.err


def test_an_unexpected_system_error_says_what_it_interrupted_and_is_logged(
    cli, tmp_path, monkeypatch
):
    def refuse(*_, **__):
        raise OSError(errno.EINVAL, "Internal error")

    monkeypatch.setattr(system.ProcessGroup, "_start", refuse)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        "paddle_matrix.cli.listing._list", lambda _: run_captured(["uv"], timeout=1)
    )
    said, _, log = cli("list").err.strip().partition(". Try it again. The traceback is in ")
    assert said.endswith("Internal error, while starting uv, while running `paddle-matrix list`")
    assert "in refuse" in Path(log).read_text()


def test_windows_describes_its_processor_to_the_cell(tmp_path, monkeypatch):
    given = {"PROCESSOR_ARCHITECTURE": "AMD64", "NUMBER_OF_PROCESSORS": "4", "USERNAME": "me"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    cell = load_matrix(ROOT / "matrix.toml").by_id[AST]
    environment = SimpleNamespace(path=tmp_path, python=tmp_path / "python")
    assert given.items() <= cell_variables(cell, environment, [], 1).items()


def test_macos_has_two_places_for_pips_settings(tmp_path, monkeypatch):
    library = tmp_path / "Library/Application Support/pip"
    monkeypatch.delenv("PIP_CONFIG_FILE", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *_, **__: library)
    assert tmp_path / ".config/pip/pip.conf" in system.pip_config_files()
    library.mkdir(parents=True)
    assert library / "pip.conf" in system.pip_config_files()
    assert tmp_path / ".config/pip/pip.conf" not in system.pip_config_files()


def test_threads_start_with_pythons_own_settings_loaded():
    asking = "threads(1); import sysconfig; print('EXE' in (sysconfig._CONFIG_VARS or ()))"
    code = f"from paddle_matrix.system import threads; {asking}"
    assert process([sys.executable, "-c", code], ROOT, tool_env()).out == "True\n"
