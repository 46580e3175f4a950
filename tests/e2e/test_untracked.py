"""Jobs that have no tracker, read from outside: their figures, and all the places that show them."""

import ctypes.util
import os
import sys
from pathlib import Path

import pytest
from harness import legacy
from harness.browser import chromium
from harness.daemon import Daemon
from harness.descriptor import DESCRIPTOR
from harness.host import ROOT, TTMEM, until
from harness.pythons import python_with_jax, python_with_ttnn
from harness.schema import conform
from harness.sysfs import Driver, write
from harness.tmux import Tmux
from harness.untracked import Boards, assert_read, figures_of, start_jax, start_untracked
from harness.users import ANA, BEN, acting_as, needs_root, run_as
from playwright.sync_api import expect
from test_counters import counter_file
from test_releases import RELEASES

HOLDER = """
    import kit, ttnn
    mesh = kit.open_mesh()
    alloc = kit.allocator(mesh)
    held = [alloc(24 * kit.MIB), alloc(12 * kit.MIB), alloc(kit.MIB, "l1")]
    while kit.pause(truth=kit.truth(mesh), addresses=[each.buffer_address() for each in held]):
        held.append(alloc(24 * kit.MIB))
"""
SIZES = {"n150": (1, 1), "t3000": (2, 4), "galaxy-wormhole": (8, 4)}


def listed(host, script=HOLDER, **options):
    """Starts a job that the driver lists, and returns it with what it first said."""
    job = start_untracked(host, script, **options)
    said = job.hear()
    Boards(host).add(said["pid"])
    return job, said


def follow_churn(host, board, **options):
    """One daemon follows the job, and a command looks afresh at its first and last checkpoints."""
    rows, columns = SIZES[board]
    job = start_untracked(host, ROOT / "tests/jobs/churn.py", rows, columns, 1, board=board, **options)
    said = job.hear()
    Boards(host).add(said["pid"])
    alone = {"TTMEM_SOCKET": str(host.folder / "none")}
    assert_read(host.json("status", env=alone), said["truth"], rows * columns)
    daemon = Daemon(host)
    while True:
        assert_read(current(daemon), said["truth"], rows * columns)
        if not said["more"]:
            break
        job.resume()
        said = job.hear()
    assert_read(host.json("status", env=alone), said["truth"], rows * columns)
    assert job.finish() == 0, job.errors()


def current(daemon):
    """The first status whose look came back in time, as on a busy machine it may not."""

    def fresh():
        status = daemon.status()
        read = [each for each in status["processes"] if each["source"] == "allocator"]
        return read and all(each["age_seconds"] is None for each in read) and status

    return until(fresh)


QUICK = {("0.66.0", "n150"), ("0.81.1", "t3000")}


@pytest.mark.parametrize(
    ("release", "board"),
    [
        pytest.param(
            release,
            board,
            id=f"{release.version}-{board}",
            marks=[] if (release.version, board) in QUICK else pytest.mark.full,
        )
        for release in RELEASES
        for board in SIZES
    ],
)
def test_figures_are_the_allocators_own(host, release, board):
    follow_churn(host, board, python=python_with_ttnn(release.version, release.python))


@pytest.mark.parametrize("library", ["jemalloc", "tcmalloc_minimal"])
def test_another_malloc_makes_no_difference(host, library):
    name = ctypes.util.find_library(library)
    _, said = listed(host, env={"PRELOAD": name})
    with open(f"/proc/{said['pid']}/maps") as maps:
        assert name in maps.read()
    assert_read(host.json("status"), said["truth"], 1)


@pytest.mark.full
@pytest.mark.timeout(900)  # It compiles its firmware.
def test_the_jax_plug_in_is_read_though_it_is_linked_statically(host):
    source = """
        import json, os, sys, jax, numpy
        device, held = jax.devices()[0], []
        for rows in (1024, 96, 4096):
            held.append(jax.device_put(numpy.ones((rows, 1024), numpy.float32), device).block_until_ready())
            held.append((held[-1] + held.pop()).block_until_ready())
            print(json.dumps({"pid": os.getpid()} | device.memory_stats()), flush=True)
            sys.stdin.readline()
    """
    job = start_jax(host, source, python_with_jax())
    boards, seen = Boards(host), set()
    for step in range(3):
        said = job.hear()
        if step == 0:
            boards.add(said["pid"])
        (process,) = host.json("status")["processes"]
        dram = process["chips"][0]["memory"]["dram"]
        assert dram["used_bytes"] == said["bytes_in_use"]
        # Its limit takes in what lies below the pool, which no buffer can have.
        base = host.json("map", said["pid"], "--kind", "dram")["pools"][0]["base"]
        assert dram["capacity_bytes"] + base * dram["banks"] == said["bytes_limit"]
        assert dram["largest_free_bytes_per_bank"] * dram["banks"] == said["largest_free_block_bytes"]
        assert "linked statically" in host.ttmem("leaks", said["pid"], status=1).stderr
        seen.add(dram["used_bytes"])
        job.resume()
    assert len(seen) == 3


