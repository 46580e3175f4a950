"""The OpenTelemetry Collector's own OTLP receiver, built from tests/collector with Go."""

import fcntl
import hashlib
import os
import shutil
import socket
import subprocess

import pytest

from harness.host import ROOT
from harness.pythons import CACHE

SOURCE = ROOT / "tests/collector"


def program():
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(SOURCE.iterdir())))
    path = CACHE / f"collector-{digest.hexdigest()[:12]}"
    with (CACHE / "collector.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            if not shutil.which("go"):
                pytest.skip("needs Go 1.21 or later, which fetches the release that go.mod names")
            # Without optimization it builds sooner.
            build = "go", "build", "-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"
            subprocess.run([*build, "-o", f"{path}.new", "."], cwd=SOURCE, check=True)
            os.rename(f"{path}.new", path)
    return path


class Collector:
    """Runs on a free loopback port until the end of the host."""

    def __init__(self, host):
        self.refusal = host.folder / "refusal"  # While it exists, requests are refused with its text.
        executable = program()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.process = host.start(executable, address)
        assert self.process.hear() == {"ready": True}
        self.url = f"http://{address}"

    def take(self, signal):
        """The next request of "metrics" or "traces"."""
        while signal not in (request := self.process.hear()):
            pass
        return request
