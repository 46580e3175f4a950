"""What the daemon pushes by OTLP, decoded with the official protobuf definitions."""

import re
import time

import pytest
from harness.collector import Collector
from harness.daemon import Daemon
from harness.host import GIB, MIB, WITH_PACKAGE, line_of, until
from harness.prometheus import parse
from harness.receiver import DISCONNECT, HANG, Receiver
from harness.standin import DRAM, LOCAL, Job, tracked
from harness.sysfs import Driver
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics_service
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_service
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE
from opentelemetry.proto.trace.v1.trace_pb2 import Status

TRACE, PARENT = "1f" * 16, "c0" * 8


@pytest.fixture
def collector():
    with Receiver() as receiver:
        yield receiver


def start(host, collector, settings):
    return Daemon(host, config=f'[otlp]\nendpoint = "{collector.url}/"\n{settings}')


def decode(kind, call):
    assert call.headers["Content-Type"] == "application/x-protobuf"
    message = kind.FromString(call.body)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size
    return message


def attributes(item):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in item.attributes}


def spans(collector):
    assert {call.path for call in collector.calls} <= {"/v1/traces"}
    requests = [decode(trace_service.ExportTraceServiceRequest, call) for call in collector.calls]
    return [span for request in requests for span in request.resource_spans[0].scope_spans[0].spans]


def run_job(host, daemon, env=None):
    job = Job(host, env=tracked() | (env or {}))
    job("alloc", DRAM, MIB)
    until(lambda: f"pid={job.pid} " in daemon.log())
    daemon.status()  # Answered only once the daemon has finished meeting the job.
    job.process.finish()
    until(lambda: daemon.log().count(f"pid={job.pid}") >= 2)
    return job.pid


def test_metrics_have_the_figures_of_the_status(host, collector):
    daemon = start(host, collector, 'interval = "1s"\nheaders = ["Authorization: Bearer abc"]')
    job = Job(host)
    job("alloc", DRAM, 3 * MIB)
    job("alloc", DRAM, 2 * GIB)
    until(lambda: daemon.status()["counters"]["failures_too_large"])
    seen = len(collector.calls)
    call = until(lambda: collector.calls[seen + 2 :])[-1]
    assert (call.path, call.headers["Authorization"]) == ("/v1/metrics", "Bearer abc")
    (resource,) = decode(metrics_service.ExportMetricsServiceRequest, call).resource_metrics
    assert attributes(resource.resource)["service.name"] == "ttmem"
    metrics = {metric.name: metric for metric in resource.scope_metrics[0].metrics}

    used = metrics["ttmem_memory_used_bytes"]
    (point,) = [point for point in used.gauge.data_points if attributes(point)["kind"] == "dram"]
    assert (used.unit, attributes(point)["chip"], point.as_double) == ("By", LOCAL, 36 * MIB)
    failures = metrics["ttmem_failures_total"].sum
    assert (failures.is_monotonic, failures.aggregation_temporality) == (
        True,
        AGGREGATION_TEMPORALITY_CUMULATIVE,
    )
    (point,) = [point for point in failures.data_points if point.as_double]
    assert (attributes(point)["verdict"], point.as_double) == ("too_large", 1)
    assert 0 < point.start_time_unix_nano < point.time_unix_nano < time.time_ns()


def test_a_real_job_joins_its_trace_with_its_failure_as_an_event(host, collector):
    start(host, collector, "metrics = false")
    source = """
        import kit, ttmem
        alloc = kit.allocator(kit.open_mesh())
        weights = alloc(8 * kit.GIB)
        kit.pause()
        with ttmem.scope("prefill"):
            alloc(8 * kit.GIB)  # too much
    """
    began = time.time_ns()
    job = host.start(*host.mock_job(source), env=WITH_PACKAGE | {"TRACEPARENT": f"00-{TRACE}-{PARENT}-01"})
    pid = job.hear()["pid"]
    host.json("status")
    job.finish()
    (span,) = until(lambda: spans(collector))
    assert (span.trace_id.hex(), span.parent_span_id.hex(), len(span.span_id)) == (TRACE, PARENT, 8)
    assert attributes(span)["process.pid"] == pid
    assert attributes(span)["ttmem.dram.peak_bytes"] == pytest.approx(8 * GIB, abs=MIB)
    assert (span.status.code, span.status.message) == (Status.STATUS_CODE_ERROR, "ran out of memory")
    (event,) = span.events
    assert began < span.start_time_unix_nano < event.time_unix_nano <= span.end_time_unix_nano
    assert (attributes(event)["ttmem.verdict"], attributes(event)["ttmem.scope"]) == ("full", "prefill")
    assert attributes(event)["code.line.number"] == line_of(host.folder / "job.py", "too much")


def test_a_bad_traceparent_begins_a_trace_and_an_unsampled_one_sends_nothing(host, collector):
    daemon = start(host, collector, "metrics = false")
    run_job(host, daemon, {"TRACEPARENT": f"00-{TRACE}-{PARENT}-00"})
    bad = ["", "nonsense", f"00-{'0' * 32}-{PARENT}-01", f"ff-{TRACE}-{PARENT}-01"]
    pids = [run_job(host, daemon, {"TRACEPARENT": text}) for text in bad]
    until(lambda: len(collector.calls) >= len(bad))
    sent = spans(collector)
    assert [attributes(span)["process.pid"] for span in sent] == pids
    assert len({span.trace_id for span in sent}) == len(bad)
    assert not any(span.parent_span_id or span.status.code for span in sent)


