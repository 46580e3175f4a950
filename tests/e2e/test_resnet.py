"""A model that others wrote: its reports must be true, and must help."""

import pytest
from harness.host import MIB, ROOT, TTMEM
from harness.pythons import python_with_resnet

pytestmark = [pytest.mark.full, pytest.mark.timeout(1200)]


def test_resnet_50(host):
    python = python_with_resnet("0.81.1")
    if python is None:
        pytest.skip("torch comes from conda-forge, and there is no micromamba")

    def run(l1_small_size):
        command = (
            TTMEM,
            "run",
            "--mock",
            "n150",
            "-o",
            "run.ttmem",
            "--",
            python,
            ROOT / "tests/jobs/resnet.py",
        )
        host.execute(*command, l1_small_size, status=None, env={"HF_HUB_OFFLINE": "1"})
        return host.json("report", "run.ttmem")

    report = run(245760)
    assert (report["exit_status"], report["failures"], report["l1_margin_exact"]) == (0, [], True)
    dram = report["peaks"][0]
    assert 64 * MIB < dram["peak_bytes"] == sum(holder["used_bytes"] for holder in dram["holders"])
    assert dram["holders"][0]["through"] and dram["holders"][0]["used_bytes"] < dram["peak_bytes"] / 2
    assert {"tensor", "temporary", "program_cache"} <= {holder["role"] for holder in dram["holders"]}
    assert report["l1_margin"]["against"]["role"] == "temporary"
    assert host.json("leaks", "run.ttmem")["leaks"] == []

    ops = host.json("ops", "run.ttmem")["ops"]
    assert all(op["op"] and op["module"] for op in ops)
    convolutions = {op["module"] for op in ops if op["module"].endswith("/TtConv2d")}
    assert len(convolutions) == 53
    text = host.ttmem("buffers", "run.ttmem", "--at", "peak", "--kind", "dram", "--group", "module").stdout
    assert all(f"ResNetStage[{stage}]" in text for stage in range(4))

    advice = host.json("advise", "run.ttmem")
    assert advice["replays_exactly"] and advice["notices"] == []
    assert any(each["type"] == "region" and each["size"] == 3136 for each in advice["advice"])

    needed = report["settings"]["l1_small_size"]["needed"]
    assert needed == 3136 and not run(needed)["failures"]
    assert run(needed - 32)["failures"][0]["kind"] == "l1_small"
