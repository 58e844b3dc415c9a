"""Neither the values of the caller's variables nor a user's weights get into the results."""

import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddle_matrix.commands.kept import kept_export
from paddle_matrix.commands.options import CellOptions
from paddle_matrix.config.matrix import load_matrix
from paddle_matrix.running.log_copy import copying_log
from paddle_matrix.running.secrets import Secrets
from paddle_matrix.text import one_line, shortened
from support import AST, edit, one_cell_project, tool, write

TOKEN, PASSWORD = "made_up_Zq81LmTx55RkVw02NbYc", "Pw7yHh3%40kUu9"
VARIABLES = {
    "GH_PAT": TOKEN,
    "DB_DSN": f"postgresql://me:{PASSWORD}@db.example.org/main",
    "PEM": "first line of a key\nsecond\\line of it",
    "ACCOUNT": '{"user": "bob", "private_key": "made-up\\nOtterBadger4455"}',
    "SHORT": "hunter2",
    "SAME_AS_THE_MATRIX": "zoo/of/models",
}
SUITE = """
    import os, urllib.parse, numpy, paddle, pytest
    from cellkit.loaders import FILE_LOADERS

    def test_absent(): assert "X" in os.environ
    @pytest.mark.parametrize("token", [os.environ["GH_PAT"]])
    def test_as_an_id(token): assert token == "another"
    def test_printed():
        print(dict(os.environ), os.environ["PEM"])
        print(urllib.parse.urlsplit(os.environ["DB_DSN"]).password)
        raise ConnectionError(os.environ["DB_DSN"])
    def test_skipped(): pytest.skip(os.environ["GH_PAT"])
    def test_crashed():
        os.write(2, os.environ["GH_PAT"].encode())
        os.abort()
    def test_model(cell, tmp_path):
        weight = paddle.nn.initializer.Constant(1234.5)
        paddle.jit.save(paddle.nn.Linear(2, 2, weight), str(tmp_path / "net"), [paddle.ones([2])])
        FILE_LOADERS["jit"](tmp_path / "net", cell)([numpy.full(2, 6789.25, "float32")])
        assert False
    """


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (f"as {TOKEN!r}", "as '${GH_PAT}'"),
        (f"{TOKEN[:12]}...{TOKEN[-9:]}", "${GH_PAT}...${GH_PAT}"),
        (VARIABLES["DB_DSN"][:24] + "...", "${DB_DSN}..."),
        ("the password Pw7yHh3@kUu9", "the password ${DB_DSN}"),
        (repr(VARIABLES["PEM"]), "'${PEM}'"),
        ("  second\\line of it", "  ${PEM}"),
        ("private_key: OtterBadger4455", "private_key: ${ACCOUNT}"),
        ("org/main/test_a.py", "org/main/test_a.py"),
        ("postgresql://elsewhere, hunter2", "postgresql://elsewhere, hunter2"),
    ],
)
def test_a_value_goes_in_each_of_its_spellings(text, clean):
    assert Secrets(VARIABLES).scrub(text) == clean


@given(st.sampled_from([TOKEN, VARIABLES["DB_DSN"]]), st.integers(0, 60), st.integers(20, 90))
def test_no_cut_leaves_a_piece_of_it(value, place, limit):
    text = "x" * place + value + "y" * 30
    for cut in (one_line(text, limit), shortened(text, limit), "..." + text[-limit:]):
        clean = Secrets(VARIABLES).scrub(cut)
        assert not any(value[at : at + 8] in clean for at in range(len(value) - 7)), clean


def test_the_log_holds_back_a_value_that_is_half_written(tmp_path):
    raw, public = tmp_path / "raw", tmp_path / "public"
    with copying_log(raw, public, Secrets(VARIABLES)), raw.open("ab", 0) as log:
        log.write(b"a line\n" + TOKEN[:5].encode())
        while not public.read_bytes():
            pass
        log.write(TOKEN[5:].encode() + b" \xff")
    assert public.read_bytes() == b"a line\n${GH_PAT} \xff"


@pytest.mark.paddle
def test_a_red_run_leaves_nothing_private(tmp_path):
    one_cell_project(tmp_path)
    settings = f'pass_env = {json.dumps([*VARIABLES])}\nenv.ZOO = "zoo/of/models"'
    edit(tmp_path / "matrix.toml", "schema = 1\n", f"schema = 1\n{settings}\n")
    write(tmp_path / "tests/test_it.py", SUITE)
    ran = tool(tmp_path, "run", AST, **VARIABLES)
    tool(tmp_path, "signoff", "--policy", "one", "-o", "results/record")

    files = [each for each in (tmp_path / "results").rglob("*") if each.is_file()]
    left = b"".join([ran.out.encode(), ran.err.encode(), *(each.read_bytes() for each in files)])
    private = [TOKEN[:8], TOKEN[-8:], PASSWORD, "first line of", "line of it"]
    assert [each for each in private if each.encode() in left] == []
    assert not any(struct.pack("f", each) in left for each in (1234.5, 6789.25))
    assert b"ConnectionError: ${DB_DSN}" in left and b"test_as_an_id[${GH_PAT}]" in left
    assert b"'SAME_AS_THE_MATRIX': 'zoo/of/models'" in left

    variables = json.loads((tmp_path / "results" / AST / "cell.json").read_text())["variables"]
    assert {variables[name] for name in VARIABLES} == {"***"}
    assert (variables["ZOO"], variables["OMP_NUM_THREADS"]) == ("zoo/of/models", "1")

    where, cell = CellOptions(results=tmp_path / "results"), load_matrix().by_id[AST]
    kept = kept_export("tests/test_it.py::test_model", cell, where, tmp_path / "no run")
    assert struct.pack("f", 1234.5) in kept.prefix.with_suffix(".pdiparams").read_bytes()
    assert struct.pack("f", 6789.25) in kept.inputs[0].read_bytes()
