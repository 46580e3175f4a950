"""The share of a core that `ttmem top` uses at one refresh a second, with no daemon to help it."""

import itertools
import time
from pathlib import Path

from figures import Figure
from harness.host import TTMEM, Host
from harness.sysfs import Driver
from harness.tmux import Tmux


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def percent_of_a_core(chips: int, seconds: int, rounds: int) -> list[float]:
    with Host() as host:
        driver = Driver(host.sysroot)
        devices = [driver.add(number, "p150a") for number in range(chips)]
        terminal = Tmux(host, columns=160, rows=50)
        terminal.press(f"exec {TTMEM} top", "Enter")
        terminal.wait("Power")
        pid = int(terminal.fact("pane_pid"))
        ticks = itertools.count()
        samples = []
        for _ in range(rounds):
            used, began = cpu_seconds(pid), time.monotonic()
            for tick in itertools.islice(ticks, seconds):
                # Readings that change, so that there is something to redraw.
                for device in devices:
                    device.set(
                        temp1_input=40000 + tick % 20 * 1000, power1_input=(20 + tick * 7 % 40) * 10**6
                    )
                time.sleep(1)
            samples.append(100 * (cpu_seconds(pid) - used) / (time.monotonic() - began))
        return samples


def measure(quick: bool) -> list[Figure]:
    seconds, rounds = (3, 1) if quick else (8, 3)
    return [
        Figure(
            f"top at 1 s on {chips} chips", percent_of_a_core(chips, seconds, rounds), "% core", at_most=goal
        )
        for chips, goal in ((8, 0.5), (32, 1.5))
    ]
