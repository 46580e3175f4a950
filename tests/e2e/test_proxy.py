"""Proxies, passwords and certificates. Every server here is the test's own, on loopback."""

import base64
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import pytest
from harness.certificate import make_certificate
from harness.daemon import Daemon
from harness.host import until
from harness.receiver import Receiver


class Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        lines = list(iter(lambda: self.rfile.readline().decode().strip(), ""))
        self.server.requests.append(lines)
        method, target, version = lines[0].split()
        if self.server.refusal:
            self.wfile.write(f"HTTP/1.1 {self.server.refusal} No\r\nContent-Length: 0\r\n\r\n".encode())
            return
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        with socket.create_connection(("127.0.0.1", url.port)) as onward:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                onward.sendall("\r\n".join([f"{method} {url.path} {version}", *lines[1:], "", ""]).encode())
            other = {self.connection: onward, onward: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.requests, server.refusal = True, [], None
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def test_tcp_goes_through_the_proxy_and_the_socket_does_not(host, proxy):
    daemon = Daemon(host, "--listen", "127.0.0.1:0")
    env = dict.fromkeys(("http_proxy", "all_proxy"), f"http://gate:keeper@{proxy.address}")
    assert "without the daemon" not in str(host.json(env=env)["notices"])
    host.json("--host", daemon.url, env=env | {"no_proxy": "127.0.0.1"})
    assert proxy.requests == []

    assert host.json("--host", daemon.url, env=env)["schema"] == 1
    (request,) = proxy.requests
    assert request[0].startswith(f"GET {daemon.url}/")
    assert f"Proxy-Authorization: {basic('gate:keeper')}" in request


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_commands_and_pushes_take_the_proxy_in_either_case(host, proxy, variable):
    proxy.refusal = 407
    env = {variable: f"http://{proxy.address}"}
    with Receiver() as collector:
        for command in (("--host",), ("fleet", "--prometheus")):
            assert "the proxy answered 407" in host.ttmem(*command, collector.url, env=env, status=1).stderr
        daemon = Daemon(host, "--listen", "127.0.0.1:0", config=f'otlp.endpoint = "{collector.url}"', env=env)
        until(lambda: "the proxy answered 407" in daemon.log())
        assert proxy.requests[-1][0].startswith(f"POST {collector.url}/v1/metrics")
        assert host.json("--host", daemon.url, env=env | {"NO_PROXY": "127.0.0.1"})["schema"] == 1


def test_headers_and_a_password_from_files_reach_another_host(host, proxy):
    proxy.refusal = 401
    login = "--user", "ann", "--password-file", host.script("s3 @:cret\n", "password")
    headers = (
        "--header=X-One: 1",
        "--header",
        "X-Two: a, b",
        "--header-file",
        host.script("X-Key: k", "headers"),
    )
    host.ttmem(*login, *headers, "--host", f"http://{proxy.address}", "why", status=1)
    sent = {f"Authorization: {basic('ann:s3 @:cret')}", "X-One: 1", "X-Two: a, b", "X-Key: k"}
    assert sent <= set(proxy.requests[0])
    token = "e." * 1000  # Other servers' tokens need not look like the daemon's.
    host.ttmem(
        "fleet",
        "--prometheus",
        f"http://{proxy.address}",
        "--token-file",
        host.script(token, "jwt"),
        status=1,
    )
    assert f"Authorization: Bearer {token}" in proxy.requests[1]


def test_tls_is_tunnelled_and_trusts_what_it_is_told_to(host, proxy):
    make_certificate(host, "IP:127.0.0.1")
    daemon = Daemon(host, "--listen", "127.0.0.1:0", "--tls-certificate", "tls.crt", "--tls-key", "tls.key")
    (host.folder / "tls.crt").rename(host.folder / "system.crt")
    env = {"https_proxy": f"http://{proxy.address}", "SSL_CERT_FILE": "system.crt"}
    assert host.json("--host", daemon.url, env=env)["schema"] == 1
    assert proxy.requests[0][0].startswith("CONNECT 127.0.0.1:")

    make_certificate(host, "IP:127.0.0.1")
    instead = host.ttmem("--host", daemon.url, "--ca-file", "tls.crt", env=env, status=1)
    assert "has a bad certificate" in instead.stderr
    proxy.refusal = 407
    assert "the proxy answered 407" in host.ttmem("--host", daemon.url, env=env, status=1).stderr


def test_a_password_is_sent_and_never_shown(host, proxy):
    proxy.refusal = 401
    errors = [host.ttmem("--host", f"http://ann:s3%40cret@{proxy.address}", status=1).stderr]
    assert f"Authorization: {basic('ann:s3@cret')}" in proxy.requests[0]
    assert f"{proxy.address} does not accept the user and password" in errors[0]

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"http://ann:s3cret@127.0.0.1:{closed.getsockname()[1]}"
        errors.append(host.ttmem("--host", nowhere, status=1).stderr)
        errors.append(host.ttmem("--host", nowhere + "99999", status=2).stderr)
        for bad in (nowhere + "99999", nowhere):
            result = host.ttmem("--host", f"http://{proxy.address}", env={"http_proxy": bad}, status=1)
            errors.append(result.stderr)
    assert "is unreachable through the proxy: Connection refused" in errors[-1]
    assert "cret" not in "".join(errors)
