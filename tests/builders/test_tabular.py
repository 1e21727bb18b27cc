import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisygraph.builders.tabular import read_table
from noisygraph.snapshots.support.errors import InputError

CLEAN = "id,label\n007,cat\n8,\n"


def read(tmp_path, content):
    file = tmp_path / "table.csv"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(file, {"id_column": "id"})


def column(table, name):
    return table.text(table.find(name)).to_pylist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        gzip.compress(CLEAN.encode()),
        *(CLEAN.replace(",", separator) for separator in ";\t| "),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r")),
        ' ID , Label \n 007 ,"cat"\n8, \n',
        "sep=;\nid;label\n007;cat\n8;\n",
        "Each id and its label\nExported by Ann, in May\n\n" + CLEAN,
        "id,label\n\n007,cat\n,\n  \n8,\n,,,\n",
        "id,label\n007,cat\nid,label\n8,\n",
        "id,label,\n007,cat,\n8,,\n",
    ],
)
def test_every_way_of_saving_reads_alike(tmp_path, content):
    table = read(tmp_path, content)
    assert column(table, "id") == ["007", "8"]
    assert column(table, "label") == ["cat", None]


def test_skipped_rows_are_counted_and_lines_stay_true(tmp_path):
    table = read(tmp_path, 'Title\nid,note\n\n1,"two\nlines"\n   \n,\nid,note\n2,x\n')
    counts = {drop.reason.removeprefix("table.csv: "): drop.count for drop in table.dropped}
    assert counts == {"above the header": 1, "blank": 1, "empty": 2, "the header again": 1}
    assert [table.place(0), table.place(1)] == ["line 4", "line 9"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("key,label\n1,a\n", "no column 'id'.*'key', 'label'.*`id_column`"),
        ("id,label\n1,a\n2,b,c\n", "line 3 has 3 fields and the header has 2"),
        ('id,label\n1,"a\n2,b\n3,c\n', "line 2 has a quote"),
        ('id,label\n1,"a\n2,"b\n3,c\n', "line 2 has a quote"),
        ("id,a,a\n1,2,3\n", "2 columns named 'a'"),
        ("ID,Id\n1,2\n", "either could be 'id'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param(b"id,label\n" + b"1,a\n" * 9000 + b"2,caf\xe9\n", "not UTF-8", id="late"),
        pytest.param(gzip.compress(CLEAN.encode() * 50)[:-12], "truncated", id="cut"),
        (b"PAR1 and no more", "cannot be read"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_bad_files_are_refused_for_their_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_parquet_values_become_the_text_that_a_user_would_write(tmp_path):
    frame = pd.DataFrame(
        {"id": [1e15, 2.0, 3.0], "label": [1, None, 10], "kind": pd.Categorical(["a", None, "b"])}
    )
    table = read(tmp_path, frame.to_parquet())
    assert column(table, "id") == ["1000000000000000", "2", "3"]
    assert column(table, "label") == ["1", None, "10"]
    assert column(table, "kind") == ["a", None, "b"]
    assert table.place(1) == "row 2"


@given(st.lists(st.text(',;\t"\n\r a0é', max_size=6), max_size=6), st.sampled_from(",;\t|"))
def test_reads_back_what_the_csv_module_writes(tmp_path_factory, notes, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "note"), *enumerate(notes)])
    table = read(tmp_path_factory.mktemp("fuzz"), text.getvalue())
    assert table.columns["note"].to_pylist() == notes


def test_quotes_that_swallow_rows_are_refused_and_cells_of_several_lines_are_not(tmp_path):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        read(tmp_path, 'id,text\n1,"handy rake\n2,hoe\n3,blade of 12"\n4,lid\n')
    table = read(tmp_path, 'id,text\n1,"A rake.\nLight, strong"\n2,hoe\n')
    assert column(table, "text") == ["A rake.\nLight, strong", "hoe"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_never_guessed(tmp_path, encoding):
    with pytest.raises(InputError, match=r"not UTF-8.*`encoding`"):
        read(tmp_path, "id,label\n1,caf\xe9\n".encode(encoding))
    table = read_table(tmp_path / "table.csv", {"id_column": "id"}, encoding)
    assert column(table, "label") == ["caf\xe9"]


def test_a_workbook_gives_the_sheet_with_the_table(tmp_path):
    file = tmp_path / "book.xlsx"
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"Read me": ["Made in May"]}).to_excel(book, sheet_name="Notes", index=False)
        nodes = pd.DataFrame({"id": ["007", 8], "price": [1.2, None]})
        nodes.to_excel(book, sheet_name="Nodes", index=False, startrow=2)
    table = read_table(file, {"id_column": "id"})
    assert (column(table, "id"), column(table, "price")) == (["007", "8"], ["1.2", None])
    assert table.place(1) == "row 5"
    assert "'Notes' was not read" in table.dropped[-1].reason


def test_a_merged_cell_counts_in_each_of_its_rows(tmp_path):
    index = pd.MultiIndex.from_tuples([("x", 1), ("x", 2), ("y", 3)], names=["label", "id"])
    pd.DataFrame({"price": [4, 5, 6]}, index).to_excel(tmp_path / "book.xlsx", merge_cells=True)
    assert column(read_table(tmp_path / "book.xlsx", {"id_column": "id"}), "label") == list("xxy")


@pytest.mark.parametrize("start", [b"", b"id,label\n1,a\n2,"])
def test_a_line_of_gigabytes_is_refused_unread(tmp_path, start):
    file = tmp_path / "table.csv"
    with file.open("wb") as stream:
        stream.write(start)
        stream.truncate(3 << 30)  # A sparse file takes no room.
    with pytest.raises(InputError, match="over 16 MiB long"):
        read_table(file, {"id_column": "id"})
