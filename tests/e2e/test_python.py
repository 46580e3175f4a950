"""The Python package and its pytest plug-in, installed from the wheel, on the real ttnn."""

import json
import re
from xml.etree import ElementTree

import pytest
from harness import standin
from harness.daemon import Daemon
from harness.host import KIB, MIB, line_of
from harness.reporter import TEST_CLIENT
from harness.schema import SPEC, fields

BANKS = 12
SIZE = BANKS * MIB  # A whole number of tiles in each bank, so that it uses what it asks for.


def told(result):
    return [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]


def test_without_the_variable_nothing_is_imported(host, installed):
    program = "import sys; print([name for name in sys.modules if name.startswith(('ttmem', 'ctypes'))])"
    assert host.execute(installed / "python", "-c", program).stdout == "[]\n"


@pytest.mark.parametrize("off", ["0", "false", "No", "OFF"])
def test_every_word_for_off_overrides_each_way_in(host, installed, off):
    program = installed / "python", "-c", "import ttmem; ttmem.enable(); print(ttmem.is_enabled())"
    env = {"TT_ALLOC_TRACKING_ENABLED": off, "TT_TRACK_ALLOCATIONS": "1"}
    assert host.execute(*program, env=env).stdout == "False\n"
    assert host.execute(installed / "ttmem", "run", "--", *program, env=env).stdout == "False\n"


def test_a_name_that_a_test_has_replaced_stays_replaced(host, installed):
    program = "import ttmem; ttmem.status = 7; ttmem.scope; print(ttmem.status); ttmem.measure().__enter__()"
    result = host.execute(installed / "python", "-c", program, status=1)
    assert result.stdout == "7\n" and "\nttmem.Error: " in result.stderr


def test_with_the_variable_only_ctypes_is_imported_until_the_package_is_used(host, installed):
    def modules(statement, env=None):
        program = f"import sys; {statement}; print(*sys.modules)"
        return set(host.execute(installed / "python", "-c", program, env=env).stdout.split())

    tracked = {"TT_TRACK_ALLOCATIONS": "1"}
    added = modules("pass", tracked) - modules("import ctypes")
    assert added == {"ttmem", "ttmem._installation", "ttmem._tracker", "ttmem._version"}
    uses = "from ttmem import *; import ttmem; assert 'scope' in dir(ttmem) and not hasattr(ttmem, 'nothing')"
    assert "ttmem._queries" in modules(uses, tracked)


@pytest.mark.parametrize("variable", ["TT_ALLOC_TRACKING_ENABLED", "TT_TRACK_ALLOCATIONS"])
def test_one_variable_tracks_a_job_and_its_child(host, mock_python, variable):
    job = host.script(f"""
        import kit, subprocess, sys
        mesh = kit.open_mesh()
        held = kit.allocator(mesh)({SIZE} * len(sys.argv))
        if len(sys.argv) == 1:
            subprocess.run([sys.executable, __file__, "child"], check=True)
        else:
            import ttmem
            kit.tell(status=ttmem.status())
    """)
    (facts,) = told(mock_python(job, env={variable: "1"}))
    used = [process["chips"][0]["memory"]["dram"]["used_bytes"] for process in facts["status"]["processes"]]
    assert sorted(used) == [SIZE, 2 * SIZE]


def test_untracked_process_says_what_to_do(host, mock_python):
    job = host.script("""
        import pytest, ttmem, ttnn
        with pytest.raises(ttmem.Error, match="not tracked"), ttmem.scope("harmless"), ttmem.measure():
            pass
        with pytest.raises(ttmem.Error, match="no-such.ttmem"):
            ttmem.report("no-such.ttmem")
        print(ttmem.is_enabled())
    """)
    assert mock_python(job).stdout == "False\n"


def test_measure(host, mock_python):
    job = host.script(f"""
        import contextlib, dataclasses, threading, pytest, ttmem
        ttmem.enable()
        import kit
        with ttmem.measure() as whole:
            mesh = kit.open_mesh()
            alloc = kit.allocator(mesh)
            alloc(9 * {SIZE})
            before = alloc({SIZE})
            with ttmem.measure() as block:
                kept = alloc(2 * {SIZE})
                thread = threading.Thread(target=alloc, args=[4 * {SIZE}])
                thread.start()
                thread.join()
                alloc({128 * KIB}, "l1")
        with pytest.raises(ttmem.Error, match="up to 8"), contextlib.ExitStack() as stack:
            for _ in range(9):
                stack.enter_context(ttmem.measure())
        kit.tell(**{{name: dataclasses.astuple(figures) for name, figures in
                    [("whole", whole.dram), ("block", block.dram), ("l1", block.l1)]}})
    """)
    (facts,) = told(mock_python(job))
    assert facts["whole"] == [0, 9 * SIZE, 3 * SIZE, 3 * SIZE, True, 9 * SIZE]
    assert facts["block"] == [SIZE, 7 * SIZE, 2 * SIZE, 2 * SIZE, True, 6 * SIZE]
    assert facts["l1"] == [0, 128 * KIB, 0, 0, True, 128 * KIB]


