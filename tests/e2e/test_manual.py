"""The man page and the completions, read by the programs that they are for."""

import re

import pytest


def commands(host):
    return re.findall(r"^  (\w+) ", host.ttmem("--help").stdout, re.MULTILINE)


def test_man_page_has_every_flag(host):
    page = host.execute(
        "groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n", input=host.ttmem("manual").stdout
    )
    assert page.stderr == ""
    parts = re.split(r"^   ttmem (\w+)$", page.stdout, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert list(sections) == commands(host) and "run" in sections
    for command, section in sections.items():
        for flag in re.findall(r"--[a-z-]+", host.ttmem(command, "--help").stdout):
            assert flag in section


@pytest.mark.parametrize(
    ("line", "offered"),
    [("ru", ["run"]), ("run --mo", ["--mock"]), ("--js", ["--json"]), ("export --format ht", ["html"])],
)
def test_bash(host, line, offered):
    script = host.ttmem("manual", "bash").stdout + (
        'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
        '_ttmem ttmem "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
    )
    assert host.execute("bash", "-c", script, "bash", "ttmem", *line.split()).stdout.split() == offered


def test_fish(host):
    host.ttmem("manual", "fish", "-o", "ttmem.fish")
    script = "source ttmem.fish; complete -C 'ttmem ru'; complete -C 'ttmem export --format ht'"
    result = host.execute("fish", "--no-config", "-c", script, env={"HOME": str(host.folder)})
    assert [line.split("\t")[0] for line in result.stdout.splitlines()][:2] == ["run", "html"]


def test_zsh(host):
    """zsh completes only inside its line editor, so this shows what the script hands to _arguments."""
    host.ttmem("manual", "zsh", "-o", "_ttmem")
    script = '_arguments() { print -rl -- "$@" }; words=(ttmem export ""); CURRENT=3; source ./_ttmem'
    specs = host.execute("zsh", "-fc", script).stdout
    assert re.search(r"^\*--format\[.*\]:CHOICE:\(.*html.*\)$", specs, re.MULTILINE)
    assert "--mock" not in specs
