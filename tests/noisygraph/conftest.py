import dataclasses
import re

import pytest

import noisygraph as ng


@pytest.fixture(scope="session")
def clean():
    return ng.planted(nodes=80, edges=200, features=12)


@pytest.fixture(scope="session")
def noisy(clean):
    return ng.corrupt(clean, noise="fdgn", rate=0.4)


@pytest.fixture(scope="session")
def dumps(tmp_path_factory):
    """The review and metadata files of a simulated marketplace, in a folder named raw."""
    raw = tmp_path_factory.mktemp("marketplace") / "raw"
    reviews, meta = ng.simulate_marketplace(raw, reviews=4000, products=200)
    return {"reviews": reviews, "meta": meta}


@pytest.fixture(scope="session")
def shop(dumps):
    return ng.build_amazon(**dumps, words=30, stop_words=True)


@pytest.fixture(scope="session")
def published(noisy, shop, tmp_path_factory):
    out = tmp_path_factory.mktemp("published") / "graphs"
    ng.publish([noisy, shop], out=out)
    return out


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes most of the time of publishing a small graph."""
    monkeypatch.setattr("noisygraph.publishing.entry.render", lambda *_: b"")


@pytest.fixture(scope="session")
def with_history():
    def change(snapshot, **fields):
        history = snapshot.provenance.model_copy(update=fields)
        return dataclasses.replace(snapshot, provenance=history)

    return change


@pytest.fixture(scope="session")
def code_blocks():
    def find(folder, language):
        card = (folder / "README.md").read_text()
        return [code for _, code in re.findall(rf"(?ms)^(```+){language}\n(.*?)^\1$", card)]

    return find
