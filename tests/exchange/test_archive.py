"""What is refused as an archive. No cell runs, so the first release's stored one serves."""

import hashlib
import json
import pickle
import re
import shutil
from pathlib import Path

import pytest

from paddle_matrix.exchange.archive import read_archive
from paddle_matrix.files import digest_of
from support import AST, ROOT, edit, write

DELETING = re.compile(r"remove|delete", re.IGNORECASE)


@pytest.fixture
def archive(cli):
    return Path(shutil.copytree(ROOT / "tests/stored/version_1/models", "models"))


@pytest.mark.parametrize(
    ("file", "damage", "complaint"),
    [
        ("mlp/model.pdiparams", lambda path: path.write_bytes(b"x"), "does not match its checksum"),
        ("mlp/outputs-0.npz", Path.unlink, "is missing"),
        ("mlp/model.pdmodel", Path.touch, "is not in the manifest"),
        ("manifest.json", lambda path: path.write_text(path.read_text()[:99]), "is not a manifest"),
        ("manifest.json", lambda path: edit(path, "1e-05", "0.5"), "does not match its checksum"),
        ("manifest.json", lambda p: edit(p, '"schema": 1', '"schema": 3'), "schema: format 3"),
    ],
)
def test_a_damaged_archive_is_a_clear_error(cli, archive, file, damage, complaint):
    damage(archive / AST / file)
    ran = cli("exchange", AST, "--archive", archive)
    assert ran.status == 2
    assert f"{archive / AST / file}: {complaint}" in ran.err
    assert not DELETING.search(ran.err)


def test_an_entry_that_lost_its_manifest_names_it(cli, archive):
    (archive / AST / "manifest.json").unlink()
    ran = cli("exchange", AST, "--archive", archive)
    assert (ran.status, f"restore {archive / AST / 'manifest.json'} from" in ran.err) == (2, True)


@pytest.mark.parametrize(
    "file",
    ["resnet/model.json", "resnet/manifest.json", "net.pdparams", "manifest.json", "census/a/b"],
)
def test_the_users_own_folder_is_left_as_it_is(cli, file):
    own = write(f"models/{file}", '{"schema": 3}')
    before = [*Path("models").rglob("*")]
    ran = cli("exchange", AST, "--archive", "models")
    assert (ran.status, "--archive needs a folder of its own" in ran.err) == (2, True)
    assert "damaged" not in ran.err and not DELETING.search(ran.err)
    assert ([*Path("models").rglob("*")], own.read_text()) == (before, '{"schema": 3}')


def test_a_note_beside_the_entries_does_no_harm(archive):
    write(archive / "README.md", "Saved for the upgrade.")
    assert AST in read_archive(archive)


def test_one_entry_is_no_archive(cli, archive):
    assert "Give the folder above it" in cli("exchange", AST, "--archive", archive / AST).err


class MakesAMarker:
    def __reduce__(self):
        return open, (str(Path("marker").absolute()), "w")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("exchange", "checkpoint.pdopt"),
        ("exchange", "checkpoint.PDPARAMS"),
        ("exchange", "checkpoint.pdopt.pdiparams.info"),
        ("census", "model.pdiparams.info"),
    ],
)
def test_a_pickle_with_code_is_refused_though_its_checksum_is_right(cli, archive, command, name):
    entry = archive / AST
    if command == "census":
        (archive / "census").mkdir()
        entry = entry.rename(archive / "census" / AST)
    (entry / "mlp" / name).write_bytes(data := pickle.dumps(MakesAMarker()))
    manifest = json.loads((entry / "manifest.json").read_text())
    manifest["models"]["mlp"]["files"][name] = hashlib.sha256(data).hexdigest()
    manifest["checksum"] = digest_of(manifest | {"checksum": ""})
    (entry / "manifest.json").write_text(json.dumps(manifest))
    ran = cli(command, AST, "--archive", archive)
    assert ran.status == 2
    assert re.search(f"{entry / 'mlp' / name}: its pickle names _?io.open", ran.err)
    assert not Path("marker").exists()
