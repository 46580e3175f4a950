"""What the installed wheel adds to the start of Python, without the variable and with it."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from figures import Figure, interleave
from harness.wheel import make_environment, pack


def start_ms(programs: Path, env: dict[str, str], starts: int) -> float:
    python = str(programs / "python")
    times = []
    for _ in range(starts):
        began = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(python, [python, "-c", ""], env), 0)
        times.append(time.perf_counter() - began)
        assert status == 0
    return statistics.median(times) * 1e3


def measure(quick: bool) -> list[Figure]:
    starts = 3
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        without = make_environment(folder / "without")
        floor = make_environment(folder / "minimal")
        (packages,) = floor.parent.glob("lib/python*/site-packages")
        (packages / "empty.pth").write_text("import os\n")
        installed = make_environment(folder / "install", pack("wheel", folder))
        tracked = {"TT_ALLOC_TRACKING_ENABLED": "1", "TTMEM_DIR": name}
        samples = interleave(
            3 if quick else 301,
            {
                "without": lambda: start_ms(without, {}, starts),
                "floor": lambda: start_ms(floor, {}, starts),
                "unset": lambda: start_ms(installed, {}, starts),
                "set": lambda: start_ms(installed, tracked, starts),
            },
        )

    def added(case: str) -> list[float]:
        return [ms - plain for ms, plain in zip(samples[case], samples["without"], strict=True)]

    return [
        Figure("start of Python", samples["without"], "ms"),
        Figure("added by the wheel, with the variable unset", added("unset"), "ms", at_most=1),
        Figure("  by a start-up hook that does nothing", added("floor"), "ms"),
        Figure("added by the wheel, with the variable set", added("set"), "ms"),
    ]
