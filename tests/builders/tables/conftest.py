import pytest

import noisygraph


@pytest.fixture
def build(tmp_path):
    def run(nodes, edges="source,target\n", **settings):
        files = {}
        for role, content in (("nodes", nodes), ("edges", edges)):
            files[role] = tmp_path / role
            is_text = isinstance(content, str)
            files[role].write_bytes(content.encode() if is_text else content.to_parquet())
        return noisygraph.build_tables(**files, **settings)

    return run
