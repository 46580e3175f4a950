"""Clients of the legacy socket, with the frame layouts that existing programs use."""

import socket
import struct
import sys

FORMATS = {
    72: "<B3xiQB3xiQQ4Q",
    112: "<B3xiQB3xiQQ4Q2Q6I",
    128: "<B3xiQB3xiQQ4Q4Q6I",
    144: "<B3xiQB3xiQQ4Q4Q10I",
}
ALLOC, FREE, QUERY, RESPONSE, DUMP, DEVICE_QUERY, DEVICE_RESPONSE = range(1, 8)
CB_ALLOC, CB_FREE, KERNEL_LOAD, KERNEL_UNLOAD, DUMP_KERNELS = range(8, 13)

HEADER = ["type", "device", "size", "code", "pid", "id", "time", "dram", "l1", "l1_small", "trace"]
DEVICE = ["total_dram", "total_l1", "arch", "channels", "channel_size", "l1_per_core", "available", "devices"]

# Passes what the test writes on to the socket, so that the frames are those of a process that can die.
RELAY = """
import json, socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
print("{}", flush=True)
for line in sys.stdin:
    data, reply_size = json.loads(line)
    if data is None:
        connection.close()
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(sys.argv[1])
    connection.sendall(bytes.fromhex(data or ""))
    print(json.dumps([connection.recv(4096).hex() if reply_size else ""]), flush=True)
"""


def frame(frame_size, kind, device=0, id=0, size=0, code=0, pid=0):
    return struct.pack("<B3xiQB3xiQQ", kind, device, size, code, pid, id, 0).ljust(frame_size, b"\0")


def parse(reply, frame_size):
    """Fails unless the reply has exactly that size."""
    names = HEADER + (["cb", "kernels"] if frame_size >= 128 else []) + DEVICE
    return dict(zip(names, struct.unpack(FORMATS[frame_size], reply), strict=False))


def connect(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    connection.settimeout(60)
    return connection


def ask(connection, frame_size, kind=QUERY, device=0):
    """As monitors do it: one send, and one read."""
    connection.sendall(frame(frame_size, kind, device))
    return parse(connection.recv(4096), frame_size)


class Client:
    """A process of its own on one connection. A reply to it shows that all it sent before was applied."""

    def __init__(self, host, path, frame_size=144, prefix=()):
        self.frame_size = frame_size
        self.process = host.start(*prefix, sys.executable, "-S", "-c", RELAY, path)
        self.pid = self.process.pid
        self.process.hear()

    def _exchange(self, data, reply_size):
        self.process.resume(f'["{data.hex()}", {reply_size}]')
        return bytes.fromhex(self.process.hear()[0])

    def send(self, *fields, times=1, **named):
        self._exchange(frame(self.frame_size, *fields, **named) * times, 0)

    def query(self, device=0, kind=QUERY):
        return parse(self._exchange(frame(self.frame_size, kind, device), self.frame_size), self.frame_size)

    def reconnect(self):
        self.process.resume("[null, 0]")
        self.process.hear()
