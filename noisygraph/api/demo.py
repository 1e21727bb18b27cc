"""The whole job in one call, on a simulated marketplace."""

import tempfile
from pathlib import Path
from typing import Any

from noisygraph.api.amazon import build_amazon, simulate_marketplace
from noisygraph.api.noise import corrupt
from noisygraph.api.train import train
from noisygraph.snapshots.support.folders import PathLike, write_manifest
from noisygraph.snapshots.support.outputs import write_folder
from noisygraph.snapshots.support.progress import track

# GSNN's defaults train for 1,000 epochs. Its authors' settings stop early.
_MODELS: dict[str, dict[str, Any]] = {
    "gcn": {},
    "pringle": {},
    "gsnn-m": {"preset": "authors"},
    "sieve": {},
}


def demo(*, out: PathLike | None = None, force: bool = False) -> dict[str, Any]:
    """Simulate review dumps, build their graph, add fraudsters, and train four models.

    Args:
        out: A folder for the dumps, both snapshots and the runs. By default, nothing is kept.
        force: Whether to replace an earlier demo in `out`.

    Returns:
        The graph's sizes, and under `results` each model's test accuracy on the clean and on the
        noisy graph.

    Example:
        >>> ng.demo()["results"][0]["model"]
        'gcn'
    """
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            return _run(Path(scratch))
    with write_folder(out, "demo", force=force) as folder:
        outcome = _run(folder)
        write_manifest(folder, "demo", 1, outcome)
    return outcome


def _run(folder: Path) -> dict[str, Any]:
    reviews, meta = simulate_marketplace(folder / "raw", reviews=24_000, products=2_000)
    clean = build_amazon(reviews=reviews, meta=meta, out=folder / "clean")
    noisy = corrupt(clean, noise="fraud", fraudsters=40, out=folder / "noisy")
    results = []
    for model in track(list(_MODELS), "Training on the clean and the noisy graph"):
        row: dict[str, object] = {"model": model}
        for name, snapshot in {"clean": clean, "noisy": noisy}.items():
            run = train(snapshot, model, out=folder / "runs" / f"{model}-{name}", **_MODELS[model])
            row[name] = run.metrics["test_accuracy"]
        results.append(row)
    return {
        "simulated": True,
        "nodes": clean.graph.num_nodes,
        "edges": clean.graph.num_edges,
        "fake_edges": noisy.graph.num_edges - clean.graph.num_edges,
        "wrong_labels": int((noisy.graph.labels != clean.graph.labels).sum()),
        "results": results,
    }
