import pytest

import noisygraph
from noisygraph import InputError
from noisygraph.builders.sources import SOURCES, find_files
from noisygraph.snapshots.support.folders import checksum


@pytest.mark.parametrize("name", SOURCES)
def test_a_missing_file_is_named_with_the_way_to_get_it(tmp_path, name):
    with pytest.raises(InputError) as error:
        noisygraph.build(name, raw=tmp_path)
    assert f"{SOURCES[name].files[0]} is missing" in str(error.value)
    assert f"noisygraph download {name}" in str(error.value)


def test_an_unpacked_gzip_file_is_found(tmp_path):
    files = tmp_path / "reviews_Automotive.json", tmp_path / "meta_Automotive.json.gz"
    for file in files:
        file.touch()
    assert find_files("auto", tmp_path) == files


def folder_of(name, real_data):
    folders = {"npz": "graphs", "planetoid": "graphs/planetoid", "platonov": "real/heterophilous"}
    return real_data / folders[SOURCES[name].layout]


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, source in SOURCES.items()
        if source.checksums and name not in ("pubmed", "arxiv")
    ],
)
def test_checksums_are_those_of_the_real_files(real_data, name):
    files = find_files(name, folder_of(name, real_data))
    assert {file.name: checksum(file) for file in files} == SOURCES[name].checksums


def test_every_pickle_has_a_checksum():
    for source in SOURCES.values():
        assert source.layout != "planetoid" or tuple(source.checksums) == source.files


@pytest.mark.parametrize(
    ("name", "content_hash"),
    [
        ("cora", "abe08d12ff897ce827b6a17ae5ca8cffcd0d9d7536af5ea9791f0320fbc1b515"),
        ("citeseer", "0e39670fc5f1104b416cba3042756f37fd06eac343589c716f08d13201992d43"),
        ("photo", "c1c5b80fabef61ae1c84721e8b5db0e851730ca4622784e9e06665363a6ecca9"),
        ("computers", "c1e86fc58d77d97a6611427812538dc4f332540ca4084b1805ff289c74dbe55f"),
        ("planetoid-cora", "ce53b66fb24931edebfdb348cff5edb15573c117bdd253f9bae89b109c82ac9d"),
        ("planetoid-citeseer", "6f8b3ca37a6374fbb698088ef486942142cd82701836f56db48895ca4d71c989"),
    ],
)
def test_benchmark_graphs_keep_the_hashes_of_the_first_release(real_data, name, content_hash):
    assert noisygraph.build(name, raw=folder_of(name, real_data)).content_hash == content_hash
