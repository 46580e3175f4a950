"""`ttmem fleet` on other stores than an open Prometheus. Every server here is the test's own, on loopback."""

import json
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness.daemon import Daemon
from harness.host import GIB, MIB, until
from harness.prometheus import DIRECT, Prometheus, VictoriaMetrics
from harness.schema import conform
from harness.standin import DRAM, Job
from harness.sysfs import Driver

PASSWORD, BCRYPT = "open sesame", "$2b$04$pr04f04AYKu1P7zHZAjVeuP6Dydk0T6W0fxpTCUAMdiqPxYT0u0WK"


def scraping(host):
    """The configuration that scrapes a new daemon with four n300s."""
    Driver(host.sysroot, "t3000")
    target = Daemon(host, "--listen", "127.0.0.1:0").url.removeprefix("http://")
    job = {"job_name": "ttmem", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
    return {"scrape_configs": [job]}


def await_fleet(host, ready, *flags):
    def ask():
        result = host.ttmem("fleet", "--json", *flags, status=None)
        assert result.returncode == 0 or "has no ttmem metrics" in result.stderr, result.stderr
        return (
            result.returncode == 0 and ready(fleet := conform(json.loads(result.stdout), "Fleet")) and fleet
        )

    return until(ask)


def has_all_chips(fleet):
    return fleet["hosts"][0]["chips"] == 8


def test_victoria_metrics_gives_the_daemons_figures(host):
    config = scraping(host)
    job = Job(host)
    job("alloc", DRAM, 5 * MIB)
    store = VictoriaMetrics(host, config, "-httpAuth.username=ana", f"-httpAuth.password={PASSWORD}")
    flags = "--prometheus", store.url, "--user", "ana", "--password-file", host.script(PASSWORD, "password")
    await_fleet(host, has_all_chips, *flags)
    for size in (2 * GIB, 3 * GIB):
        assert "error" in job("alloc", DRAM, size)
    fleet = await_fleet(host, lambda fleet: sum(each["count"] for each in fleet["failures"]) >= 2, *flags)
    (one,) = fleet["hosts"]
    assert (one["up"], len(one["free_chips"]), one["dram_used_bytes"]) == (True, 6, 60 * MIB)
    assert [(user["chips"], user["dram_used_bytes"]) for user in fleet["users"]] == [(1, 60 * MIB)]
    assert [(each["verdict"], each["count"]) for each in fleet["failures"]] == [("too_large", 2)]


def test_a_prometheus_that_demands_a_password(host):
    web = host.script(json.dumps({"basic_auth_users": {"ana": BCRYPT}}), "web.yml")
    there = "--prometheus", Prometheus(host, scraping(host), f"--web.config.file={web}").url
    await_fleet(
        host, has_all_chips, *there, "--user", "ana", "--password-file", host.script(PASSWORD + "\n", "right")
    )
    assert "give --user and --password-file" in host.ttmem("fleet", *there, status=1).stderr
    wrong = host.ttmem(
        "fleet", *there, "--user", "ana", "--password-file", host.script("s3cret", "wrong"), status=1
    )
    assert "does not accept the user and password" in wrong.stderr and "s3cret" not in wrong.stderr


class Frontend(BaseHTTPRequestHandler):
    """Refuses what Mimir's query frontend does, and passes the rest on."""

    def do_GET(self):
        self.server.headers = self.headers
        if "X-Scope-OrgID" not in self.headers:
            status, body = 401, b"no org id\n"
        elif self.headers["Accept"] not in ("application/json", "*/*"):
            status, body = 406, b"none of the content types in the Accept header are supported"
        elif self.headers["X-Scope-OrgID"] != "lab":
            status, body = 403, f"{self.headers['X-Key']} is not of that tenant".encode()
        else:
            with DIRECT.open(
                urllib.request.Request(self.server.store + self.path.removeprefix("/prometheus"))
            ) as answer:
                status, body = 200, answer.read()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_store_with_tenants(host):
    with ThreadingHTTPServer(("127.0.0.1", 0), Frontend) as frontend:
        frontend.store = Prometheus(host, scraping(host)).url
        threading.Thread(target=frontend.serve_forever, args=(0.05,), daemon=True).start()
        there = "--prometheus", f"http://127.0.0.1:{frontend.server_port}/prometheus"
        secret = "--header-file", host.script("# For the gateway.\r\n\r\nX-Key: 0123456789\r\n", "headers")
        await_fleet(host, has_all_chips, *there, *secret, "--header", "X-Scope-OrgID: lab")
        assert frontend.headers["X-Key"] == "0123456789"
        assert "--header 'X-Scope-OrgID: NAME'" in host.ttmem("fleet", *there, status=1).stderr
        error = host.ttmem("fleet", *there, *secret, "--header", "X-Scope-OrgID: other", status=1).stderr
        assert "HTTP 403: *** is not of that tenant" in error
        frontend.shutdown()


@pytest.mark.parametrize(
    ("flags", "status", "text"),
    [
        (["--header", "s3cret"], 2, "'Name: value'"),
        (["--header", "A: s3cret\r\nB: c"], 2, "'Name: value'"),
        (["--header-file", "secret"], 2, "header 1 of secret"),
        (["--header-file", "empty"], 2, "holds no header"),
        (["--user", "ana"], 2, "go together"),
        (["--user", "ana:s3cret"], 2, "put the password in a file"),
        (["--user", "ana", "--password-file", "missing"], 1, "cannot read missing"),
        (["--token-file", "empty"], 2, "must hold one line"),
        (["--token-file", "secret", "--header", "authorization: s3cret"], 2, "one Authorization header"),
    ],
)
def test_bad_credentials_are_named_but_not_shown(host, flags, status, text):
    host.script("s3cret", "secret")
    host.script("\n", "empty")
    with ThreadingHTTPServer(("127.0.0.1", 0), Frontend) as unasked:
        url = f"http://127.0.0.1:{unasked.server_port}"
        for command in (("fleet", "--prometheus", url, *flags), (*flags, "--host", url, "status")):
            error = host.ttmem(*command, status=status).stderr
            assert text in error and "s3cret" not in error
