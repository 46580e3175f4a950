"""Runs a command that prints and ends on a terminal of a given width."""

import contextlib
import os
import pty
import subprocess
import termios

from harness.host import TTMEM


def on_terminal(host, columns, *arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    shown = b""
    with subprocess.Popen([TTMEM, *map(str, arguments)], env=host.env, stdout=theirs) as command:
        os.close(theirs)
        with contextlib.suppress(OSError):  # This is how a terminal ends.
            while block := os.read(ours, 4096):
                shown += block
    os.close(ours)
    assert command.returncode == 0
    return shown.decode().splitlines()
