"""What `inspect` and `verify` print."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from noisygraph.cli.output import print_table
from noisygraph.text import assignments, one_line, percent, repeats_on

_Figures = Mapping[str, Any]
_Rows = Sequence[Sequence[object]]

_MOST_CLASSES = 50
_PARTS = ("train", "val", "test", "none")
_CHANGES = ("feature_rows", "added_edges", "removed_edges", "labels")


def print_summary(figures: _Figures) -> None:
    """The result of `noisygraph.inspect`, as tables."""
    simulated = " (simulated)" if figures["simulated"] else ""
    print_table(["Snapshot", figures["name"] + simulated], list(_identity(figures)))
    noise, cleaning = figures["noise"], figures["cleaning"]
    graphs = {"Clean": noise["clean"], "Noisy": figures} if noise else {"Clean": figures}
    if cleaning:
        graphs["Cleaned"] = graphs.pop("Noisy" if noise else "Clean")
    columns = [_structure(graph) for graph in graphs.values()]
    _section(["Structure", *graphs], [(row, *(c.get(row) for c in columns)) for row in columns[0]])
    _section(["True class", "Nodes", "Train", "Val", "Test", "None"], _classes(figures))
    if noise:
        header = ["Noise", "Feature rows", "Edges added", "Edges removed", "Labels"]
        net = "left after cleaning" if cleaning else "net of all causes"
        stages = [*noise["by_cause"], noise["net"] | {"cause": net}]
        _section([*header, "Homophily of added"], [_realised(stage) for stage in stages])
    if cleaning:
        _section(["Cleaning", "Count"], [(k.replace("_", " "), n) for k, n in cleaning.items()])
    _section(["Step", "Seed", "Settings", "Notes"], [_step(step) for step in figures["recipe"]])
    dropped = [(drop["reason"], drop["count"], drop["unit"]) for drop in figures["dropped"]]
    _section(["Dropped", "Count", "Unit"], dropped)


def print_verdict(report: _Figures) -> None:
    """The result of `noisygraph.verify` for one snapshot."""
    rebuilt = ", and its recipe rebuilds it" if report["rebuilt"] else ""
    name = one_line(report.get("folder", report["name"]))
    print(f"OK: {name} is intact{rebuilt}. Content hash: {report['content_hash']}")
    if reason := report.get("not_rebuilt"):
        print(f"It was not rebuilt, because {one_line(reason)}.")
    if report["rebuilt"]:
        rows = [(f"{s['command']} {s['name']}", repeats_on(s["portable"])) for s in report["steps"]]
        print_table(["Step", "Repeats exactly on"], rows)


def _section(header: Sequence[str], rows: _Rows) -> None:
    if rows:
        print()
        print_table(header, rows)


def _identity(figures: _Figures) -> Iterator[tuple[str, str]]:
    sizes = (f"{figures[name]:,} {name}" for name in ("nodes", "edges", "features", "classes"))
    yield "Size", ", ".join(sizes)
    yield "Non-zero features", _density(figures["feature_density"])
    if figures["dense_features"]:
        yield "Dense features", f"{figures['dense_features']:,}"
    if weights := figures["edge_weights"]:
        yield "Edge weights", ", ".join(f"{name} {value:.3g}" for name, value in weights.items())
    if figures["public_splits"]:
        yield "Public splits", str(figures["public_splits"])
    if figures["inductive"]:
        yield "Inductive", "test nodes and their edges are hidden during a fit"
    if fraud := (figures["noise"] or {}).get("fraud"):
        yield "Fraudsters", f"{fraud['accounts']:,} accounts, {fraud['reviews']:,} fake reviews"
    for part, links in (figures["held_out_links"] or {}).items():
        yield f"Links for {part}", f"{links['edges']:,} edges, {links['non_edges']:,} non-edges"
    yield "Content hash", figures["content_hash"]
    if figures["sources"]:
        yield "Sources", ", ".join(source["file"] for source in figures["sources"])
    if figures["credit"]:
        yield "Credit", figures["credit"]


def _density(share: float | None) -> str:
    """One decimal would show a wide vocabulary as empty."""
    return f"{100 * share:.2g}%" if share and share < 0.001 else percent(share)


def _structure(graph: _Figures) -> dict[str, object]:
    degrees = graph["degrees"]
    return {
        "Edges": graph["edges"],
        "Mean degree": f"{degrees['mean']:,.2f}",
        "Median degree": f"{degrees['median']:,g}",
        "Largest degree": degrees["max"],
        "Isolated nodes": graph["isolated"],
        "Homophily": percent(graph["homophily"]),
        **(
            {"Homophily by weight": percent(graph["weighted_homophily"])}
            if graph["edge_weights"]
            else {}
        ),
        "Homophily by chance": percent(graph["chance_homophily"]),
    }


def _classes(figures: _Figures) -> _Rows:
    classes = figures["class_balance"]
    rows = [[c["name"], c["nodes"], *(c[part] for part in _PARTS)] for c in classes[:_MOST_CLASSES]]
    if hidden := classes[_MOST_CLASSES:]:
        totals = (sum(c[column] for c in hidden) for column in ("nodes", *_PARTS))
        rows.append([f"({len(hidden):,} more classes)", *totals])
    if figures["unlabelled"]:
        rows.append(["(unlabelled)", figures["unlabelled"], *(None for _ in _PARTS)])
    return [*rows, ["(all nodes)", figures["nodes"], *(figures["split"][part] for part in _PARTS)]]


def _realised(stage: _Figures) -> Sequence[object]:
    parts = (stage[name] for name in _CHANGES)
    cells = (f"{p['count']:,} ({percent(p['rate'])})" if p["count"] else None for p in parts)
    return [stage["cause"], *cells, percent(stage["added_edge_homophily"])]


def _step(step: _Figures) -> Sequence[object]:
    name = f"{step['command']} {step['name']}"
    return [name, step["seed"], assignments(step["options"]), assignments(step["notes"])]
