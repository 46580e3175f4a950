"""How many frames a second the daemon takes over the legacy socket, and how soon a death shows."""

import time

from figures import Figure
from harness import legacy
from harness.daemon import Daemon
from harness.host import Host

LIVE_BUFFERS, DEVICES = 10_000, 8


def frames_per_second(daemon: Daemon, frame_size: int, frames: int, per_send: int) -> float:
    """Allocates and frees in waves. The closing query is answered only after all of them were applied."""
    wave = [
        legacy.frame(frame_size, kind, n % DEVICES, 4096 * (n + 1), 4096)
        for kind in (legacy.ALLOC, legacy.FREE)
        for n in range(LIVE_BUFFERS)
    ]
    sends = [b"".join(wave[at : at + per_send]) for at in range(0, len(wave), per_send)]
    waves = max(frames // len(wave), 1)
    before = daemon.status()["counters"]["legacy_frames"]
    with legacy.connect(daemon.legacy_socket) as connection:
        connection.settimeout(None)
        began = time.perf_counter()
        for data in sends * waves:
            connection.sendall(data)
        reply = legacy.ask(connection, frame_size)
        seconds = time.perf_counter() - began
    counters = daemon.status()["counters"]
    assert counters["legacy_frames"] - before == waves * len(wave) + 1
    assert reply["dram"] == counters["legacy_unknown_frees"] == counters["legacy_dropped_reports"] == 0
    return waves * len(wave) / seconds


def release_ms(host: Host, daemon: Daemon) -> float:
    client = legacy.Client(host, daemon.legacy_socket)
    client.send(legacy.ALLOC, 0, 4096, 4096)
    assert client.query()["dram"] == 4096
    with legacy.connect(daemon.legacy_socket) as connection:
        began = time.perf_counter()
        client.process.kill()
        while legacy.ask(connection, 144)["dram"] > 0:
            time.sleep(0.0005)
        return (time.perf_counter() - began) * 1e3


def measure(quick: bool) -> list[Figure]:
    rounds, frames = (2, 100_000) if quick else (5, 2_000_000)
    with Host() as host:
        daemon = Daemon(host)
        figures = [
            Figure(
                f"legacy frames of {size} bytes, 100 to a send",
                [frames_per_second(daemon, size, frames, 100) for _ in range(rounds)],
                "frames/s",
                at_least=500_000,
            )
            for size in (72, 144)
        ]
        singly = [frames_per_second(daemon, 144, frames // 4, 1) for _ in range(rounds)]
        deaths = [release_ms(host, daemon) for _ in range(4 * rounds)]
    return [
        *figures,
        Figure("legacy frames of 144 bytes, one to a send, from Python", singly, "frames/s"),
        Figure("from a legacy client's SIGKILL until its bytes are gone", deaths, "ms", at_most=100),
    ]
