"""One ledger event, beside a blocking socket send and an LTTng-UST tracepoint."""

import subprocess

from figures import Figure, interleave
from harness.host import BUILD, Host

# In namespaces of its own, LTTng's daemon meets no other and ends with the script. A snapshot session
# writes to memory alone, as the ledger does.
ISOLATED = ["unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "sh", "-ec"]
TRACED = """
    mount -t tmpfs none /run
    mount -t tmpfs none /dev/shm
    lttng-sessiond --daemonize --no-kernel --group root
    for step in "create --snapshot --no-output" "enable-event --userspace ttmem_bench:allocate" start; do
        lttng --no-sessiond $step >&2
    done
    "$0" "$1"
"""


def measure(quick: bool) -> list[Figure]:
    events, rounds = (200_000, 2) if quick else (2_000_000, 25)
    with Host() as host:

        def ledger(what: str, count: int = events) -> float:
            return float(host.execute(BUILD / "bin/ledger_bench", what, count).stdout)

        def lttng() -> float:
            env = {"LTTNG_HOME": str(host.folder)}
            return float(host.execute(*ISOLATED, TRACED, BUILD / "bin/lttng_bench", events, env=env).stdout)

        cases = {
            "one address": lambda: ledger("one-address"),
            "scattered": lambda: ledger("scattered"),
            "opaque": lambda: ledger("opaque"),
            "tail": lambda: ledger("tail"),
            "socket": lambda: ledger("socket", events // 10),
        }
        if subprocess.run([*ISOLATED, "mount -t tmpfs none /run"], capture_output=True).returncode == 0:
            cases["lttng"] = lttng
        else:
            print("  LTTng is left out: this machine allows no private namespaces")
        samples = interleave(rounds, cases)
        size = ledger("size")

    def beside(case: str, name: str, goal: float) -> list[Figure]:
        def over(ours: str) -> list[float]:
            return [a / b for a, b in zip(samples[case], samples[ours], strict=True)]

        return [
            Figure(name, samples[case], "ns"),
            Figure("  over a ledger event on one address", over("one address"), "x", at_least=goal),
            Figure("  over one among 10,000 buffers", over("scattered"), "x", at_least=goal),
            Figure("  over one among 10,000 of the client API", over("opaque"), "x", at_least=goal),
        ]

    return [
        Figure("ledger event, one address", samples["one address"], "ns", at_most=100),
        Figure("ledger event, 10,000 live buffers", samples["scattered"], "ns", at_most=100),
        Figure("  its 99.9th percentile", samples["tail"], "ns", at_most=1000),
        Figure("  the ledger's size", [size], "MiB", at_most=8),
        Figure("the same in a pool of the client API", samples["opaque"], "ns", at_most=100),
        *beside("socket", "blocking 112-byte socket send", 10),
        *(beside("lttng", "LTTng-UST tracepoint", 2) if "lttng" in samples else []),
    ]
