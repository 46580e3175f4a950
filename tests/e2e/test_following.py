"""The daemon answers from the events that it has folded. A command without it reads the table."""

import random
import time

from harness import standin
from harness.daemon import Daemon
from harness.host import MIB, until


def assert_same_dram(host, daemon):
    alone = host.json("status", env={"TTMEM_SOCKET": str(host.folder / "none.sock")})
    followed, read = (
        status["processes"][0]["chips"][0]["memory"]["dram"] for status in (daemon.status(), alone)
    )
    assert followed == read
    return read["largest_free_bytes_per_bank"]


def test_the_largest_free_block_follows_every_change(host):
    daemon = Daemon(host)
    job = standin.Job(host)
    capacity = daemon.status()["chips"][0]["memory"]["dram"]["largest_free_bytes_per_bank"]
    choices, live, seen = random.Random(1), [], set()
    for step in range(40):
        for _ in range(choices.randrange(1, 6)):
            if len(live) > choices.randrange(12):
                job("free", standin.DRAM, live.pop(choices.randrange(len(live))))
            else:
                live.append(job("alloc", standin.DRAM, capacity // choices.randrange(25, 200))["address"])
        if step == 15:
            job("clear", standin.DRAM)
            live.clear()
        elif step == 25:
            job("close")
            job("open", standin.LOCAL)
            live.clear()
        seen.add(assert_same_dram(host, daemon))
    assert len(seen) > 10


def test_a_killed_job_ends_when_it_was_last_seen_alive(host):
    daemon = Daemon(host)
    job = standin.Job(host)
    job("alloc", standin.DRAM, MIB)
    quiet_since = time.time()
    until(lambda: daemon.status()["time"] > quiet_since + 0.5)
    job.process.kill()
    (ended,) = until(lambda: host.json("history")["jobs"])
    assert quiet_since + 0.4 < ended["ended"] < time.time()
