"""Users' own models and noises, each in a Python file that the user names."""

import hashlib
import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from noisygraph.snapshots.support.errors import InputError, unknown_name


def is_plugin(spec: str) -> bool:
    """Whether `spec` has the form `FILE.py` or `FILE.py:NAME`."""
    return spec.endswith(".py") or ".py:" in spec


def load_plugin(spec: str, what: str, accepts: Callable[[Any], bool]) -> Any:
    """Run the file of `FILE.py[:NAME]` and return the one object in it that `accepts` takes.

    This runs code, so `spec` must come from the user and never from a stored folder.
    """
    stem, _, name = spec.rpartition(".py:") if ".py:" in spec else (spec[:-3], "", "")
    module = _import_file(Path(f"{stem}.py"))
    found = {key: value for key, value in vars(module).items() if accepts(value)}
    if name:
        if name not in found:
            raise unknown_name(what, name, found)
        return found[name]
    # A class that the file only imports, to build on it, is not a candidate.
    own = {
        key: value
        for key, value in found.items()
        if not isinstance(value, type) or value.__module__ == module.__name__
    }
    if not own:
        raise InputError(f"{spec} defines no {what}. See the docs for an example.")
    if len(own) > 1:
        raise InputError(f"{spec} defines {', '.join(own)}. Name one {what}, as {spec}:NAME.")
    return own.popitem()[1]


def _import_file(file: Path) -> ModuleType:
    if not file.is_file():
        raise InputError(f"{file} does not exist. Check the path.")
    source = file.read_bytes()
    name = "noisygraph_plugin_" + hashlib.sha256(bytes(file.resolve()) + source).hexdigest()[:16]
    if name not in sys.modules:
        spec = importlib.machinery.ModuleSpec(name, None, origin=str(file))
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        module.__file__ = str(file)
        try:
            exec(compile(source, file, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(file)]
            place = f"{file}, line {lines[-1]}" if lines else str(file)
            raise InputError(f"{place}: {type(error).__name__}: {error}. Mend it.") from error
    return sys.modules[name]
