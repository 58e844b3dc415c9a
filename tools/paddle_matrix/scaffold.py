"""`init`: the files that another project starts from."""

import itertools
import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from urllib.parse import quote

import jinja2
import pathspec
from packaging.version import Version

from paddle_matrix import resources
from paddle_matrix.config.loaders import PADDLEX_PREDICTOR, READING_OTHER_FORMAT
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.config.schema import json_schema
from paddle_matrix.errors import UsageError
from paddle_matrix.exports import paddlex
from paddle_matrix.exports.finding import FoundExport
from paddle_matrix.exports.listing import exports_under
from paddle_matrix.files import write_atomically
from paddle_matrix.project.git import ask_git, default_branch
from paddle_matrix.project.survey import survey
from paddle_matrix.results.store import DEFAULT_RESULTS, RECORD_FILE
from paddle_matrix.shells import pasteable
from paddle_matrix.text import plural, quoted, say

PIPELINES = {
    "github": (".github/workflows/paddle-matrix.yml", "github.yml"),
    "gitlab": (".gitlab-ci.yml", "gitlab.yml"),
}
_EXAMPLE_SUITE = "paddle_suites"
_RELEASES, _MAX_CHECKS = 2, 1000


def own_source() -> str:
    """The URL that this copy was installed from. The tool is on no index, so a name will not do."""
    if resources.FROM_CHECKOUT:
        return resources.ROOT.as_uri()
    try:
        origin = json.loads(
            metadata.distribution("paddle-matrix").read_text("direct_url.json") or ""
        )
    except (metadata.PackageNotFoundError, ValueError):
        raise UsageError(
            "This copy of paddle-matrix does not record where it came from. "
            "Give its git URL or its wheel with --source."
        ) from None
    url = str(origin["url"])
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return url + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")


