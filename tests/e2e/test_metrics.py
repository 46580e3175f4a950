"""/metrics, `ttmem fleet` and deploy/, against Debian's Prometheus and promtool."""

import contextlib
import json
import os
import pwd
import re
import shutil

import yaml
from harness.certificate import make_certificate
from harness.daemon import Daemon
from harness.host import GIB, MIB, ROOT, TRACKER, Host, until
from harness.prometheus import Prometheus, parse, program
from harness.receiver import Receiver
from harness.schema import conform
from harness.standin import DRAM, L1, LOCAL, REMOTE, Job, tracked
from harness.sysfs import Driver

DEPLOY = ROOT / "deploy"
USER = pwd.getpwuid(os.getuid()).pw_name
BANKS = 12
# The panels for which three idle stand-in jobs give no series.
SOMETIMES_EMPTY = (
    "Time until exhausted",
    "DRAM by pod",
    "Least L1 margin per core",
    "Failed reads from outside",
    "Age of stale figures",
)
ADDED_BY_SCRAPES = {"job", "instance", "pod", "namespace", "container", "node", "service", "endpoint"}
IN_POD = {"POD_NAME": "serve-0", "POD_NAMESPACE": "models", "KUBERNETES_SERVICE_HOST": "127.0.0.1"}


def scrape(daemon, query=""):
    answer = daemon.request("/metrics" + query)
    assert answer.status == 200
    assert answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    daemon.host.execute(program("promtool"), "check", "metrics", input=answer.text)
    return parse(answer.text)


def values(families, name, **wanted):
    return [value for labels, value in families.get(name, []) if wanted.items() <= labels.items()]


def panel_queries():
    for panel in json.loads((DEPLOY / "grafana/ttmem.json").read_text())["panels"]:
        query = panel["targets"][0]["expr"]
        yield panel["title"], query.replace("$instance", ".*").replace("$__rate_interval", "5m")


def test_metrics_give_the_status_and_forget_what_is_gone(host):
    Driver(host.sysroot, "t3000")
    daemon = Daemon(host)
    job = Job(host, env=tracked() | IN_POD | {"SLURM_JOB_ID": "77"})
    job("alloc", DRAM, MIB)
    job("alloc", L1, 4096)
    until(lambda: all(chip["telemetry"]["state"] == "ok" for chip in daemon.status()["chips"][:4]))
    metrics = scrape(daemon)

    assert values(metrics, "ttmem_memory_used_bytes", chip=LOCAL, kind="dram") == [BANKS * MIB]
    assert values(metrics, "ttmem_memory_used_bytes", chip=LOCAL, kind="l1") == [64 * 4096]
    assert values(metrics, "ttmem_memory_quality", chip=LOCAL, kind="dram", quality="exact") == [1]
    names = {field: field for field in ("used_bytes", "peak_bytes", "capacity_bytes", "banks")}
    names["largest_free_bytes_per_bank"] = "largest_free_per_bank_bytes"
    for chip in daemon.status()["chips"]:
        for kind, usage in chip["memory"].items():
            for field, name in names.items():
                known = [] if usage[field] is None else [usage[field]]
                assert values(metrics, f"ttmem_memory_{name}", chip=chip["id"], kind=kind) == known
    assert values(metrics, "ttmem_temperature_celsius") == [35.1, 36.1, 37.1, 38.1]  # Remote chips have none.
    assert values(metrics, "ttmem_aiclk_hertz", chip=LOCAL) == [500e6]
    assert len(values(metrics, "ttmem_telemetry_age_seconds")) == 4
    assert values(metrics, "ttmem_chip_free") == [0, 1, 1, 1] * 2  # A remote chip goes with its gateway.
    shares = {
        "ttmem_user_memory_used_bytes": {"user": USER},
        "ttmem_pod_memory_used_bytes": {"holder_namespace": "models", "holder_pod": "serve-0"},
        "ttmem_slurm_job_memory_used_bytes": {"slurm_job": "77"},
    }
    for name, labels in shares.items():
        assert values(metrics, name, kind="dram", **labels) == [BANKS * MIB]
    for name, points in metrics.items():
        assert name.startswith("ttmem_")
        assert len({frozenset(labels.items()) for labels, _ in points}) == len(points)
        assert not any(labels.keys() & (ADDED_BY_SCRAPES | {"pid"}) for labels, _ in points)
        assert f"`{name}`" in (ROOT / "docs/metrics.md").read_text()
    by_pid = scrape(daemon, "?processes=true")
    assert values(by_pid, "ttmem_process_memory_used_bytes", pid=str(job.pid), kind="dram") == [BANKS * MIB]

    job.process.end()
    until(lambda: not daemon.status()["processes"])
    assert not scrape(daemon).keys() & shares.keys()


