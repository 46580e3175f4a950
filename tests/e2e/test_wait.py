import os
import random

import pytest
from harness.daemon import Daemon
from harness.host import BUILD, GIB, TTMEM, until
from harness.pythons import python_with_umd
from harness.sysfs import Driver, board_id, write
from harness.users import ANA, needs_root, run_as

# Tells which devices it was given, and keeps them until its input ends.
HOLD = ["sh", "-c", 'echo "[\\"$TT_VISIBLE_DEVICES\\"]"; read -r line; exit 0']


def n150s(host, *numbers):
    driver = Driver(host.sysroot)
    return [driver.add(number, "n150") for number in numbers]


def test_held_and_dead_chips_are_passed_over(host):
    devices = n150s(host, *range(6))
    devices[0].hold(os.getpid())
    devices[1].hold(0)
    devices[2].set(tt_serial=16 * "F")
    devices[3].pids.unlink()
    assert host.ttmem("wait", "--chips", 2).stdout == "4,5\n"


def test_a_chip_in_reset_is_passed_over(host):
    blocked = n150s(host, 0, 1)[0].path("tt_serial")
    blocked.unlink()
    os.mkfifo(blocked)
    assert host.ttmem("wait").stdout == "1\n"


def test_an_n300_is_two_chips(host):
    Driver(host.sysroot, "t3000")[0].hold(os.getpid())
    assert [host.ttmem("wait", "--chips", count).stdout for count in (1, 2, 3)] == ["1\n", "1\n", "2,3\n"]


def test_a_number_that_umd_could_misread_is_given_as_an_address(host):
    n150s(host, 2)
    assert host.ttmem("wait").stdout == "0000:03:00.0\n"


def test_only_the_devices_that_are_already_visible_are_given(host):
    n150s(host, *range(4))
    env = {"TT_VISIBLE_DEVICES": "1,04:00.0"}
    assert host.ttmem("wait", "--chips", 2, env=env).stdout == "1,3\n"
    assert "TT_VISIBLE_DEVICES allows only 2" in host.ttmem("wait", "--chips", 3, env=env, status=1).stderr


def keep_nodes(devices, *numbers):
    """As in a container, which has all of sysfs but only its own nodes."""
    for device in devices:
        if device.number not in numbers:
            device.node.unlink()


@pytest.mark.parametrize("through_daemon", [False, True])
def test_a_container_gets_only_its_own_chip(host, through_daemon):
    driver = Driver(host.sysroot, "t3000")
    if through_daemon:
        Daemon(host)
    keep_nodes(driver.devices, 2)
    assert host.ttmem("wait").stdout == "0000:03:00.0\n"
    assert host.ttmem("wait", env={"TT_VISIBLE_DEVICES": "0"}).stdout == "0000:03:00.0\n"
    assert "of the host's 8, /dev/tenstorrent lets this process open only 2" in refusal(host, "--chips", 3)
    driver[2].hold(os.getpid())
    until(lambda: host.json()["processes"])
    assert "timed out" in host.ttmem("wait", "--timeout", "600ms", status=1).stderr
    driver[2].node.unlink()
    driver[2].node.parent.rmdir()
    assert "lets this process open none" in refusal(host)


def refusal(host, *flags, env=None):
    error = host.ttmem("wait", "--timeout", "30s", *flags, env=env, status=1).stderr
    assert "timed out" not in error
    return error


def test_a_node_under_another_name_is_known_by_its_device_number(host):
    devices = n150s(host, *range(4))
    keep_nodes(devices)
    devices[0].node.symlink_to("/dev/null")  # Which is 1:3.
    write(devices[3].folder / "dev", "1:3\n")
    devices[0].hold(os.getpid())
    assert host.ttmem("wait", "--timeout", "30s").stdout == "0\n"
    devices[3].hold(os.getpid())
    devices[0].hold()
    assert "timed out" in host.ttmem("wait", "--timeout", "300ms", status=1).stderr


@needs_root
def test_a_node_that_may_not_be_opened_is_passed_over(host):
    for device, mode in zip(n150s(host, 0, 1), (0o644, 0o666), strict=True):
        device.node.chmod(mode)
    assert host.execute(*run_as(ANA), TTMEM, "wait").stdout == "0000:02:00.0\n"


