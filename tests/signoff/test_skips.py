"""A skip that we caused, by keeping a variable out, is refused. Other skips are counted."""

import pytest

from support import AST, one_cell_project, tool, write

pytestmark = pytest.mark.paddle

FILES = {
    "test_mark.py": """
        import os, pytest
        pytestmark = pytest.mark.skipif("DB_HOST" not in os.environ, reason="no database")
        @pytest.mark.parametrize("n", range(50))
        def test_query(n): pass
        """,
    "test_module.py": """
        import os, pytest
        if not os.getenv("ZOO"): pytest.skip("no models", allow_module_level=True)
        """,
    "test_unrelated.py": """
        import os, sys, pytest
        LEVEL = os.getenv("ZOO")
        @pytest.mark.skip(reason="not written yet")
        def test_later(): pass
        @pytest.mark.skipif(sys.platform != "plan9", reason="another system")
        def test_elsewhere(): pass
        @pytest.mark.skipif(not LEVEL, reason="related after all")
        def test_related(): pass
        """,
    "test_others.py": """
        import collections, os, pytest
        def test_passes(): os.environ.get("ZOO")
        def test_in_the_body(): os.environ.get("BUCKET") or pytest.skip("no bucket")
        @pytest.mark.skipif("not os.environ.get('QUEUE')")
        def test_as_text(): pass
        def test_through_a_copy(): dict(os.environ).get("BUCKET") or pytest.skip("no copy")
        def test_by_its_start(): any(n.startswith("BUCK") for n in os.environ) or pytest.skip()
        def test_expanded(): os.path.isdir(os.path.expandvars("$BUCKET")) or pytest.skip("no data")
        def test_by_its_reason(): pytest.skip("BUCKET is unset")
        def test_through_a_library():
            collections.ChainMap({}, os.environ).get("REGION") or pytest.skip("no region")

        @pytest.fixture(scope="module")
        def token(): return os.environ.get("LICENCE")
        def test_first_user(token): pass
        def test_second_user(token): token or pytest.skip("not licensed")

        def test_unset_anyway(): os.environ.get("NOBODY_SET_THIS") or pytest.skip("optional")
        @pytest.mark.parametrize("n", range(3))
        def test_by_choice(n): pytest.skip("too slow")
        @pytest.mark.xfail(reason="not yet")
        def test_expected(): raise KeyError("lost")
        """,
}
WITHHELD = {
    **{f"test_query[{n}]": "DB_HOST" for n in range(50)},
    "tests/test_module.py": "ZOO",
    "test_in_the_body": "BUCKET",
    "test_as_text": "QUEUE",
    "test_through_a_copy": "BUCKET",
    **dict.fromkeys(["test_by_its_start", "test_expanded", "test_by_its_reason"], "BUCKET"),
    "test_related": "ZOO",
    "test_through_a_library": "REGION",
    "test_second_user": "LICENCE",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skips")
    one_cell_project(folder)
    for name, text in FILES.items():
        write(folder / "tests" / name, text)
    ran = tool(folder, "run", AST, **dict.fromkeys(WITHHELD.values(), "1"))
    assert (ran.status, "`pass_env` lacks DB_HOST" in ran.words) == (0, True), ran
    return folder


@pytest.fixture(scope="module")
def record(project):
    return tool(project, "signoff", "--policy", "one", "--format", "json", "-o", "record").json


def test_each_is_refused_with_its_variable(record):
    fixes = {
        e["test"].rpartition("::")[2]: e["fix"]
        for e in record["refusals"]
        if "pass_env" in e["fix"]
    }
    assert {test: fix.split()[1] for test, fix in fixes.items()} == WITHHELD
    assert {each["kind"] for each in record["refusals"]} == {"skipped"}


def test_the_record_counts_skips_and_xfails_by_reason(project, record):
    skips = {each["reason"]: each for each in record["skips"]}
    assert [skips[reason]["count"] for reason in ("no database", "too slow")] == [50, 3]
    expected = {"kind": "xfailed", "count": 1, "messages": ["KeyError: 'lost'"]}
    assert skips["expected to fail: not yet"].items() >= expected.items()
    page = (project / "record/signoff.md").read_text()
    assert "| skipped | too slow | 3 |" in page and "KeyError: 'lost'" in page
