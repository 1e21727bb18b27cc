"""GCN and PRINGLE beside plain PyG, in one run.

    python benchmarks/training.py PLAIN_MODELS.py TABLES_DIR... [--threads N]

PLAIN_MODELS.py has `fit(folder, name, epochs)`, which returns its `fit_seconds`. Each TABLES_DIR
holds nodes.parquet and edges.parquet. Both sides run once to warm up, have the same widths and
settings, and validate every epoch. Times include preparation.
"""

import runpy
from pathlib import Path
from typing import Any

import torch
from harness.measuring import parser_for

import noisygraph as ng

CASES: dict[str, tuple[int, dict[str, Any]]] = {
    "gcn": (200, {}),
    "pringle": (40, {"preset": "cora-fdgn50"}),
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("yardstick")
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    plain_fit = runpy.run_path(options.yardstick)["fit"]
    print("| Graph | Model | Plain PyG, ms an epoch | noisygraph | Ratio |\n|---|---|--:|--:|--:|")
    for folder in options.tables:
        snapshot = ng.build_tables(nodes=folder / "nodes.parquet", edges=folder / "edges.parquet")
        for model, (epochs, settings) in CASES.items():
            for count in (3, epochs):
                plain = plain_fit(folder, model, count)["fit_seconds"] / count
                run = ng.train(snapshot, model, device="cpu", epochs=count, patience=0, **settings)
                ours = run.record.fit_seconds / count
            print(
                f"| {folder.name} | {model} | {1e3 * plain:.1f} | {1e3 * ours:.1f} "
                f"| {plain / ours:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
