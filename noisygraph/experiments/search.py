"""A search for settings, as a numbered series of fits that are scored on validation data only.

Each trial depends only on the stored outcomes before it. So a resumed search is the same as an
unbroken one, and a larger budget continues a smaller one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from noisygraph.experiments.records import Outcome, digest

if TYPE_CHECKING:
    import optuna

    from noisygraph.zoo.prediction import Score

SCORE = "validation"

_KEPT_PERCENT, _UNPRUNED_TRIALS, _FIRST_CHECK = 25.0, 3, 16


@dataclass(frozen=True)
class Search:
    """One model's search on one snapshot."""

    content_hash: str
    method: str
    defaults: Mapping[str, Any]
    space: Mapping[str, Any]
    """For each setting, a list of values or a table of `low`, `high` and `log`."""
    trials: int
    seed: int = 0
    prune: bool = False

    @property
    def budget(self) -> int:
        return self.trials if self.space else 1

    def key(self, number: int) -> str:
        parts = self.content_hash, self.method, self.defaults, self.space, self.seed, number
        return digest("pruned search" if self.prune else "search", *parts)

    def history(self, stored: Callable[[str], Outcome | None]) -> list[Outcome]:
        """The outcomes so far, up to the first that is missing."""
        outcomes: list[Outcome] = []
        while len(outcomes) < self.budget and (outcome := stored(self.key(len(outcomes)))):
            outcomes.append(outcome)
        return outcomes

    def earlier_curves(self, history: Sequence[Outcome]) -> list[dict[int, float]] | None:
        """What the pruner compares the next trial with. None if the search does not prune."""
        return [fit.best_so_far for fit in history if fit.status == "done"] if self.prune else None

    def propose(self, history: Sequence[Outcome]) -> dict[str, Any]:
        """The next settings to try: first the defaults, then those of Optuna's TPE sampler."""
        if not history:
            return dict(self.defaults)
        import optuna

        space = {name: _distribution(self.space[name]) for name in sorted(self.space)}
        seed = int(digest(self.seed, len(history))[:8], 16)
        study = _study(sampler=optuna.samplers.TPESampler(seed=seed))
        for outcome in history:
            tried = {name: _encode(self.space[name], outcome.settings.get(name)) for name in space}
            if None not in tried.values():  # The defaults may lie outside the space.
                # A failure scores 0, so that the sampler learns to avoid such settings.
                value = outcome.metrics.get(SCORE) or 0.0
                study.add_trial(optuna.create_trial(params=tried, distributions=space, value=value))
        asked = study.ask(space).params
        return {**self.defaults, **{name: _decode(self.space[name], asked[name]) for name in space}}


class Pruned(Exception):
    """Ends a fit that is unlikely to beat the earlier ones."""

    def __init__(self, best: float) -> None:
        self.best = best


class Pruner:
    """Optuna's percentile pruner, asked after 16, 32, 64 and so on validations of one fit."""

    def __init__(self, earlier_curves: Sequence[dict[int, float]]) -> None:
        import optuna

        rule = optuna.pruners.PercentilePruner(_KEPT_PERCENT, n_startup_trials=_UNPRUNED_TRIALS)
        study = _study(pruner=rule)
        for curve in earlier_curves:
            study.add_trial(optuna.create_trial(value=0.0, intermediate_values=curve))
        self._trial, self._count = study.ask(), 0
        self.best = 0.0
        self.best_so_far: dict[int, float] = {}

    def __call__(self, score: "Score") -> None:
        """Take the next validation score, and raise `Pruned` if the fit should stop."""
        self._count += 1
        self.best = max(self.best, score.value)
        if self._count == _FIRST_CHECK << len(self.best_so_far):
            self.best_so_far[self._count] = self.best
            self._trial.report(self.best, self._count)
            if self._trial.should_prune():
                raise Pruned(self.best)


def best_of(history: Sequence[Outcome]) -> Outcome:
    """The earliest fit with the best score. If none finished, the first."""
    return max(history, key=lambda fit: (fit.status == "done", fit.metrics.get(SCORE) or 0.0))


def _study(**parts: Any) -> "optuna.Study":
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", **parts)
    optuna.logging.set_verbosity(verbosity)
    return study


def _distribution(values: Any) -> Any:
    from optuna import distributions

    if isinstance(values, list):
        return distributions.CategoricalDistribution(range(len(values)))
    whole = isinstance(values["low"], int)
    return (distributions.IntDistribution if whole else distributions.FloatDistribution)(**values)


def _encode(values: Any, value: Any) -> float | None:
    """A value as Optuna gets it, or None. A choice may be a list, so it goes by its position."""
    if isinstance(values, list):
        return values.index(value) if value in values else None
    is_inside = isinstance(value, int | float) and values["low"] <= value <= values["high"]
    return value if is_inside else None


def _decode(values: Any, encoded: Any) -> Any:
    return values[encoded] if isinstance(values, list) else encoded
