"""What each command prints with --json has the fields of docs/openapi.yaml, and no others."""

import json
import re

import jsonschema
import pytest
from harness.daemon import Daemon
from harness.host import WITH_PACKAGE, until
from harness.schema import SPEC, conform

JOB = """
    import contextlib, sys
    import kit, ttmem
    mesh = kit.open_mesh(1, 2)
    alloc = kit.allocator(mesh)
    def load():
        return alloc(int(sys.argv[1]) * kit.MIB)
    first = load()
    second = load()
    with ttmem.scope("work"):
        scratch = alloc(kit.MIB, "l1")
        total = kit.ttnn.add(scratch, scratch)
    with contextlib.suppress(RuntimeError):
        alloc(12 * kit.GIB - 96 * kit.MIB)
    kit.pause()
"""


def test_every_command_with_json_is_listed(host):
    commands = re.findall(r"^  (\w+)  ", host.ttmem("--help").stdout, re.MULTILINE)
    declared = {name for name in commands if re.search(r"^ +--json", host.ttmem(name, "--help").stdout, re.M)}
    assert declared == set(SPEC["x-commands"])


def test_real_output_is_as_documented(host):
    """`fleet` is checked in test_metrics.py, and `fit` in test_fit.py. Receiver checks every alert."""
    checked = {"fleet", "fit"}

    def check(command, value):
        checked.add(command)
        return conform(value, SPEC["x-commands"][command])

    def ask(command, *arguments):
        return check(command, host.json(command, *arguments))

    host.env |= WITH_PACKAGE
    Daemon(host)
    flags = "-o", "run.ttmem", "--json", "run.json", "--budget", "dram=11G", "--min-l1-margin", "1K"
    job = host.start(*host.mock_job(JOB, "n300", flags), 96)
    pid = job.hear()["pid"]
    assert ask("status")["processes"]
    for flags in ((), ("--stacks",)):
        assert ask("buffers", pid, *flags)["buffers"]
        assert any(pool["program_buffers"] for pool in ask("map", pid, *flags)["pools"])
        assert ask("why", pid, *flags)["failures"][0]["blockers"]
        assert ask("leaks", pid, "--older-than", "0s", *flags)["leaks"]
    assert ask("buffers", pid, "--group", "scope")["groups"]
    assert ask("ops", pid)["ops"][0]["l1_margin"]["against"]["tensor"]
    assert job.finish() == 0, job.errors()

    assert check("run", json.loads((host.folder / "run.json").read_text()))["budgets"]
    report = ask("report", "run.ttmem", "--keep-helpers")
    assert report["kernels"] and report["peaks"][0]["holders"][0]["callers"]
    assert ask("report", "run.ttmem")["peaks"][0]["holders"][0]["through"]
    assert ask("ops", "run.ttmem", "--show", "1")["buffers"]
    assert ask("buffers", "run.ttmem", "--at", "peak")["buffers"]
    assert ask("advise", "run.ttmem")["advice"]
    assert until(lambda: ask("history")["jobs"]) and ask("history")["failures"]
    events = host.ttmem("events", pid, "--json").stdout.splitlines()
    assert {check("events", json.loads(line))["event"] for line in events} >= {
        "allocate",
        "kernel_load",
        "launch",
    }
    host.ttmem("run", "-o", "idle.ttmem", "--", "true")
    assert ask("diff", "idle.ttmem", "run.ttmem")["peaks"][0]["sites"]
    assert checked == set(SPEC["x-commands"])

    with pytest.raises(jsonschema.ValidationError, match="undeclared"):
        check("report", report | {"undeclared": 1})
