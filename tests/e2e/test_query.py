"""-L, the detailed view, and the CSV queries."""

import csv
import os

import pytest
from harness.host import TTMEM
from harness.sysfs import Driver


def test_the_list_has_each_remote_chip_under_its_gateway(host):
    Driver(host.sysroot, "t3000")
    assert host.ttmem("-L").stdout.splitlines()[:3] == [
        "Chip 0: n300 wormhole_b0 (ID: 26190302b, device 0 at 0000:01:00.0)",
        "Chip 4: n300 wormhole_b0 (ID: 36190302bR, remote, through 26190302b)",
        "Chip 1: n300 wormhole_b0 (ID: 26190302c, device 1 at 0000:02:00.0)",
    ]


def test_chips_as_nvidia_smi_would_give_them(host):
    Driver(host.sysroot, "n300")
    query = "--query-chip=index,name,memory.used,memory.total,temperature.gpu,power.draw"
    assert host.ttmem(query, "--format=csv").stdout.splitlines() == [
        "index, name, memory.used [MiB], memory.total [MiB], temperature.gpu, power.draw [W]",
        "0, 26190302b, 0 MiB, 12288 MiB, 35.1, 12.00 W",
        "1, 36190302bR, 0 MiB, 12288 MiB, N/A, N/A",
    ]
    bare = host.ttmem(query, "--format=csv,noheader,nounits", "-d", "26190302b").stdout
    assert bare == "0, 26190302b, 0, 12288, 35.1, 12.00\n"


def test_what_an_untracked_holder_uses_is_unknown(host):
    Driver(host.sysroot, "n150")[0].hold(os.getpid())
    query = ["--query-process=pid,index,used_memory,memory.free,quality", "--format=csv,noheader"]
    assert host.ttmem(*query).stdout == f"{os.getpid()}, 0, N/A, N/A, untracked\n"


@pytest.mark.parametrize("subject", ["chip", "process"])
def test_every_field_in_the_help_can_be_asked_for(host, subject):
    Driver(host.sysroot, "p150")[0].hold(os.getpid())
    names = [line.split()[0] for line in host.ttmem(f"--query-{subject}=help").stdout.splitlines()[1:]]
    header, row = csv.reader(host.ttmem(f"--query-{subject}={','.join(names)}").stdout.splitlines())
    assert len(header) == len(row) == len(names) > 50 and ("pid" in names) == (subject == "process")


def test_a_process_name_stays_text(host):
    name = '=SUM(1,2)\x1b[2J,"x"\n@y'
    holder = host.start(name, 1000, executable="sleep")
    Driver(host.sysroot, "n150")[0].hold(holder.pid)
    lines = host.ttmem("--query-process=pid,command,index", "--format=csv,noheader").stdout.splitlines()
    assert list(csv.reader(lines)) == [[str(holder.pid), '\'=SUM(1,2)\\x1b[2J,"x"\\x0a@y 1000', " 0"]]
    for view in ("status", "-q"):
        text = host.ttmem(view).stdout
        assert "\\x1b[2J" in text and "\x1b" not in text


def test_a_watched_query_has_one_header(host):
    Driver(host.sysroot, "n150")
    watch = host.start(TTMEM, "--query-chip=board", "-w", "-r", 100)
    assert [watch.stdout.readline() for _ in range(3)] == ["board\n", "n150\n", "n150\n"]


def test_notices_stay_out_of_the_csv(host):
    result = host.ttmem("--query-chip=index")
    assert result.stdout == "index\n" and "modprobe" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--query-chip=index,pid"], "'pid' is no field; --query-chip=help"),
        (["--query-chip=index", "--format=xml"], "'xml' is no format"),
        (["--format=csv"], "--format needs"),
        (["--query-chip=index", "--json"], "only one of"),
        (["-L", "-q"], "only one of"),
    ],
)
def test_wrong_usage_is_named(host, arguments, text):
    assert text in host.ttmem(*arguments, status=2).stderr


def test_the_detailed_view_splits_l1(host):
    source = """
        import kit, ttnn
        mesh = kit.open_mesh()
        held = kit.allocator(mesh)(kit.MIB, "l1")
        ones = ttnn.ones([32, 32], layout=ttnn.TILE_LAYOUT, dtype=ttnn.bfloat16, device=mesh)
        total = ttnn.add(ones, ones)
        kit.pause()
    """
    host.start(*host.mock_job(source)).hear()
    facts = {line[:23].strip(): line[23:] for line in host.ttmem("-q").stdout.splitlines()}
    (chip,) = host.json()["chips"]
    assert facts["L1 buffers"] == "1.00 MiB, 16.0 KiB per core"
    kib = float(facts["L1 program buffers"].partition(" KiB per core, peak ")[0])
    assert kib == pytest.approx(chip["program_buffers"]["bytes_per_core"] / 1024, rel=0.01)
    assert facts["Least L1 margin"].endswith(" MiB per core")
    assert facts["Kernels"] == "N/A"  # The stand-in compiled them.
