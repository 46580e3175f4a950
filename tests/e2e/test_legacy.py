"""The legacy socket of `ttmem daemon`, spoken to as the existing programs speak."""

import contextlib
import os
import socket
import sys
import threading

import pytest
from harness import legacy, standin
from harness.daemon import Daemon
from harness.host import GIB, KIB, MIB, allow_descriptors, until
from harness.legacy import (
    ALLOC,
    CB_ALLOC,
    CB_FREE,
    DEVICE_QUERY,
    DUMP,
    DUMP_KERNELS,
    FREE,
    KERNEL_LOAD,
    KERNEL_UNLOAD,
    QUERY,
    ask,
    frame,
)
from harness.sysfs import Driver
from harness.users import ANA, BEN, acting_as, needs_root, run_as

X, N = 0x10000, 12288
CONTAINER = ["unshare", "--pid", "--fork", "--mount-proc"]


class Server(Daemon):
    def client(self, frame_size=144, prefix=()):
        return legacy.Client(self.host, self.legacy_socket, frame_size, prefix)

    def open(self):
        return legacy.connect(self.legacy_socket)

    def query(self, device=0, kind=QUERY):
        with self.open() as connection:
            return ask(connection, 144, kind, device)

    def counter(self, name):
        return self.status()["counters"][f"legacy_{name}"]

    def holding(self, pid):
        (process,) = [each for each in self.status()["processes"] if each["pid"] == pid]
        return process["chips"][0]


@pytest.fixture
def server(host):
    return Server(host)


def test_four_frame_sizes_mix_on_one_server(server):
    clients = [server.client(size) for size in legacy.FORMATS]
    for count, client in enumerate(clients, 1):
        for code, size in enumerate((1000, 200, 30, 4, 5)):
            client.send(ALLOC, 1, X + code, size, code)
        reply = client.query(1)
        assert (reply["type"], reply["device"]) == (legacy.RESPONSE, 1)
        assert [reply[kind] / count for kind in ("dram", "l1", "l1_small", "trace")] == [1000, 200, 34, 5]


@pytest.mark.parametrize("size", legacy.FORMATS)
def test_a_first_query_is_answered_in_its_own_size(server, size):
    with server.open() as connection:
        assert [ask(connection, size, device=device)["device"] for device in (5, 6, 7)] == [5, 6, 7]
    with server.open() as connection:
        connection.sendall(frame(size, QUERY))
        connection.shutdown(socket.SHUT_WR)
        assert len(connection.recv(4096)) == size


def test_two_112_byte_frames_back_to_back_beside_144(server):
    other = server.client(144)
    other.send(ALLOC, 0, X, 1)
    other.query()
    with server.open() as connection:
        connection.sendall(frame(112, ALLOC, 0, X, N) + frame(112, ALLOC, 0, 2 * X, N))
        assert ask(connection, 112)["dram"] == 2 * N + 1


def test_frames_that_come_byte_by_byte(server):
    with server.open() as connection:
        for byte in frame(144, ALLOC, 0, X, N) + frame(144, QUERY):
            connection.sendall(bytes([byte]))
        assert legacy.parse(connection.recv(4096), 144)["dram"] == N


def test_a_double_free_is_counted_and_its_log_is_limited(server):
    client = server.client()
    seen = []
    for kind in (ALLOC, FREE, FREE, ALLOC):
        client.send(kind, 4, X, N if kind == ALLOC else 0)
        seen.append(client.query(4)["dram"])
    assert seen == [N, 0, 0, N]
    assert server.counter("unknown_frees") == 1
    client.send(FREE, 4, 2 * X, times=1000)
    client.query()
    assert server.counter("unknown_frees") == 1001
    assert 1 <= server.log().count("legacy anomaly") < 10


def test_a_repeated_alloc_counts_once_and_goes_with_its_process(server):
    client = server.client()
    client.send(ALLOC, 0, X, N, times=2)
    client.send(FREE, 0, X)
    assert client.query()["dram"] == N
    assert server.holding(client.pid)["memory"]["dram"]["peak_bytes"] == N
    client.process.finish()
    until(lambda: server.query()["dram"] == 0)


