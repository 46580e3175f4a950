"""Call sites: Python stacks on each supported CPython, and native stacks."""

import sys
from pathlib import Path

import pytest
from harness import standin
from harness.host import ROOT, WITH_PACKAGE, line_of
from harness.pythons import find_python

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]

# ctypes releases the GIL around each call, as ttnn does.
PRELUDE = f"""
import ctypes, json, os, sys, threading
runtime = ctypes.CDLL({str(standin.library())!r})
alloc = runtime.standin_allocate
runtime.standin_open((ctypes.c_uint64 * 1)(0x{standin.LOCAL}), 1)
def pause():
    print(json.dumps(dict(pid=os.getpid())), flush=True)
    sys.stdin.readline()
"""

SHAPES = """
def helper(size):
    alloc(0, size)  # in helper
class Layer:
    def __init__(self):
        alloc(0, 96)  # in init
def steps():
    yield alloc(0, 128)  # in generator
def deep(levels):
    return deep(levels - 1) if levels else alloc(0, 192)  # at depth
def größe_層_𠀀():
    alloc(0, 224)  # in wide name
helper(32)  # first caller
helper(64)  # second caller
for _ in range(50):  # Enough for the interpreter to specialize the call.
    Layer()  # makes layers
list(steps())
thread = threading.Thread(target=helper, args=[160])
thread.start(), thread.join()
deep(500)
größe_層_𠀀()
for n in range(1, 9):  # Each of these code objects takes the place of the last.
    exec(compile("alloc(0, %d)" % (1024 * n), "made%d.py" % n, "exec"))
pause()
"""


def stacks(host, pid):
    """Each size per bank, with the different stacks that made it, as lists of (file, line, function)."""
    found = {}
    for buffer in host.json("buffers", pid, "--stacks", "--rows", 1000)["buffers"]:
        stack = [
            (Path(frame["file"]).name, frame["line"], frame["function"]) for frame in buffer["site"]["stack"]
        ]
        if stack not in found.setdefault(buffer["bytes_per_bank"], []):
            found[buffer["bytes_per_bank"]].append(stack)
    return found


def run_python(host, python, source, env=None, first=""):
    script = host.script(first + PRELUDE + source)
    job = host.start(python, script, env=standin.tracked() | (env or {}))
    return job, script, stacks(host, job.hear()["pid"])


def in_runtime(stack):
    return any(function == "standin_allocate" for _, _, function in stack)


@pytest.mark.parametrize("version", [*VERSIONS, "system"])
def test_python_stacks(host, version):
    # Debian and Ubuntu link their own Python statically.
    python = "/usr/bin/python3" if version == "system" else find_python(version)
    job, script, found = run_python(host, python, SHAPES)

    def at(mark, function="<module>"):
        return ("job.py", line_of(script, mark), function)

    assert found[32] == [[at("# in helper", "helper"), at("# first caller")]]
    assert found[64] == [[at("# in helper", "helper"), at("# second caller")]]
    assert found[96] == [[at("# in init", "__init__"), at("# makes layers")]]
    assert found[128] == [[at("# in generator", "steps"), at("list(steps())")]]
    assert [function for _, _, function in found[160][0]] == [
        "helper",
        "run",
        "_bootstrap_inner",
        "_bootstrap",
    ]
    assert found[192] == [[at("# at depth", "deep")] * 128]
    assert found[224][0][0] == at("# in wide name", "größe_層_𠀀")
    assert [found[1024 * n][0][0][0] for n in range(1, 9)] == [f"made{n}.py" for n in range(1, 9)]
    assert (job.finish(), job.errors()) == (0, "")


@pytest.mark.parametrize(
    ("claimed", "cause"),
    [
        ("3.10", "not a standard build"),
        ("3.11", "not a standard build"),
        ("3.13", "not a standard build"),
        ("3.14", "not a standard build"),
        ("3.99", "3.10 to 3.14"),
    ],
)
def test_unknown_layout_falls_back_to_native_stacks(host, claimed, cause):
    # Python 3.12 writes the text of its version once, so the job can pass for another.
    first = f"""
import ctypes
ctypes.pythonapi.Py_GetVersion.restype = ctypes.c_void_p
ctypes.memmove(ctypes.pythonapi.Py_GetVersion(), b"{claimed}", 4)
"""
    job, _, found = run_python(host, find_python("3.12"), "alloc(0, 32), alloc(0, 64), pause()", first=first)
    assert in_runtime(found[32][0])
    assert job.finish() == 0
    (warning,) = job.errors().splitlines()
    assert f"Python {claimed}" in warning and cause in warning


def test_a_free_threaded_python_gets_native_stacks(host):
    source = """
import ttmem
assert not sys._is_gil_enabled()
allocator = threading.Lock()  # tt-metal has its own, which the stand-in lacks.
def work():
    with ttmem.scope("step"), allocator:
        alloc(0, 32)
threads = [threading.Thread(target=work) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
pause()
"""
    job, _, found = run_python(host, find_python("3.14t"), source, WITH_PACKAGE)
    assert found[32] and all(map(in_runtime, found[32]))
    assert [each["site"]["scope"] for each in host.json("buffers", job.pid)["buffers"]] == ["step"] * 4
    assert job.finish() == 0
    (warning,) = job.errors().splitlines()
    assert "(a free-threaded build), so sites are native stacks" in warning


def test_native_frames_join_python_ones_on_request(host):
    _, script, found = run_python(host, sys.executable, "alloc(0, 32)\npause()", {"TTMEM_NATIVE": "1"})
    (stack,) = found[32]
    assert in_runtime(stack)
    assert stack[-1] == ("job.py", line_of(script, "alloc(0, 32)"), "<module>")


