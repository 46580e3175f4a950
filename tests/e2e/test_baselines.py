"""`diff --fail-above`, and `pytest --ttmem-baseline`."""

import re

import pytest
from harness.host import MIB
from harness.schema import conform

JOB = """
    import sys, kit, ttnn
    mesh = kit.open_mesh()
    def weight(rows):
        return ttnn.empty((rows, 3072), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
    first = weight(16384)
    second = weight(int(sys.argv[1]))
"""


def test_diff_fails_above_a_limit_and_takes_reports(host):
    for name, rows in ("old", 16384), ("new", 17408):
        host.execute(*host.mock_job(JOB, flags=["-o", f"{name}.ttmem", "--json", f"{name}.json"]), rows)
    report = host.ttmem("report", "old.ttmem", "--json").stdout
    (host.folder / "saved").write_bytes(b"\xef\xbb\xbf" + report.replace("\n", "\r\n").encode())

    for limit, status in ("3%", 3), ("3.2 %", 0), (str(6 * MIB - 1), 3), ("6M", 0):
        host.ttmem("diff", "old.ttmem", "new.ttmem", "--fail-above", limit, status=status)
    host.ttmem("diff", "new.ttmem", "old.ttmem", "--fail-above", "0")
    expected = host.ttmem("diff", "old.ttmem", "new.ttmem", "--fail-above", "2%", status=3).stdout
    assert "The DRAM peak rose by 6.00 MiB, which is more than 2%." in expected and "[17408,3072]" in expected
    assert "second = weight(" in expected and "first =" not in expected
    assert "second =" not in host.ttmem("diff", "old.ttmem", "new.ttmem", "--keep-helpers").stdout
    for pair in ("old.json", "new.json"), ("saved", "new.ttmem"):
        assert host.ttmem("diff", *pair, "--fail-above", "2%", status=3).stdout == expected
    peaks = conform(host.json("diff", "saved", "new.json", "--fail-above", "2%", status=3), "Diff")["peaks"]
    assert [peak["over"] for peak in peaks] == [True, False, False, False]

    (host.folder / "lossy.json").write_text(report.replace('"exact"', '"lossy"'))
    assert (
        "could not be checked"
        in host.ttmem("diff", "saved", "lossy.json", "--fail-above", "2%", status=1).stdout
    )
    for text, words in (
        (report[:500], "not whole JSON"),
        ("", "not whole JSON"),
        ('{"peaks": 3}', "not the JSON of"),
    ):
        (host.folder / "bad.json").write_text(text)
        (line,) = host.ttmem("diff", "bad.json", "new.json", status=1).stderr.splitlines()
        assert words in line
    assert "not a share" in host.ttmem("diff", "saved", "saved", "--fail-above", "-2%", status=2).stderr


def test_a_run_that_ran_out_is_no_improvement(host):
    for name, rows, status in ("old", 16384, 0), ("new", 1 << 22, 1):
        host.execute(
            *host.mock_job(JOB, flags=["-o", f"{name}.ttmem", "--json", f"{name}.json"]), rows, status=status
        )
    for after in "new.ttmem", "new.json":
        text = host.ttmem("diff", "old.ttmem", after, "--fail-above", "2%", status=1).stdout
        assert "ended with status 1" in text and "a run did not get to its end" in text
    assert "ran out of memory" in host.ttmem("report", "new.ttmem", "--budget", "dram=1G", status=1).stdout


MODELS = """
    import sys, kit, ttnn
    mesh = kit.open_mesh()
    def allocate(rows):
        return ttnn.empty((rows, 3072), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
    def load(rows):
        return allocate(rows)
    class Model:
        def __init__(self):
            self.weights = [load(32 * n) for n in range(1, 13)]
            self.cache = load(int(sys.argv[1]))
    target = Model()
    draft = Model()
"""


def test_diff_names_the_line_that_grew_past_any_helpers_and_from_any_file(host):
    for name, rows in ("old", 1024), ("new", 16384):
        host.execute(*host.mock_job(MODELS, flags=["-o", f"{name}.ttmem", "--json", f"{name}.json"]), rows)
    for before in "old.json", "old.ttmem":
        for after in "new.json", "new.ttmem":
            (site,) = host.json("diff", before, after)["peaks"][0]["sites"]
            assert (site["site"]["source"][:10], site["change_bytes"]) == ("self.cache", 180 * MIB)
    assert "self.cache =" in host.ttmem("report", "new.ttmem").stdout


