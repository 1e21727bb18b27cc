"""Users' own models and noises: loading them, and telling versions of their code apart."""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import checksum
from noisygraph.snapshots.support.imports import is_local, local_imports

_FILE = re.compile(r"(?P<file>.+\.py)(?::(?P<member>\w+))?", re.DOTALL)
_MODULE = re.compile(r"(?P<module>[^\W\d]\w*(?:\.\w+)*):(?P<member>[^\W\d]\w*)")


@dataclass(frozen=True)
class Code:
    """The code behind a user's class, function or noise."""

    fingerprint: str
    """It changes with any of the files, and not with the folder that holds them."""
    files: dict[str, str]
    """The checksum, by path, of its file and of every local module that this imports."""


@dataclass(frozen=True)
class _Loaded:
    module: ModuleType
    modules: dict[str, ModuleType]
    """It and the local modules that it imported, by name."""
    files: dict[str, str]


_loaded: dict[Path, _Loaded] = {}
_code_by_id: dict[int, tuple[object, Code]] = {}
"""What `load_plugin` has returned. Holding each object keeps its id from being reused."""
_first_seen: dict[str, tuple[object, str]] = {}
"""For a file that the caller imported: the spec of that import, and the file's checksum then."""


def is_plugin(spec: str) -> bool:
    """Whether `spec` has the form `FILE.py`, `FILE.py:NAME` or `MODULE:NAME`."""
    return bool(_FILE.fullmatch(spec) or _MODULE.fullmatch(spec))


def relative_to(spec: str, folder: Path) -> str:
    """`spec` as it is meant in a file of `folder`. A built-in name stays as it is."""
    if _FILE.fullmatch(spec):
        return str(folder / Path(spec).expanduser())
    if match := _MODULE.fullmatch(spec):
        path = folder.joinpath(*match["module"].split("."))
        for file in (path / "__init__.py", path.with_suffix(".py")):
            if file.is_file():
                return f"{file}:{match['member']}"
    return spec


def load_plugin(spec: str, what: str, accepts: Callable[[Any], bool]) -> Any:
    """The object that `FILE.py[:NAME]` or `MODULE:NAME` names, among those that `accepts` takes.

    A file may import its neighbours, and runs again once it or any of them has been edited.
    This runs code, so `spec` must come from the user and never from a stored folder.
    """
    spec = relative_to(spec, Path())
    if match := _FILE.fullmatch(spec):
        loaded = _load_file(Path(match["file"]))
    elif match := _MODULE.fullmatch(spec):
        loaded = _load_module(match["module"])
    else:
        raise InputError(f"{spec!r} names no {what}. Write FILE.py, FILE.py:NAME or MODULE:NAME.")
    found = {name: value for name, value in vars(loaded.module).items() if accepts(value)}
    member = match["member"] or _only_member(spec, what, found, loaded.module)
    if member not in found:
        raise unknown_name(what, member, found)
    if loaded.files:
        _code_by_id[id(found[member])] = found[member], _code(member, loaded.files)
    return found[member]


def code_of(target: Any) -> Code | None:
    """The code of what `load_plugin` returned, or of any class or function.

    None if no file identifies it: for a closure, a class from a factory or a notebook, or a
    module that was edited after it was imported. Such code must never be given stored results.
    """
    if id(target) in _code_by_id:
        return _code_by_id[id(target)][1]
    module = sys.modules.get(getattr(target, "__module__", ""))
    member, file = getattr(target, "__qualname__", ""), getattr(module, "__file__", None)
    if module is None or file is None or not Path(file).is_file():
        return None
    if vars(module).get(member) is not target or "get_ipython" in vars(module):
        return None
    name = module.__name__
    if not is_local(name, file):
        release = getattr(sys.modules[name.partition(".")[0]], "__version__", "")
        return _code(f"{member} {release}", {file: checksum(file)})
    modules = local_imports({name: Path(file).resolve()}, _import_root(Path(file))[0])
    if any(_edited_since_import(*each) for each in modules.items()):
        return None
    state = _script_state(target) if name == "__main__" else ""
    return _code(member + state, _checksums(modules))


def fingerprint(target: Any) -> str | None:
    """The fingerprint of `code_of(target)`, or None if no file identifies its code."""
    code = code_of(target)
    return None if code is None else code.fingerprint


def _code(member: str, files: dict[str, str]) -> Code:
    # The first file is the target's own. It may be renamed; the others are imported by name.
    (_, own), *imported = files.items()
    parts = [member, own, *sorted(f"{Path(file).name} {digest}" for file, digest in imported)]
    return Code(hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32], files)


def _checksums(modules: Mapping[str, Path]) -> dict[str, str]:
    return {str(file): checksum(file) for file in modules.values()}


