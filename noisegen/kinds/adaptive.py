"""Attacks on the edges that a trained model reads. They see its predictions, and no test label."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PositiveFloat, PositiveInt

from noisygraph.noisegen.kinds.attacks import AttackSettings, flip_within_budget
from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots.graph import Split
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.settings import Width

if TYPE_CHECKING:
    from noisygraph.zoo.model import Model


def _victim_name(victim: Any) -> str | None:
    """What the recipe holds: the name of a run's folder, or else of the model."""
    if victim is None:
        return None
    name: str = victim.record.model if hasattr(victim, "record") else victim.name
    return name


_Victim = Annotated[
    Any,
    BeforeValidator(lambda victim: Path(victim) if isinstance(victim, str) else victim),
    PlainSerializer(_victim_name),
]
_Loss = Literal["expected_error", "prob_margin", "tanh_margin", "margin", "masked"]


class GrbcdSettings(AttackSettings):
    victim: _Victim = None
    """The run to attack, or its folder. Without one, a surrogate GCN is attacked."""
    victim_model: Any = Field(None, exclude=True)
    """If the victim's model is your own, its file or class, as for `predict`."""
    hidden: Width = 64
    """The width of the surrogate GCN."""
    steps: PositiveInt = 125
    """The number of gradient steps."""
    block_size: PositiveInt = 100_000
    """The random pairs that each step considers. It is raised to four times the budget."""
    loss: _Loss = "expected_error"
    """expected_error, or one of PyG's: prob_margin, tanh_margin, margin or masked."""


class PrbcdSettings(GrbcdSettings):
    steps: PositiveInt = 400
    """The number of gradient steps. The block is redrawn in the first 80% of them."""
    block_size: PositiveInt = 20_000
    """The random pairs that each step considers. It is raised to four times the budget."""
    lr: PositiveFloat = 3000.0
    """The step size, which PyG multiplies by budget / nodes."""
    bend: Share = 0.9
    """How strongly partial flips are discounted by the end. 0 is the authors' relaxation."""


def prbcd(noisy: Noisy, rng: np.random.Generator, settings: PrbcdSettings) -> Noisy:
    """PR-BCD: projected gradient ascent on random blocks of pairs, against a trained model."""
    return _attack(noisy, rng, settings, greedy=False)


def grbcd(noisy: Noisy, rng: np.random.Generator, settings: GrbcdSettings) -> Noisy:
    """GR-BCD: greedy flips within random blocks of pairs, against a trained model."""
    return _attack(noisy, rng, settings, greedy=True)


def _attack(
    noisy: Noisy, rng: np.random.Generator, settings: GrbcdSettings, *, greedy: bool
) -> Noisy:
    from noisygraph.noisegen.attacks.rbcd import has_edge_gradients, rbcd_flips
    from noisygraph.noisegen.networks import fit_gcn
    from noisygraph.zoo import fitting

    graph, (surrogate_rng, attack_rng) = noisy.writable_graph(), rng.spawn(2)
    if graph.num_classes < 2:
        raise InputError("The attack needs two classes. Build the graph with labels.")
    victim = _find_victim(noisy, settings)
    if victim is not None and has_edge_gradients(victim):
        attacked = victim
    else:
        train = graph.labelled(Split.TRAIN)
        attacked = fit_gcn(
            graph, train, surrogate_rng, settings.device, hidden=settings.hidden, conditioning=True
        )
    predictor = attacked if victim is None else victim
    logits = fitting.predict(predictor, seed=0).logits.to(attacked.graph.device)
    attack = partial(
        rbcd_flips,
        graph,
        model=attacked,
        probabilities=logits.softmax(dim=1),
        rng=attack_rng,
        greedy=greedy,
        **settings.model_dump(exclude={"victim", *AttackSettings.model_fields}),
    )
    return flip_within_budget(noisy, settings, f"{'g' if greedy else 'p'}rbcd-edges", attack).note(
        attack="direct" if attacked is victim else "transfer",
        victim=None if victim is None else victim.name,
    )


def _find_victim(noisy: Noisy, settings: GrbcdSettings) -> "Model | None":
    from noisygraph.zoo.model import Model
    from noisygraph.zoo.runs import Run, load_run

    victim = load_run(settings.victim) if isinstance(settings.victim, Path) else settings.victim
    if victim is None:
        if settings.victim_model is not None:
            raise InputError("`victim_model` belongs to a run. Name the run with `victim`.")
        return None
    if isinstance(victim, Run):
        victim = victim.restore(noisy.snapshot, model=settings.victim_model, device=settings.device)
    if not isinstance(victim, Model):
        raise InputError(f"`victim` must be a run or its folder, not {type(victim).__name__}.")
    if victim.graph.task != "nodes":
        raise InputError(
            "The snapshot has a link split, and only a node classifier can be the `victim`. "
            "Use a snapshot with a node split."
        )
    return victim


PRBCD = Noise("prbcd", prbcd, PrbcdSettings, portable=False)
GRBCD = Noise("grbcd", grbcd, GrbcdSettings, portable=False)
