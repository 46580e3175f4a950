"""`ttmem top`, driven through a real terminal."""

import os
import re
import signal
from pathlib import Path

import pytest
from harness import standin
from harness.daemon import Daemon
from harness.host import TTMEM, has_ended, line_of, until
from harness.sysfs import Driver
from harness.tmux import Tmux

TOP = [TTMEM, "top", "-r", "100"]
COLOUR = re.compile(r"\x1b\[(\d+;)*3[1-6]m")
JOB = """
    from kit import *
    mesh = open_mesh()
    alloc = allocator(mesh)
    weights = [alloc(96 * MIB) for _ in range(3)]  # weights
    cache = alloc(3 * GIB)  # cache
    pause(addresses=[each.buffer_address() for each in weights])
    try:
        alloc(10 * GIB)  # survives
    except RuntimeError:
        pause()
    alloc(20 * GIB)  # dies
"""


def selected(screen):
    return next((line for line in screen.splitlines() if line.startswith(">")), "")


def chip_numbers(screen):
    return [int(number) for number in re.findall(r"(?:^|\W)[> ](\d+) +[■·#.]{5}", screen, re.MULTILINE)]


def test_enter_leads_from_a_chip_to_its_buffers_and_failures_are_announced(host):
    job = host.start(*host.mock_job(JOB))
    facts = job.hear()
    site = {
        mark: f"job.py:{line_of(host.folder / 'job.py', '# ' + mark)}"
        for mark in ("weights", "cache", "survives", "dies")
    }
    terminal = Tmux(host)
    terminal.enter(*TOP)
    terminal.wait("mock n150", "3.28 GiB", str(facts["pid"]))
    terminal.press("Enter")
    terminal.wait("mock chip 0", that=lambda screen: str(facts["pid"]) in selected(screen))
    terminal.press("Enter")
    terminal.wait("hole", that=lambda screen: site["cache"] in selected(screen))
    terminal.press("m")
    terminal.wait(
        that=lambda screen: sum("·" * 78 in line for line in screen.splitlines()) > 10 and "█" * 78 in screen
    )
    terminal.press("m", "Down", "Enter")
    terminal.wait("3 buffers", "alloc(96 * MIB)", site["weights"], *map(hex, facts["addresses"]))

    job.resume()
    job.hear()
    terminal.wait(f"DRAM full in {facts['pid']} at {site['survives']}")
    terminal.press("f")
    terminal.wait(site["survives"], site["cache"], that=lambda screen: "f explains" not in screen)
    terminal.press("f")
    terminal.wait("3 buffers")
    job.resume()
    terminal.wait(f"DRAM too_large in {facts['pid']} at {site['dies']}", "No chips are visible")


def test_it_reads_through_the_daemon(host):
    first, second = standin.Job(host, [standin.LOCAL]), standin.Job(host, [standin.REMOTE])
    first("alloc", standin.DRAM, 4096)
    second("alloc", standin.DRAM, 8192)
    Daemon(host)
    terminal = Tmux(host)
    terminal.enter("env", f"TTMEM_DIR={host.sysroot}", *TOP)  # Alone, it would find no ledger there.
    terminal.wait(standin.LOCAL, standin.REMOTE)
    terminal.press("End", "Enter")
    terminal.wait("Largest free/bank", that=lambda screen: selected(screen).startswith(f">{second.pid} "))
    terminal.press("Enter", "Enter")
    terminal.wait("1 buffer", "Per bank", "8.00 KiB")
    second("alloc", standin.DRAM, 1 << 40)
    terminal.press("f")
    terminal.wait(f"{second.pid} on chip 1")  # The job itself calls it chip 0.


def test_32_chips_fit_and_can_be_sorted_filtered_and_resized(host):
    driver = Driver(host.sysroot, "galaxy")
    driver[7].set(temp1_input=71000)
    terminal = Tmux(host)
    terminal.enter(*TOP)
    terminal.wait("71°C", "Power 12 W", that=lambda screen: sorted(chip_numbers(screen)) == list(range(32)))
    terminal.press("s", "s", "s", "s", "Home")
    terminal.wait("Temp*", "Temp 71°C", that=lambda screen: chip_numbers(screen)[0] == 7)
    driver[7].set(temp1_input=73000)
    terminal.wait("Temp 73°C")
    terminal.press("r")
    terminal.wait(that=lambda screen: chip_numbers(screen)[:1] == [0] and chip_numbers(screen)[-1] == 7)
    terminal.press("/", "73°", "Enter")
    terminal.wait("filter: 73°", that=lambda screen: chip_numbers(screen) == [7])
    terminal.press("Escape")
    terminal.wait(that=lambda screen: len(chip_numbers(screen)) == 32)

    for columns, rows in ((20, 5), (2, 2)):
        terminal.resize(columns, rows)
        terminal.wait(that=lambda screen, rows=rows: screen.splitlines()[rows - 1].startswith("?"))
    terminal.resize(140, 50)
    terminal.wait(
        "Board", that=lambda screen: screen.count("galaxy") == 32 and "q quit" in screen.splitlines()[49]
    )
    terminal.press("?")
    terminal.wait("this help")


def test_no_color_and_an_ascii_locale_are_respected_and_names_stay_text(host):
    holder = host.start("sh", "-c", "read line", "\x1b[2Jnaïve")
    Driver(host.sysroot, "n150")[0].hold(holder.pid)
    terminal = Tmux(host)
    terminal.enter(*TOP, then="echo done")
    terminal.wait("35°C", "\\x1b[2Jnaïve")
    assert COLOUR.search(terminal.screen(styled=True))
    terminal.press("Enter", "Enter")
    terminal.wait("does not tell its buffers")
    terminal.press("q")
    terminal.wait("done")

    terminal.enter("env", "NO_COLOR=1", "LC_ALL=C", *TOP)
    assert terminal.wait("35 C", "\\x1b[2Jna?ve", "q quit").isascii()
    assert not COLOUR.search(terminal.screen(styled=True))


def top_pid(terminal):
    shell = terminal.fact("pane_pid")
    return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())


@pytest.mark.parametrize("how", ["q", signal.SIGINT, signal.SIGTERM, signal.SIGABRT])
def test_the_terminal_is_restored(host, how):
    terminal = Tmux(host)
    terminal.press("ulimit -c 0; stty -g >before", "Enter")
    terminal.enter(*TOP, then='status=$?; stty -g >after; echo "status $status"')
    terminal.wait("No chips are visible")
    assert (terminal.fact("alternate_on"), terminal.fact("cursor_flag")) == ("1", "0")
    if how == "q":
        terminal.press("q")
    else:
        os.kill(top_pid(terminal), how)
    terminal.wait(f"status {0 if how == 'q' else 128 + how}")
    assert (terminal.fact("alternate_on"), terminal.fact("cursor_flag")) == ("0", "1")
    assert (host.folder / "after").read_text() == (host.folder / "before").read_text()


def test_it_ends_with_its_terminal_and_refuses_what_is_none(host):
    assert "needs a terminal" in host.ttmem("top", status=1).stderr
    terminal = Tmux(host, columns=120)
    for kind in ("dumb", "no-such-terminal"):
        terminal.enter("env", f"TERM={kind}", *TOP, then=f"echo {kind} $?")
        terminal.wait(f"cannot draw on a terminal of the type '{kind}'", f"{kind} 1")
    terminal.enter(*TOP)
    terminal.wait("No chips are visible")
    pid = top_pid(terminal)
    terminal.server.end()
    until(lambda: has_ended(pid))