def _only_member(spec: str, what: str, found: Mapping[str, Any], module: ModuleType) -> str:
    """The one candidate that the file itself defines. Functions count only if nothing else does."""
    own = [
        name
        for name, value in found.items()
        if not hasattr(value, "__qualname__") or value.__module__ == module.__name__
    ]
    own = [name for name in own if not inspect.isfunction(found[name])] or own
    if not own:
        raise InputError(f"{spec} defines no {what}. See the docs for an example.")
    if len(own) > 1:
        raise InputError(f"{spec} defines {', '.join(own)}. Name one {what}, as {spec}:NAME.")
    return own[0]


def _load_module(name: str) -> _Loaded:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        raise InputError(f"There is no module {name}. Install it, or name a file as FILE.py:NAME.")
    if spec.origin and is_local(name, spec.origin):
        return _load_file(Path(spec.origin))
    return _Loaded(importlib.import_module(name), {}, {})


def _load_file(given: Path) -> _Loaded:
    if not given.is_file():
        raise InputError(f"{given} does not exist. Check the path.")
    file = given.resolve()
    root, package = _import_root(file)
    # The paths stay, for late imports. The file's own folder goes last, so that a package's
    # `types.py` does not hide Python's.
    others = [entry for entry in sys.path if entry != str(root)]
    sys.path[:] = dict.fromkeys([str(root), *others, str(file.parent)])
    # Another folder's `layers` must not stand in for this one's.
    for other in _loaded.values():
        for name, module in other.modules.items():
            if sys.modules.get(name) is module and not name.startswith("noisygraph_plugin_"):
                del sys.modules[name]
    loaded = _loaded.get(file)
    if loaded is None or not all(_has_checksum(*each) for each in loaded.files.items()):
        loaded = _loaded[file] = _run(given, root, package)
    sys.modules.update(loaded.modules)
    return loaded


def _run(given: Path, root: Path, package: str) -> _Loaded:
    file = given.resolve()
    unique = "noisygraph_plugin_" + hashlib.sha256(bytes(file)).hexdigest()[:16]
    name = package if file.stem == "__init__" else f"{package}.{file.stem}" if package else unique
    importlib.invalidate_caches()
    modules = local_imports({name: file}, root)
    for imported, source in modules.items():
        if is_local(imported, getattr(sys.modules.get(imported), "__file__", None)):
            del sys.modules[imported]
        with suppress(OSError):  # Bytecode misses an edit of the same size within a second.
            Path(importlib.util.cache_from_source(source)).unlink()
    before = set(sys.modules)
    try:
        if package:
            importlib.import_module(name)
        else:
            spec = importlib.machinery.ModuleSpec(name, None, origin=str(file))
            sys.modules[name] = importlib.util.module_from_spec(spec)
            sys.modules[name].__file__ = str(file)
            exec(compile(file.read_bytes(), file, "exec"), vars(sys.modules[name]))
    except Exception as error:
        sys.modules.pop(name, None)
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        place = f"{given}, line {lines[-1]}" if lines else str(given)
        raise InputError(f"{place}: {type(error).__name__}: {error}. Fix it.") from error
    # Running it shows what reading cannot: imports by a computed name, or from a changed path.
    new = {each: sys.modules[each] for each in sorted(set(sys.modules) - before)}
    origins = {
        each: getattr(module, "__dict__", {}).get("__file__") for each, module in new.items()
    }
    own = {
        each: Path(origin).resolve()
        for each, origin in origins.items()
        if origin and is_local(each, origin) and Path(origin).is_file()
    }
    modules = local_imports(modules | own, root)
    packages = {each.partition(".")[0] for each in modules}
    kept = {each: module for each, module in new.items() if each.partition(".")[0] in packages}
    return _Loaded(sys.modules[name], kept, _checksums(modules))


def _import_root(file: Path) -> tuple[Path, str]:
    """The folder that a file's imports start from, and the package that it is in, if any."""
    root, parts = file.resolve().parent, list[str]()
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    return root, ".".join(parts)


def _has_checksum(file: str, expected: str) -> bool:
    return Path(file).is_file() and checksum(file) == expected


def _edited_since_import(name: str, file: Path) -> bool:
    if (module := sys.modules.get(name)) is None:
        return False
    spec, digest = _first_seen.get(str(file), (False, ""))
    if spec is module.__spec__:  # Reloading a module replaces its spec.
        return digest != checksum(file)
    cached = Path(getattr(module, "__cached__", None) or file)
    if cached.exists() and cached.stat().st_mtime < file.stat().st_mtime:
        return True
    _first_seen[str(file)] = module.__spec__, checksum(file)
    return False


def _script_state(target: Any) -> str:
    """What tells apart classes that one script redefines, or whose globals it changes."""
    members = [target, *vars(target).values()]
    state: list[object] = [each for each in members if isinstance(each, int | float)]
    for function in filter(inspect.isfunction, members):
        read = [function.__globals__.get(name) for name in function.__code__.co_names]
        values = [*read, *(function.__defaults__ or ())]
        plain = [value for value in values if isinstance(value, int | float | str)]
        state.append((function.__code__.co_firstlineno, plain))
    return repr(state)