def test_scopes_failures_and_reports(host, mock_python):
    job = host.script(f"""
        import contextlib, threading, ttmem
        ttmem.enable()
        import kit
        mesh = kit.open_mesh()
        alloc = kit.allocator(mesh)
        held = []
        hold = lambda count: held.append(alloc(count * {SIZE}))  # holds
        with ttmem.scope("prefill"):
            with ttmem.scope("<attention>"):
                hold(4)
            hold(3)
            thread = threading.Thread(target=hold, args=[2])
            thread.start()
            thread.join()
        assert ttmem.last_failure() is None
        with contextlib.suppress(RuntimeError):
            alloc(1020 * {SIZE})  # fails
        failure, report = ttmem.last_failure(), ttmem.report()
        kit.tell(verdict=failure.verdict, line=failure.site.line, why=str(failure),
                 holders=[(each.site.scope, each.site.line, each.used_bytes) for each in failure.holders],
                 report=repr(report), page=report._repr_html_())
    """)
    (facts,) = told(mock_python(job))
    line = line_of(job, "# holds")
    assert (facts["verdict"], facts["line"]) == ("full", line_of(job, "# fails"))
    assert facts["holders"] == [
        ["prefill/<attention>", line, 4 * SIZE],
        ["prefill", line, 3 * SIZE],
        [None, line, 2 * SIZE],
    ]
    assert "prefill/<attention>" in facts["why"] and "prefill/<attention>" in facts["report"]
    assert re.fullmatch(
        r'<iframe [^<>]*srcdoc="&lt;!doctype html[^<>"]*"></iframe>', facts["page"], re.IGNORECASE
    )


def test_history_is_the_commands(host, installed):
    Daemon(host)
    program = "import json, ttmem; print(json.dumps(sorted(ttmem.history('1h'))))"
    assert json.loads(host.execute(installed / "python", "-c", program).stdout) == sorted(
        host.json("history")
    )


def test_types_promise_what_the_api_describes(host, installed):
    program = """
        import json, typing, ttmem._schema as schema
        types = {name: each for name, each in vars(schema).items() if typing.is_typeddict(each)}
        print(json.dumps({name: list(each.__annotations__) for name, each in types.items()}))
    """
    types = json.loads(host.execute(installed / "python", host.script(program)).stdout)
    assert "Status" in types
    for name, declared in types.items():
        assert set(declared) == set(fields(SPEC["components"]["schemas"][name])), name


@pytest.mark.parametrize("size", ["1000", "1023.7k", "1.5gb", "2 GB", "10Mi", "554MiB", "3 bytes"])
def test_sizes_are_the_commands(host, installed, size):
    program = f"from ttmem._sizes import *; print(format_bytes(n := parse_bytes({size!r})), n, sep=',')"
    text, count = host.execute(installed / "python", "-c", program).stdout.split(",")
    report = f"import ctypes as c; c.CDLL(None).ttmem_report_allocation(0, c.c_uint64({int(count)}), 0, 1)"
    job = "--", installed / "python", "-c", report
    assert text in host.ttmem("run", "--budget", f"dram={size}", *job).stderr
    host.ttmem(
        "run", "--budget", f"dram={size}", *job[:-1], report.replace("), 0, 1)", " + 1), 0, 1)"), status=3
    )


SUITE = f"""
    import kit, pytest

    pytestmark = pytest.mark.device_memory_limit(dram="1G", l1="64K")
    kept = []

    @pytest.fixture(scope="module")
    def alloc():
        yield kit.allocator(kit.open_mesh())
        kept.clear()

    @pytest.mark.device_memory_limit(dram="12MiB")
    @pytest.mark.no_device_leaks
    def test_fits(alloc):
        cycle = [alloc({SIZE})]
        cycle.append(cycle)

    @pytest.mark.device_memory_limit(dram="23.5 MiB")
    def test_over(alloc):
        too_much = alloc(2 * {SIZE})

    @pytest.mark.device_memory_limit(dram="2G")
    def test_over_the_modules_limit(alloc):
        alloc({128 * KIB}, "l1")

    @pytest.mark.device_memory_limit(dram="plenty")
    def test_bad_size(alloc):
        pass

    @pytest.mark.no_device_leaks
    def test_leaks(alloc):
        kept.append(alloc({SIZE}))

    def test_runs_out(alloc):
        alloc(2000 * {SIZE})

    @pytest.fixture
    def model(alloc):
        try:
            alloc(1021 * {SIZE}), alloc(3 * {SIZE})
        except RuntimeError as error:
            raise ValueError("cannot load the model") from error

    def test_fixture_runs_out(model):
        pass

    def test_other_error(alloc):
        raise RuntimeError("not for want of memory")
"""


