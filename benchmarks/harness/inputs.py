"""Simulated inputs for every command, in each layout that a builder reads."""

import gzip
import pickle
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

import noisygraph
from noisygraph import Graph, Split
from noisygraph.builders.sources import SOURCES
from noisygraph.snapshots.graph import SPLIT_NAMES


def write_inputs(folder: Path, size: float) -> None:
    """Write `size` times a graph like Cora, and as many times a dump of 70,000 reviews."""
    shape = {"nodes": round(2485 * size), "edges": round(5069 * size), "classes": 7}
    clean = noisygraph.planted(features=1433, words=18, **shape)
    dense = noisygraph.planted(features=128, words=0, **shape)
    noisygraph.save(clean, folder / "clean")
    noisygraph.save(dense, folder / "dense")
    noisygraph.corrupt(clean, noise="fdgn", out=folder / "noisy")
    _write_parquet_tables(dense.graph, folder)
    _write_csv_tables(clean.graph, folder)
    _write_runs(clean.graph, folder)
    dump = noisygraph.simulate_marketplace(
        folder / "dump", reviews=round(70_000 * size), products=round(6_000 * size)
    )
    _write_shop(*dump, folder)
    _write_sweep(folder, seeds=max(2, round(10 * size)))

    raw = folder / "raw"
    raw.mkdir()
    for source in SOURCES.values():
        files = [raw / name for name in source.files]
        match source.layout:
            case "amazon":
                for file, original in zip(files, dump, strict=True):
                    file.hardlink_to(original)
            case "npz":
                _write_npz(clean.graph, *files)
            case "platonov":
                _write_platonov(dense.graph, *files)
            case "planetoid":
                _write_planetoid(clean.graph, files)
            case "ogb":
                _write_ogb(dense.graph, *files)


def _write_parquet_tables(graph: Graph, folder: Path) -> None:
    """nodes.parquet, with a list of features in each row, and edges.parquet."""
    values = graph.features.toarray().ravel()
    features = pa.FixedSizeListArray.from_arrays(values, graph.num_features)
    pq.write_table(
        pa.table(_node_columns(graph) | {"features": features}), folder / "nodes.parquet"
    )
    pq.write_table(_edge_table(graph), folder / "edges.parquet")


def _node_columns(graph: Graph) -> dict[str, object]:
    split = pa.array(SPLIT_NAMES).take(graph.split)
    return {"id": np.arange(graph.num_nodes), "label": graph.labels, "split": split}


def _edge_table(graph: Graph) -> pa.Table:
    return pa.table({"source": graph.edges[:, 0], "target": graph.edges[:, 1]})


def _write_csv_tables(graph: Graph, folder: Path) -> None:
    rows = np.split(graph.features.indices, graph.features.indptr[1:-1])
    texts = [" ".join(f"word{index}" for index in row.tolist()) for row in rows]
    pa.csv.write_csv(pa.table(_node_columns(graph) | {"text": texts}), folder / "nodes.csv")
    pa.csv.write_csv(_edge_table(graph), folder / "edges.csv")


def _write_runs(graph: Graph, folder: Path) -> None:
    """Two runs to predict from, with a hundredth as many new nodes, and a file of labels."""
    noisygraph.train(folder / "clean", "gcn", epochs=5, out=folder / "run")
    built = noisygraph.build_tables(nodes=folder / "nodes.csv", edges=folder / "edges.csv")
    noisygraph.classify(built, out=folder / "classified")
    copied = pa.csv.read_csv(folder / "nodes.csv").slice(0, graph.num_nodes // 100)
    keys = np.arange(len(copied)) + graph.num_nodes
    pa.csv.write_csv(pa.table({"id": keys, "text": copied["text"]}), folder / "new-nodes.csv")
    pa.csv.write_csv(pa.table({"source": keys, "target": copied["id"]}), folder / "new-edges.csv")
    labels = pa.array(graph.class_names).take(np.roll(graph.labels, 1))
    pa.csv.write_csv(pa.table({"key": graph.keys, "label": labels}), folder / "labels.csv")


def _write_shop(reviews: Path, meta: Path, folder: Path) -> None:
    orders = pa.json.read_json(reviews).select(["reviewerID", "asin", "summary"])
    pa.csv.write_csv(orders.rename_columns(["reviewer", "product", "text"]), folder / "orders.csv")
    graph = noisygraph.build_amazon(reviews=reviews, meta=meta).graph
    catalogue = {"product": graph.keys, "category": pa.array(graph.class_names).take(graph.labels)}
    pa.csv.write_csv(pa.table(catalogue), folder / "catalogue.csv")


def _write_sweep(folder: Path, seeds: int) -> None:
    """A plan to run on the graph, and a finished sweep whose trials grow with the size."""
    (folder / "plan.toml").write_text(
        'datasets = ["./clean"]\nnoises = ["clean", "edges"]\n'
        'models = [{ name = "gcn", epochs = 20 }]\nseeds = 2\n'
    )
    (folder / "finished.toml").write_text(
        'datasets = [{ name = "simulated-graph", seed = 0 }]\n'
        f'models = [{{ name = "gcn", epochs = 2, hidden = [8, 16] }}]\nseeds = {seeds}\n'
    )
    noisygraph.sweep(folder / "finished.toml", out=folder / "finished", workers=1, device="cpu")


def _write_npz(graph: Graph, file: Path) -> None:
    arrays = {
        f"{name}_{part}": getattr(matrix, part)
        for name, matrix in {"adj": graph.adjacency, "attr": graph.features}.items()
        for part in ("data", "indices", "indptr", "shape")
    }
    np.savez(file, labels=graph.labels, **arrays)


def _write_platonov(graph: Graph, file: Path) -> None:
    parts = {"train": Split.TRAIN, "val": Split.VAL, "test": Split.TEST}
    masks = {f"{name}_masks": np.tile(graph.split == part, (10, 1)) for name, part in parts.items()}
    nodes = {"node_features": graph.features.toarray(), "node_labels": graph.labels}
    np.savez(file, edges=graph.edges, **nodes, **masks)


def _write_planetoid(graph: Graph, files: list[Path]) -> None:
    *pickled, test_index = files
    train, first = graph.num_nodes // 20, graph.num_nodes * 2 // 3
    x, y = graph.features, np.eye(graph.num_classes, dtype=np.int32)[graph.labels]
    neighbours = defaultdict(list)
    for node, other in np.transpose(graph.adjacency.nonzero()).tolist():
        neighbours[node].append(other)
    parts = x[:train], y[:train], x[:first], y[:first], x[first:], y[first:], neighbours
    for file, part in zip(pickled, parts, strict=True):
        file.write_bytes(pickle.dumps(part))
    test_index.write_text("\n".join(map(str, range(first, graph.num_nodes))))


def _write_ogb(graph: Graph, file: Path) -> None:
    parts = {"train": Split.TRAIN, "valid": Split.VAL, "test": Split.TEST}
    matrices: dict[str, np.ndarray] = {
        "raw/node-feat": graph.features.toarray(),
        "raw/edge": graph.edges,
        "raw/node-label": graph.labels[:, None],
        **{f"split/time/{name}": graph.labelled(part)[:, None] for name, part in parts.items()},
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, matrix in matrices.items():
            table = pa.table({str(number): column for number, column in enumerate(matrix.T)})
            text = pa.BufferOutputStream()
            pa.csv.write_csv(table, text, pa.csv.WriteOptions(include_header=False))
            archive.writestr(f"arxiv/{name}.csv.gz", gzip.compress(text.getvalue(), 1))
