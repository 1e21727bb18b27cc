import numpy as np
import pandas as pd
import pytest

import noisygraph
from noisygraph import InputError, Split


def dense(snapshot):
    return snapshot.graph.features.toarray().tolist()


def dropped(snapshot):
    return {drop.reason.partition(":")[0]: drop.count for drop in snapshot.provenance.dropped}


def test_a_small_graph_by_hand(build):
    snapshot = build(
        "id,label,split,f1,f2\n007,dog,Train,1,0\n7,cat,valid,0,2.5\nb,,,3,4\nalone,cat,TEST,0,0\n",
        "source,target\n007,7\n007,7\n7,007\nb,b\nb,ghost\nb,\nb,007\n",
    )
    graph = snapshot.graph
    assert graph.keys.tolist() == ["007", "7", "b", "alone"]
    assert (graph.class_names, graph.labels.tolist()) == (("cat", "dog"), [1, 0, -1, 0])
    assert graph.split.tolist() == [Split.TRAIN, Split.VAL, Split.NONE, Split.TEST]
    assert graph.public_split.tolist() == graph.split.tolist()
    assert (graph.vocabulary, dense(snapshot)) == (("f1", "f2"), [[1, 0], [0, 2.5], [3, 4], [0, 0]])
    assert graph.edges.tolist() == [[0, 1], [0, 2]]
    reasons = "repeated", "reverse of another edge", "self-loop", "dangling", "an end is blank"
    assert dropped(snapshot) == dict.fromkeys(reasons, 1)


def test_options_name_the_columns_and_the_recipe_replays(build):
    tables = (
        "Paper No,topic,part,w,skip,abstract\n1,a,train,5,9,red fox\n2,b,test,6,9,red\n",
        "u,v\n1,2\n",
    )
    snapshot = build(
        *tables,
        id_column="paper_no",
        label_column="topic",
        split_column="part",
        feature_columns="w",
        text_column="abstract",
        source_column="u",
        target_column="v",
        words=300,
    )
    assert snapshot.graph.vocabulary == ("w", "fox", "red")
    assert dense(snapshot) == [[5, 1, 1], [6, 0, 1]]
    (step,) = snapshot.provenance.recipe
    assert step.notes["unread"] == "skip"
    assert build(*tables, seed=step.seed, **step.options).content_hash == snapshot.content_hash


@pytest.mark.parametrize(
    "name",
    [
        *("", "Unnamed: 0", "index", "level_0", "__index_level_0__", "node_id", "paperId", "row"),
        *("y", "class", "target", "true_label", "LabelCode", "train_mask", "is_test", "split_2"),
    ],
)
def test_labels_ids_and_splits_never_become_features(build, name):
    snapshot = build(f"id,label,{name},f\na,1,1,5\nb,0,0,6\n")
    assert dense(snapshot) == [[5], [6]]


def test_saved_indices_and_recoded_labels_never_become_features(build):
    assert dense(build("X,id,f\n1,a,5\n2,b,6\n")) == [[5], [6]]
    assert dense(build("id,kind,kind_code,f\na,p,0,5\nb,q,1,6\n", label_column="kind")) == [
        [5],
        [6],
    ]
    frame = pd.DataFrame({"id": ["a", "b"], "f": [5, 6]}, index=pd.Index([9, 4], name="origin"))
    assert dense(build(frame)) == [[5], [6]]


def test_coordinates_are_features(build):
    assert dense(build("id,x,y\na,1,2\nb,3,4\n")) == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "nodes",
    [
        'id,features\na,"[1, 0]"\nb,"[0.5, 2]"\n',
        "id,features\na,[1. 0.]\nb,[0.5 2. ]\n",
        "id,features\na,1 0\nb,0.5 2\n",
        'id,features\na,"1,0"\nb,"0.5,2"\n',
        "id\tfeatures\na\t1;0\nb\t0,5;2\n",
        'id,embedding\na,"[1, 0]"\nb,"[0.5, 2]"\n',
        "id;p;q\na;1;0\nb;0,5;2\n",
        "id,p,q\na,TRUE,false\nb,5e-1, +2\n",
        pd.DataFrame({"id": ["a", "b"], "features": [[1, 0], [0.5, 2]]}),
    ],
)
def test_every_form_of_features_reads_alike(build, nodes):
    assert dense(build(nodes)) == [[1, 0], [0.5, 2]]


@pytest.mark.parametrize("number", ["1,200.5", "1.200,5", "1\xa0200,5", "1'200.5"])
def test_thousands_are_read_where_the_decimal_mark_is_plain(build, number):
    assert dense(build(f"id;f\na;{number}\nb;3\n")) == [[1200.5], [3]]


def test_blank_features_are_filled_on_request(build):
    frame = pd.DataFrame({"id": [1, 2, 3], "features": [[1, None], None, [3, 4]]})
    assert dense(build(frame, fill_missing=9)) == [[1, 9], [9, 9], [3, 4]]
    assert dense(build("id,f\na,\nb,NA\nc,2\n", fill_missing=0)) == [[0], [0], [2]]


