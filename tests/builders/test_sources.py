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


@pytest.mark.parametrize("name", ["cora", "citeseer", "planetoid-cora", "planetoid-citeseer"])
def test_checksums_are_those_of_the_real_files(real_data, name):
    files = find_files(name, real_data / "graphs" / ("planetoid" if "-" in name else ""))
    assert {file.name: checksum(file) for file in files} == SOURCES[name].checksums
