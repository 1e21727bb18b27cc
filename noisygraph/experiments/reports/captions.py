"""What a reader must know to judge a table or a chart."""

from collections.abc import Iterable

import pandas as pd

from noisygraph.experiments.records import Cell, ResolvedPlan

TRANSFER, OUTDATED = "†", "‡"

_ORIGINS = {
    "defaults": "defaults",
    "preset": "a paper's preset",
    "changed preset": "a paper's preset, changed by the plan",
    "plan": "fixed by the plan",
    "unknown": "as the plan gave them, untuned",
}


def fairness_notes(plan: ResolvedPlan, trials: pd.DataFrame, *, marks: bool = False) -> list[str]:
    """How each model was set and attacked. With `marks`, they explain a table's signs."""
    settings = trials.groupby(trials.cell.map(lambda cell: _settings(plan, cell)), sort=False)
    ways = [f"{way} ({_models(own.model, trials)})" for way, own in settings]
    notes = [f"Settings: {'; '.join(ways)}."]
    attacked = {
        "direct": "were run on the fitted model itself",
        "transfer": "were transferred from a surrogate GCN" + f" ({TRANSFER})" * marks,
    }
    if attacks := [
        f"{attacked[str(way)]} for {_models(own.model, trials)}"
        for way, own in trials.groupby("attack")
    ]:
        notes.append(f"Attacks {', and '.join(attacks)}.")
    if trials.outdated.any():
        changed = _models(trials.model[trials.outdated], trials)
        notes.append(
            f"The code behind results of {changed} has since changed{f' ({OUTDATED})' * marks}; "
            "run the sweep again to replace them."
        )
    return notes


def _settings(plan: ResolvedPlan, cell: Cell) -> str:
    if not cell.space:
        return _ORIGINS[cell.origin] + ", with nothing to tune" * bool(plan.tune)
    pruned = ", with early pruning," * plan.prune
    start = f", from {_ORIGINS[cell.origin]}" * (cell.origin in ("preset", "changed preset"))
    return f"{plan.tune} tuning trials{pruned} on each snapshot's validation set{start}"


def _models(some: Iterable[str], trials: pd.DataFrame) -> str:
    names = list(dict.fromkeys(some))
    return "all models" if len(names) == trials.model.nunique() > 1 else ", ".join(names)
