"""How long a scrape of 32 generated chips and 64 processes takes, and how many series it has."""

import time

from figures import Figure
from harness.daemon import Daemon
from harness.host import Host, until
from harness.prometheus import parse
from harness.reporter import DRAM, Reporter
from harness.sysfs import Driver

CHIPS, PROCESSES = 32, 64


def measure(quick: bool) -> list[Figure]:
    with Host() as host:
        Driver(host.sysroot, "galaxy")
        daemon = Daemon(host, "--listen", "127.0.0.1:0", config="limits.queries_per_second = 1000000")
        for number in range(PROCESSES):
            job = Reporter(host, env={"TT_ALLOC_TRACKING_ENABLED": "1", "SLURM_JOB_ID": str(number + 1)})
            job("fill", number % CHIPS, 4096, DRAM, 1, 1000)
        until(lambda: len(daemon.status()["processes"]) == PROCESSES)

        times = []
        for _ in range(10 if quick else 100):
            time.sleep(0.05)  # Or the daemon would take the scrapes for a flood.
            start = time.perf_counter()
            answer = daemon.request("/metrics", tcp=True)
            times.append(1000 * (time.perf_counter() - start))
            assert answer.status == 200
        families = parse(answer.text)
        assert len(families["ttmem_chip_info"]) == CHIPS
        assert sum(value for _, value in families["ttmem_chip_processes"]) == PROCESSES
        return [
            Figure("scrape, 32 chips and 64 processes", times, "ms", at_most=10),
            Figure("series in that scrape", [sum(map(len, families.values()))], "series"),
        ]
