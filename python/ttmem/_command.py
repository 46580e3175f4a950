"""Runs the native command."""

import subprocess

from ttmem._installation import COMMAND, Error, installed


def run(*arguments: str, answers_always: bool = False) -> str:
    """With `answers_always`, any output counts as an answer, whatever the exit status."""
    result = subprocess.run(
        [installed(COMMAND), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0 and not (answers_always and result.stdout):
        message = result.stderr.strip().removeprefix("ttmem: ")
        raise Error(message or f"ttmem {arguments[0]} ended with status {result.returncode}")
    return result.stdout
