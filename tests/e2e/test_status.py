"""`ttmem status` with no daemon."""

import json
import os

from harness.host import MIB, TTMEM


def test_an_idle_host_with_no_chips(host):
    status = host.json()
    assert (status["schema"], status["chips"], status["processes"]) == (1, [], [])
    assert "No Tenstorrent chips are visible" in host.ttmem().stdout


def test_the_table_and_bad_ledgers_beside_a_good_one(host):
    source = """
        import kit
        mesh = kit.open_mesh(1, 2)
        held = kit.allocator(mesh)(96 * kit.MIB)
        kit.pause()
    """
    job = host.start(*host.mock_job(source, "n300", name="=evil\x1b[2J.py"))
    pid = job.hear()["pid"]
    (good,) = host.ledgers.glob("ttmem.*")
    content = good.read_bytes()
    (host.ledgers / "ttmem.junk").write_bytes(b"\xff" * 100_000)
    (host.ledgers / "ttmem.short").write_bytes(content[:100])
    (host.ledgers / "ttmem.link").symlink_to(good)
    os.mkfifo(host.ledgers / "ttmem.pipe")

    status = host.json("status")
    assert [chip["memory"]["dram"]["used_bytes"] for chip in status["chips"]] == [96 * MIB] * 2
    gateway, remote = status["chips"]
    assert (remote["name"], remote["gateway"], remote["device"]) == (remote["id"] + "R", gateway["id"], None)
    assert status["counters"]["ledgers_skipped"] == 4

    table = host.ttmem().stdout
    assert "\x1b" not in table
    assert table.count("n300 (mock)") == 2
    (row,) = [line.split() for line in table.splitlines() if line.split()[:1] == [str(pid)]]
    assert row[2:5] == ["0-1", "96.0", "MiB"]
    for name in ("junk", "short", "link", "pipe"):
        assert f"ttmem.{name}" in table

    only = host.json("status", "-d", remote["name"])
    assert [chip["id"] for chip in only["chips"] + only["processes"][0]["chips"]] == [remote["id"]] * 2


def test_a_chips_peak_spans_a_mesh_and_its_submesh(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh(1, 2)
        part = mesh.create_submesh(ttnn.MeshShape(1, 1))
        both = kit.allocator(mesh)(24 * kit.MIB), kit.allocator(part)(48 * kit.MIB)
        del both
        kit.pause()
    """
    job = host.start(*host.mock_job(source, "n300"))
    job.hear()
    assert sorted(chip["memory"]["dram"]["peak_bytes"] for chip in host.json()["chips"]) == [
        24 * MIB,
        72 * MIB,
    ]


def test_watching_goes_on_until_the_pipe_closes(host):
    watch = host.start(TTMEM, "-w", "-r", "10", "--json")
    first, second = (json.loads(watch.stdout.readline()) for _ in range(2))
    assert second["time"] > first["time"]
    watch.stdout.close()
    watch.wait()
    assert watch.errors() == ""


def test_watching_follows_a_busy_job_between_refreshes(host):
    source = """
        import kit, time
        alloc = kit.allocator(kit.open_mesh())
        kit.pause()
        for _ in range(800):  # More events than a ledger keeps.
            for _ in range(100):
                alloc(24576)
            time.sleep(0.002)
        held = alloc(3 * kit.MIB)
        kit.pause()
    """
    job = host.start(*host.mock_job(source))
    job.hear()
    watch = host.start(TTMEM, "-w", "-r", "4s", "--json")
    watch.hear()
    job.resume()
    while (status := watch.hear())["chips"][0]["memory"]["dram"]["used_bytes"] != 3 * MIB:
        pass
    assert status["counters"]["events_missed"] == 0