def test_one_address_on_eight_devices(server):
    client = server.client()
    for device in range(8):
        client.send(ALLOC, device, X, 4 * MIB)
    client.send(FREE, 0, X)
    assert [client.query(device)["dram"] for device in range(8)] == [0] + 7 * [4 * MIB]
    client.process.finish()
    until(lambda: not any(server.query(device)["dram"] for device in range(8)))


def test_a_device_that_the_host_lacks_charges_no_real_chip(host):
    Driver(host.sysroot, "t3000")
    server = Server(host)
    until(lambda: server.query(-1, DEVICE_QUERY)["devices"] == 8)
    client = server.client()
    client.send(ALLOC, 68, X, N)
    assert [client.query(device)["dram"] for device in range(8)] == 8 * [0]
    assert client.query(-1, DEVICE_QUERY)["devices"] == 8
    holding = server.holding(client.pid)
    assert (holding["index"], holding["memory"]["dram"]["used_bytes"]) == (68, N)


def test_a_host_where_no_chip_is_known(server):
    assert server.query(-1, DEVICE_QUERY)["available"] == 0
    client = server.client(112)
    client.send(ALLOC, 3, X, N)
    assert client.query(3)["dram"] == N
    assert client.query(-1, DEVICE_QUERY)["devices"] == 4
    assert client.query(9, DEVICE_QUERY)["available"] == 0


def test_a_free_releases_the_later_of_two_kinds_at_one_address(server):
    client = server.client()
    client.send(ALLOC, 0, X, N, code=0)
    client.send(ALLOC, 0, X, 64, code=1)
    both = client.query()
    client.send(FREE, 0, X)
    assert [(reply["dram"], reply["l1"]) for reply in (both, client.query())] == [(N, 64), (N, 0)]


def test_two_processes_at_one_address_belong_to_their_connections(server):
    first, second = server.client(), server.client(72)
    for client, size in ((first, N), (second, 2 * N)):
        client.send(ALLOC, 0, X, size, pid=1)
        client.query()
        assert server.holding(client.pid)["memory"]["dram"]["used_bytes"] == size
    assert server.query()["dram"] == 3 * N
    first.process.kill()
    until(lambda: server.query()["dram"] == 2 * N)


def test_a_kernel_loaded_100_times_counts_once(server):
    client = server.client(128)
    client.send(KERNEL_LOAD, 0, 7, 50 * KIB, times=100)
    assert client.query()["kernels"] == 50 * KIB
    client.send(KERNEL_UNLOAD, 0, 7)
    assert client.query()["kernels"] == 0


def test_system_kernels_are_split_by_type_and_go_with_a_sigkill(server):
    client = server.client()
    for kernel, (size, code) in enumerate(2 * [(56 * KIB, 1), (46 * KIB, 2)]):
        client.send(KERNEL_LOAD, 0, kernel, size, code)
    assert client.query()["kernels"] == 208896
    split = {"application_bytes": 0, "dispatch_bytes": 92 * KIB, "fabric_bytes": 112 * KIB}
    assert server.status()["chips"][0]["kernels"] == split
    client.process.kill()
    until(lambda: server.query()["kernels"] == 0)


def test_circular_buffers_at_one_address_are_not_summed(server):
    client = server.client()
    for address, size in ((X, 4096), (X, 2048), (2 * X, 100)):
        client.send(CB_ALLOC, 0, address, size)
    reply = client.query()
    assert (reply["cb"], reply["l1"]) == (2148, 0)
    client.send(CB_FREE, 0, X, times=2)
    assert client.query()["cb"] == 100


def test_a_monitor_that_closes_at_once(server):
    for size in 10 * list(legacy.FORMATS):
        with server.open() as connection:
            connection.sendall(frame(size, QUERY))
    assert server.query()["type"] == legacy.RESPONSE


def test_a_chip_of_unknown_capacity_still_has_arch_and_usage(host):
    Driver(host.sysroot).add(0, "p150a", bare=True)
    server = Server(host)
    until(lambda: server.query(0, DEVICE_QUERY)["available"])
    client = server.client()
    client.send(ALLOC, 0, X, N)
    described = client.query(0, DEVICE_QUERY)
    assert (described["type"], described["arch"], described["total_dram"]) == (legacy.DEVICE_RESPONSE, 3, 0)
    assert client.query()["dram"] == N


