"""Typed settings, shared by recipes, noises and models."""

from collections.abc import Mapping
from numbers import Integral
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from noisygraph.snapshots.support.errors import InputError, unknown_name

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """Frozen, validated options. A docstring under a field describes it to users.

    Example:
        >>> class HubSettings(ng.Settings):
        ...     hubs: int = 3
        >>> HubSettings.parse({"hubs": "5"}).hubs
        5
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        """Validate users' values, and raise `InputError` for a bad one.

        Args:
            values: Settings by name. They may be strings from the command line.

        Returns:
            The settings, with defaults for the rest.
        """
        named = {name.replace("-", "_"): value for name, value in values.items()}
        for name in named:
            if name not in cls.model_fields:
                raise unknown_name("setting", name, cls.model_fields)
        try:
            return cls.model_validate(named)
        except ValidationError as error:
            raise InputError(f"Bad setting: {_explain(error)}.") from None

    @classmethod
    def describe(cls) -> dict[str, dict[str, object]]:
        """Each setting's default (None if it is required) and description."""
        return {
            name: {
                "default": None if field.is_required() else field.default,
                "description": field.description,
            }
            for name, field in cls.model_fields.items()
        }


def _explain(error: ValidationError) -> str:
    """Pydantic's findings on one line."""
    findings = []
    for finding in error.errors():
        place = ".".join(map(str, finding["loc"]))
        if place and finding["type"] != "missing":
            place = f"{place}={finding['input']!r:.60}"
        message = finding["msg"].removeprefix("Value error, ").rstrip(".")
        findings.append(f"{place}: {message}" if place else message)
    return "; ".join(findings)


def check_seed(seed: int) -> int:
    """Refuse a seed that NumPy, torch or scikit-learn would not take."""
    if not isinstance(seed, Integral):
        raise InputError(f"The seed {seed!r:.40} is not a whole number. Give one such as 0.")
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed {seed} is out of range. Give one from 0 to {2**32 - 1}.")
    return int(seed)
