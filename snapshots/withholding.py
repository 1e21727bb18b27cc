"""A snapshot without what could give away what one person wrote or bought.

Rare words go. So do all character n-grams, since common ones can be chained into a rare word,
and embeddings, from which a text can be estimated. Whole columns are removed and not just their
names, which their order and the other columns would help to guess.

Co-purchase edges that rest on one buyer go too. Those of one buyer form a clique of equal weights,
from which that person's whole basket can be read.
"""

import dataclasses
from collections.abc import Callable

import numpy as np
from pydantic import JsonValue, PositiveInt

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Floats, Ints, incidence
from noisygraph.snapshots.features import FeatureBlocks, FeatureKind
from noisygraph.snapshots.graph import Graph, HeldOutLinks
from noisygraph.snapshots.provenance import Provenance, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import restore_links
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings
from noisygraph.snapshots.truth import Change, undo

WITHHOLD_TEXT = "withhold-text"
_EDGES_PER_CHUNK = 1 << 15


class Withholding(Settings):
    """The options of the recipe's step."""

    min_word_users: PositiveInt = 5
    """The reviewers, or else the nodes, that must have used a word. 1 withholds nothing."""
    origins_recorded: bool = True
    """Whether the snapshot stated its features' kinds. If not, a replay must guess them too."""


def withhold_text(snapshot: Snapshot, settings: Withholding) -> Snapshot:
    """The snapshot less its revealing columns and edges, in the ground truth too; or itself."""
    if settings.min_word_users == 1:
        return snapshot
    built = undo(snapshot.graph, snapshot.changes)  # Noise spreads a word to other nodes.
    if not settings.origins_recorded:
        built = built.replace(feature_kinds=None, feature_reviewers=None)
    kinds = _guessed_kinds(built) if built.feature_kinds is None else built.feature_kinds
    kept, is_word = kinds == FeatureKind.NUMBER, kinds == FeatureKind.WORD
    recipe = snapshot.provenance.recipe
    if is_word.any():
        from_reviews = all(step.options.get("text") != "description" for step in recipe)
        kept |= is_word & _widely_used(built, from_reviews, settings.min_word_users)
    edges = np.empty((0, 2), dtype=np.int64)
    if shows_baskets(snapshot.provenance):
        edges = _edges_of_one_buyer(built, recipe[0].options.get("reviewer_cap"))
    if kept.all() and not len(edges):
        return snapshot

    counts = np.bincount(kinds[~kept], minlength=len(FeatureKind)).tolist()
    notes: dict[str, JsonValue] = {
        "rare_words": counts[FeatureKind.WORD],
        "character_ngrams": counts[FeatureKind.CHARACTERS],
        "embedding_dimensions": counts[FeatureKind.EMBEDDING],
        "edges_of_one_buyer": len(edges),
    }
    step = Step(command="publish", name=WITHHOLD_TEXT, options=settings.model_dump(), notes=notes)
    # A hash of the whole data would let a guess at a withheld word be checked.
    history = {"recipe": (*recipe, step), "parent_hash": None}
    graph, changes = _at_every_stage(snapshot, lambda g: _without(_with_columns(g, kept), edges))
    return Snapshot(graph, snapshot.provenance.model_copy(update=history), changes)


def shows_baskets(history: Provenance) -> bool:
    """Whether one buyer sufficed for an edge, and such edges have not been withheld since."""
    is_linked_so = any(s.options.get("min_shared") == 1 for s in history.recipe[:1])
    return is_linked_so and not any(step.name == WITHHOLD_TEXT for step in history.recipe)


