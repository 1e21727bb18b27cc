"""Each method's time beside its authors' program.

    python benchmarks/models.py processed/cora-fdgn30

The authors' programs are not run here. Their times were recorded as multiples of a plain PyG
GCN's, on one thread, so that GCN is timed again in this run and serves as the unit.
Times are CPU time.
"""

import statistics
from functools import partial
from typing import Any

import torch
from baselines import plain_models
from harness.measuring import parser_for, timed

import noisygraph

UNIT_EPOCHS = 200
# Model, settings, and the cost of one of the authors' epochs in epochs of the plain GCN.
CASES: list[tuple[str, dict[str, Any], float]] = [
    ("gsnn-m", {"preset": "attack", "epochs": 200}, 2.2),
    ("evennet", {"epochs": 62}, 3.6),
    ("airgnn", {"epochs": 505}, 3.2),
    ("nrgnn", {"epochs": 200}, 15.1),
    ("rtgnn", {"epochs": 200}, 29.0),
    ("rsgnn", {"epochs": 200}, 26.0),
    ("stable", {"epochs": 200, "contrast_epochs": 217, "contrast_patience": 0}, 17.9),
    ("wsgnn", {"epochs": 5}, 860.0),
    ("rgcn", {"preset": "deeprobust", "epochs": 200}, 7.7),
    ("prognn", {"epochs": 4}, 542.0),
    ("g3nn", {"epochs": 590}, 6.6),
]


def time_models(snapshot: noisygraph.Snapshot) -> None:
    torch.set_num_threads(1)
    plain_fit = partial(plain_models.fit, snapshot.to_pyg(), "gcn")
    plain_fit(5)
    noisygraph.train(noisygraph.planted(), "gcn", epochs=2)  # Imports are not timed.
    unit = timed(partial(plain_fit, UNIT_EPOCHS))[1] / UNIT_EPOCHS
    print(f"Plain PyG GCN: {1e3 * unit:.1f} ms an epoch")
    print("| Model | ms an epoch | × plain GCN | Authors' × plain GCN | Ratio |")
    print("|---|--:|--:|--:|--:|")
    ratios = []
    for model, settings, theirs in CASES:
        fit = partial(noisygraph.train, snapshot, model, device="cpu", patience=0, **settings)
        ours = timed(fit)[1] / settings["epochs"] / unit
        ratios.append(theirs / ours)
        figures = f"{1e3 * ours * unit:.1f} | {ours:.2f} | {theirs:g} | {ratios[-1]:.1f}"
        print(f"| `{model}` | {figures} |", flush=True)
    print(f"Geometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("snapshot", type=noisygraph.load)
    time_models(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
