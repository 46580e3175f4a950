"""Which chips `ttmem wait` gives together, held against what the real tt-metal makes of them on a mock."""

import os
import random

import pytest
import yaml
from harness.daemon import Daemon
from harness.host import TTMEM, Host, until
from harness.sysfs import Driver, board_id


def cards(host, *names):
    driver = Driver(host.sysroot)
    return [driver.add(number, name) for number, name in enumerate(names)]


def p300s(host, boards):
    """`boards` has the board of each chip, in PCI order."""
    driver = Driver(host.sysroot)
    return [driver.add(number, "p300a", serial=board_id("p300a", of)) for number, of in enumerate(boards)]


def given(host, chips, *flags, **options):
    return host.ttmem("wait", "--chips", chips, "--timeout", "30s", *flags, **options).stdout.strip()


def refusal(host, chips, *flags):
    error = host.ttmem("wait", "--chips", chips, "--timeout", "30s", *flags, status=1).stderr
    assert "timed out" not in error
    return error


@pytest.mark.parametrize(
    ("boards", "first", "second"), [([0, 0, 1, 1], "0,1", "2,3"), ([0, 1, 0, 1], "0,2", "1,3")]
)
def test_a_p300_is_given_whole(host, boards, first, second):
    devices = p300s(host, boards)
    assert [given(host, chips) for chips in (1, 2, 3)] == [first, first, "0,1,2,3"]
    devices[0].hold(os.getpid())
    assert given(host, 1) == given(host, 2) == second
    daemon = Daemon(host, "--listen", "127.0.0.1:0")
    with Host() as elsewhere:
        assert given(elsewhere, 1, "--host", daemon.url) == second


def test_half_a_p300_needs_a_mesh_graph(host):
    p300s(host, [0, 0])[0].node.unlink()
    assert "the p300 at 0000:02:00.0 lacks its other chip" in refusal(host, 1)
    assert given(host, 1, env={"TT_MESH_GRAPH_DESC_PATH": "one.textproto"}) == "0000:02:00.0"


def test_p150s_go_in_the_numbers_that_tt_metal_has_a_graph_for(host):
    devices = cards(host, "p150a", "p150b", "p150a", "p150a")
    assert given(host, 3) == "0,1,2,3"
    assert given(host, 3, env={"TT_MESH_GRAPH_DESC_PATH": "three.textproto"}) == "0,1,2"
    devices[3].unplug()
    assert "tt-metal opens 1, 2, 4 or 8 of a p150's chips" in refusal(host, 3)


def test_p100s_go_alone(host):
    cards(host, "p100a", "p100a")
    assert given(host, 1) == "0"
    assert "tt-metal opens 1 of a p100's chips" in refusal(host, 2)


def test_kinds_are_not_mixed_and_the_smallest_set_comes_first(host):
    cards(host, "n300", "p150a", "n150", "p150a")
    assert (given(host, 1), given(host, 2)) == ("1", "0")
    assert "does not mix kinds of board" in refusal(host, 3)


def test_the_only_boards_that_are_allowed_may_still_be_unlinked(host):
    Driver(host.sysroot, "t3000")
    for allowed, warns in ("0,2", True), ("2,3", False):
        result = host.ttmem("wait", "--chips", 4, env={"TT_VISIBLE_DEVICES": allowed})
        assert (result.stdout.strip(), "may not be linked" in result.stderr) == (allowed, warns)


def test_boards_of_a_t3000_that_may_not_be_linked_are_not_given_while_others_can_come_free(host):
    driver = Driver(host.sysroot, "t3000")
    for number in (0, 3):
        driver[number].hold(os.getpid())
    waiter = host.start(TTMEM, "wait", "--chips", 4, "--", "sh", "-c", 'echo "[$TT_VISIBLE_DEVICES]"')
    until(lambda: "4 chips (4 free, but not as a set" in waiter.errors())
    driver[3].hold()
    assert waiter.hear() == [2, 3]
    assert given(host, 6) == "1,2,3"


def descriptor(host, links, **keys):
    chips = sorted({chip for link in links for chip in link})
    content = {
        "arch": dict.fromkeys(chips, "blackhole"),
        "chips_with_mmio": [{chip: chip} for chip in chips],
        "ethernet_connections": [[{"chip": chip, "chan": 4} for chip in link] for link in links],
    }
    return host.script(yaml.safe_dump(content | keys), "cluster.yaml")


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"chips_with_mmio": [0, 1, 2, 3]},
        # These outlast a reset, so they come before device numbers that have changed since.
        {
            "chip_to_bus_id": {n: f"0x{n + 1:04x}" for n in range(4)},
            "chips_with_mmio": [{0: 1}, {1: 2}, {2: 3}, {3: 0}],
        },
        {
            "chip_pci_bdfs": {n: f"0000:0{n + 1}:00.0" for n in range(4)},
            "chips_with_mmio": [{0: 1}, {1: 2}, {2: 3}, {3: 0}],
        },
    ],
)
def test_a_cluster_descriptor_tells_the_links(host, keys):
    devices = cards(host, *["p150b"] * 4)
    assert "0,1 may not be linked" in host.ttmem("wait", "--chips", 2).stderr
    ring = descriptor(host, [(0, 2), (0, 3), (1, 2), (1, 3)], **keys)
    result = host.ttmem("wait", "--chips", 2, "--cluster", ring)
    assert (result.stdout, result.stderr) == ("0,2\n", "")
    devices[0].hold(os.getpid())
    assert given(host, 2, env={"TTMEM_CLUSTER": str(ring)}) == "1,2"
    assert "too few of the p150 chips are linked" in refusal(
        host, 4, "--cluster", descriptor(host, [(0, 1), (2, 3)])
    )


