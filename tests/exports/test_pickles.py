"""The vetting of pickles. A payload would do no more than make a file in the test's folder."""

import collections
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix.errors import UsageError
from paddle_matrix.exports import pickles
from support import AST, OLD

STATE = collections.OrderedDict(
    w=np.ones((2, 3), "float32"),
    others=[np.zeros(0, bool), np.ones(2, "complex64"), np.float64(0.1), (None, True, 2**70)],
)
SOUND = pickle.dumps(STATE, 4)


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


PAYLOAD = Calls(exec, ("open('marker', 'w').close()",))


def text(word):
    return b"\x8c" + bytes([len(word)]) + word.encode()


@pytest.fixture
def refusal(cli):
    def of(data):
        Path("a.pdopt").write_bytes(data)
        try:
            pickles.require_harmless(Path("a.pdopt"))
        except UsageError as error:
            return str(error)
        finally:
            assert not Path("marker").exists()
        return None

    return of


@pytest.mark.parametrize("protocol", range(5))
def test_data_passes_and_code_is_refused_by_name(refusal, protocol):
    assert refusal(pickle.dumps(STATE, protocol)) is None
    said = refusal(pickle.dumps({"w": [PAYLOAD]}, protocol, fix_imports=False))
    assert said.startswith("a.pdopt: its pickle names builtins.exec, so it is not given to Paddle.")


@pytest.mark.parametrize("module", [b"numpy.core", b"numpy._core"])
def test_both_of_numpys_names_pass(refusal, module):
    data = pickle.dumps(STATE, 2).replace(b"numpy._core", b"numpy.core")
    assert refusal(data.replace(b"numpy.core", module)) is None


@pytest.mark.paddle
@pytest.mark.parametrize("release", ["legacy-2.6.2", "pir-3.3.1"])
def test_what_paddle_saves_passes(exported, release):
    files = [*filter(pickles.is_pickle, (exported / release).rglob("*"))]
    assert {each.suffix for each in files} >= {".pdparams", ".pdopt"}
    for each in files:
        pickles.require_harmless(each)


NUMPY, DTYPE = text("numpy"), text("dtype")
EXEC = text("builtins") + b"q\x00" + text("exec") + b"q\x01"  # kept in the memo
OBJECT_FLAGS = (3, "<", None, None, None, -1, -1, 63)
TRICKS = {
    "a second pickle": (SOUND + pickle.dumps(PAYLOAD), "names builtins.exec"),
    "names from the memo": (EXEC + NUMPY + DTYPE + b"h\x00h\x01\x93.", "names builtins.exec"),
    "a memo entry written twice": (
        NUMPY + b"\x94" + DTYPE + b"\x94" + EXEC + b"h\x00h\x01\x93.",
        "names builtins.exec",
    ),
    "harmless names that are popped": (EXEC + NUMPY + DTYPE + b"00\x93.", "uses the opcode POP"),
    "harmless names in a list": (EXEC + b"(" + NUMPY + DTYPE + b"e\x93.", "names builtins.exec"),
    "a computed name": (NUMPY + b"c_codecs\nencode\n(" + DTYPE + b"tR\x93.", "computes the name"),
    "a dotted name": (NUMPY + text("dtype.mro") + b"\x93.", "names numpy.dtype.mro"),
    "an instance": (b"(ibuiltins\nexec\n.", "names builtins.exec"),
    "an extension code": (b"\x80\x02\x82\x01.", "uses the opcode EXT1"),
    "a persistent id": (b"Pa\n.", "uses the opcode PERSID"),
    "a change to a global": (b"c_codecs\nencode\n}b.", "sets the attributes"),
    "an array of objects": (pickle.dumps(np.array([None])), "not one of plain numbers"),
    "a field of objects": (pickle.dumps(np.zeros(1, [("a", "O")])), "not one of plain numbers"),
    "objects from a buffer": (pickle.dumps(Calls(np.ndarray, ((0,), "O"))), "plain numbers"),
    "flags of objects": (
        pickle.dumps(Calls(np.dtype, ("f8", 0, 1), OBJECT_FLAGS)),
        "plain numbers",
    ),
    "an opcode across frames": (b"\x95" + struct.pack("<Q", 3) + NUMPY + b".", "not a pickle"),
    "a huge memo": (b"Nr\xff\xff\xff\x7f.", "not a pickle"),
    "a huge length": (b"\x8e" + struct.pack("<Q", 2**60) + b".", "is truncated"),
    "half a file": (SOUND[:100], "is truncated"),
    "another format": (b"\0\0\0\0", "not a pickle"),
}


@pytest.mark.parametrize(("data", "complaint"), TRICKS.values(), ids=TRICKS)
def test_a_trick_is_refused(refusal, data, complaint):
    assert complaint in refusal(data)


def test_the_limits(refusal, monkeypatch):
    assert refusal(b"") is None and refusal(SOUND * 2) is None
    monkeypatch.setattr(pickles, "MAX_OPCODES", 1000)
    assert "more than the limit of 1000 opcodes" in refusal(b"N." * 501)
    monkeypatch.setattr(pickles, "MAX_SIZE", 1000)
    assert "is over the limit" in refusal(b"N." * 501)


@given(st.integers(0, len(SOUND) - 1), st.binary(min_size=1, max_size=3))
def test_a_damaged_pickle_is_passed_or_refused_with_no_other_error(refusal, at, damage):
    said = refusal(SOUND[:at] + damage + SOUND[at + 1 :])
    assert said is None or said.startswith("a.pdopt: ")


@pytest.mark.paddle
@pytest.mark.parametrize(
    "command",
    [
        ["check", "legacy/narrow", "--on", OLD],
        ["explain", "legacy/narrow", "--on", AST],
        ["bisect", "--model", "legacy/narrow", "--good", "2.6.2", "--bad", "3.3.1"],
    ],
    ids=lambda command: command[0],
)
def test_no_command_hands_such_a_pickle_to_paddle(cli, models, tmp_path, command):
    marker = tmp_path / "marker"
    payload = Calls(exec, (f"open({str(marker)!r}, 'w').close()",))
    Path("legacy/narrow/model.pdiparams.info").write_bytes(pickle.dumps(payload))
    ran = cli(*command)
    assert (ran.status, marker.exists()) == (2, False)
    assert "legacy/narrow/model.pdiparams.info: its pickle names builtins.exec" in ran.err
