"""The commands that the README and the guides show must run, and their links must lead somewhere."""

import re

import pytest
from harness.daemon import Daemon
from harness.host import ROOT
from harness.sysfs import Driver
from harness.wheel import with_wheel

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These never end, or need another host. Their own tests run them.
ENDLESS = re.compile(r"ttmem (daemon|web|top|fleet)\b| -w\b|--host\b")


def commands(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line.split(" | ")[0] for line in lines if line.startswith("ttmem ") and not ENDLESS.search(line)]


def test_every_command_runs(host, installed):
    Driver(host.sysroot, "n300")
    Daemon(host)
    failing = """
        import contextlib, kit
        alloc = kit.allocator(kit.open_mesh())
        held = alloc(kit.MIB), alloc(kit.MIB, "l1")
        with contextlib.suppress(RuntimeError):
            alloc(13 * kit.GIB)
        kit.pause()
    """
    job = host.start(*host.mock_job(failing, flags=["-o", "recorded.ttmem"]))
    pid = str(job.hear()["pid"])
    assert job.finish() == 0
    (host.folder / "examples").symlink_to(ROOT / "examples")
    (host.folder / "tests").mkdir()
    for name in ("model.py", "train.py", "serve.py"):
        host.script("", name)
    host.script(
        "import kit\ndef test_model():\n    assert kit.allocator(kit.open_mesh())(kit.MIB) is not None",
        "tests/test_model.py",
    )
    env = with_wheel(host, installed)

    shown = [command for page in PAGES for command in commands(page)]
    assert len(shown) > 15
    for command in shown:
        (host.folder / "train.ttmem").write_bytes((host.folder / "recorded.ttmem").read_bytes())
        result = host.execute("sh", "-c", re.sub(r"\b(4242|JOB)\b", pid, command), env=env, status=None)
        assert result.returncode == 0, f"{command}\n{result.stderr}"


def test_every_flag_that_is_mentioned_exists(host):
    names = re.findall(r"^  (\w+) ", host.ttmem("--help").stdout, re.MULTILINE)
    known = {
        name: set(re.findall(r"(?<= )--?[\w-]*", host.ttmem("help", name).stdout.split("Examples:")[0]))
        for name in names
    }
    mentions = [
        (page.name, name, flag)
        for page in PAGES
        for name, rest in re.findall(r"(?:^|`|\$ )ttmem (\w+)([^`|#\n]*)", page.read_text(), re.MULTILINE)
        if name in known
        for flag in re.findall(r"(?<= )--?[\w-]*", rest.split(" -- ")[0] + (" --" if " -- " in rest else ""))
    ]
    assert len(mentions) > 30
    assert [(page, name, flag) for page, name, flag in mentions if flag not in known[name]] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