def test_a_descriptor_that_is_bad_or_another_hosts_is_refused(host):
    cards(host, *["p150b"] * 4)
    assert "has no chip at 0000:03:00.0" in refusal(host, 2, "--cluster", descriptor(host, [(0, 1)]))
    for keys in ({"ethernet_connections": [[1]]}, {"chips_with_mmio": [{}]}, {"arch": None}):
        assert "is not a cluster descriptor" in refusal(
            host, 2, "--cluster", descriptor(host, [(0, 1)], **keys)
        )
    assert "missing.yaml" in refusal(host, 2, "--cluster", "missing.yaml")


def only(cluster, gateways):
    """The cluster that UMD finds through these PCIe chips."""
    remote = set(cluster["arch"]) - {chip for entry in cluster["chips_with_mmio"] for chip in entry}
    boards = [board[2]["chips"] for board in cluster["boards"] if gateways & set(board[2]["chips"])]
    chips = sorted(gateways) + sorted(remote & {chip for board in boards for chip in board})
    ids = {chip: place for place, chip in enumerate(chips)}
    part = {
        key: {ids[chip]: fact for chip, fact in facts.items() if chip in ids}
        for key, facts in cluster.items()
        if isinstance(facts, dict)
    }
    part["chips_with_mmio"] = [{ids[chip]: chip} for chip in sorted(gateways)]
    if "chip_to_bus_id" in part:  # UMD wants them in hex.
        part["chip_to_bus_id"] = {chip: hex(int(str(bus), 0)) for chip, bus in part["chip_to_bus_id"].items()}
    part["boards"] = [
        [*board[:2], {"chips": [ids[chip] for chip in board[2]["chips"] if chip in ids]}]
        for board in cluster["boards"]
        if board[2]["chips"] in boards
    ]
    part["ethernet_connections"] = [
        [end | {"chip": ids[end["chip"]]} for end in link[:2]]
        for link in cluster["ethernet_connections"]
        if all(end["chip"] in ids for end in link[:2])
    ]
    return part


OPEN_ALL = """
    import json, os, ttnn
    print(json.dumps([ttnn.open_mesh_device().get_num_devices()]), flush=True)
    os._exit(0)
"""
GALAXIES = ("galaxy-wormhole", "galaxy-blackhole")
QUICK = [("t3000", "n300", 4, 1), ("p300", "p300a", 1, 0), (GALAXIES[0], GALAXIES[0], 3, 12)]
LONG = [("t3000", "n300", 6, 1)]
LONG += [(name, name, *case) for name in GALAXIES for case in ((2, 20), (4, 10), (5, 8), (8, 3), (9, 1))]


@pytest.mark.parametrize(
    ("board", "card", "wanted", "busy"),
    QUICK + [pytest.param(*case, marks=pytest.mark.full) for case in LONG],
)
def test_tt_metal_makes_one_mesh_of_all_that_is_given(host, board, card, wanted, busy):
    show = 'cat "$TT_METAL_MOCK_CLUSTER_DESC_PATH"'
    cluster = yaml.safe_load(host.ttmem("run", "--mock", board, "--", "sh", "-c", show).stdout)
    driver, devices = Driver(host.sysroot), {}
    for chip in (chip for entry in cluster["chips_with_mmio"] for chip in entry):
        bus = int(str(cluster.get("chip_to_bus_id", {}).get(chip, chip + 1)), 0)
        (serial,) = [each[0]["board_id"] for each in cluster["boards"] if chip in each[2]["chips"]]
        devices[chip] = driver.add(chip, card, address=f"0000:{bus:02x}:00.0", serial=serial)
    held = set(random.Random(wanted).sample(sorted(devices), busy))
    for chip in held:
        devices[chip].hold(os.getpid())

    names = given(host, wanted).split(",")
    chosen = {chip for chip, device in devices.items() if str(chip) in names or device.address in names}
    assert len(chosen) == len(names) and not chosen & held
    part = only(cluster, chosen)
    host.script(yaml.safe_dump(part), "part.yaml")
    (opened,) = host.start(*host.mock_job(OPEN_ALL, "part.yaml")).hear()
    assert wanted <= opened == len(part["arch"]) <= 2 * wanted
