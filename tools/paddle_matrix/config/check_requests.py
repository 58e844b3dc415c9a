"""What `check` is asked about a model: by its flags, or by a `[[check]]` entry of the matrix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from paddle_matrix.config.cells import Cell
from paddle_matrix.config.matrix import Matrix
from paddle_matrix.config.schema import ModelCheck
from paddle_matrix.errors import UsageError
from paddle_matrix.files import digest_of
from paddle_matrix.text import flag, relative

FOR_SOME_MODELS = re.compile(r"([^=]+?)::(.*)", re.DOTALL)
FILE_AND_FUNCTION = re.compile(r"(.+\.py):(\w*)", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The fields have the names of `check`'s flags, and of the keys of `[[check]]`."""

    models: Sequence[Path] = ()
    on: Sequence[str] = ()
    from_: str | None = None
    to: str | None = None
    input: Sequence[str] = ()
    shape: Sequence[str] = ()
    expect: Sequence[str] = ()
    loader: Sequence[str] = ()
    predictor: Path | None = None
    reference: str | None = None
    rtol: Sequence[str] = ()  # each a number, or as in 1=0.01 for one output
    atol: Sequence[str] = ()
    weights: Path | None = None
    train: bool = False
    optimizer: str | None = None  # FILE.py:FUNCTION, as `loss` is
    loss: str | None = None
    optimizer_state: Path | None = None
    changes_sizes: bool = False  # also those that were given, in one more run
    entry: str = ""  # the digest of the `[[check]]` entry that asks for just this

    @property
    def is_upgrade(self) -> bool:
        return bool(self.from_ or self.to)

    @property
    def given_files(self) -> list[Path]:
        """Besides the models."""
        inputs = (each[_start_of_file(each, "::", "=") :] for each in self.input)
        expected = (each[_start_of_file(each, "::") :] for each in self.expect)
        functions = (each.rpartition(":")[0] for each in (self.optimizer, self.loss) if each)
        files = filter(None, [self.predictor, self.weights, self.optimizer_state])
        return [*map(Path, (*inputs, *expected, *functions)), *files]

    @property
    def training_words(self) -> list[str]:
        own = [*flag("--optimizer", self.optimizer), *flag("--loss", self.loss)]
        own += flag("--optimizer-state", self.optimizer_state)
        return ["--train", *own] if self.train else own

    def cells(self, matrix: Matrix) -> list[Cell]:
        """In the order in which they are trusted."""
        if not self.is_upgrade:
            named = filter(None, [self.reference_cell(matrix)])
            chosen = matrix.select_releases(self.on) if self.on else matrix.default_cells()
            return list(dict.fromkeys([*named, *chosen]))
        if not (self.from_ and self.to):
            raise UsageError("--from and --to go together. Give both, as in --from 2.6 --to 3.3.")
        if self.on or self.reference:
            raise UsageError(
                "--from and --to choose the cells and the reference. "
                "Leave out --on and --reference."
            )
        old, new = matrix.release_cell(self.from_, "--from"), matrix.release_cell(self.to, "--to")
        if old is new:
            raise UsageError(f"--from and --to both stand for {old.id}. Give two releases.")
        return [old, new]

    def reference_cell(self, matrix: Matrix) -> Cell | None:
        if self.reference is None:
            return None
        pattern, colon, _ = self.reference.rpartition(":")
        cells = matrix.select_releases([pattern]) if colon else []
        if len(cells) != 1:
            raise UsageError(
                f"--reference {self.reference}: name one cell and a loader, "
                "as in pir-cpu-ast-3.3.1:jit."
            )
        return cells[0]


def requests_of(matrix: Matrix) -> list[Request]:
    return [_request(entry, matrix) for entry in matrix.file.check]


def checked_cells(matrix: Matrix) -> list[Cell]:
    """The supported cells that the matrix's entries name."""
    try:
        named = {cell for request in requests_of(matrix) for cell in request.cells(matrix)}
    except UsageError as error:
        raise in_entries(matrix, error) from None
    return [cell for cell in matrix.cells if cell in named and cell.supported]


def in_entries(matrix: Matrix, error: UsageError) -> UsageError:
    return UsageError(f"{matrix.path}: [[check]]: {error}")


def _request(entry: ModelCheck, matrix: Matrix) -> Request:
    """Its paths are relative to the matrix file."""

    def located(path: str) -> Path:
        return relative(matrix.path.parent / path)

    def with_file_located(text: str, *marks: str) -> str:
        start = _start_of_file(text, *marks)
        return f"{text[:start]}{located(text[start:])}"

    def tolerances(value: float | list[str] | None) -> list[str]:
        return value if isinstance(value, list) else [] if value is None else [str(value)]

    return Request(
        models=[located(entry.model)],
        on=entry.on,
        from_=entry.from_,
        to=entry.to,
        input=[with_file_located(each, "::", "=") for each in entry.input],
        shape=entry.shape,
        expect=[with_file_located(each, "::") for each in entry.expect],
        loader=entry.loader,
        predictor=located(entry.predictor) if entry.predictor else None,
        reference=entry.reference,
        rtol=tolerances(entry.rtol),
        atol=tolerances(entry.atol),
        weights=located(entry.weights) if entry.weights else None,
        train=entry.train,
        optimizer=str(located(entry.optimizer)) if entry.optimizer else None,
        loss=str(located(entry.loss)) if entry.loss else None,
        optimizer_state=located(entry.optimizer_state) if entry.optimizer_state else None,
        entry=digest_of(msgspec.to_builtins(entry))[:16],
    )


def _start_of_file(text: str, *marks: str) -> int:
    """As in MODEL::NAME=FILE.npy."""
    return max((text.index(mark) + len(mark) for mark in marks if mark in text), default=0)