def test_metrics_of_a_ttnn_job_are_the_runtimes_own_figures(host):
    source = """
        import kit
        mesh = kit.open_mesh(1, 2)
        weights = kit.allocator(mesh)(96 * kit.MIB)
        kit.pause(truth=kit.truth(mesh))
    """
    daemon = Daemon(host)
    truth = host.start(*host.mock_job(source, "n300")).hear()["truth"]["dram"]
    metrics = scrape(daemon)
    assert truth["used_bytes"] >= 96 * MIB
    for field in ("used_bytes", "capacity_bytes"):
        assert values(metrics, f"ttmem_memory_{field}", kind="dram") == [truth[field]] * 2
    assert values(metrics, "ttmem_chip_info", mock="true") == [1, 1]


def test_a_hazard_and_a_small_margin_reach_the_rules_the_panels_and_a_webhook(host):
    source = """
        from kit import *
        mesh = open_mesh(trace_region_size=MIB)
        alloc = allocator(mesh)
        x = alloc(24 * KIB)
        def step():
            return ttnn.add(ttnn.relu(x), x)
        step()
        trace, output = capture(mesh, step)
        late = alloc(24 * KIB)
        replay(mesh, trace)
        pause()
        ttnn.release_trace(mesh, trace)
        shape = 64, (int(open("margin").read()) - 2 * KIB) // 2
        ballast = ttnn.empty(shape, ttnn.bfloat16, ttnn.ROW_MAJOR_LAYOUT, mesh, ttnn.L1_MEMORY_CONFIG)
        step()
        pause()
    """
    with Receiver() as hook:
        config = f'[[alert]]\nwhen = "margin"\nhold = "0s"\nwebhook = "{hook.url}"'
        daemon = Daemon(host, "--listen", "127.0.0.1:0", config=config)
        targets = [{"targets": [daemon.url.removeprefix("http://")]}]
        scrapes = [{"job_name": "ttmem", "scrape_interval": "1s", "static_configs": targets}]
        prometheus = Prometheus(host, {"scrape_configs": scrapes})
        rules = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())["groups"][0]["rules"]
        queries = {rule["alert"]: rule["expr"] for rule in rules}
        queries |= dict(panel_queries())

        def value(name):
            return max(
                (float(series["value"][1]) for series in prometheus.query(queries[name])), default=None
            )

        until(lambda: value("Running jobs that have had a hazard") == 0)
        job = host.start(*host.mock_job(source))
        job.hear()
        for name in ("TtmemHazard", "TtmemJobWithHazard", "Hazards", "Running jobs that have had a hazard"):
            until(lambda name=name: value(name))
        host.script(str(int(until(lambda: value("Least L1 margin per core")))), "margin")
        assert value("TtmemL1MarginSmall") is None and not hook.calls

        job.resume()
        job.hear()
        assert until(lambda: value("TtmemL1MarginSmall")) == hook.await_alert("margin")["value"] == 2048
        assert "left only 2.00 KiB of L1" in hook.await_alert("margin")["text"]
        job.finish()
        hook.await_alert("margin", "resolved")
        until(lambda: value("TtmemJobWithHazard") is None)


def test_an_untracked_holder_has_no_figure(host):
    Driver(host.sysroot, "n150")[0].hold(os.getpid())
    metrics = scrape(Daemon(host))
    assert values(metrics, "ttmem_memory_used_bytes", kind="dram") == []
    assert values(metrics, "ttmem_memory_quality", kind="dram", quality="untracked") == [1]
    assert values(metrics, "ttmem_chip_free") == [0]
    by_source = {labels["source"]: count for labels, count in metrics["ttmem_processes"]}
    assert by_source == {"ledger": 0, "allocator": 0, "legacy": 0, "counters": 0, "driver": 1}


def test_a_jobs_text_stays_inside_its_label(host):
    daemon = Daemon(host)
    name = 'a"} 1 \\ é'
    Job(host, env=tracked() | IN_POD | {"POD_NAME": name + "\nttmem_forged 1"})("alloc", DRAM, MIB)
    metrics = scrape(daemon)
    assert "ttmem_forged" not in metrics
    assert metrics["ttmem_pod_memory_used_bytes"][0][0]["holder_pod"].startswith(name)