def test_ids_alone_make_a_graph_that_can_be_stored_and_link_split(build, tmp_path):
    ring = "source,target\n" + "".join(f"{node},{(node + 1) % 9}\n" for node in range(9))
    build("id\n" + "\n".join(map(str, range(9))), ring, out=tmp_path / "out")
    snapshot = noisygraph.load(tmp_path / "out")
    assert dense(snapshot) == np.eye(9).tolist()
    assert snapshot.graph.class_names == ()
    assert (snapshot.graph.split == Split.NONE).all()
    assert noisygraph.split(snapshot, scheme="links").graph.num_edges < 9


@pytest.mark.parametrize(
    ("cells", "settings", "classes", "labels"),
    [
        ("10 2 1", {}, ("1", "2", "10"), [2, 1, 0]),
        ("10.0 2 2.0 NaN", {}, ("2", "10"), [1, 0, 0, -1]),
        ("0 2 -1", {}, ("0", "2"), [0, 1, -1]),
        ("caf\xe9 cafe\u0301", {}, ("caf\xe9",), [0, 0]),
        ("1 -1", {}, ("-1", "1"), [1, 0]),
        ("1 0 -1", {"unknown_labels": "-1"}, ("0", "1"), [1, 0, -1]),
        ("NA EU", {"unknown_labels": ""}, ("EU", "NA"), [1, 0]),
    ],
)
def test_labels(build, cells, settings, classes, labels):
    rows = "".join(f"n{node},{cell}\n" for node, cell in enumerate(cells.split()))
    graph = build("id,label\n" + rows, **settings).graph
    assert (graph.class_names, graph.labels.tolist()) == (classes, labels)


def test_without_a_split_labelled_nodes_are_split_by_the_seed(build):
    nodes = "id,label\n" + "".join(f"{node},{'ab'[node % 2] * (node < 50)}\n" for node in range(60))
    first, second = (build(nodes, seed=seed).graph for seed in (0, 1))
    assert np.bincount(first.split).tolist() == [5, 5, 40, 10]
    assert first.public_split is None
    assert (first.split != second.split).any()


def test_a_repeated_row_is_dropped_and_counted(build):
    snapshot = build(",id,f\n0,a,1\n1,b,2\n2,a,1\n")
    assert (snapshot.graph.keys.tolist(), dropped(snapshot)) == (["a", "b"], {"nodes": 1})


def test_ids_that_pandas_wrote_as_floats_still_join(build):
    assert build("id\n1\n2\n", "source,target\n1,2.0\n2,\n").graph.edges.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("nodes", "settings", "message"),
    [
        ("id,f\n", {}, "no row under its header"),
        ("id,f\na,1\n,2\n", {}, "line 3: a blank in the column 'id'"),
        ("id,f\na,1\nb,2\na,3\n", {}, "line 4: 'a'.*also the id on line 2, with another 'f'"),
        ("id,label,f\na,x,1\nTotal,,1\n", {}, "line 3: 'Total'.*row of sums"),
        ("id,class,f\na,1,2\n", {}, "`label_column` to 'class'"),
        ("id,label\na,-1\nb,0\nc,1\n", {}, "`unknown_labels`"),
        ("id,split\na,train\nb,holdout\n", {}, "line 3.*'holdout'"),
        ("id,f\na,1\nb,\n", {}, "line 3: a blank.*`fill_missing`"),
        ("id,f\na,1\nb,2\nc,many\n", {}, "line 4: 'many'"),
        ("id,f\na,$1\nb,$2\n", {}, r"line 2: '\$1'"),
        ("id,f\na,1\nb,1e39\n", {}, "line 3: '1e39'"),
        ("id;f\na;1,234\nb;2\n", {}, "line 2: '1,234'"),
        ("id,features\na,1 2\nb,1\nc,3 4\n", {}, "line 3.*1 entries and most rows have 2"),
        ("id,features\na,1 2\nb,3 x\n", {}, "line 3: '3 x'"),
        ("id,text\na,?\n", {"text_column": "text"}, "holds no word"),
        ("id,label\na,1\n", {"feature_columns": ["label"]}, "'label' is named for two uses"),
        ("id,f\n1,1\n", {"feature_columns": "id"}, "'id' is named for two uses"),
        ("id,f\na,1\n", {"label_column": "kind"}, "no column 'kind'"),
    ],
)
def test_bad_nodes_are_refused_for_their_cause(build, nodes, settings, message):
    with pytest.raises(InputError, match=message):
        build(nodes, **settings)


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("source,target\n10,11\n7,8\n", "line 3: '7'.*but '007' is"),
        ("source,target\np,q\n", "no edge joins two nodes"),
        ("007,008\n10,11\n", "no column 'source'.*add a header row"),
    ],
)
def test_edges_that_do_not_fit_the_nodes_are_refused(build, edges, message):
    with pytest.raises(InputError, match=message):
        build("id\n007\n008\n10\n11\n", edges)


def test_real_tables_match_pandas(real_data):
    files = {role: real_data / f"fixed/cora_fdgn30/{role}.parquet" for role in ("nodes", "edges")}
    graph = noisygraph.build_tables(**files).graph
    nodes, edges = map(pd.read_parquet, files.values())
    assert (graph.features.toarray() == np.stack(nodes.features)).all()
    assert graph.labels.tolist() == nodes.label.tolist()
    assert [Split(part).name.lower() for part in graph.split] == nodes.split.tolist()
    assert graph.edges.tolist() == sorted(map(sorted, edges.to_numpy().tolist()))
