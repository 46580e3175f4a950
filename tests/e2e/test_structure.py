"""The includes go only in the direction that docs/internals/architecture.md gives."""

import re

from harness.host import ROOT


def documented_uses():
    rows = re.findall(
        r"^\| `src/(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/internals/architecture.md").read_text(), re.M
    )
    return {folder: set(re.findall(r"`([\w/.]+)`", uses)) for folder, uses in rows}


def reach(folder, uses, path=()):
    assert folder not in path, f"the documented uses go round: {' -> '.join((*path, folder))}"
    return {folder, "base"}.union(*(reach(used, uses, (*path, folder)) for used in uses.get(folder, ())))


def test_every_folder_is_documented_and_includes_only_what_it_may_use():
    uses = documented_uses()
    assert set(uses) == {folder.name for folder in (ROOT / "src").iterdir()}
    faults, includes = [], 0
    for file in (ROOT / "src").rglob("*"):
        if file.suffix not in (".h", ".cpp") or re.search(r"_(test|fuzz)$", file.stem):
            continue
        allowed = reach(file.relative_to(ROOT / "src").parts[0], uses)
        for header, folder in re.findall(r'^#include "((\w+)/.*)"', file.read_text(), re.M):
            includes += folder in uses
            if folder in uses and not {folder, header} & allowed:
                faults.append(f"{file.relative_to(ROOT)} includes {header}")
    assert includes > 500 and not faults, "\n".join(faults)
