"""The schemes of `split`: their names, their settings, and when a graph is too small for them."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from numpy.random import default_rng
from pydantic import Field, NonNegativeInt, PositiveInt

from noisygraph.snapshots import splits
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import SPLIT_NAMES, UNKNOWN, Graph, Split
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.settings import Settings

_Part = Annotated[float, Field(gt=0, lt=1)]
_BYTES_PER_PAIR = 100
_SHARE = r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*"


class Scheme(Settings):
    """A way to split a graph that holds all of its edges."""

    @abstractmethod
    def apply(self, graph: Graph, seed: int) -> Graph:
        """The graph with its new split."""


class ByRatio(Scheme):
    """Labelled nodes at random, in the ratio that is the scheme's name."""

    ratio: splits.Ratio = Field(exclude=True)
    stratified: bool = False
    """Keep the classes' proportions in each part."""

    def apply(self, graph: Graph, seed: int) -> Graph:
        split = splits.split_by_ratio(
            _labels(graph), default_rng(seed), self.ratio, stratified=self.stratified
        )
        _require_parts(split, self.ratio, len(graph.labelled(*Split)), "labelled nodes")
        return graph.replace(split=split)


class PerClass(Scheme):
    """The same number of nodes from every class. The other labelled nodes are for testing."""

    train: PositiveInt = 20
    """Training nodes in each class."""
    val: NonNegativeInt = 30
    """Validation nodes in each class."""

    def apply(self, graph: Graph, seed: int) -> Graph:
        labels = _labels(graph)
        sizes = np.bincount(labels[labels != UNKNOWN])
        smallest = int(np.where(sizes > 0, sizes, len(labels) + 1).argmin())
        if int(sizes[smallest]) <= self.train + self.val:
            raise InputError(
                f"The class {graph.class_names[smallest]!r} has {sizes[smallest]:,} labelled "
                f"nodes: too few for {self.train:,} to train, {self.val:,} to validate and one to "
                "test. Lower the settings train and val."
            )
        counts = np.outer(sizes > 0, [self.train, self.val, 0])
        counts[:, 2] = sizes - counts.sum(axis=1)
        return graph.replace(split=splits.split_by_class(labels, default_rng(seed), counts))


class Public(Scheme):
    """The split that came with the source. Of K splits, seed i takes split i mod K."""

    def apply(self, graph: Graph, seed: int) -> Graph:
        if graph.public_splits is None:
            raise InputError(
                "This graph came without a split. Choose another `scheme`, or build "
                "planetoid-cora, planetoid-citeseer, pubmed, arxiv or tables with a split column."
            )
        return graph.replace(split=graph.public_splits[seed % len(graph.public_splits)])


class Scarce(Scheme):
    """Few training labels and no validation set (GSNN; Wang et al., 2020, section 4.3).

    The paper draws at random and tests on all other nodes. Its authors' program stratifies, as
    this does by default, and tests on 80% of the nodes.
    """

    share: _Part = 0.01
    """The share of labelled nodes to train on."""
    test: _Part | None = None
    """The share of labelled nodes to test on. By default, all the others."""
    stratified: bool = True
    """Keep the classes' proportions, with at least one training node in each."""

    def apply(self, graph: Graph, seed: int) -> Graph:
        if self.test is not None and round(self.share + self.test, 9) > 1:
            raise InputError(f"share={self.share} and test={self.test} exceed 1. Lower one.")
        labels = _labels(graph)
        total = np.count_nonzero(labels != UNKNOWN)
        sizes = splits.apportion(total, (self.share, 0, 1 - self.share))
        if self.test is not None:
            sizes[2] = min(sizes[2], max(round(total * self.test), 1))
        split = splits.split_by_sizes(labels, default_rng(seed), sizes, stratified=self.stratified)
        _require_parts(split, (1, 0, 1), total, "labelled nodes")
        return graph.replace(split=split)


