"""Jobs of several ranks: under real Open MPI and tt-run, and with the variables that srun sets."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import standin
from harness.browser import chromium, visit
from harness.host import MIB, ROOT, TTMEM, line_of
from harness.schema import conform
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

BANKS = 12
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_if_base_do_not_resolve": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}

# Rank R holds 4 MiB and R x the first argument more on each bank. Then it does what the other arguments say.
JOB = f"""
import ctypes, os, sys, time
rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["SLURM_PROCID"])
runtime = ctypes.CDLL({str(standin.library())!r})
runtime.standin_open((ctypes.c_uint64 * 1)(0x{standin.LOCAL} + int(os.environ.get("CHIP", rank))), 1)
alloc = runtime.standin_allocate
alloc(0, 4 << 20)  # common
if rank:
    alloc(0, rank * int(sys.argv[1]) << 20)  # uneven
if "fail" in sys.argv:
    alloc(0, 1 << 30)  # fails
if "pause" in sys.argv:
    print("{{}}", flush=True), input()
"""


@pytest.fixture(autouse=True)
def job(host):
    host.env |= OPEN_MPI
    host.script(JOB)


def python(step=1, *steps):
    return sys.executable, "-S", "job.py", step, *steps


def recorded(name="run-{rank}.ttmem", *flags):
    return TTMEM, "run", "-o", name, *flags, "--"


def task(rank, ranks, step=0):
    """What srun gives a task."""
    values = {"PROCID": rank, "STEP_NUM_TASKS": ranks, "NTASKS": ranks, "JOB_ID": 7, "STEP_ID": step}
    return {f"SLURM_{name}": str(value) for name, value in values.items()}


def elsewhere(name, clock=0):
    """Runs a command as if on another host, which has its own name, pids and time of boot."""
    spaces = "--uts", "--ipc", "--pid", "--mount-proc", "--time", f"--monotonic={clock}"
    command = (
        "unshare",
        "--map-root-user",
        "--fork",
        *spaces,
        "sh",
        "-c",
        f'hostname {name} && exec "$@"',
        "-",
    )
    if subprocess.run([*command, "true"], check=False).returncode != 0:
        pytest.skip("this needs namespaces")
    return command


def dram_by_rank(report):
    return {each["rank"]: each["peak_bytes"]["dram"] // BANKS // MIB for each in report["ranks"]["tracked"]}


def test_the_files_of_all_ranks_are_one_run(host):
    host.execute("mpirun", "-np", 3, *recorded("run-{rank}.ttmem", "--json", "{host}-{rank}.json"), *python())
    (process,) = json.loads((host.folder / f"{os.uname().nodename}-2.json").read_text())["processes"]
    assert (process["rank"], process["ranks"]) == (2, 3)

    names = [f"run-{rank}.ttmem" for rank in (2, 0, 1)]
    report = conform(host.json("report", *names, "--budget", "dram=72MiB"), "Report")
    assert (report["complete"], report["exit_status"], dram_by_rank(report)) == (True, 0, {0: 4, 1: 5, 2: 6})
    assert (report["peaks"][0]["rank"], report["peaks"][0]["peak_bytes"]) == (2, 72 * MIB)
    (dram,) = report["ranks"]["peaks"]
    (uneven,) = dram["sites"]
    assert (dram["most_rank"], dram["least_rank"]) == (2, 0)
    assert (uneven["site"]["line"], uneven["most_bytes"], uneven["least_bytes"]) == (
        host.line("uneven"),
        24 * MIB,
        0,
    )

    text = host.ttmem("report", *names).stdout
    assert "Fullest in DRAM: rank 2 on " in text and "72.0 MiB, which is 24.0 MiB more than rank 0." in text
    for same in ["run-{rank}.ttmem"], ["run-*.ttmem"], [*names, "./run-1.ttmem"]:
        assert host.ttmem("report", *same).stdout == text
    host.ttmem("report", "run-*.ttmem", "--budget", "dram=71MiB", status=3)

    host.execute("mpirun", "-np", 3, *recorded("new-{rank}.ttmem"), *python(2))
    changes = " ".join(host.ttmem("diff", "run-{rank}.ttmem", "new-*.ttmem").stdout.split())
    assert "1 DRAM 60.0 MiB 72.0 MiB +12.0 MiB" in changes and "Rank 0 had the same peaks." in changes


def test_a_rank_that_is_left_out_or_stale_keeps_a_budget_from_passing(host):
    for rank in 0, 2:
        host.execute(*recorded("run-{rank}.ttmem", "--budget", "dram=1GiB"), *python(), env=task(rank, 4))
    host.execute(*recorded(), "true", env=task(3, 4))
    result = host.ttmem("report", "run-*.ttmem", "--budget", "dram=1GiB", status=1)
    assert "nothing here is of ranks 1,3" in result.stdout and "could not be checked" in result.stdout
    report = host.json("report", "run-0.ttmem")
    assert (report["complete"], report["ranks"]["missing"]) == (False, [1, 2, 3])

    host.execute(*recorded(), *python(), env=task(0, 4, step=1))
    stale = host.ttmem("report", "run-*.ttmem", status=1).stderr
    assert "run-2.ttmem is of an earlier launch than run-0.ttmem" in stale


def test_the_reports_of_ranks_are_a_baseline_only_together(host):
    for rank in 0, 1:
        host.execute(*recorded("run-{rank}.ttmem", "--json", "run-{rank}.json"), *python(), env=task(rank, 2))
    same = host.ttmem("diff", "run-{rank}.json", "run-{rank}.ttmem", "--fail-above", "0").stdout
    assert "DRAM peak: 60.0 MiB -> 60.0 MiB" in same
    for other in "run-0.json", "run-{rank}.ttmem":
        assert (
            "nothing here is of rank 1"
            in host.ttmem("diff", "run-0.json", other, "--fail-above", "0", status=1).stdout
        )
    assert "nothing here is of rank 1" in host.ttmem("export", "run-0.ttmem", "--format", "folded").stderr
    advice = host.ttmem("advise", "run-1.ttmem").stdout
    assert advice.startswith("No peak could be judged") and "did not run to its end" not in advice


def test_each_rank_fits_into_its_own_files(host):
    fit = "fit", "--mock", "n150", "--log", "fit-{rank}.log"
    assert (
        "a file of its own"
        in host.ttmem(*fit, "--json", "fit.json", "--", "true", env=task(1, 2), status=2).stderr
    )
    result = host.ttmem(*fit, "--json", "fit-{rank}.json", "--", "true", env=task(1, 2), status=1)
    assert "rank 1 of 2" in result.stderr
    assert {path.name for path in host.folder.glob("fit-*")} == {"fit-1.json", "fit-1.log"}


def test_ranks_never_write_one_file(host):
    for flag, name in ("-o", "runs.d/run"), ("--json", "run.json"):
        refusal = host.ttmem("run", flag, name, "--", "touch", "ran", env=task(1, 2), status=2).stderr
        assert f"{flag} '{name.removesuffix('.json')}-{{rank}}" in refusal
    refusal = host.execute(*recorded(), "mpirun", "touch", "ran", status=2).stderr
    assert "have the launcher start ttmem" in refusal and not (host.folder / "ran").exists()

    host.execute(*recorded("own-1.ttmem"), "true", env=task(1, 2))
    host.execute(*recorded("only.ttmem"), "true", env=task(0, 1))
    host.execute(*recorded("batch.ttmem"), "true", env={"SLURM_PROCID": "0", "SLURM_NTASKS": "4"})
    host.execute(*recorded("alone-{rank}.ttmem"), "true")
    assert {path.stem for path in host.folder.glob("*.ttmem")} == {"own-1", "only", "batch", "alone-0"}
    assert "no file matches run-{rank}.ttmem" in host.ttmem("report", "run-{rank}.ttmem", status=1).stderr
    assert "only run files" in host.ttmem("report", "only.ttmem", "4242", status=2).stderr


def test_ttmem_around_the_launcher_has_the_local_ranks_and_tells_of_the_others(host):
    around = recorded("all.ttmem", "--budget", "dram=1GiB")
    assert "Fullest in DRAM: rank 1" in host.execute(*around, "mpirun", "-np", 2, *python()).stderr
    assert dram_by_rank(host.json("report", "all.ttmem", "--budget", "dram=1GiB")) == {0: 4, 1: 5}

    # As ssh does, this passes on no variable.
    shell = (
        'shift; exec env -i PATH="$PATH" OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 sh -c "$*"'
    )
    agent = host.script("#!/bin/sh\n" + shell, "agent")
    agent.chmod(0o755)
    spread = "mpirun", "--mca", "plm_rsh_agent", agent, "--host", "localhost,second"
    result = host.execute(*around, *spread, *python(), status=1)
    assert "rank 1 ran on another host" in result.stderr and "could not be checked" in result.stderr
    assert host.json("report", "all.ttmem", "--budget", "dram=1GiB", status=1)["ranks"]["missing"] == [1]


def test_a_launcher_whose_ranks_are_all_unseen_keeps_a_budget_from_passing(host):
    script = f"{standin.JOB} open {standin.LOCAL} alloc 0 1024 </dev/null && mpirun -np 1 sleep 3"
    result = host.ttmem("run", "--budget", "dram=1GiB", "--", "sh", "-c", script, status=1)
    assert "(mpirun) started ranks, and none was tracked here" in result.stderr


def test_hosts_with_the_same_pids_and_different_clocks(host):
    # Rank 1 fails first, though its clock shows the later time.
    for rank, clock in (1, 10**6), (0, 0), (2, 1000):
        fail = ["fail"] * (rank < 2)
        command = *elsewhere(f"node{rank}", clock), *recorded(), *python(1, *fail)
        host.execute(*command, env=task(rank, 3), status=134 if fail else 0)
    report = conform(host.json("report", "run-*.ttmem"), "Report")
    assert len({each["pid"] for each in report["processes"]}) == 1
    assert [each["memory"]["dram"]["peak_bytes"] // BANKS // MIB for each in report["chips"]] == [4, 5, 6]
    assert [each["host"] for each in report["ranks"]["tracked"]] == ["node0", "node1", "node2"]
    assert report["exit_status"] == 134

    why = conform(host.json("why", "run-*.ttmem"), "Failures")
    assert ([each["rank"] for each in why["failures"]], why["ranks"]["first_to_fail"]) == ([1, 0], 1)
    alone = host.json("why", "run-1.ttmem")["failures"][0]
    assert why["failures"][0]["time"] == pytest.approx(alone["time"], abs=0.01)
    first = f"First to fail: rank 1 on node1, at job.py:{host.line('fails')}"
    assert host.ttmem("why", "run-0.ttmem", "run-1.ttmem", "run-2.ttmem").stdout.startswith(first)

    rows = list(csv.DictReader(host.ttmem("export", "run-*.ttmem", "-f", "csv").stdout.splitlines()))
    rows.sort(key=lambda row: float(row["seconds"]))
    assert [row["rank"] for row in rows if row["event"] == "allocate"] == ["1", "1", "0", "2", "2"]
    assert float(rows[-1]["seconds"]) < 1000

    host.ttmem("export", "run-*.ttmem", "-o", "run.pftrace")
    packets = Trace.FromString((host.folder / "run.pftrace").read_bytes()).packet
    processes = {each.pid: each.process_name for p in packets if (each := p.track_descriptor.process).pid}
    assert sorted(name.split(":")[0] for name in processes.values()) == ["rank 0", "rank 1", "rank 2"]

    host.ttmem("export", "run-*.ttmem", "-o", "run.html")
    with chromium() as browser, visit(browser, (host.folder / "run.html").as_uri()) as page:
        shown = page.locator("section", has=page.get_by_role("heading", name="Ranks")).inner_text()
    assert first in shown and "Fullest in DRAM: rank 2 on node2" in shown and "24 MiB in rank 2" in shown


def test_ranks_that_share_a_chip_are_not_within_a_budget(host):
    same = {"CHIP": "0"}
    waiting = host.start(*recorded(), *python(1, "pause"), env=task(0, 2) | same)
    waiting.hear()
    (process,) = conform(host.json("status"), "Status")["processes"]
    assert (process["rank"], process["ranks"]) == (0, 2)
    host.execute(*recorded(), *python(), env=task(1, 2) | same)
    waiting.resume()
    assert waiting.finish() == 0
    result = host.ttmem("report", "run-*.ttmem", "--budget", "dram=60MiB", status=1)
    assert f"different run files shared chip {standin.LOCAL}" in result.stdout


def test_a_mock_around_the_launcher_is_warned_of(host):
    assert "share one mock board" in host.ttmem("run", "--mock", "n150", "--", "mpirun", "--version").stderr


def test_tt_run_on_mocks(host):
    (host.folder / "examples").symlink_to(ROOT / "examples")
    tt_run = (
        Path(sys.executable).with_name("tt-run"),
        "--bare",
        "--rank-binding",
        "examples/ranks/bindings.yaml",
    )
    ttmem = recorded("run-{rank}.ttmem", "--mock", "n150")
    stages = ROOT / "examples/ranks/stages.py"
    host.execute(*tt_run, *ttmem, sys.executable, stages)
    report = host.json("report", "run-{rank}.ttmem", "--budget", "dram=2GiB")
    (uneven,) = report["ranks"]["peaks"][0]["sites"]
    assert (uneven["most_rank"], uneven["site"]["line"]) == (1, line_of(stages, "options.vocabulary"))
    assert uneven["most_bytes"] == pytest.approx(4096 * 128_000 * 2, abs=BANKS * 2048)
    advice = host.ttmem("advise", *host.folder.glob("run-*.ttmem")).stdout
    assert advice.startswith("Fullest in DRAM: rank 1") and f"stages.py:{uneven['site']['line']}" in advice