def test_submeshes_sub_devices_closing_and_reopening_fall_on_the_right_chips(host):
    source = """
        import gc, kit, ttnn
        def pause(*meshes):
            used = {}
            for mesh in meshes:
                for chip in mesh.get_device_ids():
                    used[chip] = used.get(chip, 0) + kit.truth(mesh)["dram"]["used_bytes"]
            kit.pause(used=used, l1=kit.truth(meshes[0])["l1"] if meshes else None)
        mesh = kit.open_mesh(2, 4)
        held = [kit.allocator(mesh)(12 * kit.MIB)]
        pause(mesh)
        parts = mesh.create_submeshes(ttnn.MeshShape(1, 2))
        held += [kit.allocator(part)(24 * kit.MIB * number) for number, part in enumerate(parts, 1)]
        pause(mesh, *parts)
        del held[1:]
        for part in parts:
            ttnn.close_mesh_device(part)
        del parts, part
        gc.collect()
        pause(mesh)
        held.clear()
        ttnn.close_mesh_device(mesh)
        pause()
        device = ttnn.open_device(device_id=2)
        held = [kit.allocator(device)(36 * kit.MIB)]
        pause(device)
        manager = kit.sub_devices(device, 3200)
        pause(device)
    """
    job = start_untracked(host, source, board="t3000")
    said = job.hear()
    boards = Boards(host)
    boards.add(said["pid"])
    daemon, capacities = Daemon(host), []
    for step in range(6):
        expected = {f"{id:x}": said["used"].get(str(chip), 0) for chip, id in boards.ids.items()}
        for status in (current(daemon), host.json("status", env={"TTMEM_SOCKET": str(host.folder / "none")})):
            used = {chip["id"]: chip["memory"]["dram"]["used_bytes"] for chip in status["chips"]}
            assert used == expected, step
        if step >= 4:
            (chip,) = [chip for chip in status["chips"] if chip["id"] == f"{boards.ids[2]:x}"]
            assert figures_of(chip, {"l1": said["l1"]}) == {"l1": said["l1"]}
            capacities.append(said["l1"]["capacity_bytes"])
        if step < 5:
            job.resume()
            said = job.hear()
    assert capacities[1] < capacities[0]


def test_hybrid_mode_counts_no_mirror_and_does_not_call_l1_exact(host):
    _, said = listed(host, env={"TT_METAL_ALLOCATOR_MODE_HYBRID": "1"})
    status = host.json("status")
    (chip,) = status["chips"]
    assert figures_of(chip, said["truth"]) == said["truth"]
    assert (chip["memory"]["dram"]["quality"], chip["memory"]["l1"]["quality"]) == ("exact", "lossy")
    assert "hybrid" in status["notices"][0]


def test_a_chip_whose_id_the_driver_lacks_is_joined_by_its_address(host):
    text = DESCRIPTOR.format(chip_id=77) + "    chip_pci_bdfs: {0: '0000:c1:00.0'}\n"
    said = start_untracked(host, HOLDER, board=host.script(text, "board.yaml")).hear()
    driver = Driver(host.sysroot)
    driver.add(0, "n150")
    driver.add(1, "n150", address="0000:c1:00.0").hold(said["pid"])
    used = {
        chip["pci_address"]: chip["memory"]["dram"]["used_bytes"] for chip in host.json("status")["chips"]
    }
    assert used == {"0000:01:00.0": 0, "0000:c1:00.0": said["truth"]["dram"]["used_bytes"]}


