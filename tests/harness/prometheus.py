"""Debian's Prometheus and VictoriaMetrics, unpacked under $TTMEM_CACHE so that no service is installed."""

import fcntl
import functools
import json
import re
import socket
import subprocess
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

from harness.host import until
from harness.pythons import CACHE

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@functools.cache
def program(name):
    """The path of `prometheus`, `promtool` or `victoria-metrics`."""
    package = "prometheus" if name == "promtool" else name
    folder = CACHE / package
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "prometheus.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                unpack(package, work)
                if package == "prometheus" and not Path(work, "root/usr/bin/promtool").exists():
                    unpack("promtool", work)  # Later releases package it apart.
                Path(work, "root").rename(folder)
    return folder / "usr/bin" / name


def unpack(package, work):
    download = ["apt-get", "download", package]
    if subprocess.run(download, cwd=work, check=False).returncode != 0:
        subprocess.run(["apt-get", "update"], check=False)
        subprocess.run(download, cwd=work, check=True)
    (archive,) = Path(work).glob(f"{package}_*.deb")
    subprocess.run(["dpkg", "-x", archive, "root"], cwd=work, check=True)


class Prometheus:
    """Runs on a free loopback port until the end of the host. `config` is its configuration, as a dict."""

    READY = "is ready to receive"

    @staticmethod
    def command(config, address):
        flags = [f"--config.file={config}", f"--web.listen-address={address}", "--storage.tsdb.path=tsdb"]
        return [program("prometheus"), *flags]

    def __init__(self, host, config, *flags):
        path = host.script(json.dumps(config), "prometheus.yml")
        for _ in range(5):  # Another test may take the port first.
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = f"127.0.0.1:{probe.getsockname()[1]}"
            self.process = host.start(*self.command(path, address), *flags)
            until(lambda: self.process.poll() is not None or self.READY in self.process.errors())
            if not re.search("address already in use", self.process.errors()):
                break
        assert self.process.poll() is None, self.process.errors()
        self.url = f"http://{address}"

    def query(self, query):
        with DIRECT.open(f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': query})}") as answer:
            return json.load(answer)["data"]["result"]


class VictoriaMetrics(Prometheus):
    READY = "added targets"

    @staticmethod
    def command(config, address):
        flags = [f"-promscrape.config={config}", f"-httpListenAddr={address}", "-storageDataPath=victoria"]
        # By default it hides the last 30 seconds.
        return [program("victoria-metrics"), *flags, "-search.latencyOffset=1s"]


def parse(text):
    """The exposition format as {name: [(labels, value)]}."""
    families = {}
    for name, labels, value in re.findall(r"^(\w+)(?:{(.*)})? (\S+)$", text, re.MULTILINE):
        pairs = re.findall(r'(\w+)=("(?:\\.|[^"\\])*")', labels)
        families.setdefault(name, []).append(
            ({key: json.loads(quoted) for key, quoted in pairs}, float(value))
        )
    return families
