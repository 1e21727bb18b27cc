import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisygraph
from noisygraph.auditing.decisions import read_decisions
from noisygraph.classifying.spreadsheet import escape_formula


@pytest.fixture(scope="module")
def sheet(shop, tmp_path_factory):
    """suspect_labels.csv, with every suggestion accepted."""
    folder = shop().save(tmp_path_factory.mktemp("sheet") / "audit")
    return pd.read_csv(folder / "suspect_labels.csv", dtype=str).assign(decision="accept")


@pytest.fixture
def read(shop, tmp_path):
    def run(*texts):
        files = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text, encoding="utf-8")
        decisions = read_decisions(files, shop.args[0].graph, "utf-8")
        dropped = {drop.reason.partition(": ")[2]: drop.count for drop in decisions.dropped}
        return dict(zip(decisions.nodes, decisions.labels, strict=True)), dropped

    return run


def test_the_list_of_suspects_holds_no_formula_and_reads_back(sheet, read):
    assert list(sheet.key[:6]) == ["007", "7", "4006381333931", "4006381333932", "'=1+1", "''=1+1"]
    assert sheet.text[1] == "'=HYPERLINK(A1)" and sheet.suggested[0].startswith("'-Sale")
    accepted = {node: (node + 1) % 3 for node in range(9)}
    assert read(sheet.to_csv(index=False)) == (accepted, {})
    assert read(sheet.drop(columns="key_checksum").to_csv(index=False)) == (accepted, {})


def test_keys_and_classes_that_a_spreadsheet_converted_are_found_again(sheet, read):
    converted = {"007": "7", "4006381333931": "4,00638E+12", "4006381333932": "4,00638E+12"}
    saved = sheet.replace(converted | {"1-2": "02-Jan", "01": "1"})[::-1].rename(columns=str.upper)
    assert read(saved.to_csv(index=False, sep=";")) == read(sheet.to_csv(index=False))


def test_a_copied_row_follows_its_new_key_and_not_its_checksum(sheet, read):
    copied = sheet.iloc[[0, 0]].assign(key=["P9", "P999"])
    assert read(copied.to_csv(index=False)) == ({9: 1}, {"key not in the graph": 1})


def test_each_way_to_write_a_decision(read):
    rows = [
        "P9,Reject,",
        "P10,,seeds",
        "P11,reject,Seeds",
        "P12,01,",
        "P13,,",
        "P9,keep,",
        "gone,keep,",
    ]
    chosen, dropped = read("\n".join(["key,decision,new label", *rows]))
    assert chosen == {9: 0, 10: 0, 11: 0, 12: 2}
    assert dropped == {"undecided": 1, "repeated": 1, "key not in the graph": 1}
    assert read("key,new_label\nP9,01\nP10,01", "key,decision\nP9,reject")[0] == {9: 0, 10: 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("key,decision\nP9,maybe", "line 2: 'maybe' .* not a decision"),
        ("key,decision\nP9,accept", "names no class"),
        ("key,new_label\nP9,Sedes", "not a class"),
        ("key,new_label\nP9,01\nP9,Seeds", "line 3.* two different decisions"),
        ("key,suggested,decision,new_label\nP9,01,accept,Seeds", "contradicts"),
        ("key,label,decision\nP9,01,", "not this node's label"),
        ("key,decision\n4.00638E+12,reject", "spreadsheet"),
        ("key,decision\n07,reject", "does not name one node"),
        ("key,decision\nother,reject", "No key"),
        ("key,label\nP9,Seeds", "no column 'decision'"),
    ],
)
def test_an_unclear_decision_is_refused(read, text, cause):
    with pytest.raises(noisygraph.InputError, match=cause):
        read(text)


def test_decided_labels_are_applied_and_never_come_back(shop, tmp_path):
    (tmp_path / "d.csv").write_text("key,decision,new_label\n007,reject,\n7,change,Seeds\n")
    audit = shop(decisions=tmp_path / "d.csv", out=tmp_path / "audit")
    labels = audit.labels.set_index("key")
    assert list(labels.score[["007", "7"]]) == [0, 0] and labels.label["7"] == "Seeds"
    assert labels.flagged.sum() == 7 and not labels.flagged[["007", "7"]].any()
    assert audit.summary["decisions"].items() >= {"confirmed": 1, "corrected": 1}.items()
    corrected = pd.read_csv(tmp_path / "audit" / "corrected_labels.csv", dtype=str)
    assert list(corrected.status) == ["confirmed", "corrected", *["unchanged"] * 58]
    assert list(corrected.label[:3]) == ["Seeds", "Seeds", "01"]


@given(st.lists(st.text("'=-+@ \t1a", max_size=4), unique=True))
def test_escaping_keeps_texts_apart_and_leaves_no_formula(texts):
    escaped = {escape_formula(text) for text in texts}
    assert len(escaped) == len(texts)
    assert not any(text.lstrip().startswith(("=", "@", "-a", "+a")) for text in escaped)
