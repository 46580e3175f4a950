"""buffers, map, report, leaks and diff, on the real runtime."""

import re
import textwrap

import pytest
from harness import standin
from harness.host import KIB, MIB, Host, line_of
from harness.sysfs import Driver
from harness.terminal import on_terminal

HOLDER = """
    import kit, ttnn
    from kit import KIB, MIB
    mesh = kit.open_mesh(1, 2)
    alloc = kit.allocator(mesh)
    def helper(size):
        return alloc(size)  # helper
    first = helper(48 * MIB)  # first
    gap = alloc(96 * MIB)  # gap
    layers = []
    for _ in range(3):
        layers.append(helper(24 * MIB))  # layers
    ttnn.deallocate(gap)
    near = alloc(64 * 100 * KIB, "l1")  # near
    exec(compile("odd = alloc(24 * KIB)", "a\\x1b[2Jb.py", "exec"))
    ttnn.add(odd, odd)  # op
    kit.pause(truth=kit.truth(mesh), near=near.buffer_address(), first=first.buffer_address())
    """


class Holder:
    """One paused job, which the tests only look at."""

    def __init__(self, host):
        self.host = host
        self.facts = host.start(*host.mock_job(HOLDER, "n300")).hear()

    def json(self, command, *flags, **options):
        return self.host.json(command, self.facts["pid"], *flags, **options)

    def text(self, command, *flags, **options):
        return self.host.ttmem(command, self.facts["pid"], *flags, **options).stdout

    def line(self, mark):
        return line_of(self.host.folder / "job.py", f"# {mark}")


@pytest.fixture(scope="module")
def holder():
    with Host() as host:
        yield Holder(host)


def by_line(entries):
    return {entry["site"]["line"]: (entry["count"], entry["used_bytes"]) for entry in entries}


def test_buffers_add_up_to_what_the_allocator_holds(holder):
    buffers = holder.json("buffers")["buffers"]
    for kind in ("dram", "l1"):
        used = sum(buffer["used_bytes"] for buffer in buffers if buffer["kind"] == kind)
        assert used == holder.facts["truth"][kind]["used_bytes"]
    assert (buffers[0]["address"], buffers[0]["requested_bytes"]) == (holder.facts["first"], 48 * MIB)


def test_buffers_are_sorted_and_filtered(holder):
    def column(name, *flags):
        return [buffer[name] for buffer in holder.json("buffers", *flags)["buffers"]]

    assert column("used_bytes") == [
        48 * MIB,
        *[24 * MIB] * 3,
        6400 * KIB,
        24 * KIB,
        24 * KIB,
    ]  # The last are binaries.
    assert column("used_bytes", "--sort", "age")[-1] == 24 * KIB
    assert column("used_bytes", "--sort", "address", "--kind", "dram")[:2] == [48 * MIB, 24 * KIB]
    assert column("address", "--kind", "L1") == [holder.facts["near"]]
    assert column("used_bytes", "--min-size", "25 MiB") == [48 * MIB]
    assert column("used_bytes", "--filter", f"job.py:{holder.line('layers')}") == [24 * MIB] * 3
    assert len(column("used_bytes", "--filter", "h?lp*")) == 4
    assert column("used_bytes", "--older-than", "1h") == []
    assert "and 5 more buffers" in holder.text("buffers", "-n", 2)


def test_buffers_are_grouped_past_a_helper(holder):
    def sites(*flags):
        return holder.json("buffers", "--min-size", "24M", *flags)["sites"]

    assert by_line(sites("--group", "site", "--keep-helpers")) == {holder.line("helper"): (4, 120 * MIB)}
    assert by_line(sites("--group", "site", "--skip-frames", "helper")) == {
        holder.line("layers"): (3, 72 * MIB),
        holder.line("first"): (1, 48 * MIB),
    }
    callers = [site["site"]["stack"][-1]["line"] for site in sites("--group", "stack")]
    assert callers == [holder.line("layers"), holder.line("first")]
    assert f"job.py:{holder.line('first')} in <module>" in holder.text("buffers", "--group", "stack")


