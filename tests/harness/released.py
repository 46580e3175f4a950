"""Files that the first release wrote of `python serve.py --api-key hush-flag`, with real ttnn on a mock n150.

The job held 36 MiB at its peak, had "hush-source" as a token on line 5, and failed once on line 10. It ran
twice beside one daemon: to its end as finished.ttmem, and killed along with `ttmem run` as killed.ttmem.
"""

import contextlib
import gzip
import sqlite3
import time
from pathlib import Path

from harness.host import MIB, ROOT

PEAK = 36 * MIB
FINISHED_JOB = "ttmem.d42c35b25f7ddf16"


def unpack(folder: Path, *names: str) -> Path:
    """Returns the first of the files."""
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_bytes(gzip.decompress((ROOT / f"src/store/testdata/v1-{name}.gz").read_bytes()))
    return folder / names[0]


def unpack_history(folder: Path) -> Path:
    """Its dates are moved to the last hour, so that no test depends on the day."""
    history = unpack(folder / "state", "history.db")
    with contextlib.closing(sqlite3.connect(history)) as database, database:
        (last,) = database.execute("SELECT max(ended) FROM jobs").fetchone()
        shift = time.time_ns() - last - 600 * 10**9
        database.execute("UPDATE jobs SET started = started + ?, ended = ended + ?", (shift, shift))
        database.execute("UPDATE failures SET time = time + ?", (shift,))
        database.execute("UPDATE samples SET start = start + ?", (shift // 10**9,))
    return history
