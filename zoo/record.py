"""What a run and a sweep store about a fit. Reading it does not need torch."""

from dataclasses import dataclass, field
from typing import Any

Metrics = dict[str, float | None]

BUILT_IN = "built in"


@dataclass(frozen=True)
class Record:
    """What was run, and how it did. A sweep's `Outcome` extends it, and may leave fields unset."""

    model: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    snapshot: str = ""
    content_hash: str = ""
    device: str | None = None
    metrics: Metrics = field(default_factory=dict)
    epochs: int = 0
    """The number of epochs that the last stage ran."""
    fit_seconds: float | None = None
    """The time of preparation, training, selection and the prediction."""
    notes: dict[str, Any] = field(default_factory=dict)
    version: int = 1
    """The model's `version`."""
    code: str | None = None
    """`BUILT_IN`, the fingerprint of a user's code, or None if no file identifies that code."""
    conditioning: dict[str, int] = field(default_factory=dict)
    """How many feature columns were scaled, centred and so on before the model saw them."""
    all_labels: bool = False
    """Whether it was fitted on every known label, and so has no validation or test score."""
