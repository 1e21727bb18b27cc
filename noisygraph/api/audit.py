"""Finding what is wrong with a snapshot."""

import os
from collections.abc import Sequence

from noisygraph.api.snapshot import GraphLike, load
from noisygraph.auditing.cleaning import check_all_labels, clean_snapshot
from noisygraph.auditing.decisions import read_decisions
from noisygraph.auditing.detection import detect
from noisygraph.auditing.probabilities import ProbabilitiesLike, read_probabilities
from noisygraph.auditing.result import Audit
from noisygraph.auditing.scoring import summarise
from noisygraph.auditing.tables import edge_and_row_tables, label_table
from noisygraph.classifying.cross_validation import Learner
from noisygraph.snapshots.storage import save
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.outputs import check_output
from noisygraph.zoo.registry import ModelLike

__all__ = ["Audit", "audit"]


def audit(
    snapshot: GraphLike,
    *,
    model: ModelLike | None = None,
    probabilities: ProbabilitiesLike | None = None,
    decisions: PathLike | Sequence[PathLike] | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    clean: PathLike | None = None,
    all_labels: bool = False,
    force: bool = False,
    **settings: object,
) -> Audit:
    """Rank a snapshot's labels, edges and node features by suspicion. It needs no ground truth.

    Args:
        snapshot: A snapshot, its folder or a PyG `Data`.
        model: The model whose out-of-sample probabilities score the labels, as `train` takes
            it. The default is Sieve, which always scores the edges and the features.
        probabilities: Your own out-of-sample probabilities, in place of a model's: a table or its
            file, with `key` and a column CLASS or p_CLASS for each class, or an (N, C) array.
        decisions: A reviewer's file of decisions, or several, of which the later ones win.
            Corrections are applied before the scoring, and no decided label is flagged.
        encoding: The encoding of those files.
        seed: The seed of the fits and the folds.
        device: "auto", "cpu", "cuda" or "cuda:N".
        out: The folder for the tables and the review page.
        clean: The folder for a cleaned snapshot.
        all_labels: Let cleaning see and correct every label, on a graph with no split of its own.
            By default it uses only those of training and validation.
        force: Replace an `out` or `clean` that noisygraph wrote.
        **settings: The model's settings.

    Returns:
        The three ranked tables and the estimated noise rates.

    Example:
        >>> noisy = ng.corrupt(ng.planted(nodes=200, edges=800), noise="fdgn")
        >>> audit = ng.audit(noisy, out="audit")
        >>> suspects = audit.labels[audit.labels.flagged]
        >>> bool((suspects.label != suspects.suggested).all())
        True
    """
    if model is not None and probabilities is not None:
        raise InputError("Give `model` or `probabilities`, not both.")
    if all_labels and clean is None:
        raise InputError("`all_labels` changes only the cleaning. Name a folder with `clean`.")
    learner = Learner.parse(model or "sieve", settings, seed, device)
    files = [decisions] if isinstance(decisions, str | os.PathLike) else list(decisions or ())
    inputs = [snapshot, probabilities, *files]
    check_output(out, "audit", force=force, inputs=[*inputs, clean])
    check_output(clean, "snapshot", force=force, inputs=[*inputs, out], argument="clean")
    snapshot = load(snapshot)
    if all_labels:
        check_all_labels(snapshot)
    decided = read_decisions(files, snapshot.graph, encoding)
    graph = decided.apply(snapshot.graph)
    own, dropped = None, decided.dropped
    if probabilities is not None:
        own, unused = read_probabilities(probabilities, graph, encoding)
        dropped += unused

    found = detect(graph, learner, decided.nodes, own)
    cleaned = None
    if clean is not None:
        cleaned = clean_snapshot(snapshot, learner, all_labels, decided, own, found)
    result = Audit(
        snapshot,
        learner.seed,
        label_table(graph, found),
        *edge_and_row_tables(graph, found),
        figures=summarise(snapshot, graph.labels, found),
        cleaned=cleaned,
        model=learner.model.name if own is None else None,
        settings=learner.settings.model_dump(mode="json"),
        decisions=decided,
        dropped=dropped,
        homophilous=found.homophilous,
    )
    if out is not None:
        result.save(out, force=force)
    if clean is not None and cleaned is not None:
        save(cleaned, clean, force=force)
    return result
