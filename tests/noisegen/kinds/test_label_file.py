import numpy as np
import pytest

import noisygraph
from noisygraph import InputError, Split
from noisygraph.noisegen.realised import realised_noise


@pytest.fixture
def relabel(altered, tmp_path):
    """Nodes n0 and n1 train, n2 and n3 validate, and n4 tests. All are of class 0."""
    start = noisygraph.planted(nodes=5, edges=4)
    start = altered(start, labels=np.zeros(5, int), split=np.array([0, 0, 1, 1, 2]))

    def corrupt(text, **settings):
        (tmp_path / "labels.csv").write_text(text, encoding=settings.get("encoding", "utf-8"))
        file = tmp_path / "labels.csv"
        return noisygraph.corrupt(start, noise="labels-file", file=file, **settings)

    return corrupt


def test_train_and_validation_nodes_take_the_files_labels(relabel):
    noisy = relabel("id,label\nn2,class 2\nn0,class 1\nn0,class 1\nn1,\nn4,class 1\nx,class 1\n")
    assert noisy.graph.labels.tolist() == [1, 0, 2, 0, 0]
    assert noisy.clean_graph.labels.tolist() == [0] * 5
    step = noisy.provenance.recipe[-1]
    assert step.options["file"] == "labels.csv"
    assert (step.notes["labels_read"], step.notes["nodes_without_a_label"]) == (2, 2)
    assert sum(step.notes["unused_rows"].values()) == 4


def test_a_file_as_a_spreadsheet_saves_it(relabel):
    text = "\ufeffLabels\r\n\r\nPaper;GPT says\r\n n0 ;CLASS_1\r\n;\r\nn1;N/A\r\nn3;Class  2\r\n"
    noisy = relabel(text, key_column="paper", label_column="gpt says")
    assert noisy.graph.labels.tolist() == [1, 0, 0, 2, 0]


def test_another_encoding_and_a_final_full_stop(relabel):
    noisy = relabel("key,label,note\nn1,Class 2.,sûr\n", encoding="cp1252")
    assert noisy.graph.labels.tolist() == [0, 2, 0, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\nn0,class 1\nn1,toys\n", "line 3: 'toys'.* not a class"),
        ("id,label\nn0,class 1\nn0,class 2\n", "line 3.*line 2"),
        ("id,label\nn0,class 1\nN1,class 2\nN2,class 2\n", "'n1' is"),
        ("id,label\nn4,class 1\n", "labels no train or validation node"),
        ("id,guess\nn0,class 1\n", "label_column"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(relabel, text, message):
    with pytest.raises(InputError, match=message):
        relabel(text)


def test_a_language_models_errors_on_cora(real_data):
    cora = noisygraph.build("cora", raw=real_data / "graphs")
    file = real_data / "real" / "cora_gpt35_labels.csv"
    everything = noisygraph.split(cora, scheme="1:0:0")
    noisy = noisygraph.corrupt(everything, noise="labels-file", file=file)
    assert noisy.provenance.recipe[-1].notes["labels_read"] == len(
        noisy.graph.labelled(Split.TRAIN)
    )
    assert realised_noise(noisy)["train_labels"] == pytest.approx(1 - 0.677, abs=0.02)
