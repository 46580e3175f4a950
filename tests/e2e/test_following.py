"""The daemon answers from the events that it has folded. A command without it reads the table."""

import random

from harness import standin
from harness.daemon import Daemon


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
    capacity = daemon.status()["chips"][0]["memory"]["dram"]["capacity_bytes"]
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
