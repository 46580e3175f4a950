"""The man page and the completions, read by the programs that they are for."""

import os
import re
from collections import defaultdict

import pytest
from harness.host import TTMEM
from harness.tmux import Tmux


def commands(host):
    return re.findall(r"^  (\w+) ", host.ttmem("--help").stdout, re.MULTILINE)


def test_man_page_has_every_flag(host):
    page = host.execute(
        "groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", input=host.ttmem("manual").stdout
    )
    assert page.stderr == ""
    parts = re.split(r"^   ttmem (\w+) \[OPTIONS].*$", page.stdout, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert list(sections) == commands(host) and "run" in sections
    for command, section in sections.items():
        help_text = host.ttmem(command, "--help").stdout
        assert re.search(r"^Usage: (.*\n)", help_text, re.MULTILINE)[1] in page.stdout
        for flag in re.findall(r"--[a-z-]+", help_text):
            assert flag in section or flag == "--help"


# What is typed before Tab, and what the shell makes of its last word.
COMPLETIONS = [
    ("ttmem ru", "run"),
    ("ttmem --js", "--json"),
    ("ttmem --vers", "--version"),
    ("ttmem --host http://localhost:1 buf", "buffers"),
    ("ttmem manual zs", "zsh"),
    ("ttmem export --format ht", "html"),
    ("ttmem export --format=ht", "--format=html"),
    ("ttmem export --output=tra", "--output=train.ttmem"),
    ("ttmem why tra", "train.ttmem"),
    ("ttmem buffers --kind tra", "trace"),
    ("ttmem buffers --filter tra", "tra"),
    ("ttmem run --mock t30", "t3000"),
    ("ttmem run --mock tra", "train.ttmem"),
    ("ttmem run -o 'a b' --moc", "--mock"),
    ("ttmem run -- my-tr", "my-trainer"),
    ("ttmem run my-trainer --moc", "--moc"),
    ("ttmem run -- my-trainer top tra", "train.ttmem"),
]

# Without -u, compinit stops to ask about a folder whose parent anyone may write to, such as /tmp.
ZSH_START = "PS1=rea''dy:; autoload compinit; compinit -u -D"
# Each start-up line sets a prompt that its own echo does not hold.
SHELLS = {
    "bash": ("bash --norc", "PS1=rea''dy:; source <(ttmem manual bash)"),
    "zsh": ("zsh -f", f"{ZSH_START}; source <(ttmem manual zsh)"),
    "zsh-fpath": ("zsh -f", f"ttmem manual zsh -o _ttmem; fpath+=$PWD; {ZSH_START}"),
    "fish": ("fish --no-config", "function fish_prompt; echo rea''dy:; end; ttmem manual fish | source"),
}


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(host, name):
    shell, setup = SHELLS[name]
    (host.folder / "train.ttmem").touch()
    (host.folder / "bin").mkdir()
    (host.folder / "bin/my-trainer").touch(0o755)
    path = os.pathsep.join([str(TTMEM.parent), str(host.folder / "bin"), os.environ["PATH"]])
    terminal = Tmux(host, columns=200)
    terminal.enter("env", "-u", "XDG_DATA_HOME", f"HOME={host.folder}", f"PATH={path}", *shell.split())
    terminal.press(setup, "Enter")
    terminal.wait("ready:")
    for number, (typed, completed) in enumerate(COMPLETIONS):
        mark = f"@{number}@"
        terminal.press("C-u", typed, "Tab", mark)
        (line,) = [line for line in terminal.wait(mark).splitlines() if mark in line]
        assert line.split(mark)[0].rstrip() == f"ready:{typed.rpartition(' ')[0]} {completed}"


def test_a_flag_has_one_meaning(host):
    """The exceptions are those of 0.1.0, whose help shows them."""
    names = re.findall(r"^  (\w+) ", host.ttmem("--help").stdout, re.MULTILINE)
    meanings = defaultdict(set)
    for name in names:
        for short, long in re.findall(
            r"^ +(?:(-\w), )?(--[\w-]+)", host.ttmem("help", name).stdout, re.MULTILINE
        ):
            meanings[short].add(long)
            meanings[long].add(short)
    del meanings[""]
    assert {flag: others for flag, others in meanings.items() if len(others) > 1} == {
        "-f": {"--filter", "--format"},
        "-n": {"--chips", "--rows"},
        "-q": {"--details", "--quiet"},
        "--format": {"", "-f"},
    }
