from functools import partial

import numpy as np
import pytest

import noisygraph
from noisygraph.snapshots.provenance import Provenance

QUICK = {"epochs": 5, "correct": False}
"""Sieve's settings where the labels' scores do not matter."""


@pytest.fixture(scope="package")
def noisy():
    clean = noisygraph.planted(nodes=300, edges=1500, features=200, words=20, homophily=0.95)
    clean = noisygraph.split(clean, scheme="4:2:4")
    return noisygraph.corrupt(clean, noise="fdgn", rate=0.3)


@pytest.fixture(scope="package")
def audited(noisy, tmp_path_factory):
    """The audit of `noisy`, and the folder that holds its "audit" and "cleaned"."""
    root = tmp_path_factory.mktemp("audited")
    return noisygraph.audit(noisy, out=root / "audit", clean=root / "cleaned"), root


@pytest.fixture(scope="package")
def shop():
    """A catalogue with keys and texts that spreadsheets and browsers mistreat.

    Node i is in class i % 3. `probabilities` puts the first nine in the next class, the first
    most surely, and agrees with the other labels.
    """
    graph = noisygraph.planted(nodes=60, edges=200).graph
    keys = [
        "007",
        "7",
        "4006381333931",
        "4006381333932",
        "=1+1",
        "'=1+1",
        "1-2",
        'é,"\n;x',
        "__proto__",
    ]
    texts = [
        '</script><img src=x onerror="document.title=1">',
        "=HYPERLINK(A1)",
        "Café <b>crème</b>",
    ]
    graph = graph.replace(
        keys=np.array([*keys, *(f"P{node}" for node in range(9, 60))], dtype=object),
        texts=np.array([*texts, *(f"product {node}" for node in range(3, 60))], dtype=object),
        labels=np.arange(60) % 3,
        class_names=("Seeds", "-Sale <i>{{ 7 * 7 }}", "01"),
    )
    nodes = np.arange(60)
    sureness = np.where(nodes < 9, 0.99 - nodes / 1000, 0.9)[:, None]
    probabilities = np.where(np.eye(3)[(nodes + (nodes < 9)) % 3], sureness, (1 - sureness) / 2)
    snapshot = noisygraph.Snapshot(graph, Provenance(name="</title><script>shop"))
    return partial(noisygraph.audit, snapshot, probabilities=probabilities)
