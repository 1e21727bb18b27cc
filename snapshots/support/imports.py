"""The user's own modules that a Python file imports, found without running them."""

import ast
import importlib.util
import site
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


def is_local(name: str, file: str | Path | None) -> bool:
    """Whether a module is the user's source: not Python's, not an installed package's, not ours."""
    if file is None or Path(file).suffix != ".py" or name.partition(".")[0] == "noisygraph":
        return False
    return not any(Path(file).resolve().is_relative_to(folder) for folder in _library_folders())


def local_imports(modules: Mapping[str, Path], folder: Path) -> dict[str, Path]:
    """`modules` and every local module that they import at any depth, by name.

    Imports inside functions count. As for a script, `folder` is searched first.
    """
    found, unread = dict(modules), list(modules)
    while unread:
        name = unread.pop()
        for imported in _imported_names(name, found[name]):
            for part, file in _local_files(imported, folder):
                if part not in found:
                    found[part] = file
                    unread.append(part)
    return found


def _imported_names(name: str, file: Path) -> Iterator[str]:
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # Importing it reports the error, with its line.
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases, level=level):
                with suppress(ImportError):
                    parent = importlib.util.resolve_name("." * level + (module or ""), package)
                    yield from (f"{parent}.{alias.name}" for alias in aliases)
            case ast.Call(
                func=ast.Attribute(attr="import_module")
                | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(imported)), *_],
            ):
                yield imported


def _local_files(name: str, folder: Path) -> Iterator[tuple[str, Path]]:
    """The local files that `import a.b.c` runs: those of a, a.b and a.b.c."""
    prefix, *rest = name.split(".")
    spec = _top_level(prefix, folder)
    while spec is not None:
        if spec.origin is not None:  # A folder with no __init__.py has none.
            if not is_local(prefix, spec.origin):
                return
            yield prefix, Path(spec.origin).resolve()
        if not rest or spec.submodule_search_locations is None:
            return
        prefix += f".{rest[0]}"
        spec = PathFinder.find_spec(rest.pop(0), list(spec.submodule_search_locations))


def _top_level(name: str, folder: Path) -> ModuleSpec | None:
    beside = PathFinder.find_spec(name, [str(folder)])
    if beside is None or beside.origin is None:
        with suppress(ImportError, ValueError):
            elsewhere = importlib.util.find_spec(name)
            if elsewhere is not None and (beside is None or elsewhere.origin is not None):
                return elsewhere
    return beside


@cache
def _library_folders() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [Path(folder).resolve() for folder in folders]
