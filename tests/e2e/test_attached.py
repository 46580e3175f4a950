"""What is known of a job after an attach, and what is not."""

import pytest
from harness.attaching import BEFORE, assert_counts, complaints, start, step, untracked
from harness.host import GIB, MIB
from test_runtimes import SECOND_RUNTIME


def test_the_past_is_unknown_and_the_rest_is_explained(host):
    job, said = start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh(trace_region_size=8 * kit.MIB)
        alloc = kit.allocator(mesh)
        alloc(8 * kit.GIB)
        x, weights = alloc(2048), alloc(3 * kit.GIB)
        ttnn.add(x, x)
        trace, _ = kit.capture(mesh, lambda: ttnn.add(x, x))
        kit.pause()
        leaked = []
        for _ in range(300):
            kit.replay(mesh, trace)
            for _ in range(16):  # More work than a weight's conversion, so that the clock need not decide.
                ttnn.add(x, x)
            leaked.append(alloc(kit.MIB))  # leaks
        try:
            alloc(10 * kit.GIB)  # refused
        except RuntimeError:
            kit.pause(truth=kit.truth(mesh))
        """,
    )
    pid = said["pid"]
    host.ttmem("attach", pid)
    assert "ran without the tracker" in host.ttmem("why", pid).stdout
    status = assert_counts(host, pid, step(job)["truth"])
    for chip in status["chips"][0], status["processes"][0]["chips"][0]:
        assert 3 * GIB < chip["memory"]["dram"]["peak_bytes"] < 8 * GIB
        assert chip["memory"]["dram"]["peak_quality"] == "lossy"
        assert chip["program_buffers"]["bytes_per_core"] is None
    table = host.ttmem().stdout
    assert table.count("GiB+") == 2 and "before an attach" in table  # The chip's peak, and the process's.
    assert "Least L1 margin" in (details := host.ttmem("-q").stdout) and "GiB+" in details
    assert host.ttmem("--query-chip=dram.peak_quality", "--format=csv,noheader").stdout == "lossy\n"
    placed = {
        (each["site"]["file"] == BEFORE, each["top_down"]) for each in host.json("buffers", pid)["buffers"]
    }
    assert placed == {(True, None), (False, False)}

    report = host.json("report", pid)
    assert (report["traces"], report["hazards"], report["l1_margin_exact"]) == (None, None, False)
    assert all(setting["needed"] is None for setting in report["settings"].values())
    assert host.json("ops", pid)["ops"] is None
    text = host.ttmem("report", pid).stdout
    assert "ran without the tracker" in text and "shared a chip" not in text
    (failure,) = host.json("why", pid)["failures"]
    assert failure["site"]["line"] == host.line("refused")
    assert failure["holders"][0]["site"]["file"] == BEFORE
    assert [leak["site"]["line"] for leak in host.json("leaks", pid)["leaks"]] == [host.line("leaks")]
    assert job.finish() == 0 and complaints(job) == []


def test_older_programs_count_as_work(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        x = kit.allocator(mesh)(kit.MIB)
        ttnn.add(x, x)
        kit.pause()
        kept = [ttnn.add(x, x) for _ in range(300)]  # leaks
        kit.pause()
    """
    job, said = start(host, source)
    host.ttmem("attach", said["pid"])
    step(job)
    (leak,) = host.json("leaks", said["pid"])["leaks"]
    assert (leak["site"]["line"], leak["may_be_load"]) == (host.line("leaks"), False)


def test_a_full_cache_that_turns_over_is_no_leak(host):
    job, said = start(
        host,
        """
        import collections, kit, ttnn
        alloc, cache = kit.allocator(kit.open_mesh()), collections.deque(maxlen=200)
        x = alloc(2048)
        for requests in 200, 150, 600:
            for _ in range(requests):
                for _ in range(8):
                    ttnn.add(x, x)
                cache.append(alloc(kit.MIB))
            kit.pause()
        """,
    )
    host.ttmem("attach", said["pid"])
    step(job)
    search = host.json("leaks", said["pid"])
    assert (search["leaks"], search["certain"]) == ([], False)
    assert "may only replace those from before the attach" in search["notices"][0]
    step(job)
    assert host.json("leaks", said["pid"])["leaks"] == []