def test_commands_show_what_is_known_and_name_attach_for_the_rest(host):
    said = start_untracked(host, HOLDER).hear()
    pid, attach = said["pid"], f"ttmem attach {said['pid']}"
    buffers = host.json("buffers", pid, "--sort", "address")["buffers"]
    assert [each["address"] for each in buffers] == said["addresses"]
    assert sum(each["used_bytes"] for each in buffers[:2]) == said["truth"]["dram"]["used_bytes"]
    unknown = ("age_seconds", "requested_bytes", "role", "op", "tensor")
    assert {each[name] for each in buffers for name in unknown} == {None}
    assert attach in host.ttmem("buffers", pid).stdout
    drawn = host.ttmem("map", pid).stdout
    assert attach in drawn and "12 banks" in drawn and "(unknown)" in drawn

    for command in (
        "report",
        "why",
        "leaks",
        "ops",
        "events",
        ("buffers", "--group=site"),
        ("map", "--at=peak"),
    ):
        words = (command,) if isinstance(command, str) else command
        assert attach in host.ttmem(*words, pid, status=1).stderr, command
    sleeper = host.start("sleep", 600).pid
    refusal = host.ttmem("leaks", sleeper, status=1).stderr
    assert f"ttmem attach {sleeper}" in refusal and "has not loaded tt-metal" in refusal

    Boards(host).add(pid)
    status = host.json("status")
    conform(status, "Status")
    (process,) = status["processes"]
    assert (process["failure_count"], process["hazard_count"]) == (None, None)
    for chip in (*status["chips"], *process["chips"]):
        assert (chip["memory"]["dram"]["peak_bytes"], chip["memory"]["dram"]["peak_quality"]) == (
            None,
            "lossy",
        )
        assert chip["program_buffers"]["bytes_per_core"] is None
    assert attach in host.ttmem().stdout
    assert host.json("map", process["job"])["pools"]

    terminal = Tmux(host, columns=120)
    terminal.enter(TTMEM, "top", "-r", 100)
    terminal.wait("36.0 MiB")
    terminal.press("Enter", "Enter")
    terminal.wait("it has no tracker", "(unknown)")


def test_the_daemon_shows_it_everywhere(host):
    _, said = listed(host)
    daemon, used = Daemon(host, "--listen", "127.0.0.1:0"), said["truth"]["dram"]["used_bytes"]
    assert_read(current(daemon), said["truth"], 1)
    metrics = daemon.request("/metrics").text.splitlines()
    (line,) = [each for each in metrics if each.startswith("ttmem_memory_used_bytes") and '"dram"' in each]
    assert float(line.split()[-1]) == used
    with legacy.connect(daemon.legacy_socket) as connection:
        assert legacy.ask(connection, 144)["dram"] == used
    conform(daemon.get(f"/api/v1/buffers?job={said['pid']}"), "Buffers")
    refusal = daemon.request(f"/api/v1/leaks?job={said['pid']}")
    assert refusal.status == 404 and "ttmem attach" in refusal.text
    until(lambda: str(used) in daemon.request("/api/v1/history?since=60s").text)


@pytest.mark.full
def test_a_leak_is_forecast(host):
    source = """
        import time, kit
        alloc, held = kit.allocator(kit.open_mesh()), []
        kit.tell()
        for _ in range(500):
            held.append(alloc(24 * kit.MIB))
            time.sleep(0.1)
        kit.pause()
    """
    listed(host, source)
    daemon = Daemon(host)
    seconds = until(lambda: daemon.status()["chips"][0]["memory"]["dram"]["exhausted_in_seconds"])
    assert 0 < seconds < 300


def test_the_dashboard_has_its_row_and_its_map(host):
    _, said = listed(host)
    link = host.start(TTMEM, "web", "--listen", "127.0.0.1:0").stdout.readline().strip()
    with chromium() as browser:
        page = browser.new_page()
        page.goto(link)
        row = page.locator(".processes tr").filter(has_text=str(said["pid"]))
        expect(row).to_contain_text("no tracker", timeout=60_000)
        expect(row).to_contain_text("36 MiB")
        row.locator("a").click()
        expect(page.locator(".live-map canvas")).to_be_visible()
        expect(page.locator(".note").first).to_contain_text(f"ttmem attach {said['pid']}")
        expect(page.locator(".moment")).to_contain_text("36 MiB in 2 buffers")
        expect(page.locator(".timeline")).to_be_hidden()
        assert "peak" not in page.locator(".pools").inner_text()


