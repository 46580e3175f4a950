"""What the suites that run a daemon share."""

import re
from pathlib import Path

UNLIMITED = "limits.queries_per_second = 1000000"


def peak_megabytes(pid: int) -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024 / 1e6
