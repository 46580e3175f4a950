"""The manifests of deploy/kubernetes, as far as they can be run without a cluster."""

import contextlib
import http.client
import re
import shlex
import socket
import ssl

import yaml
from harness.daemon import Daemon
from harness.host import MIB, ROOT, until
from harness.prometheus import Prometheus
from harness.standin import DRAM, Job
from harness.users import ANA, needs_root, run_as

DEPLOY = ROOT / "deploy"
DAEMONSET = (DEPLOY / "kubernetes/daemonset.yaml").read_text()
POD = yaml.safe_load(DAEMONSET)["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]
CAPABILITIES = CONTAINER["securityContext"]["capabilities"]["add"]


def start_pod(host):
    """The container's own arguments, settings and capabilities, with its volumes in the host's folder."""
    for command in re.findall(r"^#   (openssl .*)$", DAEMONSET.replace("\\\n#", ""), re.M):
        host.execute(*shlex.split(command))
    (volume,) = [each for each in POD["spec"]["volumes"] if "downwardAPI" in each]
    (item,) = volume["downwardAPI"]["items"]
    annotation = re.fullmatch(r"metadata.annotations\['(.*)'\]", item["fieldRef"]["fieldPath"])[1]
    # With its examples switched on, but for those that would send something to another host.
    settings = POD["metadata"]["annotations"][annotation].split("#[otlp]")[0]
    host.script(re.sub(r"^#(?=\S)", "", settings, flags=re.M), item["path"])
    mounts = {each["name"]: each["mountPath"] for each in CONTAINER["volumeMounts"]}

    def here(text):
        for name in ("secret", volume["name"]):
            text = text.replace(mounts[name], str(host.folder))
        return text.replace(":8443", ":0")

    bounds = "--bounding-set=-all," + ",".join(f"+{name.lower()}" for name in CAPABILITIES)
    env = {each["name"]: here(each["value"]) for each in CONTAINER["env"]}
    flags = map(here, CONTAINER["args"][1:])
    return Daemon(host, *flags, env=env, wrapper=["setpriv", "--no-new-privs", bounds], legacy_socket=False)


@needs_root
def test_the_shipped_scrape_reads_the_daemonsets_daemon_by_any_name(host):
    daemon = start_pod(host)
    job = Job(host, prefix=run_as(ANA))
    job("alloc", DRAM, MIB)
    (scrape,) = yaml.safe_load((DEPLOY / "prometheus/kubernetes.yml").read_text())["scrape_configs"]
    del scrape["kubernetes_sd_configs"]  # Debian's Prometheus is built without it.
    discovered = {
        "__meta_kubernetes_pod_label_app_kubernetes_io_name": POD["metadata"]["labels"][
            "app.kubernetes.io/name"
        ],
        "__meta_kubernetes_pod_container_port_name": CONTAINER["ports"][0]["name"],
        "__meta_kubernetes_pod_node_name": "node7",
    }
    port = int(daemon.url.rpartition(":")[2])
    scrape |= {
        "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{port}"], "labels": discovered}],
    }
    prometheus = Prometheus(host, {"scrape_configs": [scrape]})
    query = (
        f'ttmem_user_memory_used_bytes{{job="ttmem",instance="node7",user="{ANA}",kind="dram"}} == {12 * MIB}'
    )
    until(lambda: prometheus.query(query))

    token = (host.folder / "token").read_text().strip()
    context = ssl.create_default_context(cafile=host.folder / "tls.crt")
    connection = http.client.HTTPConnection("node7.example.com", 8443)
    plain = socket.create_connection(("127.0.0.1", port))
    connection.sock = context.wrap_socket(plain, server_hostname=connection.host)
    with contextlib.closing(connection):
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"})
        assert b"ttmem_host_info" in connection.getresponse().read()


def test_the_daemonset_has_the_rights_of_the_service():
    unit = re.search("^CapabilityBoundingSet=(.*)", (DEPLOY / "ttmem.service").read_text(), re.M)[1]
    assert {f"CAP_{name}" for name in CAPABILITIES} == set(unit.split())
    assert POD["spec"]["hostPID"] and "SYS_PTRACE" in CAPABILITIES


def test_the_tracked_pod_claims_its_chip_by_dra():
    template, pod = yaml.safe_load_all((DEPLOY / "kubernetes/tracked-pod.yaml").read_text())
    (request,) = template["spec"]["spec"]["devices"]["requests"]
    assert request["exactly"]["deviceClassName"] == "tenstorrent.com"
    (claim,) = pod["spec"]["resourceClaims"]
    assert claim["resourceClaimTemplateName"] == template["metadata"]["name"]
    assert pod["spec"]["containers"][0]["resources"]["claims"] == [{"name": claim["name"]}]
