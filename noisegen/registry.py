"""The list of noises. The command line, the docs and the property tests all read it."""

from typing import Any, TypeAlias

from noisygraph.noisegen.kinds import (
    adaptive,
    attacks,
    fdgn,
    fraud,
    independent,
    instance_dependent,
    label_file,
)
from noisygraph.noisegen.noise import Noise
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.plugins import is_plugin, load_plugin

NoiseLike: TypeAlias = Noise[Any] | PathLike

_BUILT_IN: tuple[Noise[Any], ...] = (
    fdgn.FDGN,
    fdgn.FSDGN,
    fraud.FRAUD,
    fraud.LABELLER,
    independent.FEATURES,
    independent.EDGES,
    independent.LABELS_UNIFORM,
    independent.LABELS_PAIR,
    instance_dependent.LABELS_FEATURE,
    instance_dependent.LABELS_TOPOLOGY,
    instance_dependent.LABELS_CONFIDENCE,
    label_file.LABELS_FILE,
    independent.SIMULTANEOUS,
    attacks.META_SELF,
    attacks.META_TRAIN,
    attacks.MINMAX,
    adaptive.PRBCD,
    adaptive.GRBCD,
)
NOISES = {noise.name: noise for noise in _BUILT_IN}


def find_noise(noise: NoiseLike) -> Noise[Any]:
    """A noise by its name, from a user's Python file, or as it is."""
    found = noise if isinstance(noise, Noise) else _look_up(str(noise))
    if NOISES.get(found.name, found) is not found:
        raise InputError(
            f"A built-in noise is named {found.name!r}, and a recipe could not tell the two "
            "apart. Give yours another name."
        )
    return found


def _look_up(name: str) -> Noise[Any]:
    if is_plugin(name):
        plugin: Noise[Any] = load_plugin(name, "noise", lambda value: isinstance(value, Noise))
        return plugin
    if name.lower() not in NOISES:
        raise unknown_name("noise", name, NOISES)
    return NOISES[name.lower()]