def test_prometheus_scrapes_three_daemons_and_fleet_gives_their_figures(host):
    with contextlib.ExitStack() as stack:
        hosts = [stack.enter_context(Host()) for _ in range(3)]
        for each, system in zip(hosts, ("n300", "t3000", "galaxy"), strict=True):
            Driver(each.sysroot, system)
        token = host.script("0123456789abcdef", "token")
        make_certificate(host)
        tls = ("--tls-certificate", host.folder / "tls.crt", "--tls-key", host.folder / "tls.key")
        daemons = [Daemon(each, "--listen", "127.0.0.1:0", "--token-file", token, *tls) for each in hosts]
        instances = [daemon.url.removeprefix("https://") for daemon in daemons]
        for daemon in daemons:
            until(lambda daemon=daemon: all(chip["board"] for chip in daemon.status()["chips"]))
        jobs = [Job(each) for each in hosts[:2]]
        jobs[0]("alloc", DRAM, 100 * MIB + 32)
        jobs[1]("alloc", DRAM, 7 * MIB)

        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["rule_files"] = [str(DEPLOY / "prometheus/rules.yml")]
        config["scrape_configs"][0]["scrape_interval"] = "2s"
        config["scrape_configs"][0]["static_configs"] = [{"targets": instances}]
        prometheus = Prometheus(host, config)
        until(lambda: len(prometheus.query('ttmem_failures_total{verdict="too_large"} == 0')) == 3)
        for size in (2 * GIB, 3 * GIB, 4 * GIB):
            assert "error" in jobs[1]("alloc", DRAM, size)

        def fleet(*flags):
            return conform(host.json("fleet", "--prometheus", prometheus.url, *flags), "Fleet")

        def own_figures(daemon, instance):
            held = () if daemon is daemons[2] else (LOCAL, REMOTE)
            status = daemon.status()
            dram = [chip["memory"]["dram"] for chip in status["chips"]]
            return {
                "instance": instance,
                "host": status["host"],
                "up": True,
                "chips": len(dram),
                "free_chips": sorted(chip["id"] for chip in status["chips"] if chip["id"] not in held),
                "dram_used_bytes": sum(usage["used_bytes"] for usage in dram),
                "dram_capacity_bytes": sum(usage["capacity_bytes"] or 0 for usage in dram) or None,
            }

        def settled():
            seen = fleet()
            counted = sum(failure["count"] for failure in seen["failures"]) >= 3
            return counted and [bool(each["chips"]) for each in seen["hosts"]] == [True] * 3 and seen

        seen = until(settled)
        expected = list(map(own_figures, daemons, instances))
        assert seen["hosts"] == sorted(expected, key=lambda each: each["instance"])
        used = [BANKS * (100 * MIB + 32), BANKS * 7 * MIB, 0]
        assert [each["dram_used_bytes"] for each in expected] == used
        assert seen["users"] == [{"user": USER, "chips": 2, "dram_used_bytes": sum(used)}]
        (failure,) = seen["failures"]
        assert (failure["instance"], failure["verdict"], failure["count"]) == (instances[1], "too_large", 3)

        for title, query in panel_queries():
            may_be_empty = title in SOMETIMES_EMPTY
            until(lambda query=query, may_be_empty=may_be_empty: prometheus.query(query) or may_be_empty)

        daemons[2].kill()
        down = until(
            lambda: [each for each in fleet()["hosts"] if each["instance"] == instances[2] and not each["up"]]
        )
        assert (down[0]["chips"], down[0]["free_chips"], down[0]["dram_used_bytes"]) == (None, None, None)
        text = host.ttmem("fleet", "--prometheus", prometheus.url + "/").stdout
        assert re.search(rf"{instances[2]} +down +N/A", text)
        assert re.search(rf"{instances[1]} +too_large +3\n", text)

        wrong = host.ttmem("fleet", "--prometheus", daemons[0].url, "--ca-file", "tls.crt", status=1)
        assert "does not answer as Prometheus does" in wrong.stderr


def test_promtool_passes_the_rules_and_each_has_a_test(host):
    folder = DEPLOY / "prometheus"
    host.execute(program("promtool"), "check", "config", "--syntax-only", folder / "prometheus.yml")
    host.execute(program("promtool"), "check", "rules", folder / "rules.yml")
    host.execute(program("promtool"), "test", "rules", folder / "rules_test.yml")
    rules, tests = ((folder / name).read_text() for name in ("rules.yml", "rules_test.yml"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r"alertname: (\w+)", tests))


def test_rules_and_panels_name_only_metrics_that_exist():
    made = set(re.findall(r'"(ttmem_\w+)"', (ROOT / "src/views/metrics/families.cpp").read_text()))
    assert made == set(re.findall(r"`(ttmem_\w+)`", (ROOT / "docs/metrics.md").read_text()))
    for name in ("prometheus/rules.yml", "grafana/ttmem.json"):
        assert set(re.findall(r"ttmem_\w+", (DEPLOY / name).read_text())) <= made


def test_a_lone_copy_of_the_tracker_tracks_a_job_through_the_slurm_prolog(host):
    copy = shutil.copy(TRACKER, host.folder)  # All that an init container or `docker run -v` provides.
    prolog = DEPLOY / "slurm/task-prolog.sh"
    assert host.execute(prolog, env={"TTMEM_TRACKER": "missing.so"}).stdout == ""
    printed = host.execute(prolog, env={"TTMEM_TRACKER": copy}).stdout
    name, value = printed.strip().removeprefix("export ").split("=")
    Job(host, env={name: value, "SLURM_JOB_ID": "5"})("alloc", DRAM, MIB)
    metrics = scrape(Daemon(host))
    assert values(metrics, "ttmem_slurm_job_memory_used_bytes", slurm_job="5", kind="dram") == [BANKS * MIB]