def test_retries_follow_the_specification(host, collector):
    partial = trace_service.ExportTraceServiceResponse()
    partial.partial_success.rejected_spans, partial.partial_success.error_message = 1, "too old"
    collector.script = [(429, {"Retry-After": "2"}, b""), DISCONNECT, (200, {}, b"")]
    collector.script += [(400, {}, b""), (500, {}, b""), (200, {}, partial.SerializeToString())]
    daemon = start(host, collector, "metrics = false")
    pids = [run_job(host, daemon) for _ in range(5)]
    until(lambda: daemon.status()["counters"]["otlp_traces_delivered"] == 2)
    assert [attributes(span)["process.pid"] for span in spans(collector)] == pids[:1] * 2 + pids
    assert collector.calls[1].time - collector.calls[0].time >= 2
    counters = daemon.status()["counters"]
    assert (counters["otlp_traces_attempts_failed"], counters["otlp_traces_dropped"]) == (5, 3)
    assert "too old" in daemon.log()


def test_a_hanging_collector_fills_a_bounded_queue_and_delays_nothing(host, collector):
    collector.otherwise = HANG
    daemon = start(host, collector, 'metrics = false\nqueue = 2\ntimeout = "1h"')
    run_job(host, daemon)
    until(lambda: collector.calls)
    for _ in range(5):
        run_job(host, daemon)
    assert daemon.status()["counters"]["otlp_traces_dropped"] == 3
    assert "the queue is full" in daemon.log()
    assert daemon.stop() == 0


def test_no_unit_would_lengthen_a_name_in_prometheus(host, collector):
    Driver(host.sysroot, "p150")
    start(host, collector, 'interval = "1s"')
    call = until(lambda: [call for call in collector.calls if b"ttmem_pcie_to_chip" in call.body])[0]
    (resource,) = decode(metrics_service.ExportMetricsServiceRequest, call).resource_metrics
    words = {"": "ttmem", "By": "bytes", "s": "seconds", "Cel": "celsius", "Hz": "hertz"}
    words |= {"W": "watts", "V": "volts", "A": "amperes"}
    for metric in resource.scope_metrics[0].metrics:
        assert words[metric.unit] in metric.name.split("_")


def test_a_refusals_message_is_logged_without_the_secrets_that_it_repeats(host, collector):
    message = b"key 0123456789 is over\nits quota"
    status = bytes([0x08, 8, 0x12, len(message)]) + message  # A google.rpc.Status.
    collector.script = [
        (400, {"Content-Type": "application/x-protobuf"}, status),
        (404, {"Content-Type": "text/plain"}, b"no route to /s3cret/v1/traces"),
        (400, {"Content-Type": "application/x-protobuf"}, b"\x12\xff"),
    ]
    host.script("Authorization: Bearer 0123456789\n", "headers")
    config = f'[otlp]\nendpoint = "{collector.url}/s3cret/"\nmetrics = false\nheaders_file = "headers"'
    daemon = Daemon(host, config=config)
    for _ in range(3):
        run_job(host, daemon)
    until(lambda: daemon.status()["counters"]["otlp_traces_dropped"] == 3)
    assert collector.calls[0].headers["Authorization"] == "Bearer 0123456789"
    first, second, third = re.findall(r'error="(.*)" next=drop', daemon.log())
    assert re.fullmatch(r"it answered 400: key \*\*\* is over\\+x0aits quota", first)
    assert (second, third) == ("it answered 404: no route to /***/v1/traces", "it answered 400")


@pytest.mark.full
@pytest.mark.timeout(1200)
def test_the_collectors_real_receiver_takes_everything_and_prometheus_would_rename_nothing(host):
    Driver(host.sysroot, "t3000")
    collector = Collector(host)
    daemon = start(host, collector, 'interval = "1s"')
    job = Job(host, env=tracked() | {"TRACEPARENT": f"00-{TRACE}-{PARENT}-01"})
    job("alloc", DRAM, 3 * MIB)
    job("alloc", DRAM, 2 * GIB)
    until(lambda: "ttmem_pcie_to_chip" in daemon.request("/metrics").text)
    scraped = parse(daemon.request("/metrics").text)
    while not scraped.keys() <= (request := collector.take("metrics"))["prometheus_names"].keys():
        pass
    assert all(sent == stored for sent, stored in request["prometheus_names"].items())
    metrics = request["metrics"]["resourceMetrics"][0]["scopeMetrics"][0]["metrics"]
    (used,) = [metric for metric in metrics if metric["name"] == "ttmem_memory_used_bytes"]
    assert max(point["asDouble"] for point in used["gauge"]["dataPoints"]) == 36 * MIB

    job.process.finish()
    (span,) = collector.take("traces")["traces"]["resourceSpans"][0]["scopeSpans"][0]["spans"]
    assert (span["traceId"], span["parentSpanId"], span["name"]) == (TRACE, PARENT, "ttmem.job")
    assert [event["name"] for event in span["events"]] == ["ttmem.failure"]

    host.script("the tenant is over its quota", "draft").rename(collector.refusal)
    until(lambda: re.search(r"it answered \d+: .*the tenant is over its quota", daemon.log()))