def test_map_has_the_allocators_holes(holder):
    pools = {pool["kind"]: pool for pool in holder.json("map")["pools"]}
    assert list(pools) == ["dram", "l1"]
    for kind, pool in pools.items():
        truth = holder.facts["truth"][kind]
        sizes = [hole["bytes_per_bank"] for hole in pool["holes"]]
        assert max(sizes) == pool["largest_free_bytes_per_bank"] == truth["largest_free_bytes_per_bank"]
        assert sum(sizes) * pool["banks"] == truth["capacity_bytes"] - truth["used_bytes"]
    assert pools["dram"]["holes"][0]["bytes_per_bank"] == (96 * MIB - 24 * KIB) // 12
    assert re.search(r"\|=\.+a?A+\|", holder.text("map", "--kind", "l1"))


def test_report_has_the_peak_and_all_of_l1(holder):
    report = holder.json("report", "--keep-helpers")
    dram = report["peaks"][0]
    assert (dram["kind"], dram["peak_bytes"]) == ("dram", 216 * MIB)
    assert by_line(dram["holders"]) == {
        holder.line("helper"): (4, 120 * MIB),
        holder.line("gap"): (1, 96 * MIB),
    }

    (l1,) = [pool for pool in report["pools"] if pool["kind"] == "l1"]
    programs = l1["program_buffers"]
    assert (programs["bytes_per_core"], programs["site"]["line"]) == (12 * KIB, holder.line("op"))
    assert programs["headroom_bytes_per_core"] == holder.facts["near"] - l1["base"] - 12 * KIB
    assert {(kernel["type"], kernel["site"]["line"]) for kernel in report["kernels"]} == {
        ("application", holder.line("op"))
    }

    text = holder.text("report")
    assert len(re.findall(r"chips 0-1 +n300 \(mock\) +216 MiB of 12.0 GiB", text)) == 1
    assert all(kernel["name"] in text for kernel in report["kernels"])
    assert f"({programs['headroom_bytes_per_core']} bytes;" in text


def test_budget_names_the_sites(holder):
    assert "Within budget" in holder.text("report", "--budget", "dram=216MiB")
    over = holder.text("report", "--budget", "dram=0.2gb", status=3)
    assert f"job.py:{holder.line('gap')}" in over[over.index("Over budget") :]
    budgets = holder.json("report", "--budget", "l1=1M", "--budget", "dram=8G", status=3)["budgets"]
    assert [budget["over"] for budget in budgets] == [True, False]
    assert by_line(budgets[0]["holders"]) == {holder.line("near"): (1, 6400 * KIB)}


def test_output_fits_the_terminal(holder):
    host, pid = holder.host, holder.facts["pid"]
    Driver(host.sysroot, "n300")
    for arguments, kept in [
        (["status"], "120 MiB"),
        (["buffers", pid], f"job.py:{holder.line('helper')}"),
        (["map", pid], "0x40000000"),
        (["leaks", pid, "--older-than", "0"], "120 MiB"),
        (["report", pid], "least L1 margin"),
        (["ops", pid], "BinaryNg"),
        (["ops", pid, "--show", "1"], "="),
        (["buffers", "--help"], "--at end|peak|failure"),
        (["--help"], "doctor"),
    ]:
        lines = on_terminal(host, 80, *arguments)
        # Sentences may wrap, but tables and pictures may not.
        assert [line for line in lines if len(line) > 80 and not line.endswith((".", ":"))] == []
        assert any(kept in line for line in lines), arguments
    assert "SOURCE" in on_terminal(host, 160, "buffers", pid)[0]


def test_old_buffers_of_a_running_job(holder):
    assert holder.json("leaks", "--older-than", "1h")["leaks"] == []
    leaks = holder.json("leaks", "--older-than", "1ms")["leaks"]
    assert {leak["reason"] for leak in leaks} == {"old"}
    assert by_line(leaks)[holder.line("helper")] == (4, 120 * MIB)


@pytest.mark.parametrize(
    "command", [["buffers"], ["buffers", "--stacks"], ["map"], ["leaks", "--older-than", "0"]]
)
def test_names_from_a_job_stay_text(holder, command):
    text = holder.text(*command)
    assert "\x1b" not in text
    assert "a\\x1b[2Jb.py:1" in text


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["buffers", "--kind", "hbm"], 2, "not a kind of memory"),
        (["buffers", "--min-size", "big"], 2, "not a size"),
        (["leaks", "--older-than", "ages"], 2, "not a duration"),
        (["report", "--budget", "8G"], 2, "not a budget"),
        (["diff", "one.ttmem"], 2, "after"),
        (["map", "--at", "peak"], 1, "only a run file"),
        (["why", "missing.ttmem"], 1, "missing.ttmem"),
    ],
)
def test_bad_arguments(holder, arguments, status, words):
    assert words in holder.host.ttmem(*arguments, status=status).stderr


