"""Writes one cell's result into the results folder."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Container, Iterable
from pathlib import Path

import msgspec

from paddle_matrix.files import digest_of, write_atomically
from paddle_matrix.outputs import is_our_page, require_output_folder, start_of
from paddle_matrix.results.junit_format import MERGED_PROPERTY, build_suite, document, result_xml
from paddle_matrix.results.model import Record, Result, Status
from paddle_matrix.results.private import private_folder

DEFAULT_RESULTS = Path("results")
JUNIT_FILE = "junit.xml"
RECORD_FILE = "cell.json"
LOG_FILE = "output.log"
PAGE_FILE = "grid.html"
REPEAT_FOLDER = ".repeat"  # where a repeat of one test leaves the evidence alone
ABOUT_EXPORT_FILE = "about.json"

EXPORTS_FOLDER = "exports"
COVERAGE_FOLDER = "cell-coverage"
EMPTY_SHARD_FILE = "empty-shard.xml"

_OF_A_CELL = (JUNIT_FILE, RECORD_FILE, LOG_FILE)
_RECORD_START = re.compile(rb'\{\s*"schema": \d+,\s*"id": "[^"]+",\s*"kind": ')
_REPORT_START = b'<testsuites name="paddle-matrix"'


def export_folder(folder: Path, test: str) -> Path:
    """Where a test's export is kept, under a cell's folder. An id is no fit name for a folder."""
    return folder / EXPORTS_FOLDER / digest_of(test)[:12]


def is_result_file(path: Path, cell_ids: Container[str]) -> bool:
    """Whether a run writes that path, which starts inside the folder of results."""
    return path == Path(PAGE_FILE) or any(part in cell_ids for part in path.parts[:-1])


def require_results_folder(results: Path, cell_folders: Iterable[Path]) -> None:
    files = [folder / name for folder in cell_folders for name in _OF_A_CELL]
    require_output_folder("--results", results, [results / PAGE_FILE, *files], _is_ours)


def _is_ours(file: Path) -> bool:
    """A damaged file of a result is known by its twin."""
    if file.name == PAGE_FILE:
        return is_our_page(file)
    record, report = (start_of(file.with_name(name)) for name in (RECORD_FILE, JUNIT_FILE))
    return file.is_file() and bool(
        _RECORD_START.match(record) or _REPORT_START in report or not start_of(file)
    )


def retire(folder: Path) -> None:
    """Void the old result with no need for disk space: an empty report is never green."""
    for name in (LOG_FILE, JUNIT_FILE):
        if (folder / name).is_symlink() or _has_other_links(folder / name):
            (folder / name).unlink()  # the other name keeps its contents
        elif (folder / name).exists():
            os.truncate(folder / name, 0)
    (folder / RECORD_FILE).unlink(missing_ok=True)
    if (folder / COVERAGE_FOLDER / f".coverage.{folder.name}").is_file():
        shutil.rmtree(folder / COVERAGE_FOLDER, ignore_errors=True)
    for place in (folder, private_folder(folder)):
        for about in (place / EXPORTS_FOLDER).glob(f"{'[0-9a-f]' * 12}/{ABOUT_EXPORT_FILE}"):
            shutil.rmtree(about.parent, ignore_errors=True)


def write_result(folder: Path, result: Result) -> None:
    report = result_xml(result.record, result.cases)
    record = msgspec.structs.replace(result.record, junit_sha256=hashlib.sha256(report).hexdigest())
    # The report comes last. Until it is there, the record is a later attempt with no result.
    write_atomically(folder / RECORD_FILE, json.dumps(msgspec.to_builtins(record), indent=1) + "\n")
    write_atomically(folder / JUNIT_FILE, report)
    (folder / LOG_FILE).touch()


def write_empty_shard(results: Path) -> None:
    """A report of no cell, so that the shard's folder exists and merges like the others."""
    file = results / EMPTY_SHARD_FILE
    require_output_folder("--results", results, [file], lambda f: _REPORT_START in start_of(f))
    write_atomically(file, document([build_suite("empty shard", {MERGED_PROPERTY: "1"}, [])]))


def last_green_packages(folder: Path) -> dict[str, str]:
    """What was installed when the cell was last green in this folder, as far as it tells."""
    try:
        record = msgspec.json.decode((folder / RECORD_FILE).read_bytes(), type=Record)
    except (OSError, msgspec.DecodeError, RecursionError):
        return {}
    if record.status is Status.PASSED and not record.filters:
        return record.packages
    return record.last_green_packages


def _has_other_links(path: Path) -> bool:
    return path.exists() and path.stat().st_nlink > 1
