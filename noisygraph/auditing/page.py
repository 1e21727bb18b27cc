"""The review page: one HTML file that holds its own data, style and script."""

import base64
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from noisygraph.auditing.decisions import COLUMNS, key_checksum
from noisygraph.auditing.evidence import (
    class_totals,
    similar_nodes,
    strongest_neighbours,
    weighted_links,
)
from noisygraph.classifying.spreadsheet import FORMULA
from noisygraph.classifying.tables import class_names, display_texts
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.text import cell, percent

if TYPE_CHECKING:
    from noisygraph.auditing.result import Audit

MOST_SUSPECTS = 20_000
_EVIDENCE_NODES = 6
_LONGEST_TEXT = 300
_TOP_ROWS = 50
_TEMPLATES = Path(__file__).parent / "templates"


def render_page(audit: "Audit") -> str:
    loader = jinja2.FileSystemLoader(_TEMPLATES)
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters |= {"cell": _cell, "percent": percent}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    graph, tables = audit.snapshot.graph, {"edges": audit.edges, "rows": audit.rows}
    judged = [kind for kind in tables if audit.figures[kind]["scored"]]
    return templates.get_template("page.html.jinja").render(
        snapshot=audit.snapshot,
        model=audit.model,
        seed=audit.seed,
        figures=audit.figures,
        warning=audit.warning,
        sections={kind: _section(tables[kind], graph) for kind in judged},
        data=_review_data(audit),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _review_data(audit: "Audit") -> dict[str, Any]:
    """What the script shows: the suspects, and every node that their evidence names."""
    graph = audit.decisions.apply(audit.snapshot.graph)
    flagged = audit.labels[audit.labels["flagged"]].head(MOST_SUSPECTS)
    nodes = pd.Index(graph.keys).get_indexer(pd.Index(flagged["key"]))
    similar = similar_nodes(graph, nodes, _EVIDENCE_NODES)
    links = weighted_links(graph, nodes)
    linked, totals = strongest_neighbours(graph, links, _EVIDENCE_NODES), class_totals(graph, links)
    shares = (totals / totals.sum(1, keepdims=True).clip(min=1e-30)).astype(np.float64).round(3)
    suggested = pd.Index(graph.class_names).get_indexer(pd.Index(flagged["suggested"]))
    suspects = flagged.select_dtypes("number").round(4).reset_index(drop=True)
    suspects = suspects.assign(
        node=nodes,
        suggested=suggested,
        label_share=shares[np.arange(len(nodes)), graph.labels[nodes]],
        suggested_share=shares[np.arange(len(nodes)), suggested],
        key_checksum=[key_checksum(key) for key in flagged["key"]],
        similar=[each.tolist() for each in similar],
        linked=[each.tolist() for each in linked],
    )
    texts, labels = display_texts(graph), graph.labels.tolist()
    return {
        "snapshot_hash": audit.snapshot.content_hash,
        "weighted": graph.edge_weights is not None,
        "classes": graph.class_names,
        "class_sizes": np.bincount(graph.labels[graph.labels != UNKNOWN]).tolist(),
        "nodes": {
            node: {"key": graph.keys[node], "text": _shorten(texts[node]), "label": labels[node]}
            for node in np.unique(np.concatenate([nodes, *similar, *linked])).tolist()
        },
        "suspects": suspects.to_dict("records"),
        "earlier": _earlier_decisions(audit),
        "columns": COLUMNS,
        "formula": FORMULA.pattern,
    }


def _earlier_decisions(audit: "Audit") -> list[dict[str, str]]:
    """The rows that carry this audit's own decisions into the next download."""
    graph, nodes, chosen = audit.snapshot.graph, audit.decisions.nodes, audit.decisions.labels
    confirmed = graph.labels[nodes] == chosen
    rows = {
        "key": graph.keys[nodes],
        "text": [_shorten(text) for text in display_texts(graph)[nodes]],
        "label": class_names(graph, graph.labels[nodes]),
        "suggested": "",
        "decision": np.where(confirmed, "reject", "change"),
        "new_label": class_names(graph, np.where(confirmed, UNKNOWN, chosen)),
        "key_checksum": [key_checksum(key) for key in graph.keys[nodes]],
    }
    return pd.DataFrame(rows).fillna("").to_dict("records")  # type: ignore[return-value]


def _section(table: pd.DataFrame, graph: Graph) -> dict[str, object]:
    """The top of the edges' or the rows' table, with each key followed by its text."""
    top, numbers = table.head(_TOP_ROWS).copy(), table.select_dtypes("number")
    if graph.texts is not None:
        texts = pd.Series(graph.texts, graph.keys)
        for name in top.columns.intersection(["key", "source", "target"]):
            top[name] = [f"{key} · {_shorten(texts[key])}" for key in top[name]]
    return {
        "columns": list(top.columns),
        "numeric": list(numbers.columns),
        "top": top.to_dict("records"),
        "means": {
            "Mean of the flagged": numbers[table["flagged"]].mean().to_dict(),
            "Mean of the rest": numbers[~table["flagged"]].mean().to_dict(),
        },
    }


def _shorten(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _cell(value: Any) -> str:
    return cell(None if pd.isna(value) else value)
