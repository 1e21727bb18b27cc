"""The named sources: their files, addresses, checksums and credit."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import PathLike, as_path

PLANETOID_PARTS = ("x", "y", "allx", "ally", "tx", "ty", "graph", "test.index")


@dataclass(frozen=True)
class NamedSource:
    """A public data set that `download` fetches and `build` reads."""

    layout: Literal["amazon", "npz", "platonov", "planetoid", "ogb"]
    """The key of its reader in `noisygraph.builders.registry`."""
    summary: str
    address: str
    """The folder that holds the files."""
    files: tuple[str, ...]
    credit: str
    checksums: dict[str, str] = field(default_factory=dict)
    """SHA-256 by file name, where that of the upstream file is known."""
    public_splits: int = 0
    """How many splits come with it."""


def _amazon(category: str) -> NamedSource:
    return NamedSource(
        "amazon",
        f"The PRINGLE paper's co-purchase graph of {category.replace('_', ' ')}.",
        "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles/",
        (f"reviews_{category}.json.gz", f"meta_{category}.json.gz"),
        "Amazon product data, 2014 release: McAuley, Targett, Shi and van den Hengel (2015); "
        "He and McAuley (2016)",
    )


def _shchur(title: str, file: str, makers: str, sha256: str | None = None) -> NamedSource:
    return NamedSource(
        "npz",
        f"The largest component of {title}, split 1:1:8.",
        "https://github.com/shchur/gnn-benchmark/raw/master/data/npz/",
        (file,),
        f"{makers}; prepared by Shchur, Mumme, Bojchevski and Günnemann (2018)",
        {file: sha256} if sha256 else {},
    )


def _platonov(title: str, file: str, makers: str, sha256: str | None = None) -> NamedSource:
    return NamedSource(
        "platonov",
        f"{title}, with its ten official splits.",
        "https://github.com/yandex-research/heterophilous-graphs/raw/main/data/",
        (file,),
        f"{makers}; prepared by Platonov, Kuznedelev, Diskin, Babenko and Prokhorenkova (2023)",
        {file: sha256} if sha256 else {},
        public_splits=10,
    )


def _planetoid(name: str, makers: str, *sha256: str) -> NamedSource:
    files = tuple(f"ind.{name}.{part}" for part in PLANETOID_PARTS)
    return NamedSource(
        "planetoid",
        f"All of {name.capitalize()}, with its public split.",
        "https://github.com/kimiyoung/planetoid/raw/master/data/",
        files,
        f"{makers}; prepared and split by Yang, Cohen and Salakhutdinov (2016)",
        dict(zip(files, sha256, strict=True)),
        public_splits=1,
    )


_CORA = "Cora: McCallum, Nigam, Rennie and Seymore (2000); Sen et al. (2008)"
_CITESEER = "CiteSeer: Giles, Bollacker and Lawrence (1998); Sen et al. (2008)"
_CO_PURCHASES = "Amazon co-purchases: McAuley, Targett, Shi and van den Hengel (2015)"
_WIKIPEDIA = "Wikipedia pages: Rozemberczki, Allen and Sarkar (2021); Pei et al. (2020)"

SOURCES = {
    "auto": _amazon("Automotive"),
    "garden": _amazon("Patio_Lawn_and_Garden"),
    "cora": _shchur(
        "Cora",
        "cora.npz",
        _CORA,
        "068e22d90c3849b4057dfb05851741428992af058efcd4e7ebb4186f3d581de2",
    ),
    "citeseer": _shchur(
        "Citeseer",
        "citeseer.npz",
        _CITESEER,
        "280278b21b434c047922e8389518861416fb3ad39389c27865ff0e6bbb0aaab7",
    ),
    "photo": _shchur("Amazon Photo", "amazon_electronics_photo.npz", _CO_PURCHASES),
    "computers": _shchur("Amazon Computers", "amazon_electronics_computers.npz", _CO_PURCHASES),
    "planetoid-cora": _planetoid(
        "cora",
        _CORA,
        "23cfa55d91c6f624233f5eb7b6e3f141f1bd2b2ae39608a63cf5d084bb27baab",
        "94465c14eb53e04ca262198dcbb2521ee8af60fb3f3d546cd6ca24a511b0e7d1",
        "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
        "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
        "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
        "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
        "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
        "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
    ),
    "planetoid-citeseer": _planetoid(
        "citeseer",
        _CITESEER,
        "d20de19150741e555de0ed037195630fc194114ebc7fd72ced62810148aa22f6",
        "8ba87e515d8e3ee3cf52f6d2c5b86aa73f11ecad825a808455209ec26cd54924",
        "2ac30345d95c9ec933a817ee0bdd6a5f077f8c184a20e696910192d534414668",
        "f704b2d986dde6c2669934de1f3ae5696a6cf9455c0f6b2646a2d135ea0a1c95",
        "539a8906a2da97628d212f2fdd668c109a8b3f0d36574b59e5d3fd5b5303da21",
        "55e5bd1ba1e733a04598753ad1a8d57957f4b8f89e74519f41f4f4938767e4ce",
        "d79a4ef9d3e7169aee8946145f6b7306e35bc79bffad26346cfb94e10e9912a7",
        "2af990671580b6b2df5d158d1038f8292e30c9cd821b5453f399659b25b723d4",
    ),
    "pubmed": _planetoid(
        "pubmed",
        "Pubmed Diabetes: Namata, London, Getoor and Huang (2012)",
        "fbe9cb5c47200d1b7769a26e579be3b7130b556831f9d850e77c4c74f2599b33",
        "e6c807633307a07ed659249006536a147c7999c797f11a2560752990181b41b3",
        "508e538e2abdccdd54c4d3e9f49d638b4af7107d85845f66ddea5a5152658b7e",
        "0c37bbe3b5014ec365e9d393cf4791925e5ed94fb194305d74f064a8d7b50f0e",
        "4eb5f5d0f30f26497eb0ac6ac9719d09c67e284f1ed0385c93f3ef27a671da3d",
        "ee2e0d4819d9fbcc403689c3bf2e49face401b605932f093bc58ab6461130fdd",
        "5b89f0036ca22909471f1e6558eb42fa06e0c730a577bde5b058b40638f81dc9",
        "b101d421688bbaecbd82e8a18f1e282378d6830f3a37666f28ebc47f844341b5",
    ),
    "arxiv": NamedSource(
        "ogb",
        "All of ogbn-arxiv, with its split by year.",
        "https://snap.stanford.edu/ogb/data/nodeproppred/",
        ("arxiv.zip",),
        "ogbn-arxiv (ODC-BY): Hu et al. (2020), from the Microsoft Academic Graph of "
        "Wang et al. (2020)",
        {"arxiv.zip": "49f85c801589ecdcc52cfaca99693aaea7b8af16a9ac3f41dd85a5f3193fe276"},
        public_splits=1,
    ),
    "chameleon": _platonov(
        "Chameleon without its duplicate nodes",
        "chameleon_filtered.npz",
        _WIKIPEDIA,
        "bf46f07e1fb5249280447e5fe3100f3e82fc4b93ad1e13ffcfdec924b6ac0bb5",
    ),
    "squirrel": _platonov(
        "Squirrel without its duplicate nodes",
        "squirrel_filtered.npz",
        _WIKIPEDIA,
        "f06370ffb3116c5de8b7a600005400b2293c025e0ce2f6916d8201a825505ac7",
    ),
    "actor": _platonov(
        "Actor",
        "actor.npz",
        "Actor: Tang, Sun, Wang and Yang (2009); Pei et al. (2020)",
        "c350eef06b2c2a9bf8218be2b57cac6d4003d0922eb597a039e9123f75817816",
    ),
    "minesweeper": _platonov(
        "The synthetic Minesweeper grid",
        "minesweeper.npz",
        "Minesweeper, a synthetic graph",
        "e664c8dacf1e8ac466c2c09ed4b237bd2c5541f47a6eae9c6092cb87f16412b3",
    ),
    "tolokers": _platonov(
        "Tolokers",
        "tolokers.npz",
        "Workers of the Toloka platform",
        "dacf3ac94cec53d03cd2adb5255c08b33dee1656c33ca8164a464bd9450a1667",
    ),
    "roman-empire": _platonov(
        "Roman-empire", "roman_empire.npz", "The words of Wikipedia's article on the Roman Empire"
    ),
    "amazon-ratings": _platonov(
        "Amazon-ratings", "amazon_ratings.npz", "Amazon co-purchases from the SNAP datasets"
    ),
    "questions": _platonov("Questions", "questions.npz", "Users of the Yandex Q website"),
}


def source_named(name: str) -> NamedSource:
    """The registry's entry, or an error that lists the names."""
    if name not in SOURCES:
        raise unknown_name("source", name, SOURCES)
    return SOURCES[name]


def find_files(name: str, raw: PathLike) -> tuple[Path, ...]:
    """A source's files in `raw`, in the registry's order. A `.gz` may have been unpacked."""
    source, folder = source_named(name), as_path(raw)
    found = []
    for file in source.files:
        candidates = folder / file, folder / file.removesuffix(".gz")
        path = next((candidate for candidate in candidates if candidate.is_file()), None)
        if path is None:
            raise InputError(
                f"{folder / file} is missing. Run `noisygraph download {name}` with the same "
                f"`raw`, or put a copy of {source.address}{file} there."
            )
        found.append(path)
    return tuple(found)
