"""The size of a long run's file, and what it costs to report on it and to draw it."""

import contextlib
import os
import sqlite3
import time
from pathlib import Path

from figures import Figure
from harness.host import BUILD, TTMEM, Host

MB = 1e6


def record(host: Host, events: int) -> tuple[Path, int]:
    """Returns the file, and the number of events in it."""
    path: Path = host.folder / f"{events}.ttmem"
    host.ttmem("run", "-o", path, "--", BUILD / "bin/run_file_job", events)
    with contextlib.closing(sqlite3.connect(path)) as database:
        return path, database.execute("SELECT sum(count) FROM events").fetchone()[0]


def cost(host: Host, *arguments: object) -> tuple[float, float]:
    """The seconds and the peak MB of one command."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    began = time.perf_counter()
    pid = os.posix_spawn(TTMEM, ["ttmem", *map(str, arguments)], host.env, file_actions=quiet)
    _, status, usage = os.wait4(pid, 0)
    assert status == 0, f"ttmem {arguments[0]} failed"
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / MB


def measure(quick: bool) -> list[Figure]:
    events, rounds = (500_000, 1) if quick else (10_000_000, 3)
    name = f"{events / 1e6:g} million events"
    with Host() as host:
        (short, _), (long, recorded) = record(host, events // 10), record(host, events)
        figures = [
            Figure(f"{name}: share that reached the file", [100 * recorded / events], "%", at_least=100),
            Figure(f"{name}: run file", [long.stat().st_size / MB], "MB", at_most=400),
        ]
        page = host.folder / "run.html"
        for words in ("report", "leaks", "ops", "ops --show 1", "advise", f"export -o {page}"):
            command, most_seconds = words.split(), 10 if words == "advise" else 5
            costs = [(cost(host, *command, short), cost(host, *command, long)) for _ in range(rounds)]
            label = f"{name}: {command[0]}{' --show' * ('--show' in command)}"
            figures += [
                Figure(f"{label}, time", [large[0] for _, large in costs], "s", at_most=most_seconds),
                Figure(f"{label}, memory", [large[1] for _, large in costs], "MB", at_most=500),
                # Linear is 10; the rest allows for noise.
                Figure(
                    f"{label}, time over that of a tenth", [b[0] / a[0] for a, b in costs], "x", at_most=12
                ),
            ]
        figures.append(Figure(f"{name}: HTML page", [page.stat().st_size / MB], "MB", at_most=10))
    return figures
