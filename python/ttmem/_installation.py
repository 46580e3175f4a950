"""Finds the native programs that were installed with this package."""

import os

COMMAND = "bin/ttmem"
TRACKER = "lib/libtt_alloc_tracker.so"


class Error(RuntimeError):
    """What ttmem could not do, and why."""

    __module__ = "ttmem"  # For tracebacks.


def installed(name: str) -> str:
    """The package lies some levels below its prefix; how many depends on the installer."""
    package = folder = os.path.dirname(os.path.abspath(__file__))
    while not all(os.path.exists(os.path.join(folder, part)) for part in (COMMAND, TRACKER)):
        if folder == (folder := os.path.dirname(folder)):
            raise Error(f"no {COMMAND} was found above {package}: install ttmem again")
    return os.path.join(folder, name)