def test_a_ledger_comes_first_and_the_counters_last_and_a_setting_turns_it_off(host):
    tracked = host.start(*host.mock_job(HOLDER)).hear()["pid"]
    said = start_untracked(host, HOLDER).hear()
    boards = Boards(host)
    boards.add(tracked)
    boards.add(said["pid"])
    counter_file(host, boards.ids[0], [(said["pid"], b"", 0, 4096)])

    def sources(status):
        return {each["pid"]: each["source"] for each in status["processes"]}

    assert sources(host.json("status")) == {tracked: "ledger", said["pid"]: "allocator"}
    off = {"TTMEM_READ_ALLOCATORS": "0"}
    assert sources(host.json("status", env=off))[said["pid"]] == "counters"
    assert "ttmem attach" in host.ttmem("map", said["pid"], env=off, status=1).stderr
    daemon = Daemon(host, config="sources.allocator = false", env={"TTMEM_DIR": str(host.folder)})
    assert set(sources(daemon.status()).values()) == {"driver"}
    assert daemon.request(f"/api/v1/map?job={said['pid']}").status == 404
    daemon.stop()
    Daemon(host, env={"TTMEM_DIR": str(host.folder)})  # It cannot see the ledger, but the command can.
    assert host.json("buffers", tracked)["buffers"][0]["age_seconds"] is not None


def test_a_forked_child_is_not_counted_twice_unless_it_opens_its_own(host):
    source = """
        import os, time, kit
        if os.fork() == 0:
            mesh = kit.open_mesh()
            held, copies = kit.allocator(mesh)(48 * kit.MIB), []
            for _ in range(2):
                ready, told = os.pipe()
                if (child := os.fork()) == 0:
                    os.write(told, b"!")
                    time.sleep(600)
                os.read(ready, 1)
                copies.append(child)
            kit.tell(truth=kit.truth(mesh), copies=copies)
        time.sleep(600)
    """
    said = start_untracked(host, source).hear()
    Boards(host).add(said["pid"])[0].hold(said["pid"], *said["copies"])
    status = host.json("status")
    assert [each["pid"] for each in status["processes"] if each["source"] == "allocator"] == [said["pid"]]
    assert status["chips"][0]["memory"]["dram"]["used_bytes"] == said["truth"]["dram"]["used_bytes"]
    for copy in said["copies"]:
        assert "forked child" in host.ttmem("map", copy, status=1).stderr


def descendants(pid):
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        yield int(child)
        yield from descendants(child)


@needs_root
def test_a_job_in_a_container_is_read_and_its_detail_is_its_owners(host):
    # Its runtime is at a path that exists only in its own mounts.
    runtime = host.folder / "inside"
    runtime.mkdir()
    inside = f"mount --bind {sys.prefix} {runtime} && shift && "
    inside += f'exec {" ".join(run_as(ANA))} {runtime}/bin/python "$@"'
    prefix = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", inside, "sh"]
    host.folder.chmod(0o777)
    env = {name: str(host.folder / "own") for name in ("TT_METAL_CACHE", "TT_METAL_LOGS_PATH", "HOME")}
    job = start_untracked(host, HOLDER, prefix=prefix, env=env)
    said = job.hear()
    (pid,) = [each for each in descendants(job.pid) if os.stat(f"/proc/{each}").st_uid == ANA]
    assert f"{runtime}/lib" in Path(f"/proc/{pid}/maps").read_text()
    Boards(host).add(pid)
    daemon = Daemon(host)
    status = current(daemon)
    assert_read(status, said["truth"], 1)
    assert status["processes"][0]["namespace_pid"] == said["pid"] == 1

    for name in (pid, status["processes"][0]["job"]):
        with acting_as(ANA):
            assert len(daemon.get(f"/api/v1/buffers?job={name}")["buffers"]) == 3
        with acting_as(BEN):
            assert daemon.request(f"/api/v1/buffers?job={name}").status == 403
            assert daemon.request(f"/api/v1/map?job={name}").status == 403
    daemon.stop()

    as_ben = [*run_as(BEN), TTMEM]
    assert f"allocator of pid {pid}: permission denied; run ttmem as root" in host.execute(*as_ben).stdout
    assert "cannot read others' jobs" in host.execute(*as_ben, "doctor", status=None).stdout
    write(host.sysroot / "proc/sys/kernel/yama/ptrace_scope", "1\n")
    for words in ((), ("doctor",)):
        assert (
            "Yama forbids it (kernel.yama.ptrace_scope is 1)"
            in host.execute(*as_ben, *words, status=None).stdout
        )
    assert "can be read from outside" in host.ttmem("doctor", status=None).stdout
