"""The HTTP API: its answers, held to docs/openapi.yaml, and clients that misbehave."""

import contextlib
import re
import resource
import socket

import openapi_spec_validator
import pytest
from harness.daemon import Daemon
from harness.host import MIB, ROOT, line_of, until
from harness.reporter import DRAM, L1, L1_SMALL, TRACE, Reporter
from harness.schema import SPEC, conform, resolve
from harness.sysfs import Driver
from harness.users import BEN, acting_as, needs_root

JOB = """
    import contextlib
    import kit
    mesh = kit.open_mesh(1, 2)
    alloc = kit.allocator(mesh)
    weights = alloc(96 * kit.MIB)  # the weights
    caches = [alloc(3 * kit.MIB) for _ in range(4)]  # the caches
    scratch = alloc(kit.MIB, "l1")
    with contextlib.suppress(RuntimeError):
        alloc(64 * kit.GIB)  # the failure
    kit.pause(truth=kit.truth(mesh))
"""


def ask(daemon, target, status=200):
    """Asks, and checks the request and its answer against the document."""
    path, _, query = target.partition("?")
    (route,) = [route for route in SPEC["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", route), path)]
    operation = SPEC["paths"][route]["get"]
    known = {resolve(parameter)["name"] for parameter in operation.get("parameters", [])}
    assert set(re.findall(r"(\w+)=", query)) <= known
    answer = daemon.request(target)
    assert answer.status == status, answer.text
    responses = operation["responses"]
    content = resolve(responses.get(str(status)) or responses["4XX"])["content"]
    conform(answer.json, content[answer.headers["Content-Type"]]["schema"])
    return answer.json


def connect(host):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(host.socket))
    client.settimeout(60)
    return client


def read_to_end(client):
    text = b""
    with contextlib.suppress(ConnectionResetError):
        while block := client.recv(1 << 16):
            text += block
    return text


def counter(daemon, name):
    # The time that a test's large queries took is charged to its user, who may have to wait that out.
    answer = until(lambda: (answer := daemon.request("/api/v1/status")).status != 429 and answer)
    return answer.json["counters"].get(name, 0)


def test_the_document_is_valid_and_has_every_route():
    openapi_spec_validator.validate(SPEC)
    routes = "".join(file.read_text() for file in (ROOT / "src/server/routes").glob("*.cpp"))
    served = re.findall(r'\(\s*"(/(?:api/|healthz|metrics)[^"]*)"', routes)
    assert len(served) > 10
    assert set(served) == {re.sub(r"{\w+}", "*", route) for route in SPEC["paths"]}


