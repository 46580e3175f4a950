"""How long `ttmem` takes to print 32 generated chips, each with a holder, when there is no daemon."""

import os
import subprocess
import time

from figures import Figure
from harness.host import TTMEM, Host
from harness.sysfs import Driver


def milliseconds(host: Host) -> float:
    start = time.perf_counter()
    text = subprocess.run([TTMEM], env=host.env, stdout=subprocess.PIPE, check=True).stdout
    elapsed = time.perf_counter() - start
    assert text.count("°C".encode()) == 32
    return elapsed * 1000


def measure(quick: bool) -> list[Figure]:
    with Host() as host:
        for device in Driver(host.sysroot, "galaxy").devices:
            device.hold(os.getpid(), os.getpid())
        times = [milliseconds(host) for _ in range(5 if quick else 50)]
    return [Figure("ttmem, 32 chips, no daemon", times, "ms", at_most=30)]