@pytest.mark.parametrize("size", [112, 144])
def test_old_monitors_see_tracked_jobs(host, server, size):
    job = standin.Job(host)
    job("alloc", standin.DRAM, MIB)
    until(lambda: server.query()["dram"])
    dram = server.status()["chips"][0]["memory"]["dram"]
    with server.open() as connection:
        assert ask(connection, size, DEVICE_QUERY, -1)["devices"] == 1
        described = ask(connection, size, DEVICE_QUERY, 0)
        assert ask(connection, size)["dram"] == MIB * dram["banks"]
    assert (described["available"], described["arch"], described["dram"]) == (1, 2, 0)
    assert (
        described["total_dram"] == dram["capacity_bytes"] == described["channels"] * described["channel_size"]
    )


def test_dumps_go_to_the_log_and_get_no_reply(server):
    client = server.client()
    client.send(ALLOC, 2, X, N)
    client.send(KERNEL_LOAD, 2, 7, 100, code=1)
    client.query()
    for size, kind in ((72, DUMP), (144, DUMP_KERNELS)):
        with server.open() as connection:
            connection.sendall(frame(size, kind))
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(1) == b""
    assert f'msg="legacy buffer" pid={client.pid} device=2 id=0x10000 type=dram bytes={N}' in server.log()
    assert f'msg="legacy kernel" pid={client.pid} device=2 id=0x7 type=fabric bytes=100' in server.log()


def test_records_outlast_a_connection(server):
    client = server.client()
    client.send(ALLOC, 0, X, N)
    client.query()
    client.reconnect()
    assert client.query()["dram"] == N
    client.send(FREE, 0, X)
    assert client.query()["dram"] == 0


def test_a_client_older_than_the_daemon_is_lossy(host):
    server = Server(host)
    old = server.client()
    server.stop()
    server = Server(host)
    old.reconnect()
    for client, quality in ((old, "lossy"), (server.client(), "approximate")):
        client.send(ALLOC, 0, X, N)
        client.query()
        assert server.holding(client.pid)["memory"]["dram"]["quality"] == quality


def test_reports_from_the_child_of_a_dead_client_are_counted_as_dropped(host, server):
    source = f"""
        import os, socket, sys
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(sys.argv[1])
        connection.sendall({frame(144, ALLOC, 0, X, N) + frame(144, QUERY)!r})
        connection.recv(144)
        if os.fork() == 0:
            input()
            connection.sendall({frame(144, ALLOC, 0, X, N)!r})
            input()
    """
    parent = host.start(sys.executable, host.script(source), server.legacy_socket)
    parent.wait()
    until(lambda: server.query()["dram"] == 0)
    parent.resume()
    until(lambda: server.counter("dropped_reports") == 1)


@needs_root
def test_a_client_in_a_container_is_known_by_both_its_pids_until_it_dies(server):
    client = server.client(prefix=[*CONTAINER, *run_as(ANA)])
    client.send(ALLOC, 0, X, N, pid=1)
    client.query()
    client.reconnect()
    assert client.query()["dram"] == N
    (process,) = server.status()["processes"]
    assert (process["namespace_pid"], process["uid"]) == (1, ANA)
    assert os.getpgid(process["pid"]) == client.pid != process["pid"]
    client.process.end()
    until(lambda: server.query()["dram"] == 0)


@needs_root
def test_clients_that_the_daemon_cannot_see_are_kept_apart_and_go_with_their_connections(host):
    server = Server(host, wrapper=CONTAINER)
    first, second = server.client(), server.client(prefix=run_as(ANA))
    for client in (first, second):
        client.send(ALLOC, 0, X, N)
        client.query()
    processes = server.status()["processes"]
    assert {(process["pid"], process["uid"]) for process in processes} == {(None, 0), (None, ANA)}
    assert {process["chips"][0]["memory"]["dram"]["quality"] for process in processes} == {"lossy"}
    assert server.query()["dram"] == 2 * N
    first.process.kill()
    until(lambda: server.query()["dram"] == N)