TESTS = """
    import os, kit, pytest, ttnn
    def make(mesh, rows, memory=ttnn.DRAM_MEMORY_CONFIG):
        return ttnn.empty((rows, 3072), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, memory)
    @pytest.fixture(scope="session")
    def mesh():
        return kit.open_mesh()
    @pytest.fixture(scope="session")
    def weights(mesh):
        table = ttnn.empty((8192, 3072), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        return table
    def test_largest(mesh, weights):
        ttnn.relu(make(mesh, 16384))
    def test_grows(mesh):
        steady = ttnn.empty((2048, 3072), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)
        cache = ttnn.empty((1024, 3072), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh)  # grows
    @pytest.mark.parametrize("name", ["a  b", "dram=1 #"])
    def test_shrinks(mesh, name):
        ttnn.relu(make(mesh, 4096))
    def test_tight(mesh):
        ttnn.relu(make(mesh, 1024, ttnn.L1_MEMORY_CONFIG))
    def test_goes(mesh):
        make(mesh, 32)
    def test_on_the_host():
        pass
"""


def test_a_baseline_from_writing_to_failing(host, mock_python):
    def run(*flags, status=0):
        return mock_python("-m", "pytest", "--ttmem-baseline", "memory.txt", *flags, status=status).stdout

    tests, baseline = host.script(TESTS, "test_model.py"), host.folder / "memory.txt"
    assert "new: test_model.py::test_grows on n150" in run("--ttmem-update")
    written = baseline.read_text()
    heads = [row for row in written.splitlines() if row[0] not in " #"]
    assert heads == sorted(heads) and len(heads) == 6
    assert (
        f"test_model.py::test_grows  n150  dram={18 * MIB}" in heads
    )  # Without the fixture that it does not use.
    assert f"test_model.py::test_largest  n150  dram={240 * MIB} l1_margin=" in written
    assert (
        f"    dram={6 * MIB}  [1024,3072] bfloat16  test_model.py in test_grows: cache = ttnn.empty\n"
        in written
    )

    other_board = "test_model.py::test_grows  p150  dram=1\n"
    baseline.write_bytes(b"\xef\xbb\xbf" + (written + other_board).replace("\n", "\r\n").encode())
    assert "6 kept to" in run("-n", "2")

    source = tests.read_text().replace("(1024, 3072)", "(2048, 3072)").replace("mesh, 4096", "mesh, 2048")
    tests.write_text("\n" + source.replace("test_goes", "test_comes").replace("mesh, 1024,", "mesh, 2048,"))
    output = run("-n", "2", status=1)
    assert "2 failed, 5 passed" in output
    assert (
        "the DRAM peak went from 18.0 MiB to 24.0 MiB" in output and "the least L1 margin went from" in output
    )
    assert re.search(
        r"\+6.00 MiB  DRAM  \[1024,3072\] bfloat16 -> \[2048,3072\] bfloat16  "
        r"test_model.py:\d+ in test_grows  cache",
        output,
    )
    assert "steady" not in output
    for news in (
        "new: test_model.py::test_comes",
        "gone: test_model.py::test_goes",
        "lower: test_model.py::test_shrinks[a  b]",
    ):
        assert news in output

    assert "gone: test_model.py::test_largest" not in run("-k", "grows", "--ttmem-tolerance", "34%")
    run("test_model.py::test_grows", "--ttmem-update")
    assert baseline.read_text().count("::test_") == 7 and other_board in baseline.read_text()
    assert f"test_grows  n150  dram={24 * MIB}" in baseline.read_text()


SHARED = """
    import os, kit, pytest, ttnn
    def make(mesh, rows, memory=ttnn.DRAM_MEMORY_CONFIG):
        return ttnn.empty((rows, 3072), ttnn.bfloat16, ttnn.TILE_LAYOUT, mesh, memory)
    @pytest.fixture(scope="session")
    def mesh():
        return kit.open_mesh()
    @pytest.fixture(scope="session")
    def scratch(mesh):
        return make(mesh, 1024, ttnn.L1_MEMORY_CONFIG), make(mesh, 4096)
    @pytest.fixture
    def model(mesh):
        bias = make(mesh, 32)
        raw = make(mesh, 8192)  # grows
        return bias
    def test_scratch(scratch):
        pass
    def test_plain(mesh):
        x = make(mesh, 1024)
        ttnn.relu(x)
    def test_model(model):
        pass
"""

