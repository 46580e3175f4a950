"""Program buffers and kernels."""

import os
import signal

from harness import standin
from harness.daemon import Daemon
from harness.host import KIB


def chips(host, part):
    return [chip[part] for chip in host.json("status")["chips"]]


def test_program_buffers_are_the_latest_and_highest_extent(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        x = ttnn.allocate_tensor_on_device(
            ttnn.Shape([1024, 1024]), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, ttnn.DRAM_MEMORY_CONFIG)
        for op in (ttnn.add, ttnn.matmul, ttnn.add, ttnn.matmul):
            op(x, x)
            kit.pause()
        mesh.clear_program_cache()
        kit.pause()
        """
    job = host.start(*host.mock_job(source))
    extents, kernels = [], []
    for _ in range(5):
        pid = job.hear()["pid"]
        (chip,) = host.json("status")["chips"]
        extents.append(
            (chip["program_buffers"]["bytes_per_core"], chip["program_buffers"]["peak_bytes_per_core"])
        )
        kernels.append(sum(kernel["loaded"] for kernel in host.json("report", pid)["kernels"]))
        job.resume()
    add = 3 * 2 * 2 * KIB  # Three circular buffers of two tiles.
    matmul = extents[1][0]  # Dataflow buffers only.
    assert matmul > add
    assert extents[:4] == [(add, add), (matmul, matmul), (add, matmul), (matmul, matmul)]
    assert 0 < kernels[0] < kernels[1] == kernels[2] == kernels[3]
    assert kernels[4] == 0


def test_a_daemon_sees_cached_programs_that_allocate_nothing(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        x = ttnn.empty((1024, 1024), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        for _ in range(3):
            ttnn.add(x, x, output_tensor=x)
            kit.pause()
            ttnn.relu(x, output_tensor=x)
            kit.pause()
        """
    daemon = Daemon(host)
    job = host.start(*host.mock_job(source))
    extents = []
    for _ in range(6):
        job.hear()
        extents.append(daemon.get("/api/v1/status")["chips"][0]["program_buffers"]["bytes_per_core"])
        job.resume()
    assert extents == 3 * [3 * 2 * 2 * KIB, 2 * 2 * 2 * KIB]  # Three and two circular buffers of two tiles.


def test_clash_names_the_op(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        alloc = kit.allocator(mesh)
        x = alloc(kit.MIB)
        l1 = kit.truth(mesh)["l1"]
        filler = alloc((l1["largest_free_bytes_per_bank"] // 2048 - 4) * 2048 * l1["banks"], "l1")
        try:
            ttnn.add(x, x)
        except RuntimeError:
            kit.pause()
        """
    pid = host.start(*host.mock_job(source)).hear()["pid"]
    (failure,) = host.json("why", pid)["failures"]
    assert (failure["verdict"], failure["short_by_bytes_per_bank"]) == ("l1_clash", 3424)
    assert "BinaryNg" in failure["op"]
    assert not chips(host, "program_buffers")[0]["peak_bytes_per_core"]  # A refused program raises no peak.


def test_fabric_kernels_go_with_a_killed_job(host):
    source = """
        import kit, ttnn
        ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
        mesh = kit.open_mesh(2, 4)
        kit.pause()
        """
    job = host.start(*host.mock_job(source, "t3000"))
    pid = job.hear()["pid"]
    kernels = {(each["type"], *each["logical_chips"]) for each in host.json("report", pid)["kernels"]}
    assert kernels == {("fabric", chip) for chip in range(8)} and len(chips(host, "kernels")) == 8
    os.kill(pid, signal.SIGKILL)
    job.finish()
    assert chips(host, "kernels") == []


def test_kernels_are_split_by_type_and_chip(host):
    job = standin.Job(host, [standin.LOCAL, standin.REMOTE])
    for name, size in [("cq_prefetch", 46), ("cq_dispatch", 46), ("fabric_erisc_router", 56)]:
        job("kernel", 0, name, size * KIB)
    job("kernel", -1, "tt_fabric_mux", 4 * KIB)  # An op's own.
    assert chips(host, "kernels") == [
        {"application_bytes": 4 * KIB, "dispatch_bytes": 92 * KIB, "fabric_bytes": 56 * KIB},
        {"application_bytes": 4 * KIB, "dispatch_bytes": 0, "fabric_bytes": 0},
    ]
    assert "application 4.00 KiB, dispatch 92.0 KiB, fabric 56.0 KiB" in host.ttmem("-q").stdout
    job("close")
    assert not any(size for chip in chips(host, "kernels") for size in chip.values())
