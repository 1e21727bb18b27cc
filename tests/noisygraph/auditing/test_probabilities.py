import numpy as np
import pandas as pd
import pytest

import noisygraph
from noisygraph.auditing.probabilities import read_probabilities


@pytest.fixture
def given(shop):
    graph, values = shop.args[0].graph, shop.keywords["probabilities"]
    return graph, values, pd.DataFrame(values, pd.Index(graph.keys, name="key"), graph.class_names)


def test_tables_are_matched_by_key_and_class_name(given, tmp_path):
    graph, values, frame = given
    shuffled = frame.iloc[::-1, ::-1].add_prefix("p_").reset_index()
    shuffled.to_csv(tmp_path / "p.csv", index=False, sep=";", decimal=",")
    for source in (frame, shuffled, tmp_path / "p.csv", values.tolist()):
        assert read_probabilities(source, graph, "utf-8")[0] == pytest.approx(values, abs=1e-6)


def test_rows_of_other_nodes_are_counted(shop, given, tmp_path):
    frame = pd.concat([given[2], given[2][:1].rename({"007": "gone"})])
    frame.to_csv(tmp_path / "p.csv")
    for source in (frame, tmp_path / "p.csv"):
        assert [drop["count"] for drop in shop(probabilities=source).summary["dropped"]] == [1]


def test_probabilities_that_have_seen_the_labels_get_a_warning(shop, given):
    assert "did not see" in shop(probabilities=np.eye(3)[given[0].labels]).warning


def test_an_array_may_leave_out_the_blank_nodes(given):
    graph, values, _ = given
    graph = graph.replace(labels=np.where(np.arange(60) < 5, -1, graph.labels))
    assert read_probabilities(values[5:], graph, "utf-8")[0][5:] == pytest.approx(values[5:])


def test_what_is_not_a_full_table_of_probabilities_is_refused(given):
    graph, values, frame = given
    for source, cause in [
        (np.log(values), "not logits"),
        (values.T, "shape"),
        (frame[2:], "lacks 2 labelled nodes, such as '007'"),
        (frame.drop(columns="01"), "no column for the class '01'"),
        (pd.concat([frame, frame]), "twice"),
        (frame.assign(Seeds="high"), "numbers only"),
    ]:
        with pytest.raises(noisygraph.InputError, match=cause):
            read_probabilities(source, graph, "utf-8")


def test_the_users_probabilities_rank_the_labels(shop):
    audit = shop()
    assert list(audit.labels.key[audit.labels.flagged]) == list(audit.snapshot.graph.keys[:9])
    assert audit.labels.score[0] == pytest.approx(np.log(200) / np.log(200 * 3))
    with pytest.raises(noisygraph.InputError, match="not both"):
        shop(model="gcn")