def test_report_shows_system_kernels_as_the_baseline(host):
    job = standin.Job(host)
    job("kernel", 0, "cq_dispatch", 46 * KIB)
    job("kernel", 0, "fabric_erisc_router", 56 * KIB)
    job("kernel", -1, "reader_unary", 4 * KIB)
    application, baseline = host.ttmem("report", job.pid).stdout.split("baseline")
    assert re.search(r"application +reader_unary +4.00 KiB .* job.cpp:\d+", application)
    assert re.search(r"fabric +fabric_erisc_router +56.0 KiB .*\n +dispatch +cq_dispatch +46.0 KiB", baseline)


def test_leak_is_found_though_everything_is_freed(host):
    source = """
        import time, kit, ttnn
        from kit import KIB, MIB
        mesh = kit.open_mesh()
        alloc = kit.allocator(mesh)
        weights = [alloc(24 * MIB) for _ in range(20)]  # weights
        cache, batch, log = [], [], []
        for turn in range(300):
            scratch = alloc(48 * MIB)
            if turn < 100:
                cache.append(alloc(240 * KIB))
            if turn % 30 == 0:
                batch.clear()
            batch.append(alloc(240 * KIB))
            log.append(alloc(24 * KIB))  # leak
            time.sleep(0.01)
        del weights, cache, batch, log, scratch
        ttnn.close_device(mesh)
        """
    host.execute(*host.mock_job(source, flags=["-o", "job.ttmem"]))
    leak_line, weights_line = (line_of(host.folder / "job.py", mark) for mark in ("# leak", "# weights"))
    (leak,) = host.json("leaks", "job.ttmem")["leaks"]
    assert (leak["reason"], leak["site"]["line"]) == ("growing", leak_line)
    assert (leak["count"], leak["used_bytes"]) == (300, 300 * 24 * KIB)
    assert 0 < leak["bytes_per_second"] < 110 * 24 * KIB
    assert re.search(rf"growing .* [KM]iB/s +job.py:{leak_line} ", host.ttmem("leaks", "job.ttmem").stdout)

    old = host.json("leaks", "job.ttmem", "--older-than", "2s")["leaks"]
    assert by_line(old)[weights_line] == (20, 480 * MIB)
    peak = host.json("report", "job.ttmem")["peaks"][0]
    assert by_line(host.json("buffers", "job.ttmem", "--at", "peak")["sites"]) == by_line(peak["holders"])


def test_diff_survives_shifted_lines(host):
    before = textwrap.dedent("""
        import kit
        alloc = kit.allocator(kit.open_mesh())
        weights = alloc(96 * kit.MIB)
        cache = alloc(24 * kit.MIB)
        mask = alloc(12 * kit.MIB)
        """)
    after = "\n" + before.replace("24 *", "72 *").replace("mask = alloc(12", "extra = alloc(6")
    for name, source in (("before", before), ("after", after)):
        host.execute(*host.mock_job(source, flags=["-o", name]))
    dram = host.json("diff", "before", "after")["peaks"][0]
    assert (dram["before_bytes"], dram["change_bytes"], dram["unchanged_sites"]) == (132 * MIB, 42 * MIB, 1)
    changes = [(site["site"]["source"].split()[0], site["change_bytes"]) for site in dram["sites"]]
    assert changes == [("cache", 48 * MIB), ("mask", -12 * MIB), ("extra", 6 * MIB)]
    assert [dram["sites"][0][side]["site"]["line"] for side in ("before", "after")] == [5, 6]
    assert re.search(
        r"\+48.0 MiB +24.0 MiB in \S+ bf16 +72.0 MiB in \S+ bf16 +job.py:6 ",
        host.ttmem("diff", "before", "after").stdout,
    )
    assert host.json("diff", "after", "after")["peaks"][0]["sites"] == []
