"""Finding what is wrong with a snapshot."""

from noisygraph.api.folders import check_outputs
from noisygraph.auditing.cleaning import cleaned
from noisygraph.auditing.judging import judge
from noisygraph.auditing.result import Audit
from noisygraph.auditing.scoring import summarise
from noisygraph.auditing.tables import edge_and_row_tables, label_table
from noisygraph.snapshots.storage import SnapshotLike, load, save
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.settings import check_seed
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.trust.embedding import balanced

__all__ = ["Audit", "audit"]


def audit(
    snapshot: SnapshotLike,
    *,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    clean: PathLike | None = None,
    force: bool = False,
) -> Audit:
    """Rank a snapshot's labels, edges and feature rows by suspicion. It needs no ground truth.

    `out` saves the tables, a page and a list of the flagged labels. `clean` saves a cleaned
    snapshot, which is fitted without test labels and leaves them and the held-out links alone.
    """
    seed, chosen = check_seed(seed), choose_device(device)
    check_outputs(snapshot, {"--out": out, "--clean": clean}, force)
    snapshot = load(snapshot)
    graph = snapshot.graph.replace(features=balanced(snapshot.graph.features))
    found = judge(graph, seed, chosen)
    result = Audit(
        snapshot,
        seed,
        label_table(graph, found),
        *edge_and_row_tables(graph, found),
        figures=summarise(snapshot, found),
        cleaned=None if clean is None else cleaned(snapshot, seed=seed, device=device),
    )
    if out is not None:
        result.save(out, force=force)
    if clean is not None and result.cleaned is not None:
        save(result.cleaned, clean, force=force)
    return result
