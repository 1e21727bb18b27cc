"""A snapshot without the features that could give away what one person wrote.

Rare words go. So do all character n-grams, since common ones can be chained into a rare word,
and embeddings, from which a text can be estimated. Whole columns are removed and not just their
names, which their order and the other columns would help to guess.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue, PositiveInt

from noisygraph.snapshots.arrays import Flags, Ints
from noisygraph.snapshots.features import FeatureBlocks, FeatureKind
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.settings import Settings
from noisygraph.snapshots.truth import Change, undo

WITHHOLD_TEXT = "withhold-text"


class Withholding(Settings):
    """The options of the recipe's step."""

    min_word_users: PositiveInt = 5
    """The reviewers, or else the nodes, that must have used a word. 1 withholds nothing."""
    origins_recorded: bool = True
    """Whether the snapshot stated its features' kinds. If not, a replay must guess them too."""


def withhold_text(snapshot: Snapshot, settings: Withholding) -> Snapshot:
    """The snapshot without its revealing columns, in the ground truth too; or itself, if none."""
    if settings.min_word_users == 1:
        return snapshot
    built = undo(snapshot.graph, snapshot.changes)  # Noise spreads a word to other nodes.
    if not settings.origins_recorded:
        built = built.replace(feature_kinds=None, feature_reviewers=None)
    kinds = _guessed_kinds(built) if built.feature_kinds is None else built.feature_kinds
    kept, is_word = kinds == FeatureKind.NUMBER, kinds == FeatureKind.WORD
    if is_word.any():
        recipe = snapshot.provenance.recipe
        from_reviews = all(step.options.get("text") != "description" for step in recipe)
        kept |= is_word & _widely_used(built, from_reviews, settings.min_word_users)
    if kept.all():
        return snapshot

    counts = np.bincount(kinds[~kept], minlength=len(FeatureKind)).tolist()
    notes: dict[str, JsonValue] = {
        "rare_words": counts[FeatureKind.WORD],
        "character_ngrams": counts[FeatureKind.CHARACTERS],
        "embedding_dimensions": counts[FeatureKind.EMBEDDING],
    }
    step = Step(command="publish", name=WITHHOLD_TEXT, options=settings.model_dump(), notes=notes)
    # A hash of the whole data would let a guess at a withheld word be checked.
    history = {"recipe": (*snapshot.provenance.recipe, step), "parent_hash": None}
    graph = _with_columns(snapshot.graph, kept)
    changes = _changes_in_columns(graph, snapshot.changes, np.flatnonzero(kept))
    return Snapshot(graph, snapshot.provenance.model_copy(update=history), changes)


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


def _changes_in_columns(
    graph: Graph, changes: Sequence[Change], columns: Ints
) -> tuple[Change, ...]:
    """The ground truth of the narrowed graph. A row that changed only elsewhere drops out."""
    narrowed: list[Change] = []
    for change in reversed(changes):
        before = dataclasses.replace(change, old_rows=change.old_rows[:, columns]).undo(graph)
        difference = Change.between(before, graph, change.cause)
        narrowed.insert(0, dataclasses.replace(difference, fake_reviews=change.fake_reviews))
        graph = before
    return tuple(filter(None, narrowed))
