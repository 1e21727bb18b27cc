import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch

from noisygraph.snapshots.support import memory

VERSION_2 = {
    "self": "0::/job/step",
    "job/memory.max": "5000",
    "job/memory.current": "3000",
    "job/memory.stat": "anon 2500\nactive_file 100\ninactive_file 400",
    "job/step/memory.max": "max",
    "job/step/memory.current": "10",
}
VERSION_1_IN_A_CONTAINER = {
    "self": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a",
    "memory/memory.limit_in_bytes": "4000",
    "memory/memory.usage_in_bytes": "1500",
}


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1_IN_A_CONTAINER])
def test_the_tightest_cgroup_limits_the_memory(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_memory() == 2500


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("option", ["-v", "-d"])
def test_a_process_limit_does_too(option):
    program = f"from {memory.__name__} import available_memory; print(available_memory())"
    command = ["sh", "-c", f'ulimit {option} 300000; exec "$0" -c "$1"', sys.executable, program]
    assert 100e6 < int(subprocess.check_output(command)) < 300_000 * 1024


@pytest.mark.parametrize(
    "allocate",
    [
        bytearray,
        np.empty,
        pa.allocate_buffer,
        torch.empty,
        lambda n: memory.require_memory(n, "", ""),
    ],
)
def test_each_librarys_failed_allocation_is_recognised(allocate):
    with pytest.raises(Exception) as caught:
        allocate(2**56)
    assert memory.is_out_of_memory(caught.value)
    assert not memory.is_out_of_memory(RuntimeError("shapes differ"))
