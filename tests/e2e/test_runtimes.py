"""Chips that are not the host's: a compiler's own mock beside the job's runtime, and a simulator's."""

from harness import standin
from harness.host import MIB
from harness.schema import conform

# As tt-mlir's optimizer does it, with a MetalEnv of its own and no variable.
SECOND_RUNTIME = """
    import ctypes
    from kit import *
    mesh = open_mesh()
    before = allocator(mesh)(24 * MIB)

    metal, c = ctypes.CDLL("libtt_metal.so"), ctypes.CDLL(None)
    c.strdup.restype = ctypes.c_void_p
    path = sys.argv[1].encode()
    descriptor = (ctypes.c_uint64 * 32)(c.strdup(path), len(path), len(path), 0, 1)  # An optional string.
    options = (ctypes.c_uint64 * 16)(0, 0, 1)  # No regions, and one queue.
    environment, other = (ctypes.c_uint64 * 32)(), (ctypes.c_void_p * 2)()
    metal._ZN2tt8tt_metal8MetalEnvC1ENS0_18MetalEnvDescriptorE(environment, descriptor)
    create = metal._ZN2tt8tt_metal8MetalEnv16create_unit_meshEiRKNS0_23CreateMeshDeviceOptionsE
    create(other, environment, 0, options)

    after = allocator(mesh)(24 * MIB)
    pause(truth=truth(mesh))
    os._exit(0)
"""


def test_a_second_runtime_does_not_take_over_the_firsts_chip(host):
    copy = 'cp "$TT_METAL_MOCK_CLUSTER_DESC_PATH" p100.yaml'
    host.execute(*host.mock_job("", "p100")[:-1], "-c", f"import os; os.system({copy!r})")
    said = host.start(*host.mock_job(SECOND_RUNTIME), host.folder / "p100.yaml").hear()
    first, second = host.json("status")["chips"]
    assert (first["board"], second["board"], second["mock"]) == ("n150", "p100", True)
    assert first["memory"]["dram"]["capacity_bytes"] == said["truth"]["dram"]["capacity_bytes"]
    assert [chip["memory"]["dram"]["used_bytes"] for chip in (first, second)] == [48 * MIB, 0]
    assert host.json("report", said["pid"])["hazards"] == []


def test_a_simulators_chips_are_called_simulated(host):
    jobs = [
        standin.Job(host, env=standin.tracked() | {"TT_METAL_SIMULATOR": "libttsim.so"}) for _ in range(2)
    ]
    chips = conform(host.json("status"), "Status")["chips"]
    assert [chip["simulated"] for chip in chips] == [True, True] and chips[0]["key"] != chips[1]["key"]
    for text in host.ttmem("status").stdout, host.ttmem("report", jobs[0].pid).stdout:
        assert "n300 (simulated)" in text and "mock" not in text
