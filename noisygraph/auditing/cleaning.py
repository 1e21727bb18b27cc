"""A snapshot with the reviewer's corrections, and without the noise that an audit is sure of."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp
from pydantic import JsonValue
from scipy.stats import binom

from noisygraph.auditing.decisions import Decisions
from noisygraph.auditing.detection import Findings, detect
from noisygraph.classifying.cross_validation import Learner
from noisygraph.snapshots.arrays import Flags, Floats, Ints, as_rows
from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.snapshots.homophily import chance_homophily, end_classes
from noisygraph.snapshots.provenance import CLEANING_CAUSES, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.truth import Change
from noisygraph.zoo.models.sieve import Sieve

_OWN_SOURCES = ("shop", "tables", "pyg", "networkx")
_LABEL_ODDS = 50
_SURE_EDGE_SCORE = 0.7  # A chance of 0.2 that the edge is real.
_LEAST_HOMOPHILY, _SIGNIFICANCE = 0.05, 0.01


def check_all_labels(snapshot: Snapshot) -> None:
    """Refuse to clean every label of a graph whose test labels someone chose."""
    if _has_own_split(snapshot):
        raise InputError(
            "The snapshot has a split of its own, and its test labels stay untouched. "
            "Leave out `all_labels`, or build the graph without a split."
        )


def is_users_own(snapshot: Snapshot) -> bool:
    """Whether it is a user's graph, and no benchmark: its split is only the build's random one."""
    recipe = snapshot.provenance.recipe
    return bool(recipe) and recipe[0].name in _OWN_SOURCES and not _has_own_split(snapshot)


def _has_own_split(snapshot: Snapshot) -> bool:
    commands = {step.command for step in snapshot.provenance.recipe}
    return snapshot.graph.public_splits is not None or bool(commands & {"split", "corrupt"})


def cleaned(
    snapshot: Snapshot,
    *,
    seed: int = 0,
    device: str = "auto",
    all_labels: bool = False,
    settings: Mapping[str, object] | None = None,
) -> Snapshot:
    """Replay a recipe's cleaning step. A recipe may come from anyone, so it cannot name a model."""
    learner = Learner.parse("sieve", settings or {}, seed, device)
    return clean_snapshot(snapshot, learner, all_labels, Decisions())


def clean_snapshot(
    snapshot: Snapshot,
    learner: Learner,
    all_labels: bool,
    decisions: Decisions,
    probabilities: Floats | None = None,
    found: Findings | None = None,
) -> Snapshot:
    """Empty the flagged rows, and remove or correct the surely wrong edges and labels.

    `found` is the audit of every label. It serves only if no label has to be hidden.
    """
    graph = snapshot.graph
    visible = all_labels | np.isin(graph.split, (Split.TRAIN, Split.VAL))
    reviewed = decisions.apply(graph).labels
    seen = graph.replace(labels=np.where(visible, reviewed, UNKNOWN))
    if found is None or (seen.labels != reviewed).any():
        found = detect(seen, learner, decisions.nodes, probabilities)
    # A person's correction tells the model nothing, so only a benchmark's test labels refuse it.
    correctable = visible | is_users_own(snapshot)
    unseen = np.where(correctable, reviewed, graph.labels)
    labels = np.where(visible, _relabelled(seen, found), unseen)

    # Sieve gives homophily the benefit of the doubt. Deleting data takes evidence of it.
    homophilous = found.homophilous and _shows_homophily(seen)
    nodes = np.flatnonzero(found.rows.flags & homophilous)
    zeros = as_rows(sp.csr_array((len(nodes), graph.num_features)))
    emptied = graph.replace(features=graph.feature_blocks.replace_rows(nodes, zeros))
    removed = (found.edges.scores > _SURE_EDGE_SCORE) & homophilous
    pruned = emptied.replace(edges=graph.edges[~removed])
    stages = graph, emptied, pruned, pruned.replace(labels=labels)
    changes = list(map(Change.between, stages, stages[1:], CLEANING_CAUSES))
    notes: dict[str, JsonValue] = {
        "fitted_on": "all labels" if all_labels else "train and validation labels",
        "homophilous": homophilous,
        "emptied_rows": len(changes[0].feature_nodes),
        "removed_edges": len(changes[1].removed_edges),
        "replaced_labels": len(changes[2].label_nodes),
    }
    if decisions.files:
        corrected = reviewed != graph.labels
        notes["corrections_applied"] = int((corrected & correctable).sum())
        notes["corrections_withheld"] = int((corrected & ~correctable).sum())
    options = _options(learner, all_labels, decisions, probabilities is not None)
    step = Step(
        command="clean",
        name="audit",
        seed=learner.seed,
        options=options,
        notes=notes,
        portable=False,
    )
    return snapshot.derive(stages[-1], step, "cleaned", changes)


def _shows_homophily(graph: Graph) -> bool:
    """Whether the edges between labelled nodes stay within a class clearly more than by chance."""
    first, second = end_classes(graph.edges, graph.labels)
    by_chance = chance_homophily(graph.edges, graph.labels) or 0
    least = by_chance + _LEAST_HOMOPHILY * (1 - by_chance)
    return bool(binom.sf((first == second).sum() - 1, len(first), least) < _SIGNIFICANCE)


def _relabelled(graph: Graph, found: Findings) -> Ints:
    """A flag is a reason to look. To replace a label unseen takes long odds against it."""
    labels, probabilities = graph.labels.copy(), found.probabilities
    given = probabilities[np.arange(len(found.nodes)), labels[found.nodes]]
    sure: Flags = found.labels.flags & (probabilities.max(1, initial=0) > _LABEL_ODDS * given)
    if sure.any():
        labels[found.nodes[sure]] = probabilities[sure].argmax(1)
    return labels


def _options(
    learner: Learner, all_labels: bool, decisions: Decisions, own_probabilities: bool
) -> dict[str, JsonValue]:
    """The step's options. A replay refuses those that stand for code or data outside the recipe."""
    optional: dict[str, JsonValue] = {
        "all_labels": all_labels,
        "settings": learner.settings.model_dump(mode="json", exclude_defaults=True),
        "model": learner.model is not Sieve and learner.model.name,
        "probabilities": own_probabilities and "the user's own",
        "decisions": list(decisions.files),
    }
    given = {name: value for name, value in optional.items() if value}
    return {"device": learner.device.type, **given}
