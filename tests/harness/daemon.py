"""Runs `ttmem daemon` on a Host, and asks it over HTTP."""

import http.client
import json
import re
import signal
import socket
import ssl
from dataclasses import dataclass
from urllib.parse import urlsplit

from harness.host import TTMEM, until


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("localhost")
        self.path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.path)
        self.sock.settimeout(60)


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Daemon:
    """Ready when the constructor returns. Its sockets are in the host's folder, and it ends with the host.

    `config` is TOML text, `wrapper` a command that the daemon is run under, and `program` another ttmem.
    Only a test with a /tmp of its own may turn `legacy_socket` off, and so leave that at its default."""

    def __init__(self, host, *flags, config=None, env=None, wrapper=(), program=TTMEM, legacy_socket=True):
        self.host = host
        self.legacy_socket = host.folder / "legacy.sock"
        if config is not None:
            flags = (*flags, "--config", host.script(config, "ttmem.toml"))
        if legacy_socket:
            flags = ("--legacy-socket", self.legacy_socket, *flags)
        self.process = host.start(*wrapper, program, "daemon", *flags, env=env)
        self.pid = self.process.pid
        url = re.search(r" url=(\S+)", until(self._ready_line))
        self.url = url and url[1]  # With --listen; port 0 takes a free one.
        self.certificate = None  # The one to trust, for TLS.

    def _ready_line(self):
        assert self.process.poll() is None, f"the daemon ended with {self.process.returncode}: {self.log()}"
        found = re.search(r"msg=ready .*\n", self.log())
        return found and found[0]

    def log(self):
        return self.process.errors()

    def connect(self, tcp=False):
        if not tcp:
            return UnixConnection(self.host.socket)
        url = urlsplit(self.url)
        if url.scheme == "http":
            return http.client.HTTPConnection("127.0.0.1", url.port, timeout=60)
        context = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection("127.0.0.1", url.port, timeout=60, context=context)

    def request(self, path, tcp=False, token=None, headers=None, method="GET"):
        headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        connection = self.connect(tcp)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **options):
        """The JSON of an answer that must be 200."""
        answer = self.request(path, **options)
        assert answer.status == 200, f"{path}: {answer.status} {answer.text}"
        return answer.json

    def status(self):
        return self.get("/api/v1/status")

    def events(self, tcp=False):
        """Subscribes now, and returns an iterator of (name, data)."""
        connection = self.connect(tcp)
        connection.request("GET", "/api/v1/events")
        return read_events(connection.getresponse())

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait()

    def kill(self):
        self.stop(signal.SIGKILL)


def read_events(response):
    with response:
        assert response.status == 200
        name = None
        for line in response:
            field, _, value = line.decode().partition(": ")
            if field == "event":
                name = value.strip()
            elif field == "data":
                yield name, json.loads(value)
