"""Filling in a graph's missing labels."""

from dataclasses import replace

from noisygraph.api.snapshot import GraphLike, load
from noisygraph.api.train import Run
from noisygraph.classifying.classification import Classification, classify_snapshot
from noisygraph.classifying.cross_validation import Learner
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.outputs import check_output
from noisygraph.zoo.registry import ModelLike

__all__ = ["Classification", "classify"]


def classify(
    snapshot: GraphLike,
    model: ModelLike = "sieve",
    *,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    **settings: object,
) -> Classification:
    """Fit a model on every known label, whatever its split, and predict the class of each node.

    The run is marked as fitted on all labels, so it never gives a test score. It holds the whole
    snapshot, so that `predict` needs no other file: keep it as private as the data.

    Args:
        snapshot: A snapshot, its folder or a PyG `Data`.
        model: A model, as `train` takes it. Any but Sieve takes five more fits to cross-validate.
        seed: The seed of the fits and the folds.
        device: "auto", "cpu", "cuda" or "cuda:N".
        out: The folder for the run and its `predictions.csv`.
        force: Replace a run that noisygraph wrote.
        **settings: The model's settings.

    Returns:
        The predictions, the run, the cross-validated accuracy, and the confidence thresholds that
        give 90, 95 and 99% precision.

    Example:
        >>> result = ng.classify(ng.planted(nodes=200, edges=800), out="run")
        >>> result.figures["cross_validated_accuracy"] > 0.8
        True
        >>> list(result.predictions.columns[:5])
        ['key', 'text', 'label', 'predicted', 'confidence']
    """
    learner = Learner.parse(model, settings, seed, device)
    check_output(out, "run", force=force, inputs=[snapshot])
    result = classify_snapshot(load(snapshot), learner)
    result = replace(result, run=Run(**vars(result.run)))
    if out is not None:
        result.save(out, force=force)
    return result