@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=["alone", "xdist"])
def test_pytest_plugin(host, mock_python, flags):
    host.script(SUITE, "test_model.py")
    host.script("import ttnn", "conftest.py")
    output = mock_python("-m", "pytest", "--ttmem", "--strict-markers", "--tb=short", *flags, status=1).stdout
    parts = re.split(
        r"^_+ (?:ERROR at setup of )?(test_\w+) _+$",
        output.split("peak device memory")[0],
        flags=re.MULTILINE,
    )
    failed = dict(zip(parts[1::2], parts[2::2], strict=True))
    assert "6 failed, 1 passed" in output and "1 error" in output
    assert "L1 peaked at 128 KiB" in failed["test_over_the_modules_limit"]
    explanation = failed["test_fixture_runs_out"].split("Captured ttmem setup")[1]
    assert re.findall(r"^Failure.*\((\w+)\)", explanation, re.MULTILINE) == ["full"]
    assert "DRAM peaked at 24.0 MiB (25165824 bytes), over the limit of 23.5 MiB" in failed["test_over"]
    assert "too_much = " in failed["test_over"] and "kept.append" in failed["test_leaks"]
    assert "'plenty' is not a size" in failed["test_bad_size"]
    assert "12.0 MiB of DRAM was left behind" in failed["test_leaks"]
    assert "too large" in failed["test_runs_out"].split("Captured ttmem call")[1].lower().replace("_", " ")
    assert "Captured ttmem" not in failed["test_other_error"]
    assert re.search(r"^ +24.0 MiB( +0 B){3}  test_model.py::test_over$", output, re.MULTILINE)


def test_plugin_gives_no_warning_under_the_variable(host, installed):
    host.script("def test_plain(): pass", "test_model.py")
    output = host.ttmem("run", "--", installed / "python", "-m", "pytest", "-W", "error").stdout
    assert "1 passed in" in output


def test_a_marker_never_passes_untracked(host, installed):
    source = """
        import pytest

        @pytest.mark.no_device_leaks
        def test_guarded():
            pass

        def test_plain():
            pass
    """
    host.script(source, "test_model.py")
    output = host.execute(installed / "python", "-m", "pytest", status=1).stdout
    assert "use --ttmem" in output and "1 failed, 1 passed" in output


def outcomes(host, *command, **options):
    """Runs pytest, and returns each test's message: "" if it passed."""
    host.execute(*command, "-W", "error", "--junitxml", "junit.xml", status=None, **options)
    cases = ElementTree.parse(host.folder / "junit.xml").iter("testcase")
    return {
        case.get("name"): "".join(each.get("message") for each in case if each.tag in ("failure", "error"))
        for case in cases
    }


REPORTS = """
    import ctypes, pathlib, subprocess, sys, time, pytest, ttmem

    def alloc(size, name):
        ctypes.CDLL(None).ttmem_report_allocation(0, ctypes.c_uint64(size), 0, ctypes.c_uint64(name))

    def free(name):
        ctypes.CDLL(None).ttmem_report_deallocation(0, ctypes.c_uint64(name))
"""