OVERRIDES = (
    SHARED.partition("    @pytest.fixture\n")[0]
    + """
    @pytest.fixture(scope="session")
    def table(mesh):
        return make(mesh, 1024)
    @pytest.fixture
    def load(mesh):
        make(mesh, 2048)
    def test_both(table, load):
        pass
    class TestOwn:
        @pytest.fixture
        def table(self, mesh):
            return make(mesh, 512)
        def test(self, table):
            pass
    class TestWrapped:
        @pytest.fixture
        def table(self, table):
            return table
        def test(self, table):
            pass
    def test_again(table):
        pass
    @pytest.fixture(scope="session")
    def late(mesh):
        return make(mesh, 4096)
    @pytest.mark.parametrize("turn", [1, 2])
    def test_asks(mesh, request, turn):
        request.getfixturevalue("late")
"""
)


def test_a_baseline_tells_fixtures_of_one_name_apart(host, mock_python):
    host.script(OVERRIDES, "test_model.py")
    mock_python("-m", "pytest", "--ttmem-baseline", "memory.txt", "--ttmem-update")
    stored = re.findall(r"py::(\S+)  n150  dram=(\d+)", (host.folder / "memory.txt").read_text())
    assert {test: int(size) // MIB for test, size in stored} == {
        "test_both": 18,
        "TestOwn::test": 3,
        "TestWrapped::test": 6,
        "test_again": 6,
        "test_asks[1]": 24,
        "test_asks[2]": 24,
    }


def test_a_baseline_has_the_peaks_of_fixtures_and_nothing_of_other_tests(host, mock_python):
    def run(*flags, status=0):
        return mock_python("-m", "pytest", "--ttmem-baseline", "memory.txt", *flags, status=status).stdout

    tests, baseline = host.script(SHARED, "test_model.py"), host.folder / "memory.txt"
    run("-k", "not scratch", "--ttmem-update")
    alone = baseline.read_text()
    assert f"    dram={48 * MIB}  [8192,3072] bfloat16  test_model.py in model: raw = make\n" in alone
    assert "margin not judged, since earlier tests left L1 in use: test_model.py::test_plain" in run()
    run("--ttmem-update")
    assert baseline.read_text().startswith(re.sub(r" l1_margin=\d+", "", alone))

    tests.write_text(tests.read_text().replace("8192", "16384"))
    output = run("-rN", status=1)
    assert "1 failed" in output and re.search(r"\+48.0 MiB .* in model  raw = make", output)
    assert "bias" not in output


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"a.py::t  n150  dram=1\n<<<<<<< HEAD\n", "memory.txt:2 has a merge conflict"),
        (b"a.py::t  n150  dram=lots\n", "memory.txt:1 is damaged"),
        (b"a.py::t  n150  dram=1\na.py::t  n150  dram=2\n", "a second time"),
        (b"\xff\xfe#\0", "not UTF-8"),
        (None, "make it with --ttmem-update"),
    ],
)
def test_a_bad_baseline_gets_one_line_and_is_kept(host, installed, content, words):
    path = host.folder / "memory.txt"
    flags = ["--ttmem-baseline", path]
    if content:
        path.write_bytes(content)
        flags.append("--ttmem-update")
    (line,) = host.execute(installed / "python", "-m", "pytest", *flags, status=4).stderr.strip().splitlines()
    assert words in line and (not content or path.read_bytes() == content)


def test_every_failing_test_gets_its_own_lines(host, mock_python):
    tests = """
        import kit, pytest
        alloc, kept = kit.allocator(kit.open_mesh()), []
        pytestmark = pytest.mark.device_memory_limit(dram="100M")
        def test_first():
            largest = alloc(kit.GIB)
        def test_second():
            smaller = alloc(200 * kit.MIB)
        @pytest.mark.no_device_leaks
        def test_third():
            kept.append(alloc(2 * kit.MIB))
        @pytest.mark.no_device_leaks
        def test_fourth():
            kept.insert(0, alloc(kit.MIB))
    """
    host.script(tests, "test_model.py")
    output = mock_python("-m", "pytest", "--ttmem", "-rN", status=1).stdout
    sections = re.split(r"^_+ test_\w+ _+$", output, flags=re.MULTILINE)[1:]
    marks = ["largest =", "smaller =", "kept.append", "kept.insert"]
    assert [[mark for mark in marks if mark in section] for section in sections] == [[mark] for mark in marks]
