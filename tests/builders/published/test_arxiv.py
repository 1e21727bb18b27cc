import gzip
import shutil

import pytest

import noisygraph
from noisygraph import InputError

FILES = {
    "raw/node-feat": "0.5,-1\n0,2\n1.5,0\n3,4\n",
    "raw/edge": "3,0\n0,3\n1,2\n",
    "raw/node-label": "1\n0\n1\n0\n",
    "split/time/train": "3\n1\n",
    "split/time/valid": "0\n",
    "split/time/test": "2\n",
    "mapping/nodeidx2paperid": "node idx,paper id\n0,900\n1,800\n3,600\n2,700\n",
    "mapping/labelidx2arxivcategeory": "label idx,arxiv category\n0,arxiv cs na\n1,arxiv cs mm\n",
}


def write(raw, form, changes=()):
    folder = raw / form.removesuffix(".zip")
    for name, text in (FILES | dict(changes)).items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    if form.endswith(".zip"):
        shutil.make_archive(folder, "zip", raw, "arxiv")
        shutil.rmtree(folder)


@pytest.mark.parametrize("form", ["arxiv.zip", "arxiv", "ogbn_arxiv"])
def test_a_small_graph_in_the_layout(tmp_path, form):
    write(tmp_path, form)
    snapshot = noisygraph.build("arxiv", raw=tmp_path)
    graph = snapshot.graph
    assert graph.keys.tolist() == ["900", "800", "700", "600"]
    assert graph.features.toarray().tolist() == [[0.5, -1], [0, 2], [1.5, 0], [3, 4]]
    assert graph.edges.tolist() == [[0, 3], [1, 2]]
    assert (graph.labels.tolist(), graph.class_names[1]) == ([1, 0, 1, 0], "arxiv cs mm")
    assert graph.split.tolist() == graph.public_split.tolist() == [1, 0, 2, 0]
    assert all((tmp_path / source.file).is_file() for source in snapshot.provenance.sources)


@pytest.mark.parametrize("form", ["arxiv.zip", "arxiv"])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"raw/edge": None}, "edge.csv.gz is missing"),
        ({"raw/edge": "0,4\n"}, "names a node that has no features"),
        ({"raw/edge": "0,1\n2\n"}, "edge.csv.gz is damaged"),
        ({"raw/node-label": "1\n0\n"}, "not in the OGB layout"),
        ({"raw/node-feat": "a,b\n0,2\n1,0\n3,4\n"}, "not in the OGB layout"),
        ({"split/time/test": "1\n"}, "in another part"),
    ],
)
def test_bad_files(tmp_path, form, changes, message):
    write(tmp_path, form, changes)
    with pytest.raises(InputError, match=message):
        noisygraph.build("arxiv", raw=tmp_path)


def test_a_truncated_archive(tmp_path):
    write(tmp_path, "arxiv.zip")
    archive = tmp_path / "arxiv.zip"
    archive.write_bytes(archive.read_bytes()[:400])
    with pytest.raises(InputError, match=r"arxiv\.zip is damaged"):
        noisygraph.build("arxiv", raw=tmp_path)