def _edges_of_one_buyer(graph: Graph, cap: JsonValue) -> Ints:
    """The edges, held-out ones too, with one shared buyer. Buyers over `cap` do not count."""
    if graph.purchases is None:
        raise InputError(
            "The snapshot's edges can show all that one buyer bought, and without its "
            "purchases.parquet they cannot be withheld. Build it again or, if the data is public "
            "anyway, pass `min_word_users=1`."
        )
    buyers, nodes = graph.purchases.T
    bought = incidence(nodes, buyers, (graph.num_nodes, int(buyers.max(initial=0)) + 1))
    if isinstance(cap, int):
        bought = bought[:, np.flatnonzero(bought.sum(axis=0) <= cap)]
    edges = restore_links(graph).edges
    shared: list[Floats] = [
        bought[chunk[:, 0]].multiply(bought[chunk[:, 1]]).sum(axis=1)
        for chunk in np.array_split(edges, 1 + len(edges) // _EDGES_PER_CHUNK)
    ]
    return edges[np.flatnonzero(np.concatenate(shared) == 1)]


def _guessed_kinds(graph: Graph) -> Ints:
    """Any name may be a word. N-grams and embeddings keep their names through PyG or NetworkX."""
    kinds = np.full(graph.num_features, FeatureKind.NUMBER)
    if graph.vocabulary is not None:
        names = np.array(graph.vocabulary, dtype=np.dtypes.StringDType())
        kinds[:] = FeatureKind.WORD
        kinds[np.strings.startswith(names, "#")] = FeatureKind.CHARACTERS
        kinds[np.strings.startswith(names, "embedding[")] = FeatureKind.EMBEDDING
    return kinds


def _widely_used(graph: Graph, from_reviews: bool, least: int) -> Flags:
    if graph.feature_reviewers is not None:
        return graph.feature_reviewers >= least
    uses = graph.feature_blocks.column_counts()
    if not from_reviews or graph.purchases is None or graph.review_words is None:
        return uses >= least
    # Who wrote a word is not recorded. Keep it if fewer reviewers could not account for its uses.
    reviewers, nodes = graph.purchases.T
    if graph.review_words.shape[0] == len(nodes):  # Nobody reviewed a product twice.
        uses = np.bincount(graph.review_words.indices, minlength=len(uses))
    common = uses >= least
    for word in np.flatnonzero(common & (uses <= _most_reviews(reviewers, least - 1))):
        has_word = graph.features[:, [word]].toarray().ravel() != 0
        common[word] = uses[word] > _most_reviews(reviewers[has_word[nodes]], least - 1)
    return common


def _most_reviews(reviewers: Ints, count: int) -> int:
    """How many of the rows the `count` busiest reviewers have."""
    return int(np.sort(np.bincount(reviewers))[-count:].sum())


def _with_columns(graph: Graph, kept: Flags) -> Graph:
    blocks, columns = graph.feature_blocks, np.flatnonzero(kept)
    in_sparse, in_dense = map(np.flatnonzero, np.split(kept, [blocks.sparse.shape[1]]))
    words, reviews = graph.vocabulary, graph.review_words
    kinds, reviewers = graph.feature_kinds, graph.feature_reviewers
    return graph.replace(
        features=FeatureBlocks(blocks.sparse[:, in_sparse], blocks.dense.take(in_dense, axis=1)),
        vocabulary=None if words is None else tuple(words[column] for column in columns),
        review_words=None if reviews is None else reviews[:, columns],
        feature_kinds=None if kinds is None else kinds[columns],
        feature_reviewers=None if reviewers is None else reviewers[columns],
        featuriser=None,
    )


def _without(graph: Graph, edges: Ints) -> Graph:
    if not len(edges):
        return graph
    if (links := graph.links) is not None:
        stays = ~pairs.contains(edges, links.pairs)
        weights = None if links.weights is None else links.weights[stays]
        links = HeldOutLinks(links.pairs[stays], links.split[stays], links.is_edge[stays], weights)
    return graph.replace(edges=pairs.difference(graph.edges, edges), links=links)


def _at_every_stage(
    snapshot: Snapshot, narrow: Callable[[Graph], Graph]
) -> tuple[Graph, tuple[Change, ...]]:
    """The narrowed graph and its ground truth. A change to what is withheld drops out."""
    whole, changes = snapshot.graph, list[Change]()
    observed = after = narrow(whole)
    for change in reversed(snapshot.changes):
        whole = change.undo(whole)
        before = narrow(whole)
        difference = Change.between(before, after, change.cause)
        changes.insert(0, dataclasses.replace(difference, fake_reviews=change.fake_reviews))
        after = before
    return observed, tuple(filter(None, changes))
