"""One run of several processes that name their scopes: one ends well, one runs out, and one is killed."""

import csv
import io
import json
import re

from harness.host import KIB, MIB, WITH_PACKAGE, line_of

JOB = """
    import multiprocessing, os, signal, sys

    def work(rank):
        import kit, ttmem
        from kit import KIB, MIB
        alloc = kit.allocator(kit.open_mesh())
        kit.tell(rank=rank)
        with ttmem.scope("load"):
            weights = alloc((rank + 1) * 24 * MIB)  # weights
        if rank == 1:
            with ttmem.scope("=pre;fill"):
                # 65 tiles on 64 cores take two on each.
                padded = [alloc(65 * 2 * KIB, "l1") for _ in range(300)]  # padded
                try:
                    alloc(100 * MIB, "l1")
                except RuntimeError:
                    alloc(64 * 200 * KIB, "l1")  # fails
        if rank == 2:
            os.kill(os.getpid(), signal.SIGKILL)

    if __name__ == "__main__":
        for rank in range(3):
            worker = multiprocessing.get_context("spawn").Process(target=work, args=[rank])
            worker.start()
            worker.join()
        sys.exit(1)
"""


def check_report(host, pids):
    text = host.ttmem("report", "run.ttmem").stdout
    states = dict(re.findall(r"^ *(\d+) +\S+ +(exited|killed) ", text, re.MULTILINE))
    assert [states[str(pid)] for pid in pids] == ["exited", "exited", "killed"]
    # Each has a mock chip of its own, which it calls 0.
    peaks = re.findall(r"^chip 0 +n150 \(mock\) +(\d+) +(\d+)\.0 MiB of", text, re.MULTILINE)
    assert peaks == [(str(pid), str(24 * (rank + 1))) for rank, pid in enumerate(pids)]

    dram = host.json("report", "run.ttmem")["peaks"][0]
    assert (dram["kind"], dram["peak_bytes"], dram["pid"]) == ("dram", 72 * MIB, pids[2])
    # The chips' peaks are not added up. But one process died before its end, so none can be within budget.
    verdict = host.ttmem("report", "run.ttmem", "--budget", "dram=72M", status=1).stdout
    assert "at least 72.0 MiB of the 72.0 MiB allowed, but the job ran out of memory" in verdict
    host.ttmem("report", "run.ttmem", "--budget", "dram=71M", status=3)
    left = host.json("buffers", "run.ttmem")["buffers"]
    assert [(each["pid"], each["used_bytes"]) for each in left] == [(pids[2], 72 * MIB)]
    at_peak = host.json("buffers", "run.ttmem", "--at", "peak", "-k", "dram")["buffers"]
    assert [each["pid"] for each in at_peak] == pids[::-1]


def check_failures(host, pids):
    assert [each["verdict"] for each in host.json("why", "run.ttmem")["failures"]] == ["too_large", "full"]
    (failure,) = host.json("why", "run.ttmem", "--last")["failures"]
    assert (failure["pid"], failure["site"]["line"]) == (pids[1], line_of(host.folder / "job.py", "# fails"))
    (advice,) = failure["advice"]
    assert (advice["type"], advice["bytes_per_bank"]) == ("padding", 300 * 63 * 2 * KIB // 64)
    assert "enough to cover the shortfall" in advice["text"]
    assert f"job.py:{line_of(host.folder / 'job.py', '# padded')} " in advice["text"]


def check_scopes(host):
    for command in (
        ["report"],
        ["buffers"],
        ["map"],
        ["leaks", "--older-than", "0"],
        ["events"],
        ["diff", "empty.ttmem"],
        ["export", "-f", "perfetto"],
    ):
        assert "in work [load]" in host.ttmem(*command, "run.ttmem").stdout, command
    assert "[=pre;fill]" in host.ttmem("why", "run.ttmem").stdout

    rows = csv.DictReader(io.StringIO(host.ttmem("export", "run.ttmem", "-f", "csv").stdout))
    scopes = {(row["kind"], row["scope"]) for row in rows if row["event"] == "allocate"}
    assert scopes == {("dram", "load"), ("l1", "'=pre;fill")}
    folded = host.ttmem("export", "run.ttmem", "-f", "folded").stdout.splitlines()
    roots = {tuple(line.split(";")[1:3]) for line in folded}
    assert roots == {("DRAM on chip 0", "[load]"), ("L1 on chip 0", "[=pre:fill]")}


def test_every_report_tells_the_processes_and_scopes_apart(host):
    result = host.execute(*host.mock_job(JOB, flags=["-o", "run.ttmem"]), env=WITH_PACKAGE, status=1)
    pids = [json.loads(line)["pid"] for line in result.stdout.splitlines() if line.startswith('{"pid"')]
    assert f"L1 of pid {pids[1]} on mock chip 0" in result.stderr
    host.ttmem("run", "-o", "empty.ttmem", "--", "true")
    check_report(host, pids)
    check_failures(host, pids)
    check_scopes(host)