def test_later_trace_is_known_unless_it_holds_an_older_program(host):
    job, said = start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh(trace_region_size=8 * kit.MIB)
        x = kit.allocator(mesh)(2048)
        ttnn.add(x, x)
        kit.pause()
        ttnn.relu(x)
        kit.capture(mesh, lambda: ttnn.relu(x))
        kit.pause()
        kit.capture(mesh, lambda: ttnn.add(x, x))
        kit.pause()
        """,
    )
    host.ttmem("attach", said["pid"])
    step(job)
    report = host.json("report", said["pid"])
    assert (len(report["traces"]), report["hazards"]) == (1, [])
    step(job)
    assert host.json("report", said["pid"])["hazards"] is None


def test_submeshes_are_adopted_with_their_parent(host):
    job, said = start(
        host,
        """
        import kit, ttnn
        mesh = kit.open_mesh(2, 4)
        rows = mesh.create_submeshes(ttnn.MeshShape(1, 4))
        corner = rows[0].create_submesh(ttnn.MeshShape(1, 1))
        ttnn.close_mesh_device(rows[1].create_submesh(ttnn.MeshShape(1, 2)))
        sizes = [(mesh, 12), (rows[1], 24), (corner, 48)]
        held = [kit.allocator(each)(size * kit.MIB) for each, size in sizes]
        kit.pause()
        del held[1]
        kit.pause()
        """,
        board="t3000",
    )

    def used():
        memory = [chip["memory"]["dram"] for chip in host.json("status")["chips"]]
        assert {each["quality"] for each in memory} == {"exact"}
        return sorted(each["used_bytes"] // MIB for each in memory)

    host.ttmem("attach", said["pid"])
    assert used() == [12, 12, 12, 36, 36, 36, 36, 60]
    step(job)
    assert used() == [12] * 7 + [60]


@pytest.mark.parametrize(
    ("holding", "cause"),
    [
        ("ttnn.experimental.create_prefetcher_pipe_space(mesh, core(2), core(3), 65536, 1)", "persistent L1"),
        pytest.param("kit.sub_devices(mesh, 32768)", "sub-devices", marks=pytest.mark.full),
        pytest.param("None", "hybrid", marks=pytest.mark.full),
    ],
    ids=["persistent", "sub-devices", "hybrid"],
)
def test_l1_from_outside_the_pools_is_not_called_exact(host, holding, cause):
    source = f"""
        import kit, ttnn
        mesh = kit.open_mesh()
        def core(x):
            return ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(x, 1), ttnn.CoreCoord(x, 1))])
        held = {holding}, kit.allocator(mesh)(kit.MIB, "l1")
        kit.pause(truth=kit.truth(mesh))
    """
    job, said = start(host, source, env={"TT_METAL_ALLOCATOR_MODE_HYBRID": str(int(cause == "hybrid"))})
    host.ttmem("attach", said["pid"])
    status = assert_counts(host, said["pid"], {"dram": said["truth"]["dram"]})
    l1 = status["chips"][0]["memory"]["l1"]
    assert (l1["used_bytes"], l1["quality"]) == (said["truth"]["l1"]["used_bytes"], "lossy")
    (complaint,) = complaints(job)
    assert cause in complaint


def test_second_runtime_is_adopted_too(host):
    copy = 'cp "$TT_METAL_MOCK_CLUSTER_DESC_PATH" p100.yaml'
    host.execute(*host.mock_job("", "p100")[:-1], "-c", f"import os; os.system({copy!r})")
    said = host.start(*untracked(host.script(SECOND_RUNTIME), host.folder / "p100.yaml")).hear()
    host.ttmem("attach", said["pid"])
    chips = [(chip["board"], chip["memory"]["dram"]["used_bytes"]) for chip in host.json("status")["chips"]]
    assert chips == [("n150", 48 * MIB), ("p100", 0)]
