"""Compares what ttmem shows with what the runtime's allocator says."""

from harness.host import ROOT, TTMEM


def assert_exact(status, truth, count, sees_launches=True):
    expected = ["driver"] if sees_launches else ["driver", "not tracked: launches, program buffers"]
    assert all(any(text in notice for text in expected) for notice in status["notices"]), status["notices"]
    assert status["counters"]["unknown_frees"] == 0
    (process,) = status["processes"]
    for chips in (status["chips"], process["chips"]):
        assert len(chips) == count
        for chip in chips:
            for kind, figures in truth.items():
                assert {name: chip["memory"][kind][name] for name in figures} == figures, (
                    kind,
                    figures,
                    chip,
                )
                assert chip["memory"][kind]["quality"] == "exact"


def follow_churn(host, python, board, rows, columns, seed, sees_launches=True):
    """Runs the random workload, checks each of its checkpoints, and returns the chips at the last."""
    churn = ROOT / "tests/jobs/churn.py"
    job = host.start(TTMEM, "run", "--mock", board, "--", python, churn, rows, columns, seed)
    kinds_seen = set()
    while True:
        said = job.hear()
        status = host.json("status")
        assert_exact(status, said["truth"], rows * columns, sees_launches)
        kinds_seen |= {kind for kind, figures in said["truth"].items() if figures["used_bytes"]}
        job.resume()
        if not said["more"]:
            break
    assert kinds_seen == {"dram", "l1", "l1_small", "trace"}
    assert job.finish() == 0, job.errors()
    return status["chips"]
