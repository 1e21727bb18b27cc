import io
import sys

import pytest

import noisygraph as ng
from noisygraph.cli.main import app, main
from noisygraph.cli.messages import with_flag_names


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("split x", "Pass `force=True`, or another `out`.", "Pass --force, or another --out."),
        ("split x", "Try `scheme=links` or `train=5`.", "Try --scheme links or --set train=5."),
        (
            "split x",
            "Name a `snapshot`; run `noisygraph sweep`.",
            "Name a SNAPSHOT; run `noisygraph sweep`.",
        ),
        ("build tables", "Name it with `label_column`.", "Name it with --label-column."),
        ("inspect x", "Not its option: `label_column`.", "Not its option: `label_column`."),
    ],
)
def test_arguments_are_named_as_the_running_commands_flags(command, message, expected):
    assert with_flag_names(message, app, command.split()) == expected


def test_a_failed_allocation_is_a_message(cli, monkeypatch):
    monkeypatch.setattr(ng, "inspect", lambda *_, **__: bytearray(2**56))
    outcome = cli("inspect", "any")
    assert outcome.code == 1 and outcome.err.startswith("Error: Out of memory")


def test_a_narrow_code_page_loses_no_output(clean, tmp_path, monkeypatch):
    named = clean.graph.replace(class_names=("Café", "α", "日本"))
    ng.save(ng.Snapshot(named, clean.provenance), tmp_path)
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", str(tmp_path)])
    stream.seek(0)
    printed = stream.read()
    assert "Café" in printed and r"\u03b1" in printed


@pytest.mark.parametrize(
    "command",
    [
        "audit x --out y --set clean=z",
        "tune x --model gcn --set trials=2",
        "train x --model gcn --set seed=1",
    ],
)
def test_an_option_given_as_a_setting_is_a_message(cli, command):
    assert "is not a setting" in cli(*command.split()).err