@needs_root
def test_a_process_that_inherits_a_clients_pid_is_not_charged_for_its_connection(host):
    server = Server(host, wrapper=CONTAINER)
    source = f"""
        import os, socket, subprocess, sys, time
        connection = socket.socket(socket.AF_UNIX)
        if (owner := os.fork()) == 0:
            connection.connect(sys.argv[1])
            os._exit(0)
        os.waitpid(owner, 0)
        connection.sendall({frame(144, QUERY)!r})
        connection.recv(144)
        time.sleep(2 / os.sysconf("SC_CLK_TCK"))  # The kernel dates processes no more finely.
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:
            last.write(str(owner - 1))
        assert subprocess.Popen(["sleep", "600"]).pid == owner
        connection.sendall({frame(144, ALLOC, 0, X, N) + frame(144, QUERY)!r})
        connection.recv(144)
        print("[]", flush=True)
        input()
    """
    beside = ["nsenter", f"--pid=/proc/{server.pid}/ns/pid_for_children"]
    host.start(*beside, sys.executable, host.script(source), server.legacy_socket).hear()
    assert server.status()["processes"] == []
    assert server.counter("dropped_reports") == 1


def test_bad_senders_cost_only_themselves_and_are_counted(server):
    client = server.client()
    client.send(ALLOC, 0, X, N)
    for garbage in (b"QUERY_ALL\n", bytes(200), b"\x01" + 99 * b"\xff"):
        with server.open() as connection:
            connection.sendall(garbage)
            assert connection.recv(1) == b""
    with server.open() as stalled:
        stalled.sendall(frame(144, ALLOC, 0, X, N)[:24])
        assert client.query()["dram"] == N
    until(lambda: server.counter("truncated_frames") == 1)
    assert server.counter("malformed_streams") == 3

    before = server.counter("dropped_reports")
    client.send(ALLOC, 0, 2 * X, 2000 * GIB)
    assert client.query()["dram"] == N
    assert server.counter("dropped_reports") == before + 1
    assert server.holding(client.pid)["memory"]["dram"]["quality"] == "lossy"


def test_a_flood_of_queries_that_is_read_late_gets_every_reply(server):
    count = 50_000
    with server.open() as flood, flood.makefile("rb") as replies:
        sender = threading.Thread(target=flood.sendall, args=[frame(112, QUERY, 3) * count])
        sender.start()
        until(lambda: server.counter("slow_readers") == 1)
        assert server.query()["type"] == legacy.RESPONSE
        assert replies.read(112 * count) == frame(112, legacy.RESPONSE, 3) * count
        sender.join()


def test_over_the_rate_limit_queries_are_answered_from_the_latest_snapshot(server):
    """Each query follows a report, so that a fresh answer differs from the one before."""
    batch, seen = 200, []
    with server.open() as connection, connection.makefile("rb") as replies:
        while len(set(seen)) == len(seen):
            ids = range(len(seen), len(seen) + batch)
            connection.sendall(b"".join(frame(72, ALLOC, 0, id, 1) + frame(72, QUERY) for id in ids))
            seen += [legacy.parse(replies.read(72), 72)["dram"] for _ in ids]
            assert len(seen) < 100_000
    assert seen[:batch] == list(range(1, batch + 1))
    assert seen == sorted(seen)
    assert server.counter("cached_replies") == len(seen) - len(set(seen))
    assert server.holding(os.getpid())["memory"]["dram"]["used_bytes"] == len(seen)


def test_connections_are_served_up_to_the_limit_and_refused_beyond(server):
    limit = 2048
    allow_descriptors(2 * limit)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.open()) for _ in range(limit + 1)]
        assert connections[-1].recv(1) == b""
        assert all(ask(each, 144)["type"] == legacy.RESPONSE for each in connections[:limit])
        assert server.counter("refused_connections") == 1


@needs_root
def test_the_limit_on_all_users_connections_spares_those_admitted_and_http(server):
    limit = 4096
    if not allow_descriptors(2 * limit):
        pytest.skip("this machine allows too few open files")
    with contextlib.ExitStack() as stack:
        for uid in (ANA, BEN):
            with acting_as(uid):
                admitted = [stack.enter_context(server.open()) for _ in range(limit // 2)]
        assert stack.enter_context(server.open()).recv(1) == b""
        assert ask(admitted[-1], 144)["type"] == legacy.RESPONSE
        assert server.counter("refused_connections") == 1
        admitted[-1].shutdown(socket.SHUT_WR)
        assert admitted[-1].recv(1) == b""
        assert server.query()["type"] == legacy.RESPONSE
