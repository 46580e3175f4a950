"""Follows each walk-through as a reader would, and holds the output that it shows to the real one."""

import re

import pytest
from harness.host import ROOT
from harness.sysfs import Driver
from harness.wheel import with_wheel

MARK = "--- exit status"
# The commands that the pages say will fail.
STATUSES = {
    "ttmem run --mock n150 -- python model.py": 1,
    "ttmem fit --mock n150 -o before.ttmem -- python model.py": 3,
    "ttmem run --mock n150 -q -- pytest test_model.py --ttmem-baseline memory.txt": 1,
    "ttmem run --mock n150 -q -- python examples/fragmentation.py": 1,
    "ttmem fit --mock n150 -- python examples/long_context.py": 3,
}


def steps(host, text):
    """Writes the files that the page gives, and yields each command with the lines that it should print."""
    for name, content in re.findall(r"^```(?:python|toml)\n# (\S+)\n(.*?)^```", text, re.M | re.S):
        (host.folder / name).write_text(content)
    for block in re.findall(r"^```console\n(.*?)^```", text, re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *lines = step.splitlines()
            yield command, lines


@pytest.mark.parametrize("page", ["README.md", "docs/making-it-fit.md", "docs/watching-a-host.md"])
def test_a_reader_sees_what_the_page_shows(host, installed, page):
    Driver(host.sysroot, "n150")
    (host.folder / "examples").symlink_to(ROOT / "examples")
    env = with_wheel(host, installed)
    all_steps = list(steps(host, (ROOT / page).read_text()))
    script = "exec 2>&1\n" + "".join(f'{command}\necho "{MARK} $?"\n' for command, _ in all_steps)
    printed = host.start("timeout", 600, "bash", "-c", script, env=env).stdout.read()

    results = re.findall(rf"(.*?){MARK} (\d+)\n", printed, re.S)
    assert all_steps
    for (command, lines), (output, status) in zip(all_steps, results, strict=True):
        assert int(status) == STATUSES.get(command, 0), f"{command}\n{output}"
        for line in lines:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(f"^{pattern}$", output, re.M), f"{command}\n{line}\n{output}"
