"""Modules and scopes on each supported CPython, their trees, and helpers that are looked past."""

import pytest
from harness import standin
from harness.host import KIB, MIB, TRACKER, WITH_PACKAGE
from harness.pythons import find_python

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
PRELUDE = f"""
import asyncio, contextlib, contextvars, ctypes, json, os, sys, threading
runtime = ctypes.CDLL({str(standin.library())!r})
runtime.standin_open((ctypes.c_uint64 * 1)(0x{standin.LOCAL}), 1)
def alloc(tag):
    runtime.standin_allocate(0, 32 * tag)
"""
PAUSE = "print(json.dumps(dict(pid=os.getpid())), flush=True); sys.stdin.readline()\n"


def buffers_by_tag(host, version, source):
    script = host.script(PRELUDE + source + PAUSE)
    job = host.start(find_python(version), script, env=WITH_PACKAGE | {"LD_PRELOAD": str(TRACKER)})
    found = {}
    for each in host.json("buffers", job.hear()["pid"])["buffers"]:
        found.setdefault(each["bytes_per_bank"] // 32, []).append(each)
    return found


MODEL = """
class Module:  # As torch's is called.
    def __call__(self, *arguments):
        return self._call(*arguments)
    def _call(self, *arguments):
        def inner():  # It captures self.
            return self.forward(*arguments)
        return inner()
class Attention(Module):
    def forward(self, tag):
        alloc(tag)
class Layer(Module):
    def __init__(self, tag):
        self.attention = Attention()
        alloc(tag)
    def forward(self, tag):
        (lambda: self.attention(tag))()
    @staticmethod
    def tool(value):
        alloc(30)
    def forgetful(self):
        del self
        alloc(31)
class Llama:
    def __init__(self):
        self.layers = [Layer(1 + n) for n in range(3)]
    def run(self):
        for n in 2, 0, 1:
            self.layers[n](10 + n)
model = Llama()
model.run()
Layer.tool(model)
model.layers[0].forgetful()
thread = threading.Thread(target=model.layers[1].attention, args=[20])
thread.start(), thread.join()
"""


@pytest.mark.parametrize("version", VERSIONS)
def test_modules_are_the_objects_on_the_stack_numbered_as_they_appeared(host, version):
    modules = {tag: each["module"] for tag, (each,) in buffers_by_tag(host, version, MODEL).items()}
    assert modules == (
        {1 + n: f"Llama/Layer[{n}]" for n in range(3)}
        | {10 + n: f"Llama/Layer[{n}]/Attention" for n in range(3)}
        | {20: "Attention", 30: None, 31: None}
    )


def test_an_object_for_each_request_does_not_grow_the_ledger_for_ever(host):
    source = """
class Request:
    def serve(self):
        alloc(1)
requests = [Request() for _ in range(5000)]
for request in requests:
    request.serve()
"""
    modules = [each["module"] for each in buffers_by_tag(host, "3.12", source)[1]]
    assert set(modules) == {f"Request[{n}]" for n in range(1024)} | {"Request[*]"}


SCOPES = """
import ttmem
crowd = [contextvars.ContextVar(str(n)) for n in range(200)]  # Enough for every sort of node in a context.
async def request(name, tag, mine, other):
    with ttmem.scope(name):
        mine.set()
        await other.wait()
        alloc(tag)
        await asyncio.gather(child(tag + 1))
    alloc(tag + 2)
async def child(tag):
    with ttmem.scope("child"):
        alloc(tag)
async def bystander():
    alloc(7)
async def main():
    a, b = asyncio.Event(), asyncio.Event()
    await asyncio.gather(request("a", 1, a, b), bystander(), request("b", 4, b, a))
asyncio.run(main())

def stream(name, tag):
    with ttmem.scope(name):
        yield
        alloc(tag)
        yield
first, second = stream("first", 8), stream("second", 9)
for _ in range(2):
    next(first), next(second)
alloc(10)

@contextlib.contextmanager
def phase():
    with ttmem.scope("phase"):
        yield
for variable in crowd:
    variable.set(None)
with phase():
    alloc(11)
    thread = threading.Thread(target=alloc, args=[12])
    thread.start(), thread.join()
"""


@pytest.mark.parametrize("version", VERSIONS)
def test_a_scope_holds_only_for_the_code_inside_it(host, version):
    scopes = {
        tag: each["site"].get("scope") for tag, (each,) in buffers_by_tag(host, version, SCOPES).items()
    }
    named = {1: "a", 2: "a/child", 4: "b", 5: "b/child", 8: "first", 9: "second", 11: "phase"}
    assert scopes == {tag: named.get(tag) for tag in range(1, 13)}


LAYERS = """
    import kit, ttmem
    alloc = kit.allocator(kit.open_mesh())
    def weight(size):
        return alloc(size)  # helper
    class Attention:
        def __init__(self, size):
            self.cache = weight(size)  # cache
        def forward(self):
            alloc(48 * kit.MIB)
    class Layer:
        def __init__(self, size):
            self.attention = Attention(size)
            self.norm = weight(24 * kit.KIB)  # norm
        def forward(self):
            self.attention.forward()
    class Model:
        def __init__(self):
            self.layers = [Layer((24 if n == 2 else 12) * kit.MIB) for n in range(12)]
        def forward(self):
            for n, layer in enumerate(self.layers):
                with ttmem.scope(f"layer{n}"):
                    layer.forward()
    model = Model()
    with ttmem.scope("decode"):
        model.forward()
    kit.pause()
"""


def outline(groups):
    return [
        (each["name"], each["used_bytes"], each["highest_bytes"], outline(each["parts"])) for each in groups
    ]


def test_trees_fold_equal_layers_and_give_what_each_part_keeps_and_its_highest(host):
    job = host.start(*host.mock_job(LAYERS, flags=["-o", "run.ttmem"]), env=WITH_PACKAGE)
    live = host.json("buffers", job.hear()["pid"], "--group", "module")
    assert live["highest_is_lower_bound"] and live["groups"][0]["used_bytes"] == 156 * MIB + 288 * KIB
    assert job.finish() == 0

    def layer(name, cache):
        return (
            name,
            cache + 24 * KIB,
            cache + 48 * MIB + 24 * KIB,
            [("Attention", cache, cache + 48 * MIB, [])],
        )

    tree = host.json("buffers", "run.ttmem", "--at", "peak", "--group", "module", "--older-than", "0s")
    assert not tree["highest_is_lower_bound"]
    ((name, _, highest, layers),) = outline(tree["groups"])
    assert (name, highest) == ("Model", 204 * MIB + 288 * KIB)
    assert layer("Layer[1,3-11]", 12 * MIB) in layers and layer("Layer[2]", 24 * MIB) in layers
    assert (
        "Layer[1,3-11], each of 10"
        in host.ttmem("buffers", "run.ttmem", "--at", "peak", "-g", "module").stdout
    )
    scopes = outline(host.json("buffers", "run.ttmem", "--group", "scope", "--filter", "decode")["groups"])
    assert scopes == [("decode", 0, 48 * MIB, [("layer0-11", 0, 48 * MIB, [])])]


def test_the_default_view_looks_past_a_helper_that_holds_most(host):
    holders = host.record(LAYERS, env=WITH_PACKAGE)["peaks"][0]["holders"]
    past = {each["site"]["line"]: each["through"]["line"] for each in holders if each["through"]}
    assert past == {host.line("cache"): host.line("helper"), host.line("norm"): host.line("helper")}
    assert f"job.py:{host.line('helper')} in weight holds most" in host.ttmem("report", "run.ttmem").stdout
    kept = host.json("report", "run.ttmem", "--keep-helpers")["peaks"][0]["holders"]
    assert (kept[0]["site"]["line"], kept[0]["count"]) == (host.line("helper"), 24)