def create_project(
    folder: Path, source: str, services: Sequence[str], *, full: bool = False
) -> dict[Path, bool]:
    """For each file, whether it was created. One that exists is left as it is."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give a folder.")
    url = _as_url(source)
    releases = load_matrix(resources.DEFAULT_MATRIX).file.release
    checks = list(_check_entries(folder, [each.version for each in releases]))
    if checks and not (folder / "matrix.toml").exists():
        say(f"matrix.toml gets a [[check]] entry for {plural(len(checks), 'export')}.")
    matrix = _whole_matrix(bool(checks)) if full else _short_matrix(folder, checks)
    files = {
        "matrix.toml": f"{matrix}\n{_render('checks.toml.in', checks=checks)}",
        "matrix.schema.json": json.dumps(json_schema(), indent=1) + "\n",
        "noxfile.py": fill("noxfile.py.in", url),
        f"{_EXAMPLE_SUITE}/test_my_model.py": fill("test_my_model.py.in", url),
    }
    for file, template in (PIPELINES[name] for name in services):
        files[file] = fill(template, url, default_branch(folder))
    return {folder / name: _create(folder / name, text) for name, text in files.items()}


def _check_entries(folder: Path, releases: Sequence[str]) -> Iterator[dict[str, object]]:
    """Each export is gated on the upgrade to the newest release, from one that reads it."""
    oldest, *_, previous, newest = releases
    for export in itertools.islice(exports_under(folder), _MAX_CHECKS) if folder.is_dir() else ():
        path = export.graph.relative_to(folder)
        if ask_git(folder, "check-ignore", "--", str(path)):
            say(f"No [[check]] entry for {path}: git ignores it, so a pipeline would not have it.")
            continue
        has_twin = FoundExport(export.graph, path).twin is not None
        model = {"model": (path.with_suffix("") if has_twin else path).as_posix()}
        # From 3.0 on, only the Predictor reads a .pdmodel.
        loaders = [*READING_OTHER_FORMAT]
        if export.graph.with_name(paddlex.FILE).is_file():
            loaders.append(PADDLEX_PREDICTOR)
        if export.needs is None:
            yield {**model, "from": oldest, "to": newest, "loader": loaders}
        elif has_twin:
            yield {**model, "on": [newest], "loader": loaders}
        elif Version(export.needs) <= Version(previous):
            yield {**model, "from": previous, "to": newest}
        else:
            yield {**model, "on": [newest]}


def _whole_matrix(has_checks: bool) -> str:
    matrix = resources.DEFAULT_MATRIX.read_text("utf-8").replace("#:schema docs/", "#:schema ", 1)
    if has_checks:
        matrix = re.sub(r"(?m)^\[policy\..*\]\n", r"\g<0>check = true\n", matrix)
    return matrix.replace('suites = ["builtin"]', f'suites = ["builtin", "{_EXAMPLE_SUITE}"]', 1)


def _short_matrix(folder: Path, checks: Sequence[dict[str, object]]) -> str:
    found, paddles = survey(folder, _EXAMPLE_SUITE), load_matrix(resources.DEFAULT_MATRIX).file
    if found.other_addopts:
        say(
            f"The cells run without these of your `addopts`: {shlex.join(found.other_addopts)}. "
            "Add any that decides a verdict, such as a coverage threshold, to `pytest_args`."
        )
    # The project's own requirements may want another numpy.
    usual = [each for each in paddles.packages if not (found.packages and "numpy" in each)]
    usual_releases, checked = paddles.release[-_RELEASES:], [each.get("from") for each in checks]
    return _render(
        "matrix.toml.in",
        checks=checks,
        suites=[*found.suites, _EXAMPLE_SUITE],
        pytest_args=found.pytest_args,
        packages=[*usual, *found.packages],
        releases=[e for e in paddles.release if e in usual_releases or e.version in checked],
        with_sot=not found.suites,  # tests that name a graph mode are off-label in the other
    )


def _render(template: str, **values: object) -> str:
    templates = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    templates.filters["toml"] = lambda value: json.dumps(value, ensure_ascii=False)
    return templates.from_string(fill(template, "")).render(**values)


def fill(template: str, source: str, branch: str = "main") -> str:
    text = (resources.TEMPLATES / "project" / template).read_text("utf-8")
    pattern = re.sub(r"[+!]", r"\\\g<0>", branch)  # GitHub's other wildcards are no part of a name
    return text.replace("@SOURCE@", source).replace("@BRANCH@", json.dumps(pattern))


def _as_url(source: str) -> str:
    if not re.match(r"[a-z][a-z0-9+]*://", source):
        if not Path(source).exists():
            raise UsageError(f"--source: {source} is neither a URL nor a file. Give one of them.")
        source = Path(source).resolve().as_uri()
    # Quoted, it is plain text in TOML, in YAML and to both services' variable expansion.
    return quote(source, safe="/:@%+#=?&~")


def _create(path: Path, text: str) -> bool:
    if is_new := not os.path.lexists(path):
        write_atomically(path, text)
    return is_new


def ignore_results(folder: Path) -> str:
    """Add the folder of results to .gitignore. Returns what was done, for people."""
    file, results = folder / ".gitignore", folder / DEFAULT_RESULTS
    before = file.read_bytes() if file.is_file() else b""
    rules = pathspec.GitIgnoreSpec.from_lines(before.decode("utf-8-sig", "replace").splitlines())
    if rules.match_file(f"{DEFAULT_RESULTS}/"):
        return f"kept {file}, which ignores {DEFAULT_RESULTS}/"
    if ask_git(folder, "ls-files", str(DEFAULT_RESULTS)) or _has_own_files(results):
        return f"did not git-ignore {results}, which holds files of yours; --results names another"
    newline = b"\r\n" if b"\r\n" in before else b"\n"
    gap = newline * bool(before and not before.endswith(b"\n"))
    write_atomically(file.resolve(), before + gap + f"/{DEFAULT_RESULTS}/".encode() + newline)
    return f"added /{DEFAULT_RESULTS}/ to {file}"


def _has_own_files(results: Path) -> bool:
    return results.is_dir() and any(results.iterdir()) and not any(results.rglob(RECORD_FILE))


def next_step(folder: Path, source: str, *, full: bool) -> str:
    """A noxfile that was there before has none of the sessions yet."""
    cells, noxfile = "pir-cpu" if full else "matrix", folder / "noxfile.py"
    command = f"paddle-matrix run {cells}".removesuffix(" matrix")
    if b"register_sessions" in noxfile.read_bytes():
        return f"Next: nox -s {cells}"
    install = f"python -m pip install {quoted(f'paddle-matrix @ {_as_url(source)}')}"
    return (
        f"Next: {command}\n"
        f"For the same as `nox -s {cells}`, install this tool beside nox:\n\n"
        f"    {pasteable(install)}\n\n"
        f"and add these lines to the end of {noxfile}:\n\n"
        "    from paddle_matrix.nox_sessions import register_sessions\n"
        '    register_sessions("matrix.toml")'
    )
