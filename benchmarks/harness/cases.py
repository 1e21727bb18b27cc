"""A case for every command, noise and model. Paths are those that `inputs` writes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import typer

from harness.measuring import Figures, listing
from noisygraph.builders.sources import SOURCES
from noisygraph.cli.main import app

Growth = Literal["linear", "quadratic", "dense", "fixed"]

OUT, MIRROR = "{out}", "{mirror}"

_EPOCHS = 5
_STAGE = re.compile(r".*_epochs|warm_?up|walk_steps")
_QUADRATIC = re.compile(r"N²|N·E|N·\|")
_DENSE_MODELS = ("ggp", "prognn", "wsgnn")
# The attacks weigh every pair, so they get a few flips or steps.
_NOISES: dict[str, tuple[Growth, dict[str, object]]] = {
    "fdgn": ("quadratic", {}),
    "fsdgn": ("quadratic", {}),
    "meta-self": ("dense", {"rate": 0.002}),
    "meta-train": ("dense", {"rate": 0.002}),
    "minmax": ("quadratic", {"steps": 5}),
    "prbcd": ("linear", {"steps": 5}),
    "grbcd": ("linear", {"steps": 5}),
    "labels-file": ("linear", {"file": "labels.csv"}),
}


@dataclass(frozen=True)
class Case:
    """One job, which can be written as a command line or made as a call."""

    command: str
    arguments: tuple[str, ...] = ()
    options: Mapping[str, object] = field(default_factory=dict)
    settings: Mapping[str, object] = field(default_factory=dict)
    """What `--set` takes."""
    variant: str = ""
    growth: Growth = "linear"
    """A dense case is quadratic or worse, and slow. A fixed one has no input to enlarge."""

    @property
    def name(self) -> str:
        return f"{self.command} {self.variant}".strip()

    def command_line(self, **places: object) -> list[str]:
        """The arguments of `noisygraph`. `places` fill in OUT and MIRROR."""
        words = [*self.command.split(), *self.arguments]
        for name, value in self._options(places).items():
            words.append(f"--{name}" if value is True else f"--{name}={value}")
        return words + [f"--set={name}={value}" for name, value in self.settings.items()]

    def call(self, **places: object) -> None:
        """Do the same through the public function."""
        import noisygraph

        group, _, source = self.command.partition(" ")
        function, arguments = re.sub("[ -]", "_", self.command), self.arguments
        if source in SOURCES:
            function, arguments = group, (source,)
        getattr(noisygraph, function)(*arguments, **self._options(places), **self.settings)

    def _options(self, places: Mapping[str, object]) -> dict[str, object]:
        return {
            name: value.format(**places) if isinstance(value, str) else value
            for name, value in self.options.items()
        }


def all_cases() -> list[Case]:
    """The cases of the commands, and one for each entry of the two registries."""
    noises = [_noise_case(noise["name"]) for noise in listing("noises")]
    cases = [*_building(), *noises, *_using(), *map(_model_case, listing("models"))]
    if missing := set(_commands(typer.main.get_command(app))) - {case.command for case in cases}:
        raise SystemExit(f"No case times: {', '.join(sorted(missing))}. Add one to {__file__}.")
    return cases


def few_epochs(model: Figures, epochs: int) -> dict[str, object]:
    """Settings that make a model run exactly `epochs`, after two of each earlier stage."""
    stages = {name: 2 for name in model["settings"] if _STAGE.fullmatch(name)}
    if model["name"] == "bgcn":  # Its early stages decide how many edges each epoch draws.
        stages = {}
    return {"epochs": epochs, "patience": 0, **stages}


def _commands(group: Any, prefix: str = "") -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name


def _building() -> Iterator[Case]:
    out = {"out": OUT}
    yield Case("download", ("garden",), {"raw": OUT, "mirror": MIRROR})
    for name in SOURCES:
        yield Case(f"build {name}", (), out)
    yield Case("build npz", (), out | {"file": "raw/cora.npz"})
    for suffix in ("csv", "parquet"):
        tables = {"nodes": f"nodes.{suffix}", "edges": f"edges.{suffix}"}
        yield Case("build tables", (), out | tables, variant=suffix)
    reviews, meta = (f"raw/{name}" for name in SOURCES["garden"].files)
    for text in ("summary", "both"):
        dump = {"reviews": reviews, "meta": meta, "text": text}
        yield Case("build amazon", (), out | dump, variant=text)
    yield Case("build shop", (), out | {"reviews": "orders.csv", "products": "catalogue.csv"})
    for scheme in ("1:1:8", "links", "inductive"):
        yield Case("split", ("clean",), out | {"scheme": scheme}, variant=scheme)


def _noise_case(name: str) -> Case:
    growth, settings = _NOISES.get(name, ("linear", {}))
    return Case("corrupt", ("clean",), {"noise": name, "out": OUT}, settings, name, growth)


def _using() -> Iterator[Case]:
    out, on_cpu = {"out": OUT}, {"out": OUT, "device": "cpu"}
    features = out | {"noise": "features"}
    yield Case("corrupt", ("dense",), features, variant="features, dense")
    for mode in ("shuffle", "frequency"):
        yield Case("corrupt", ("clean",), features, {"feature_mode": mode}, f"features, {mode}")
    yield Case("inspect", ("noisy",))
    yield Case("inspect", ("noisy",), {"plot": f"{OUT}.png"}, variant="plot")
    yield Case("verify", ("noisy",))
    yield Case("verify", ("noisy",), {"rebuild": True}, variant="rebuild", growth="quadratic")
    yield Case("publish", ("noisy",), out)
    yield Case("audit", ("noisy",), on_cpu, growth="quadratic")
    yield Case("classify", ("noisy",), on_cpu, growth="quadratic")
    yield Case("predict", ("run", "noisy"), {"out": f"{OUT}.csv"})
    new_nodes = {"nodes": "new-nodes.csv", "edges": "new-edges.csv", "out": f"{OUT}.csv"}
    yield Case("predict", ("classified",), new_nodes, variant="new nodes")
    module = on_cpu | {"model": "torch_geometric.nn:GCN"}
    yield Case("train", ("noisy",), module, {"epochs": _EPOCHS}, "a PyG module")
    yield Case("tune", ("noisy",), on_cpu | {"model": "gcn", "trials": 5}, {"epochs": 20})
    yield Case("sweep", ("plan.toml",), on_cpu | {"workers": 1})
    yield Case("report", ("finished",), out)
    yield Case("check-model", ("gcn",), growth="fixed")
    for command in ("demo", "models", "noises", "plans"):
        yield Case(command, growth="fixed")


def _model_case(model: Figures) -> Case:
    name = model["name"]
    growth: Growth = "quadratic" if _QUADRATIC.search(model["cost"]) else "linear"
    return Case(
        "train",
        ("noisy",),
        {"model": name, "device": "cpu", "out": OUT},
        few_epochs(model, _EPOCHS),
        name,
        "dense" if name in _DENSE_MODELS else growth,
    )
