"""Acts as other users, who need no account. It takes root."""

import contextlib
import os
import subprocess

import pytest

ANA, BEN, STAFF = 40001, 40002, 40100


def run_as(uid, reads_all=True):
    """A prefix for a command. `reads_all` lets it run a Python or a build that is in root's home."""
    prefix = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    if reads_all:
        prefix += ["--securebits=+no_setuid_fixup", "--inh-caps=+dac_read_search"]
        prefix += ["--ambient-caps=+dac_read_search"]
    return prefix


@contextlib.contextmanager
def acting_as(uid, groups=()):
    """Connections that this process makes inside have that user's credentials."""
    before = os.getgroups(), os.getegid()
    os.setgroups(list(groups))
    os.setegid(uid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(before[1])
        os.setgroups(before[0])


def _permitted():
    command = ["unshare", "--pid", "--fork", "--mount-proc", *run_as(ANA), "true"]
    return os.geteuid() == 0 and subprocess.run(command, capture_output=True).returncode == 0


needs_root = pytest.mark.skipif(not _permitted(), reason="needs root, and the right to make namespaces")
