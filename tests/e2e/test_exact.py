"""The totals that ttmem shows for jobs on the real runtime equal the allocator's own, to the byte."""

import json
import os
import signal
import sys

import pytest
from harness.host import GIB, MIB, until
from harness.oracle import assert_exact, follow_churn


def used(chips, kind="dram", figure="used_bytes"):
    return [chip["memory"][kind][figure] for chip in chips]


def start(host, source, board="n150", **options):
    job = host.start(*host.mock_job(source, board), **options)
    return job, job.hear()


def advance(job):
    job.resume()
    return job.hear()


@pytest.mark.parametrize(
    ("board", "rows", "columns", "arch"),
    [
        ("n150", 1, 1, "wormhole_b0"),
        ("t3000", 2, 4, "wormhole_b0"),
        ("galaxy-wormhole", 8, 4, "wormhole_b0"),
        ("p150", 1, 1, "blackhole"),
        ("galaxy-blackhole", 2, 4, "blackhole"),
        ("galaxy-blackhole", 8, 4, "blackhole"),
    ],
)
def test_random_workload_matches_the_allocator(host, board, rows, columns, arch):
    chips = follow_churn(host, sys.executable, board, rows, columns, seed=rows + len(board))
    assert {(chip["arch"], chip["mock"]) for chip in chips} == {(arch, True)}


def test_threads_padding_and_reopening(host):
    job, said = start(
        host,
        """
        import threading, kit, ttnn
        mesh = kit.open_mesh()
        alloc = kit.allocator(mesh)
        held = [alloc(2 * kit.MIB)]
        other = threading.Thread(target=lambda: held.append(alloc(8 * kit.MIB)))
        other.start(), other.join()
        kit.pause()
        held = ttnn.allocate_tensor_on_device(
            ttnn.Shape([1000, 1]), ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh, ttnn.DRAM_MEMORY_CONFIG)
        kit.pause()
        ttnn.close_mesh_device(mesh)
        kit.pause()
        mesh = kit.open_mesh()
        fresh = kit.allocator(mesh)(24 * kit.MIB)
        del held
        kit.pause(truth=kit.truth(mesh))
        """,
    )
    assert used(host.json("status")["chips"]) == [10518528]

    advance(job)
    (buffer,) = host.json("buffers", said["pid"])["buffers"]
    assert (buffer["used_bytes"], buffer["requested_bytes"]) == (32256, 2000)

    advance(job)
    assert not any(used(host.json("status")["chips"]))

    truth = advance(job)["truth"]
    status = host.json("status")
    assert truth["dram"]["used_bytes"] == 24 * MIB
    assert_exact(status, truth, 1)


def test_tiny_buffer_is_rounded_as_the_allocator_rounds_it(host):
    start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh()
        held = ttnn.allocate_tensor_on_device(
            ttnn.Shape([1, 8]), ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh, ttnn.L1_MEMORY_CONFIG)
        kit.pause()
        """,
        "p150",
    )
    assert used(host.json("status")["chips"], "l1") == [64 * 110]


def test_mesh_submesh_and_remote_chips(host):
    job, _ = start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh(2, 4)
        whole = kit.allocator(mesh)(24 * kit.MIB)
        kit.pause()
        del whole
        kit.pause()
        part = mesh.create_submesh(ttnn.MeshShape(1, 2))
        held = kit.allocator(part)(48 * kit.MIB)
        kit.pause()
        ttnn.close_mesh_device(part)
        kit.pause()
        """,
        "t3000",
    )
    chips = host.json("status")["chips"]
    assert used(chips) == [24 * MIB] * 8
    local = {chip["id"] for chip in chips if not chip["remote"]}
    assert len(local) == 4
    assert {chip["gateway"] for chip in chips if chip["remote"]} == local
    assert {chip["board"] for chip in chips} == {"n300"}
    for expected in ([0] * 8, [0] * 6 + [48 * MIB] * 2, [0] * 8):
        advance(job)
        assert sorted(used(host.json("status")["chips"])) == expected


def test_brief_peak_is_exact_after_sigkill_and_nothing_carries_over(host):
    source = """
        import kit
        mesh = kit.open_mesh()
        alloc = kit.allocator(mesh)
        before = kit.truth(mesh)
        kit.pause()
        held = alloc(24 * kit.MIB)
        alloc(3 * kit.GIB)
        kit.pause()
        """
    for killed in (False, True, False):
        job = host.start(*host.mock_job(source, flags=["--json", "report.json"]))
        pid = job.hear()["pid"]
        chips = host.json("status")["chips"]
        assert used(chips) == used(chips, figure="peak_bytes") == [0]
        advance(job)
        if killed:
            os.kill(pid, signal.SIGKILL)
        assert job.finish() == (128 + signal.SIGKILL if killed else 0)
        report = json.loads((host.folder / "report.json").read_text())
        assert used(report["chips"], figure="peak_bytes") == [3 * GIB + 24 * MIB]
        status = host.json("status")
        assert status["chips"] == status["processes"] == []


def test_two_mock_jobs_have_chips_of_their_own(host):
    source = """
        import kit
        mesh = kit.open_mesh()
        held = kit.allocator(mesh)(9 * kit.GIB)
        kit.pause()
        """
    command = host.mock_job(source)
    for job in [host.start(*command), host.start(*command)]:
        job.hear()
    assert used(host.json("status")["chips"]) == [9 * GIB] * 2


def test_forked_and_spawned_children_are_processes_of_their_own(host):
    job, said = start(
        host,
        """
        import multiprocessing, os, kit

        def spawned(pipe):
            mesh = kit.open_mesh()
            held = kit.allocator(mesh)(48 * kit.MIB)
            pipe.send(os.getpid())
            pipe.recv()

        if __name__ == "__main__":
            alloc = kit.allocator(kit.open_mesh())
            held = alloc(24 * kit.MIB)
            if os.fork() == 0:  # As a data loader's worker does, this only drops what it inherited.
                del held
                os._exit(0)
            assert os.wait()[1] == 0
            ours, theirs = multiprocessing.Pipe()
            if os.fork() == 0:
                own = alloc(72 * kit.MIB)
                theirs.send(os.getpid())
                theirs.recv()
            forked = ours.recv()
            multiprocessing.get_context("spawn").Process(target=spawned, args=[theirs]).start()
            kit.pause(forked=forked, spawned=ours.recv())
        """,
    )

    def held():
        return {process["pid"]: used(process["chips"]) for process in host.json("status")["processes"]}

    children = {said["forked"]: [72 * MIB], said["spawned"]: [48 * MIB]}
    assert held() == {said["pid"]: [24 * MIB]} | children
    assert len(list(host.ledgers.iterdir())) == 3
    os.kill(said["pid"], signal.SIGKILL)
    until(lambda: held() == children)


def test_hybrid_allocator_is_not_counted_twice(host):
    _, said = start(
        host,
        """
        import kit
        mesh = kit.open_mesh(1, 2, l1_small_size=kit.KIB)
        alloc = kit.allocator(mesh)
        held = [alloc(size * kit.MIB, kind) for size in (1, 2, 3) for kind in ("l1", "dram")]
        del held[2:4]
        kit.pause(truth=kit.truth(mesh))
        """,
        "n300",
        env={"TT_METAL_ALLOCATOR_MODE_HYBRID": "1"},
    )
    assert_exact(host.json("status"), said["truth"], 2)
