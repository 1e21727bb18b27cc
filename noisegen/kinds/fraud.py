"""Fraud in a shop, and the automatic labeller that it misleads.

"Noise Robust Graph Learning under Feature-Dependent Graph-Noise" (the PRINGLE paper),
Appendix D.2.2.
"""

import numpy as np
from pydantic import PositiveInt

from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.columns import Columns
from noisygraph.noisegen.steps.fraudsters import FraudsterSettings, write_fake_reviews
from noisygraph.noisegen.steps.labels import RelabelSettings, relabel
from noisygraph.snapshots.graph import Split


class LabellerSettings(RelabelSettings):
    per_class: PositiveInt = 5
    """The true training labels that the labeller gets for each class."""
    epochs: PositiveInt = 200
    """The epochs that the labeller's GCN trains for."""
    device: str = "cpu"
    """Where the labeller trains: cpu, cuda or auto."""


class FraudSettings(LabellerSettings, FraudsterSettings):
    labeller: bool = True
    """Whether the automatic labeller follows. Without it, no label changes."""


def labeller(noisy: Noisy, rng: np.random.Generator, settings: LabellerSettings) -> Noisy:
    """A GCN, taught a few true labels a class, labels the other train and validation nodes."""
    from noisygraph.noisegen.networks import fit_gcn, predicted_classes

    graph, true_labels = noisy.writable_graph(), noisy.clean.labels
    shuffled = rng.permutation(noisy.clean.labelled(Split.TRAIN))
    taught = np.zeros(graph.num_nodes, dtype=bool)
    for number in np.unique(true_labels[shuffled]):
        taught[shuffled[true_labels[shuffled] == number][: settings.per_class]] = True
    known = graph.replace(labels=true_labels)
    # Unscaled, one column of prices would drown the words.
    conditioning = Columns(graph.feature_blocks).has_numbers_beside_words
    taught_nodes, device = np.flatnonzero(taught), settings.device
    model = fit_gcn(
        known, taught_nodes, rng, device, epochs=settings.epochs, conditioning=conditioning
    )

    nodes = graph.labelled(Split.TRAIN, Split.VAL)
    classes = np.where(taught, true_labels, predicted_classes(model))[nodes]
    missing = settings.per_class - np.bincount(true_labels[taught], minlength=graph.num_classes)
    shortfall = zip(graph.class_names, missing.tolist(), strict=True)
    noisy = relabel(noisy, "labeller", nodes, classes, settings).note(true_labels=int(taught.sum()))
    return (
        noisy.note(label_shortfall={name: n for name, n in shortfall if n})
        if missing.any()
        else noisy
    )


def fraud(noisy: Noisy, rng: np.random.Generator, settings: FraudSettings) -> Noisy:
    """Fake reviews add words and edges; then the automatic labeller learns from them.

    The paper does not say how fake reviews become edges. By default each fraudster's products
    are linked pairwise, since hardly any pair would pass a shared-reviewer threshold.
    """
    fraudster_rng, labeller_rng = rng.spawn(2)
    noisy = write_fake_reviews(noisy, fraudster_rng, settings)
    return labeller(noisy, labeller_rng, settings) if settings.labeller else noisy


FRAUD = Noise(
    "fraud",
    fraud,
    FraudSettings,
    portable=lambda settings: not settings.labeller,
    may_change_nothing=True,  # Under a threshold, fake reviews can fail to link any products.
)
LABELLER = Noise("labeller", labeller, LabellerSettings, portable=False, may_change_nothing=True)