CHILDREN = f"""{REPORTS}
    pytestmark = pytest.mark.device_memory_limit(dram="1M")
    CLIENT, RUNTIME = ["{TEST_CLIENT}"], ["{standin.JOB}", "open 1"]

    def start(command, **options):
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, **options)

    @pytest.fixture
    def server():
        with start(CLIENT) as child:
            child.stdin.write(b"alloc 0 2048 0 1\\n")
            child.stdout.readline(), child.stdout.readline()
            yield

    @pytest.fixture
    def untracked_server():
        with start(RUNTIME, env={{}}) as child:
            child.stdout.readline()
            yield

    def test_child():
        subprocess.run(CLIENT, input=b"alloc 0 2048 0 1\\n", check=True)

    @pytest.mark.no_device_leaks
    def test_child_with_no_environment():
        subprocess.run(CLIENT, input=b"alloc 0 2048 0 1\\n", check=True, env={{}})

    def test_child_of_a_fixture(server):
        pass

    def test_untracked_child_of_a_fixture(untracked_server):
        pass

    def test_untracked_child():
        def looks():
            return int((looker / "status").read_text().split("\\nvoluntary_ctxt_switches:")[1].split()[0])

        threads = pathlib.Path("/proc/self/task").iterdir()
        (looker,) = [each for each in threads if (each / "comm").read_text() == "ttmem-children\\n"]
        with start(RUNTIME, env={{}}) as child:
            child.stdout.readline()
            before = looks()
            while looks() < before + 3:
                time.sleep(0.02)

    def test_over_with_a_child():
        alloc(2 << 20, 1), free(1)
        test_child()

    def test_harmless_children():
        subprocess.run(["true"], env={{}}, check=True)
        subprocess.run(CLIENT, input=b"", check=True)
        ttmem.last_failure()

    def test_after_them_all():
        alloc(2048, 1), free(1)
"""


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_a_limit_does_not_pass_while_a_child_may_allocate(host, installed, flags):
    host.script(CHILDREN, "test_model.py")
    said = outcomes(host, installed / "python", "-m", "pytest", "--ttmem", *flags)
    for name in "test_child", "test_child_with_no_environment", "test_child_of_a_fixture":
        assert "could not be checked: a child process used a device" in said.pop(name), name
    for name in "test_untracked_child", "test_untracked_child_of_a_fixture":
        assert "could not be checked: 1 process (standin_job) loaded tt-metal without" in said.pop(name), name
    verdict, holder = said.pop("test_over_with_a_child").splitlines()
    assert verdict.endswith("over the limit of 1.00 MiB") and "test_model.py:5 in alloc" in holder
    assert said == {"test_harmless_children": "", "test_after_them_all": ""}


def test_freeing_something_older_hides_no_leak(host, installed):
    source = f"""{REPORTS}
    @pytest.fixture
    def older():
        alloc(8192, 1)

    @pytest.mark.no_device_leaks
    def test_leaks(older):
        free(1), alloc(2048, 2)

    @pytest.mark.no_device_leaks
    def test_only_frees(older):
        free(1), alloc(2048, 3), free(3)

    @pytest.mark.xfail(strict=True)
    @pytest.mark.no_device_leaks
    def test_known_leak():
        alloc(2048, 4)
    """
    host.script(source, "test_model.py")
    said = outcomes(host, installed / "python", "-m", "pytest", "--ttmem")
    verdict, holder = said.pop("test_leaks").splitlines()
    assert verdict == "Failed: 2.00 KiB of DRAM was left behind" and "test_model.py:5 in alloc" in holder
    assert said == {"test_only_frees": "", "test_known_leak": ""}


@pytest.mark.parametrize("variant", ["no_free", "no_kernels"])
def test_a_limit_does_not_pass_on_figures_that_are_not_exact(host, installed, variant):
    source = f"""{REPORTS}
    @pytest.mark.device_memory_limit(dram="1G")
    def test_opens():
        with ttmem.measure() as measurement:
            ctypes.CDLL("{standin.library(variant)}").standin_open(ctypes.byref(ctypes.c_uint64(1)), 1)
        assert measurement.exact == {variant == "no_kernels"}
    """
    host.script(source, "test_model.py")
    (said,) = outcomes(host, installed / "python", "-m", "pytest", "--ttmem").values()
    if variant == "no_free":
        assert "could not be checked" in said and "this tt-metal release lacks" in said
    else:
        assert said == ""


def test_a_limit_agrees_with_a_budget_on_a_mesh_and_its_submesh(host, installed):
    source = f"""
        import kit, pytest, ttnn

        @pytest.mark.device_memory_limit(dram={2 * SIZE})
        def test_both():
            mesh = kit.open_mesh(1, 2)
            shared = kit.allocator(mesh)({SIZE})
            own = kit.allocator(mesh.create_submesh(ttnn.MeshShape(1, 1)))(2 * {SIZE})
    """
    host.script(source, "test_model.py")
    run = installed / "ttmem", "run", "--mock", "n300", "--json", "run.json", "--"
    output = host.execute(*run, installed / "python", "-m", "pytest", status=1).stdout
    assert f"({3 * SIZE} bytes), over the limit" in output
    assert json.loads((host.folder / "run.json").read_text())["peaks"][0]["peak_bytes"] == 3 * SIZE
