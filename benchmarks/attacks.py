"""How much accuracy a trained model loses to PR-BCD and GR-BCD, directly and by transfer.

    python benchmarks/attacks.py processed/cora [--models gcn sieve] [--attacks random prbcd]

Each seed draws its own split, model and attack. The model is fitted once, on the clean graph.
"""

import argparse
import time

import pandas as pd

import noisygraph as ng

PYG_DEFAULTS = {"loss": "prob_margin", "steps": 125, "block_size": 100_000, "lr": 1000, "bend": 0}
# Each attack's noise, whether it is given the victim, and its settings.
ATTACKS: dict[str, tuple[str, bool, dict[str, object]]] = {
    "random": ("edges", False, {}),
    "prbcd": ("prbcd", True, {}),
    "prbcd-transfer": ("prbcd", False, {}),
    "prbcd-pyg-defaults": ("prbcd", True, dict(PYG_DEFAULTS)),
    "grbcd": ("grbcd", True, {}),
    "grbcd-transfer": ("grbcd", False, {}),
}


def measure(
    snapshot: ng.Snapshot, model: str, attacks: list[str], rate: float, seed: int
) -> list[dict[str, object]]:
    clean = ng.split(snapshot, scheme="1:1:8", seed=seed)
    run = ng.train(clean, model, seed=seed, device="cpu")
    before, rows = 100 * (run.metrics["test_accuracy"] or 0), []
    for name in attacks:
        noise, has_victim, settings = ATTACKS[name]
        start = time.process_time()
        options = settings | ({"victim": run} if has_victim else {})
        attacked = ng.corrupt(clean, noise=noise, rate=rate, seed=seed, **options)
        seconds = time.process_time() - start
        after = 100 * (run.evaluate(attacked, device="cpu").metrics["test_accuracy"] or 0)
        kind = attacked.provenance.recipe[-1].notes.get("attack", "")
        names = {"model": model, "attack": name, "kind": kind}
        rows.append(names | {"clean": before, "lost": before - after, "CPU seconds": seconds})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("snapshot")
    parser.add_argument("--models", nargs="+", default=["gcn"])
    parser.add_argument("--attacks", nargs="+", choices=ATTACKS, default=list(ATTACKS))
    parser.add_argument("--rate", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    snapshot = ng.load(arguments.snapshot)
    results = pd.DataFrame(
        row
        for model in arguments.models
        for seed in arguments.seeds
        for row in measure(snapshot, model, arguments.attacks, arguments.rate, seed)
    )
    groups = results.groupby(["model", "attack", "kind"], sort=False)
    table = groups.mean().assign(by_seed=groups["lost"].agg(lambda lost: lost.round(1).tolist()))
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
