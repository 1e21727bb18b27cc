"""Which of a stored plan's results came from code that has since changed."""

import hashlib
from functools import cache
from pathlib import Path

import noisygraph.noisegen
import noisygraph.zoo
from noisygraph.experiments.folder import Folder
from noisygraph.experiments.records import Cell, Choice, Outcome, ResolvedPlan
from noisygraph.snapshots.storage import load
from noisygraph.snapshots.support.folders import checksum
from noisygraph.zoo.conditioning import Conditioning


@cache
def library_digest() -> str:
    """A digest of the models' and noises' source. If it matches, torch need not be loaded."""
    folders = (Path(package.__path__[0]) for package in (noisygraph.zoo, noisygraph.noisegen))
    files = (file for folder in folders for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:32]


def is_format_1(outcome: Outcome) -> bool:
    """Whether it is a fit from before models had versions and features were conditioned."""
    return outcome.status == "done" and not outcome.model


class CodeCheck:
    """Compares a plan's record of its code with what is here now. It runs none of the user's."""

    def __init__(self, plan: ResolvedPlan, folder: Folder) -> None:
        self._same_library = plan.library == library_digest()
        # A file that is gone says nothing: the sweep may have been copied to another machine.
        home = folder.path
        self._checksum = cache(lambda file: (home / file).is_file() and checksum(home / file))
        self._is_conditioned = cache(
            lambda key: bool(Conditioning.fit(load(folder.snapshot(key)).graph))
        )

    def had_other_inputs(self, outcome: Outcome, snapshot: str) -> bool:
        """Whether it saw raw features where a fit would now see conditioned ones."""
        return is_format_1(outcome) and self._is_conditioned(snapshot)

    def is_outdated(self, cell: Cell, seed: int, outcome: Outcome) -> bool:
        if outcome.status != "done":
            return False
        return self._has_changed(cell) or self.had_other_inputs(
            outcome, cell.training_snapshot(seed)
        )

    def _has_changed(self, cell: Cell) -> bool:
        files = cell.model.files | cell.noise.files
        if any(self._checksum(file) not in (False, sha256) for file, sha256 in files.items()):
            return True
        if self._same_library:
            return False
        from noisygraph.noisegen.registry import NOISES
        from noisygraph.zoo.registry import find_model, model_names

        models, noises = _versions(cell.model, cell.method), _versions(cell.noise, cell.noise.name)
        return any(
            find_model(name).version != models[name] for name in models.keys() & model_names()
        ) or any(NOISES[name].version != noises[name] for name in noises.keys() & NOISES)


def _versions(choice: Choice, name: str) -> dict[str, int]:
    return {name: 1} if choice.versions is None else choice.versions