class Inductive(Scheme):
    """Test nodes that a model meets only after its fit, together with their edges.

    Nodes in no part stay in the training graph, without their labels.
    """

    train: _Part = 0.1
    """The share of labelled nodes to train on."""
    val: float = Field(default=0.1, ge=0, lt=1)
    """The share of labelled nodes to validate on."""
    test: _Part = 0.2
    """The share of labelled nodes to hide, and then test on."""
    stratified: bool = False
    """Keep the classes' proportions in each part."""
    keep: bool = False
    """Keep the snapshot's present parts, such as a public split, and draw none."""

    def apply(self, graph: Graph, seed: int) -> Graph:
        labels, shares = _labels(graph), (self.train, self.val, self.test)
        total = int(np.count_nonzero(labels != UNKNOWN))
        if self.keep:
            _require_parts(graph.split, (1, 0, 1), total, "labelled nodes")
            return graph.replace(inductive=True)
        if round(sum(shares), 9) > 1:
            raise InputError(f"train, val and test add up to {sum(shares):g}. Lower them to 1.")
        sizes = splits.apportion(min(max(round(total * sum(shares)), 3), total), shares)
        split = splits.split_by_sizes(labels, default_rng(seed), sizes, stratified=self.stratified)
        _require_parts(split, shares, total, "labelled nodes")
        return graph.replace(split=split, inductive=True)


class Links(Scheme):
    """Edges held out for link prediction, with stored negatives. The node split stays."""

    test: _Part = 0.3
    """The share of edges to test on."""
    val: float = Field(default=0.1, ge=0, lt=1)
    """The share of the other edges to validate on."""
    negatives: int = Field(default=1, ge=1, le=10_000)
    """Unlinked pairs for each held-out edge."""

    def apply(self, graph: Graph, seed: int) -> Graph:
        kept = 1 - self.test
        ratio = kept * (1 - self.val), kept * self.val, self.test
        sizes = splits.apportion(graph.num_edges, ratio)
        _require_parts(np.flatnonzero(sizes), ratio, graph.num_edges, "edges")
        held_out = int(sizes[1:].sum()) * (1 + self.negatives)
        require_memory(held_out * _BYTES_PER_PAIR, "The link split", "Ask for fewer negatives.")
        return splits.hold_out_links(graph, default_rng(seed), sizes, self.negatives)


SCHEMES: dict[str, type[Scheme]] = {
    "per-class": PerClass,
    "public": Public,
    "scarce": Scarce,
    "inductive": Inductive,
    "links": Links,
}


def parse_scheme(name: str, settings: Mapping[str, object]) -> Scheme:
    """The scheme of that name, or of a ratio such as "1:1:8"."""
    if name in SCHEMES:
        return SCHEMES[name].parse(settings)
    if ":" not in name:
        raise unknown_name("scheme", name, [*SCHEMES, "1:1:8"])
    for setting in settings.keys() - {"stratified"}:
        raise unknown_name("setting", setting, ["stratified"])
    shares = re.fullmatch(":".join([_SHARE] * 3), name)
    if shares is None or not float(shares[1]):
        raise InputError(
            f"{name!r} is not a ratio of nodes. Write TRAIN:VAL:TEST, such as 1:1:8 or 7:0:3, "
            "with TRAIN above 0. To split the edges 7:3, use the scheme links."
        )
    return ByRatio.parse({"ratio": shares.groups(), **settings})


def _labels(graph: Graph) -> Ints:
    if (graph.labels == UNKNOWN).all():
        raise InputError(
            "This graph has no labels, so only its edges can be split: use the scheme links."
        )
    return graph.labels


def _require_parts(
    drawn: Ints, shares: Sequence[float], total: int | np.integer, unit: str
) -> None:
    for part, share in enumerate(shares):
        if share and part not in drawn:
            raise InputError(
                f"The graph has {total:,} {unit}, which leaves none for {SPLIT_NAMES[part]}. "
                "Choose other shares, or use a larger graph."
            )
