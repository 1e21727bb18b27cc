import numpy as np
import pytest

from noisygraph import InputError
from noisygraph.builders.tables.keyed import read_keyed

KEYS = np.array(["007", "8", "x"], dtype=object)


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "table.csv").write_text(content, encoding="utf-8")
        return read_keyed(tmp_path / "table.csv", KEYS, {"label_column": "label"})

    return run


def test_rows_find_their_nodes_and_the_others_are_counted(read):
    keyed = read("SKU;Label;p\nx;cafe\u0301;0,5\nghost;a;1\n8.0;;2\nx;cafe\u0301;0,5\n")
    assert keyed.nodes.tolist() == [2, 1]
    assert keyed.text("label_column").to_pylist() == ["caf\xe9", None]
    assert keyed.numbers(["p"]).tolist() == [[0.5], [2]]
    assert [drop.count for drop in keyed.table.dropped] == [1, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("x,a\nx,b\n", "another 'label'"), ("7,a\nx,b\n", "'007' is"), ("p,a\n", "not in the graph")],
)
def test_rows_that_would_be_lost_are_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read("key,label\n" + rows)