def test_sites_can_be_switched_off(host):
    _, _, found = run_python(host, sys.executable, "alloc(0, 32)\npause()", {"TTMEM_SITES": "0"})
    assert found == {32: [[]]}


def test_cpp_job_is_shown_by_its_own_line(host):
    job = standin.Job(host)
    job("alloc", standin.DRAM, 32)
    (buffer,) = host.json("buffers", job.pid)["buffers"]
    source = ROOT / "tests/standin/job.cpp"
    assert Path(buffer["site"]["file"]).name == source.name
    assert buffer["site"]["line"] == line_of(source, "// the native site")


@pytest.mark.parametrize("linking", ["-fno-lto", "-flto"])
def test_inlined_functions_have_their_frames(host, linking):
    source = f"""
        #include "standin.h"
        namespace model {{
        inline void Make() {{ standin_allocate(0, 32); }}  // inner
        [[gnu::noinline]] int Run() {{
          Make();  // outer
          return 0;
        }}
        }}
        int main() {{
          const uint64_t chip = 0x{standin.LOCAL};
          standin_open(&chip, 1);
          return model::Run();
        }}
    """
    job = host.script(source, "job.cpp")
    host.execute("c++", "-O2", "-g", linking, f"-I{ROOT}/tests/standin", job, standin.library(), "-o", "job")
    host.ttmem(
        "run", "-o", "run.ttmem", "--", "./job", env={"LD_LIBRARY_PATH": str(standin.library().parent)}
    )
    (holder,) = host.json("report", "run.ttmem", "--stacks")["peaks"][0]["holders"]
    own = [(each["line"], each["function"]) for each in holder["site"]["stack"] if each["source"]]
    assert own[:2] == [(line_of(job, "// inner"), "Make"), (line_of(job, "// outer"), "model::Run()")]


def test_ttnn_job_is_shown_by_the_users_line(host):
    source = """
        import kit, ttnn
        def forward(x):
            return ttnn.add(x, x)  # the op
        mesh = kit.open_mesh()
        y = forward(kit.allocator(mesh)(kit.MIB))
        kit.pause()
        """
    job = host.start(*host.mock_job(source))
    buffers = host.json("buffers", job.hear()["pid"])["buffers"]
    assert [(each["role"], each["site"]["line"], each["site"]["function"]) for each in buffers] == [
        (role, host.line("the op"), "forward") for role in ("tensor", "program_cache")
    ]


MODULE = """\
same = lambda function: function
@same
def build(alloc):
    bias = alloc(0, 32)
    kernel_weights = alloc(
        0, 64)
    return [alloc(0, size) for size in (96,)], (lambda: alloc(0, 128))()
"""


def quotes(host, version, source):
    """The text that is shown for each size per bank."""
    job = host.start(find_python(version), host.script(PRELUDE + source), env=standin.tracked())
    buffers = host.json("buffers", job.hear()["pid"])["buffers"]
    return {buffer["bytes_per_bank"]: buffer["site"].get("source") or "" for buffer in buffers}


def importing(before="", after=""):
    return f"""
text = {MODULE!r}
def write(text):
    with open("made.py", "w") as file:
        file.write(text)
    return os.stat("made.py").st_ctime_ns
def edit(text):
    import time
    now = time.time_ns()
    while write(text) <= now:  # A file's clock lags by a tick.
        pass
write(text)
sys.path.insert(0, os.getcwd())
import made
{before}
made.build(alloc)
{after}
pause()
"""


@pytest.mark.parametrize("version", VERSIONS)
def test_module_written_at_run_time_is_quoted(host, version):
    last = MODULE.splitlines()[-1].strip()
    found = quotes(host, version, importing())
    assert [found[size] for size in (32, 64, 96, 128)] == [
        "bias = alloc(0, 32)",
        "kernel_weights = alloc(0, 64)",
        last,
        last,
    ]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("when", ["before", "after"])
def test_module_edited_around_the_call_is_not_quoted(host, version, when):
    found = quotes(host, version, importing(**{when: 'edit("import os\\n" + text)'}))
    assert (found[32], found[64]) == ("", "")


def test_line_put_into_a_function_before_its_call_is_not_quoted(host):
    found = quotes(
        host, "3.12", importing(before='edit(text.replace("    bias", "    steps = 10\\n    bias"))')
    )
    assert (found[32], found[64]) == ("", "")


@pytest.mark.parametrize("version", ["3.10", "3.12"])
@pytest.mark.parametrize(
    ("stranger", "expected"),
    [
        ("x = 1\nprint('another script of this name')\n", "held = alloc(0, 32)"),
        ("def step():\n    twin = alloc(9, 99)\n", ""),
    ],
)
def test_script_run_by_a_relative_name_around_a_chdir(host, version, stranger, expected):
    (host.folder / "other").mkdir()
    host.script(stranger, "other/task.py")
    host.script("def step():\n    held = alloc(0, 32)\nos.chdir('other')\nstep()\n", "task.py")
    source = "exec(compile(open('task.py').read(), 'task.py', 'exec'))\npause()"
    assert quotes(host, version, source) == {32: expected}


def test_notebook_cell_that_is_saved_after_it_ran_is_quoted(host):
    source = """
os.mkdir("ipykernel_41")
name, cell = os.path.abspath("ipykernel_41/2718281828.py"), "held = alloc(0, 32)"
exec(compile(cell, name, "exec"))
import time
now = time.time_ns()
while not os.path.exists(name) or os.stat(name).st_ctime_ns <= now:
    with open(name, "w") as file:
        file.write(cell)
pause()
"""
    assert quotes(host, "3.12", source) == {32: "held = alloc(0, 32)"}
