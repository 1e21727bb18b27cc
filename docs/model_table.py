"""Rewrite docs/models.md from the registry: python docs/model_table.py"""

from pathlib import Path

import noisygraph

INTRODUCTION = """\
# Models

<!-- Written by docs/model_table.py from the models' own declarations. -->

`noisygraph models NAME` shows a model's settings and presets, and [Training](training.md) how to
run it. A published method follows its authors' program, but without that program's label leaks and
bugs, and its section below lists each departure. [Results](results.md) and
[Performance](performance.md) compare it with those programs.

## Defaults that follow the graph

Most methods were published with settings for sparse citation graphs, and some of those settings
fail on a dense graph. Such a setting has the default `auto`, and one of two rules gives its value.

- **The mean degree is above 16.** `airgnn`, `combination`, `nrgnn`, `pringle`, `rsgnn` and `rtgnn`
  then add fewer edges or smooth less, and `bgcn` fits its block model once. `icgnn` and `sg-gsr`
  move towards their authors' settings for the Amazon graphs.
- **The mean node has over 100 non-zero features.** `bgcn`, `g3nn`, `gsnn-a`, `gsnn-m`, `rgcn` and
  `wsgnn` then do not scale each node's features to sum to 1.

Photo and Computers meet both conditions, and Cora and Citeseer meet neither. A value that you set
is always used. Where a model has the preset `authors`, it switches off these rules and
[feature conditioning](training.md#feature-conditioning). PRINGLE's presets are its paper's settings
for each graph and noise rate, such as `photo-fdgn30`.

## Search spaces

`noisygraph tune` searches the learning rate, the weight decay and at least two more settings of
every baseline. The exceptions are `label-propagation`, which has no weights, and `ggp`, whose prior
takes the place of weight decay.

## All models

"Made for" names the kind of noise that a method was designed to withstand. The cost is an epoch's
time and memory, for N nodes, E edges, F features, C classes and the set L of training nodes.
A method that is inherently dense estimates its memory first, and refuses a graph that does not fit.

| Model | Made for | Link prediction | Cost |
|---|---|---|---|
"""

PUBLISHED_FIGURES = """
## Accuracy on clean graphs

These are test accuracies in percent with a 1:1:8 split, and with default settings unless a row says
otherwise. Each is one run at seed 0, by `noisygraph train processed/GRAPH --model NAME`, on 2 cores
of an x86-64 server. The figures in brackets are from Table 1 of the DA-GNN paper (In et al.,
NeurIPS 2025). A dash means that the model was not measured. [Results](results.md#under-fdgn) has
GCN, EvenNet, AirGNN, RSGNN, PRINGLE and Sieve on these graphs, and the scores on Cora.

| Model | Photo | Computers |
|---|--:|--:|
| `appnp` | 94.2 | 89.7 |
| `bgcn` | 93.3 | 90.5 |
| `cgnn` | 93.3 | – |
| `combination` | 90.8 | 84.2 |
| `coteaching-plus` | 93.4 | 89.8 |
| `cp` | 93.5 | 90.5 |
| `dgnn` | 93.4 | 91.0 |
| `g3nn`, with `epochs=200 patience=0` | 94.1 | 90.6 |
| `gat` | 93.8 | 90.6 |
| `gcn-jaccard` | 93.8 | 91.0 |
| `gcnii` | 94.8 | 89.8 ² |
| `gnnguard` | 93.8 | 90.9 |
| `grand`, with `epochs=150` | 94.2 | 88.7 |
| `graphglow` | 93.7 (94.2) | 90.4 ² (91.3) |
| `graphsage` | 94.6 | 90.5 |
| `gsnn-a`, with `epochs=250` on Photo | 93.3 | 86.3 |
| `gsnn-m` | 93.7 | 88.8 |
| `icgnn` | 92.5 | 88.8 |
| `nrgnn` | 93.3 | 89.5 |
| `residual-gnn` | 93.4 | 91.0 |
| `rgcn` | 92.9 | 89.6 |
| `rtgnn` | 92.8 | 88.8 |
| `sg-gsr` | 94.5 ¹ (94.3) | 90.7 ² (91.3) |
| `soft-median` | 93.3 | 87.7 ² |
| `stable` | 92.6 | 88.8 |

¹ With `--set epochs=120`. ² With `--set epochs=100`.

Two rows are more than 4 points below the GCN on Computers. The combination has no published
figure there, but its classifier, AirGNN, has 83.4 in Table 1 of the PRINGLE paper. GSNN-A has no
such figure either. It learns slowly there, and its patience stops it after 341 epochs.

The default thresholds of `gcn-jaccard` and `gnnguard` drop 11% and 32% of Cora's edges, but under
0.5% of the Amazon graphs', whose features are dense. Tune `threshold` there.

## Other published experiments

This table is for other splits and noises than the above. ICGNN's rows are the mean of seeds 0 and 1
(seed 0 on Photo), after `noisygraph split --scheme RATIO` and `noisygraph corrupt --noise
labels-uniform --rate 0.2 --set clean_validation=true`. The published figures for ICGNN and
Minesweeper come from summaries of their papers, and were not checked against the papers themselves.

| Model | Data | Ours | Published | Our `gcn` |
|---|---|--:|--:|--:|
| `icgnn`, preset `cora` | Cora, 5:10:85, 20% wrong labels | 80.8 | 80.9 | 74.1 |
| `icgnn`, preset `citeseer` | Citeseer, the same | 73.1 | 71.5 | 64.1 |
| `icgnn`, preset `photo` | Photo, 1:10:89, 20% wrong labels | 85.7 | 87.3 | 84.4 |
| `residual-gnn`, 200 epochs | Minesweeper, first split, ROC AUC | 90.1 | 89.8 (GCN) | 71.2 |
| `residual-gnn`, preset `cora` ² | Planetoid Cora, `per-class`, `val=70` | 79.9 | 85.1 | |
| `gcnii` | Planetoid Cora, public split | 82.5 | 85.5 | |

The last two rows are 3 to 5 points short, and neither repeats the published experiment. Luo et al.
train for 500 epochs on another random split. GCNII's figure is for its preset `cora`, with 64
layers, which has not been measured.

On Cora under FDGN at 30%, DA-GNN's authors report 76.1 for SG-GSR and 71.6 for GraphGLOW, which is
5 to 6 points above [ours](results.md#under-fdgn). Theirs are tuned, on their own draws of the
noise, and ours have the defaults.
"""


def page() -> str:
    rows, sections = [], []
    for model in noisygraph.models():
        name, cost = model["name"], model["cost"].replace("|", r"\|")
        links = "yes" if model["links"] else "no"
        rows.append(
            f"| [`{name}`](#{name}) | {', '.join(model['addresses'])} | {links} | {cost} |\n"
        )
        paragraphs = [
            f"## {name}",
            model["citation"] and f"*{model['citation']}*",
            model["summary"],
            model["departures"] and f"**Departures:** {model['departures']}",
        ]
        sections.append("\n" + "\n\n".join(filter(None, paragraphs)) + "\n")
    return INTRODUCTION + "".join([*rows, PUBLISHED_FIGURES, *sections])


if __name__ == "__main__":
    Path(__file__).with_name("models.md").write_text(page(), encoding="utf-8")
