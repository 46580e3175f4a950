"""No two types share a name: the linker would take the inline functions of one for those of the other."""

import re
from collections import defaultdict

from harness.host import ROOT

# The formatter leaves only what is at the level of a namespace unindented.
LINE = re.compile(
    r"^(?:namespace ?(?P<opens>[\w:]*) \{$|(?P<closes>\}  // namespace)"
    r"|(?:class|struct|union|enum class|enum) (?:alignas\(\S+\) )?(?P<type>\w+)(?: final)?(?: : .*)? \{)",
    re.MULTILINE,
)


def shared_names(sources):
    """Takes texts by file name. Returns the types that several define outside unnamed namespaces."""
    files = defaultdict(list)
    for file, text in sources.items():
        namespaces = []
        for line in LINE.finditer(text):
            if line["closes"]:
                namespaces.pop()
            elif not line["type"]:
                namespaces.append(line["opens"])
            elif all(namespaces):
                files["::".join([*namespaces, line["type"]])].append(file)
    return {name: where for name, where in files.items() if len(where) > 1}


def test_each_type_is_defined_once():
    paths = [path for pattern in ("*.h", "*.cpp") for path in (ROOT / "src").rglob(pattern)]
    assert shared_names({str(path.relative_to(ROOT)): path.read_text() for path in paths}) == {}


def test_a_clash_is_found_unless_one_side_is_private():
    public = "namespace ttmem {\nclass Recorder {\n};\n}  // namespace ttmem\n"
    private = f"namespace {{\n{public}}}  // namespace\n"
    assert shared_names({"a": public, "b": private, "c": public}) == {"ttmem::Recorder": ["a", "c"]}
