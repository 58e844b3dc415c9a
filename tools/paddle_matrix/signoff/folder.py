"""The folder of a sign-off's record."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from paddle_matrix.files import write_atomically
from paddle_matrix.outputs import require_output_folder, start_of
from paddle_matrix.signoff.decision import Decision
from paddle_matrix.signoff.record import documents

CHECKSUMS_FILE = "SHA256SUMS"
_DOCUMENTS = ("signoff.md", "signoff.html", "signoff.json", "grid.json")


def require_record_folder(folder: Path, inputs: Iterable[Path | None]) -> None:
    """An earlier record may be replaced, as far as its checksums vouch for it."""
    lines = start_of(folder / CHECKSUMS_FILE).decode(errors="replace").splitlines()
    sums = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}

    def is_ours(file: Path) -> bool:
        if sums.keys() != set(_DOCUMENTS) or not file.is_file():
            return False
        content = file.read_bytes().replace(b"\r\n", b"\n")  # as git may check it out
        return file.name == CHECKSUMS_FILE or sums[file.name] == _sha256(content)

    files = [folder / name for name in (CHECKSUMS_FILE, *_DOCUMENTS)]
    require_output_folder("-o", folder, files, is_ours, inputs)


def write_record(decision: Decision, folder: Path) -> None:
    # The old verdict goes first, which needs no disk space. The checksums go last and come first,
    # so that what an interruption leaves is known for ours, and fails `sha256sum -c`.
    for name in (*_DOCUMENTS, CHECKSUMS_FILE):
        (folder / name).unlink(missing_ok=True)
    texts = documents(decision)
    sums = (f"{_sha256(text.encode())}  {name}\n" for name, text in texts.items())
    write_atomically(folder / CHECKSUMS_FILE, "".join(sums))
    for name, text in texts.items():
        write_atomically(folder / name, text)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
