"""People arrive with a name or an error, and no Paddle."""

import pytest

from support import write

UPSAMPLE = (
    "NotImplementedError: (Unimplemented) ConvertPirAttribute2RuntimeAttribute not support "
    "[pir::ArrayAttribute<pir::DoubleAttribute>]  (at /paddle/onednn_instruction.cc:118)"
)


def ids(cli, query, *more):
    return [each["id"] for each in cli("known-issues", query, "--json", *more).json]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("onednn-upsample", "onednn-upsample"),
        (" ONEDNN-Upsample\r\n", "onednn-upsample"),
        ("paddle.nn.Upsample", "onednn-upsample"),
        ("AvgPool2D ceil_mode", "onednn-average-pooling"),
        ("mkldnn crashes with leaky_relu after conv2d", "onednn-conv-leaky-relu-segfault"),
        (UPSAMPLE, "onednn-upsample"),
        (
            "AssertionError: Optimizer set error, conv2d_7.b_0_velocity_0 should in state dict",
            "optimizer-state-in-the-same-process",
        ),
        (f'Traceback:\n  File "/home/me/serve.py", line 9\n{UPSAMPLE}', "onednn-upsample"),
    ],
)
def test_the_best_match_comes_first(cli, query, first):
    assert ids(cli, query)[0] == first


def test_a_segfault_finds_the_faults_that_end_so(cli):
    found = ids(cli, "FatalError: `Segmentation fault` is detected by the operating system.")
    assert "onednn-conv-leaky-relu-segfault" in found and "onednn-upsample" not in found


@pytest.mark.parametrize(
    "query",
    ["zebra", "", "(((", "ModuleNotFoundError: No module named 'cv2'", "disk quota exceeded"],
)
def test_with_no_match_it_prints_an_empty_list(cli, query):
    ran = cli("known-issues", query, "--json")
    assert (ran.status, ran.json, "paddle-matrix explain" in ran.err) == (1, [], True)


def test_it_says_where_with_the_files_format(cli):
    said = cli("known-issues", "onednn-division-swapped").words
    assert "(legacy IR) on every release; `.json` files (PIR) on 3.0.0 to 3.2.2" in said


def test_a_projects_own_entry_is_found_by_a_siblings_wording_and_can_replace_a_built_in_one(cli):
    entry = """
        schema = 1
        [[issue]]
        id = "onednn-upsample"
        operators = ["*"]
        outcome = "failed"
        exception = "ValueError"
        message = 'The 2 tiles of frobnicate must have equal\\s+widths'
        summary = "Ours."
        workaround = "Pad them."
        """
    own = ["--known-issues", write("own.toml", entry)]
    assert ids(cli, "The 16 tiles of twiddle must have equal widths", *own) == ["onednn-upsample"]
    assert cli("known-issues", "onednn-upsample", "--json", *own).json[0]["summary"] == "Ours."


def test_a_query_over_the_limit_is_refused(cli):
    ran = cli("known-issues", "x" * 100_001)
    assert (ran.status, "over 100000 characters" in ran.err) == (2, True)