def test_every_answer_about_a_ttnn_job_is_right_and_as_documented(host):
    daemon = Daemon(host, config='limits.patience = "1h"')  # The events are read only at the end.
    events = daemon.events()
    job = host.start(*host.mock_job(JOB, "n300"))
    told = job.hear()
    pid, truth = told["pid"], told["truth"]

    def line(mark):
        return line_of(host.folder / "job.py", mark)

    status = ask(daemon, "/api/v1/status")
    assert len(status["chips"]) == 2
    for chip in status["chips"]:
        assert {key: chip["memory"]["dram"][key] for key in truth["dram"]} == truth["dram"]
        stats = ask(daemon, f"/api/device/{chip['index']}/stats")
        assert {kind: stats[f"{kind}_allocated"] for kind in truth} == {
            k: truth[k]["used_bytes"] for k in truth
        }
    assert ask(daemon, "/api/v1/processes")["processes"] == status["processes"]
    job_id = status["processes"][0]["job"]
    assert ask(daemon, f"/api/v1/processes/{job_id}?stacks=true")["processes"][0]["pid"] == pid

    buffers = ask(daemon, f"/api/v1/buffers?job={pid}&kind=dram&min_size=2M&stacks=1")["buffers"]
    assert [buffer["site"]["line"] for buffer in buffers] == [line("the weights")] + [line("the caches")] * 4
    assert (
        len(ask(daemon, f"/api/v1/buffers?match=job.py%3A{line('the caches')}&limit=3&sort=age")["buffers"])
        == 3
    )
    assert ask(daemon, "/api/v1/buffers?min_age=1d")["buffers"] == []
    assert ask(daemon, f"/api/v1/map?pid={pid}&kind=dram")["pools"]
    leaks = ask(daemon, "/api/v1/leaks?older_than=0s")["leaks"]
    assert line("the weights") in [leak["site"]["line"] for leak in leaks]
    (failure,) = ask(daemon, "/api/v1/failures")["failures"]
    assert (failure["pid"], failure["verdict"], failure["site"]["line"]) == (
        pid,
        "too_large",
        line("the failure"),
    )

    page = ask(daemon, f"/api/v1/allocations?job={pid}&kind=dram")
    assert line("the weights") in [event["site"]["line"] for event in page["events"]]
    assert ask(daemon, f"/api/v1/allocations?feed={page['feed']}")["events"] == []
    assert "job.py:" in "".join(ask(daemon, f"/api/v1/allocations?job={pid}&format=text")["events"])

    job.end()
    happened = []
    for name, data in events:
        conform(data, SPEC["paths"]["/api/v1/events"]["get"]["x-events"][name])
        happened += [] if name == "status" else [name]
        if name == "job_ended":
            break
    assert happened == ["job_started", "failure", "job_ended"]
    assert (data["pid"], data["state"]) == (pid, "killed")
    history = ask(daemon, "/api/v1/history?since=10min&limit=5")
    assert [past["pid"] for past in history["jobs"] + history["failures"]] == [pid, pid]
    assert ask(daemon, "/api/v1/history?since=10min&before=1h")["jobs"] == []
    assert len(ask(daemon, f"/api/v1/failures?job={job_id}")["failures"]) == 1
    assert ask(daemon, "/api/v1/buffers")["buffers"] == []


@needs_root
def test_a_feed_of_allocations_is_its_readers_own(host):
    daemon = Daemon(host)

    def open_feed():
        return "/api/v1/allocations?feed=" + daemon.get("/api/v1/allocations")["feed"]

    roots = open_feed()
    with acting_as(BEN):
        bens = [open_feed() for _ in range(9)]
    job = Reporter(host)
    job("alloc", 0, MIB, DRAM, MIB)
    (event,) = until(lambda: ask(daemon, roots)["events"])
    with acting_as(BEN):
        assert daemon.get(bens[-1])["events"] == []
        assert [daemon.request(feed).status for feed in (roots, bens[0], bens[1])] == [404, 404, 200]
        assert daemon.request(f"/api/v1/allocations?job={event['pid']}").status == 403


def test_device_stats_go_by_index_and_unknown_is_null(host):
    driver = Driver(host.sysroot, "t3000")
    driver[3].hold(host.start("sleep", "600").pid)
    daemon = Daemon(host)
    job = Reporter(host)
    sizes = {"dram": (DRAM, 4 * MIB), "l1": (L1, 3072), "l1_small": (L1_SMALL, 2048), "trace": (TRACE, 1024)}
    for code, size in sizes.values():
        job("alloc", 5, size, code, size)
    expected = {f"{kind}_allocated": size for kind, (_, size) in sizes.items()}
    assert ask(daemon, "/api/device/5/stats") == {"device_id": 5} | expected
    assert ask(daemon, "/api/device/0/stats")["dram_allocated"] == 0
    assert ask(daemon, "/api/device/3/stats")["dram_allocated"] is None
    assert len(ask(daemon, "/api/v1/status")["chips"]) == 8
    chip = ask(daemon, "/api/v1/history?chip=26190302b")["chips"]
    assert [each["id"] for each in chip] == ["26190302b"]


