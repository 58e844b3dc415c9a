"""No model is passed over, and no damage is blamed on a model."""

import io
import resource
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from paddle_matrix.errors import UsageError
from paddle_matrix.exports.finding import find_exports
from support import AST, TOOL, tool_env, write

pytestmark = pytest.mark.paddle

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def found_in(path):
    Path("scratch").mkdir(exist_ok=True)
    return [str(each.shown) for each in find_exports(Path(path), Path("scratch"))]


def packed(name, mode="w"):
    with tarfile.open(name, mode, format=tarfile.GNU_FORMAT) as archive:
        for model in ("conv", "narrow"):
            archive.add(f"pir/{model}", model)
    return Path(name)


def test_links_and_archives_in_a_folder_are_followed(models):
    shutil.copytree("pir/wide", "zoo/plain")
    Path("zoo/linked").symlink_to(Path("pir/leaky").absolute())
    Path("zoo/loop").symlink_to(Path("zoo").absolute())
    packed("zoo/packed.tar")
    assert found_in("zoo") == [
        "zoo/linked/model.json",
        "zoo/packed.tar/conv/inference.json",
        "zoo/packed.tar/narrow/model.json",
        "zoo/plain/model.json",
    ]
    shutil.make_archive("outer", "zip", "zoo", "packed.tar")
    inner = "outer.zip/packed.tar/narrow/model.json"
    assert (found_in("outer.zip")[1], found_in(inner)) == (inner, [inner])


def test_weights_that_a_tar_stores_as_a_link_are_found(models):
    shutil.copytree("pir/narrow", "zoo/one")
    shutil.copytree("zoo/one", "zoo/two", copy_function=lambda one, two: Path(two).hardlink_to(one))
    assert len(found_in(shutil.make_archive("zoo", "tar", "zoo"))) == 2


@pytest.mark.parametrize("into_the_header", [0, 100])
def test_a_tar_that_was_cut_between_models_is_refused(models, into_the_header):
    file = packed("zoo.tar")
    with tarfile.open(file) as archive:
        start = archive.getmember("narrow").offset
    file.write_bytes(file.read_bytes()[: start + into_the_header])
    with pytest.raises(UsageError, match=r"zoo\.tar: is truncated or damaged"):
        found_in(file)


# In bzip2, byte 11 is in the checksum. A later one may be in an unused code table, and do no harm.
@pytest.mark.parametrize(("kind", "at"), [("gz", -6), ("xz", 200), ("xz", -30), ("bz2", 11)])
def test_a_damaged_archive_is_refused(models, kind, at):
    data = bytearray(packed(f"zoo.tar.{kind}", f"w:{kind}").read_bytes())
    data[at] ^= 0x55
    Path(f"zoo.tar.{kind}").write_bytes(data)
    with pytest.raises(UsageError, match="is truncated or damaged"):
        found_in(f"zoo.tar.{kind}")


def test_archives_nest_only_so_deep(cli):
    data = b""
    for _ in range(6):
        member, outer = tarfile.TarInfo("a.tar"), io.BytesIO()
        member.size = len(data)
        with tarfile.open(fileobj=outer, mode="w") as archive:
            archive.addfile(member, io.BytesIO(data))
        data = outer.getvalue()
    Path("a.tar").write_bytes(data)
    assert "more than the limit of 3 other archives" in cli("check", "a.tar").err


def test_what_may_be_a_lost_model_is_refused(cli, models):
    shutil.copytree("pir/wide", "zoo/whole")
    Path("zoo/gone").symlink_to("nowhere")
    assert "zoo/gone: is a link that leads nowhere" in cli("check", "zoo").err
    Path("zoo/gone").unlink()
    shutil.copy("pir/conv/inference.pdiparams", "zoo")
    assert "its .json or .pdmodel file is missing" in cli("check", "zoo").err


@pytest.mark.parametrize(
    "file",
    ["pir/conv/inference.json", "pir/conv/inference.pdiparams", "pir/conv/a.tar", "pir/x.npy"],
)
def test_a_git_lfs_pointer_is_called_that(cli, models, file):
    write(file, POINTER)
    ran = cli("check", "pir/conv", "--input", "x=pir/x.npy")
    assert (ran.status, f"{file}: is a Git LFS pointer" in ran.err) == (2, True), ran


def under_a_limit(limit, size, *arguments):
    return subprocess.run(
        [*TOOL, "check", *arguments],
        env=tool_env(OPENBLAS_NUM_THREADS="1"),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
    )


def test_a_small_model_is_read_under_a_cap_on_memory(models):
    ran = under_a_limit(resource.RLIMIT_AS, 2_000_000 * 1024, "pir/conv", "--shape", "y=1")
    assert "no input 'y'" in ran.stderr


def test_outputs_that_cannot_be_written_are_not_the_models_fault(models):
    given = ["pir/outputs/sound/DominantClass", "--on", AST, "--shape", "x=200,4,6,6"]
    ran = under_a_limit(resource.RLIMIT_FSIZE, 2**20, *given)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "the temporary folder cannot be written" in ran.stderr
