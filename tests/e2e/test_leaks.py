"""`ttmem leaks` on real ttnn jobs that load slowly and then work quickly, as models do."""

import pytest
from harness.host import KIB, MIB, line_of
from harness.reporter import DRAM, Reporter

MODEL = """
    import sys, time, kit, ttnn
    mesh = kit.open_mesh()
    def make(rows, dtype=ttnn.bfloat16):
        return ttnn.empty((rows, 1536), dtype, ttnn.TILE_LAYOUT, mesh)
    state = make(32)
    ttnn.matmul(state, make(1536))
    ttnn.typecast(make(1536, ttnn.float32), ttnn.bfloat16)
    weights, caches, outputs = [], [], []
    for _ in range(24):
        time.sleep(0.03)
        weights.append(ttnn.typecast(make(1536, ttnn.float32), ttnn.bfloat16) if {converts} else make(1536))
        caches.append(make(256))
    for _ in range(15):
        for weight in weights:
            state = ttnn.matmul(state, weight)
        if {leaks}:
            outputs.append(ttnn.matmul(state, weights[0]))  # leak
    del weights, caches, outputs, weight, state
    ttnn.close_device(mesh)
"""


@pytest.mark.parametrize(("converts", "leaks"), [(False, False), (True, False), (True, True)])
def test_growth_is_measured_against_work(host, converts, leaks):
    host.execute(*host.mock_job(MODEL.format(converts=converts, leaks=leaks), flags=["-o", "job.ttmem"]))
    expected = [(line_of(host.folder / "job.py", "# leak"), 15, 15 * 96 * KIB)] if leaks else []
    for target in (["job.ttmem"], []):  # Without the file, the ledger still has all events.
        found = host.json("leaks", *target)
        assert [
            (each["site"]["line"], each["count"], each["used_bytes"]) for each in found["leaks"]
        ] == expected
        assert found["certain"]
    assert ("No site keeps growing" in host.ttmem("leaks", "job.ttmem").stdout) != leaks


def test_an_ended_job_that_nobody_followed_cannot_be_told(host):
    job = Reporter(host)
    job("alloc", 0, MIB, DRAM, 1)
    job("churn", 0, MIB, 120_000, 0)
    job("free", 0, 1)
    job.child.finish()
    assert host.json("leaks")["certain"] is False
    text = host.ttmem("leaks").stdout
    assert text.startswith("Cannot tell") and "ttmem run -o" in text


def test_the_ages_of_a_running_jobs_buffers_tell_a_leak_that_nobody_followed(host):
    source = """
        import kit
        alloc = kit.allocator(kit.open_mesh())
        weights = [alloc(24 * kit.MIB) for _ in range(50)]
        recent, kept = [], []
        for turn in range(60_000):
            recent = [*recent[-20:], alloc(24 * kit.KIB)]
            if turn % 1000 == 0:
                kept.append(alloc(24 * kit.KIB))  # leak
        kit.pause()
        """
    pid = host.start(*host.mock_job(source)).hear()["pid"]
    (leak,) = host.json("leaks", pid)["leaks"]
    assert (leak["site"]["line"], leak["count"]) == (line_of(host.folder / "job.py", "# leak"), 60)
