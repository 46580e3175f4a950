"""A job that never rests, holds garbage, blocks a read, or ends during one, gives no wrong figure."""

import array

import pytest
from harness.daemon import Daemon
from harness.host import BUILD, ROOT, until
from harness.untracked import Boards, figures_of, start_untracked
from harness.users import needs_root

LOOKS = BUILD / "bin/allocator_looks"
# It finds its own list of DRAM blocks, and then runs each line that it is sent.
VANDAL = """
    import ctypes, mmap, os, random, struct, sys, kit
    mesh = kit.open_mesh()
    alloc = kit.allocator(mesh)
    held = [alloc(size * kit.MIB) for size in (12, 24, 36)]
    truth = kit.truth(mesh)
    word = lambda address: ctypes.c_uint64.from_address(address)
    (heap,) = [line.split()[0] for line in open("/proc/self/maps") if "[heap]" in line]
    begin, end = (int(each, 16) for each in heap.split("-"))
    image, at = ctypes.string_at(begin, end - begin), 0
    shape = struct.pack("2Q", truth["dram"]["capacity_bytes"] // 12, held[0].buffer_address())
    while True:
        at = image.index(shape, at + 1)
        pool = begin + at - 8
        if word(pool + 0x48).value - word(pool + 0x40).value == 4 * 8:
            break
    column = lambda number: pool + 0x40 + 24 * number
    saved = {}
    def damage(address, value):
        saved.setdefault(address, word(address).value)
        word(address).value = value
    def mend():
        while saved:
            address, value = saved.popitem()
            word(address).value = value
    def move(number, to):
        for field, offset in enumerate((0, 32, 32)):
            damage(column(number) + 8 * field, to + offset)
    while line := kit.pause(truth=truth):
        exec(line)
"""


class Pair:
    """A job that damages itself, a sound one beside it, and a daemon that has read both."""

    def __init__(self, host):
        self.host, self.boards = host, Boards(host)
        self.vandal, sound = (start_untracked(host, VANDAL) for _ in range(2))
        self.said, self.sound = self.vandal.hear(), sound.hear()
        for said in (self.said, self.sound):
            self.boards.add(said["pid"])
        self.daemon = Daemon(host)
        until(lambda: self.age() is None)

    def run(self, line):
        self.vandal.resume(line)
        self.vandal.hear()

    def process(self, said):
        return next(each for each in self.daemon.status()["processes"] if each["pid"] == said["pid"])

    def age(self):
        """Of the first one's figures, which are true whatever it is. The other's are current."""
        until(lambda: self.process(self.sound)["age_seconds"] is None)
        for said in (self.sound, self.said):
            process = self.process(said)
            assert figures_of(process["chips"][0], said["truth"]) == said["truth"]
        quality = process["chips"][0]["memory"]["dram"]["quality"]
        assert quality == ("exact" if process["age_seconds"] is None else "approximate")
        return process["age_seconds"]

    def failures(self):
        return self.daemon.status()["counters"].get("allocator_reads_failed", 0)


def test_garbage_cycles_huge_lengths_and_other_mappings_cost_only_their_job(host):
    pair = Pair(host)
    alone = {"TTMEM_SOCKET": str(host.folder / "none")}
    # A true copy of the vector, so that only the kind of its mapping is against it.
    shared = "m = mmap.mmap(-1, 4096); m.write(ctypes.string_at(word(column(0)).value, 32)); "
    shared += "move(0, ctypes.addressof(ctypes.c_char.from_buffer(m)))"
    for line in (
        "damage(word(column(3)).value + 8, 0)",
        "[damage(column(n) + o, word(column(n)).value + 2**40 * (8 if n < 4 else 1))"
        " for n in range(6) for o in (8, 16)]",
        "r = random.Random(1); [damage(pool + o, r.getrandbits(64)) for o in range(8, 0xD0, 8)]",
        shared,
    ):
        before = pair.failures()
        pair.run(line)
        until(lambda before=before: pair.failures() > before)
        assert pair.age() > 0
        assert "s old" in host.ttmem().stdout and "old, since" in host.ttmem("map", pair.said["pid"]).stdout
        fresh = host.json("status", env=alone)
        sources = {each["pid"]: each["source"] for each in fresh["processes"]}
        assert sources == {pair.said["pid"]: "driver", pair.sound["pid"]: "allocator"}
        assert f"allocator of pid {pair.said['pid']}: it is damaged" in fresh["notices"][0]
        pair.run("mend()")
        until(lambda: pair.age() is None)


@needs_root
def test_a_read_that_blocks_holds_up_nothing_else(host):
    pair = Pair(host)
    # Nobody answers the faults of this page, so a read of it waits until the descriptor is closed.
    pair.run(
        "import fcntl; m = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE); "
        "page = ctypes.addressof(ctypes.c_char.from_buffer(m)); faults = ctypes.CDLL(None).syscall(323, 0); "
        "faults < 0 or fcntl.ioctl(faults, 0xC018AA3F, struct.pack('3Q', 0xAA, 0, 0)); "
        "faults < 0 or fcntl.ioctl(faults, 0xC020AA00, struct.pack('4Q', page, 4096, 1, 0)); "
        "truth = truth if faults >= 0 else None"
    )
    pair.vandal.resume("move(0, page)")
    if pair.vandal.hear()["truth"] is None:
        pytest.skip("needs userfaultfd")
    failures = pair.failures()
    until(lambda: (pair.age() or 0) > 1)
    assert pair.failures() == failures, "the read failed, and did not block"
    fresh = host.json("status", env={"TTMEM_SOCKET": str(host.folder / "none")})
    assert [each["pid"] for each in fresh["processes"] if each["source"] == "allocator"] == [
        pair.sound["pid"]
    ]
    assert len(pair.daemon.get(f"/api/v1/buffers?job={pair.sound['pid']}")["buffers"]) == 3
    assert pair.daemon.stop() == 0


@pytest.mark.parametrize("ending", ["os._exit(0)", "os.execlp('sh', 'sh', '-c', 'sleep 0.2')"])
def test_a_job_that_ends_or_execs_while_it_is_read_leaves_no_wrong_figure(host, ending):
    job = start_untracked(host, VANDAL)
    looks = host.start(LOOKS, job.hear()["pid"], 10**9)
    digest = looks.stdout.readline().strip()
    job.resume(ending)
    assert set(looks.stdout.read().split()) <= {digest, "-"} and int(digest) > 0
    assert looks.wait() == 0


@pytest.mark.parametrize("count", [5000, pytest.param(100_000, marks=pytest.mark.full)])
@pytest.mark.timeout(900)
def test_no_read_of_a_restless_job_gives_a_state_that_never_existed(host, count):
    job = start_untracked(host, ROOT / "tests/jobs/restless.py", 200, "states")
    looks = host.execute(LOOKS, job.hear()["pid"], count).stdout.split()
    job.resume()
    job.hear()
    seen = [int(each) for each in looks if each != "-"]
    states = array.array("Q", (host.folder / "states").read_bytes())
    print(f"{len(seen)} reads saw {len(set(seen))} of {len(states)} states; {looks.count('-')} looks failed")
    assert len(seen) == count and len(set(seen)) > 10
    assert not set(seen).difference(states)
