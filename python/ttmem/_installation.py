"""Finds the native programs that were installed with this package, and runs the command."""

import functools
import subprocess
from pathlib import Path

COMMAND = "bin/ttmem"
TRACKER = "lib/libtt_alloc_tracker.so"


class Error(RuntimeError):
    """What ttmem could not do, and why."""


@functools.cache
def prefix() -> Path:
    """The package lies some levels below its prefix; how many depends on the installer."""
    for folder in Path(__file__).absolute().parents:
        if (folder / COMMAND).exists() and (folder / TRACKER).exists():
            return folder
    raise Error(f"no {COMMAND} was found above {Path(__file__).parent}: install ttmem again")


def run(*arguments: str) -> str:
    result = subprocess.run(
        [prefix() / COMMAND, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        message = result.stderr.strip().removeprefix("ttmem: ")
        raise Error(message or f"ttmem {arguments[0]} ended with status {result.returncode}")
    return result.stdout