@needs_root
@pytest.mark.parametrize("release", ["0.9.12", "0.9.14"])
@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(3, 20))]
)
def test_the_real_umd_opens_the_chips_that_are_free(host, release, seed):
    chance, driver = random.Random(seed), Driver(host.sysroot)
    buses = chance.sample(range(1, 256), 6)
    if seed % 2 == 0:
        buses.sort()
    devices = [driver.add(number, "n150", f"0000:{bus:02x}:00.0") for number, bus in enumerate(buses)]
    absent, denied, held, *free = chance.sample(devices, 6)
    absent.node.unlink()
    denied.node.unlink()
    denied.node.symlink_to("nothing")  # It is listed, and not even root can open it.
    held.hold(os.getpid())

    def opened(*before, env=None):
        """The nodes that UMD takes, in a namespace that has the test's /dev."""
        script = 'mount --bind "$TTMEM_SYSROOT/dev" /dev && LD_PRELOAD="$0" exec "$@"'
        code = "import tt_umd; print(*tt_umd.PCIDevice.enumerate_devices())"
        umd = "sh", "-c", script, BUILD / "lib/libstandin_kmd.so", python_with_umd(release), "-c", code
        return set(map(int, host.execute(*before, "unshare", "--mount", *umd, env=env).stdout.split()))

    numbers = {device.number for device in free}
    assert opened(TTMEM, "wait", "--chips", 3, "--") == numbers
    env = {"TT_VISIBLE_DEVICES": f"{chance.randrange(2)}, 3,"}
    allowed = opened(env=env) & numbers
    assert opened(TTMEM, "wait", "--chips", len(allowed), "--", env=env) == allowed


def test_an_empty_or_bad_list_of_visible_devices_is_refused(host):
    n150s(host, 0, 1)
    for value in ("", " , "):
        assert "set but empty" in refusal(host, env={"TT_VISIBLE_DEVICES": value})
    for word in ("2", "-1", "all", "0000:09:00.0"):
        assert f"'{word}' in TT_VISIBLE_DEVICES" in refusal(host, env={"TT_VISIBLE_DEVICES": f"0,{word}"})


def test_boards_that_the_driver_cannot_name_are_given_and_counted(host):
    driver = Driver(host.sysroot)
    driver.add(0, "unknown", serial=board_id("galaxy-blackhole-cf", 0))
    for number in (1, 2):
        driver.add(number, "unknown")
    chips = [(chip["board"], chip["memory"]["dram"]["capacity_bytes"]) for chip in host.json()["chips"]]
    assert chips == [("galaxy-blackhole-cf", 28 * GIB), (None, None), (None, None)]
    assert host.ttmem("wait", "--chips", 2, "--timeout", "30s").stdout == "1,2\n"
    assert "this host has only 3" in refusal(host, "--chips", 4)


def test_a_chip_that_has_not_answered_is_waited_for_only_while_it_could_be_enough(host):
    device = Driver(host.sysroot).add(0, "n150", bare=True)
    assert "this host has at most 2" in refusal(host, "--chips", 3)
    waiter = host.start(TTMEM, "wait", "--chips", 2)
    until(lambda: "waiting for 2 chips" in waiter.errors())
    device.publish()
    assert waiter.finish() == 1 and "this host has only 1" in waiter.errors()


def test_a_driver_that_names_no_holders_is_refused(host):
    Driver(host.sysroot, "n150", version="2.4.1")[0].pids.unlink()
    assert "upgrade to tt-kmd" in refusal(host)


def test_the_command_starts_when_the_holder_leaves(host):
    (device,) = n150s(host, 0)
    device.hold(os.getpid())
    waiter = host.start(TTMEM, "wait", "--", "sh", "-c", 'echo "[$TT_VISIBLE_DEVICES]"; exit 7')
    until(lambda: "waiting for 1 chip (0 free)" in waiter.errors())
    device.hold()
    assert waiter.hear() == [0] and waiter.finish() == 7


def test_waiters_never_share_a_chip_even_before_they_open_it(host):
    n150s(host, *range(8))
    waiters = [host.start(TTMEM, "wait", "--chips", 2, "--", *HOLD) for _ in range(4)]
    given = [waiter.hear()[0] for waiter in waiters]
    assert sorted(",".join(given).split(",")) == list("01234567")

    late = host.start(TTMEM, "wait", "--chips", 2, "--", *HOLD)
    until(lambda: "waiting" in late.errors())
    waiters[2].end()
    assert set(late.hear()[0].split(",")) == set(given[2].split(","))


def test_a_timeout_fails_and_starts_nothing(host):
    n150s(host, 0, 1)[0].hold(os.getpid())
    result = host.ttmem("wait", "--chips", 2, "--timeout", "300ms", "--", "echo", "started", status=1)
    assert "timed out" in result.stderr and "2 chips (1 free)" in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        (["--chips", 2], 1, "this host has only 1"),
        (["--chips", 0], 2, "--chips"),
        (["--timeout", "soon"], 2, "soon"),
        (["--", "no-such-command"], 127, "cannot run no-such-command"),
    ],
)
def test_what_cannot_succeed_is_refused_at_once(host, arguments, status, text):
    n150s(host, 0)
    assert text in host.ttmem("wait", *arguments, status=status).stderr


def test_without_a_driver_it_names_the_remedy(host):
    assert "modprobe" in host.ttmem("wait", status=1).stderr