def test_a_wrong_query_is_told_what_is_wrong(host):
    daemon = Daemon(host)
    for target, status, message in [
        ("/api/device/8/stats", 404, "no chip has the index 8"),
        ("/api/device/-1/stats", 404, "no chip has the index -1"),
        ("/api/v1/processes/..%2F..%2Fetc", 404, "there is no job ../../etc"),
        ("/api/v1/buffers?job=4194303", 404, "no tracked job has had pid 4194303"),
        ("/api/v1/buffers?limit=-1", 400, "limit must be a whole number from 0 to 100000"),
        ("/api/v1/buffers?kind=sram", 400, "sram"),
        ("/api/v1/buffers?sort=colour", 400, "sort must be"),
        ("/api/v1/buffers?match=%zz", 400, "bad escape"),
        ("/api/v1/leaks?stacks=%ff", 400, "stacks must be true or false"),
        ("/api/v1/allocations?format=xml", 400, "format must be"),
        ("/api/v1/allocations?feed=1", 404, "this feed of events is closed"),
        ("/api/v1/history?since=soon", 400, "since: "),
    ]:
        assert message in ask(daemon, target, status)["error"]
    assert daemon.request("/api/v2/status").status == 404
    assert daemon.request("/api/v1/status", method="DELETE").status == 405
    head = daemon.request("/healthz", method="HEAD")
    assert (head.status, head.headers["Content-Length"], head.text) == (200, "3", "")


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (bytes(range(256)), 400),
        (b"GET /healthz HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello", 400),
        (b"GET /healthz HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (b"GET /" + b"a" * 40_000, 431),
        (b"GET /healthz HTTP/1.1\r\n" + b"A: b\r\n" * 8000, 431),
        (b"GET /api/v1/sta", None),
    ],
    ids=["garbage", "body", "chunks", "long path", "many headers", "half"],
)
def test_a_bad_request_is_refused_and_counted(host, sent, status):
    daemon = Daemon(host)
    with connect(host) as client:
        client.sendall(sent)
        if status is None:
            client.shutdown(socket.SHUT_WR)
        assert read_to_end(client)[9:12] == (str(status).encode() if status else b"")
    assert counter(daemon, "http_bad_requests") == 1


def test_requests_may_come_byte_by_byte_or_several_at_once(host):
    Daemon(host)
    request = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with connect(host) as client:
        for byte in request:
            client.send(bytes([byte]))
        client.sendall(request * 2 + b"GET /healthz HTTP/1.0\r\n\r\n")
        assert read_to_end(client).count(b"\r\n\r\nok\n") == 4


def test_slow_senders_and_slow_readers_are_dropped(host):
    daemon = Daemon(host, config='limits.patience = "3s"')
    Reporter(host)("fill", 0, 4096, DRAM, 1, 10_000)
    with connect(host) as sender, connect(host) as reader, connect(host) as leaver:
        sender.sendall(b"GET /api/v1/sta")
        for client in (reader, leaver):
            client.sendall(b"GET /api/v1/buffers?limit=10000 HTTP/1.1\r\n\r\n")
        leaver.close()
        assert read_to_end(sender) == b""
        until(lambda: counter(daemon, "http_slow_readers") == 1)
    assert counter(daemon, "http_bad_requests") == 1


def test_a_thousand_idle_connections_shut_nobody_out(host):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    daemon = Daemon(host, config='limits.patience = "1h"')
    events = daemon.events()
    with contextlib.ExitStack() as stack:
        for _ in range(1000):
            stack.enter_context(connect(host)).sendall(b"GET /hea")
        assert counter(daemon, "http_connections_evicted") == 1002 - 256
    assert any(data["counters"].get("http_connections_evicted") for _, data in events)


def test_past_the_limit_of_busy_connections_the_next_is_refused(host):
    daemon = Daemon(host, "--listen", "127.0.0.1:0", config="limits.connections_per_user = 2")
    streams = [daemon.events(), daemon.events()]
    with connect(host) as client:
        assert read_to_end(client).startswith(b"HTTP/1.1 503 ")
    assert daemon.get("/api/v1/status", tcp=True)["counters"]["http_connections_refused"] == 1
    assert [next(stream)[0] for stream in streams] == ["status", "status"]
