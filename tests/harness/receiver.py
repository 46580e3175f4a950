"""A webhook or an OTLP collector on a free loopback port, which answers as a test tells it to."""

import http.client
import json
import ssl
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.host import until
from harness.schema import conform

HANG, DISCONNECT = "hang", "disconnect"


@dataclass
class Call:
    path: str
    headers: http.client.HTTPMessage
    body: bytes
    time: float


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = receiver.script.pop(0) if receiver.script else receiver.otherwise
        receiver.calls.append(Call(self.path, self.headers, body, time.monotonic()))
        if answer == HANG:
            receiver.closing.wait()
        elif answer != DISCONNECT:
            status, headers, content = answer
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """An answer is HANG, DISCONNECT or (status, headers, body): first those of `script`, then `otherwise`."""

    def __init__(self, certificates=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self.server_port}"
        if certificates:  # The folder of tls.crt and tls.key.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "tls.crt", certificates / "tls.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.calls, self.script, self.otherwise = [], [], (200, {}, b"")
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def alerts(self, **wanted):
        messages = [conform(json.loads(call.body), "Alert") for call in self.calls]
        return [message for message in messages if wanted.items() <= message.items()]

    def await_alert(self, name, state="firing"):
        return until(lambda: self.alerts(alert=name, state=state))[0]
