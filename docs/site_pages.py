"""MkDocs hooks for the pages that have no file in docs/: the home page and the API reference."""

import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import noisygraph

ROOT = Path(__file__).parents[1]
FROM_THE_ROOT = {
    "index.md": "README.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CITATION.cff": "CITATION.cff",
    "LICENSE": "LICENSE",
}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {page: _seen_from_docs(ROOT / name) for page, name in FROM_THE_ROOT.items()}
    classes = {name for name in noisygraph.__all__ if name[0].isupper()}
    pages["api/functions.md"] = _reference("Functions", set(noisygraph.__all__) - classes)
    pages["api/classes.md"] = _reference("Classes", classes)
    for page, content in pages.items():
        files.append(File.generated(config, page, content=content))
    return files


def _seen_from_docs(file: Path) -> str:
    return re.sub(r"""(\]\(|src=")docs/""", r"\1", file.read_text(encoding="utf-8"))


def _reference(title: str, names: set[str]) -> str:
    entries = "".join(f"\n::: noisygraph.{name}\n" for name in sorted(names))
    return f"# {title}\n\nThe examples follow `import noisygraph as ng`.\n{entries}"


class Examples(griffe.Extension):
    """Griffe shows a doctest as code only under the heading "Examples"."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
