import os

import pytest
from harness.host import TTMEM, until
from harness.sysfs import Driver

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
    assert [host.ttmem("wait", "--chips", count).stdout for count in (1, 2, 3)] == ["1\n", "1\n", "1,2\n"]


def test_a_number_that_umd_could_misread_is_given_as_an_address(host):
    n150s(host, 2)
    assert host.ttmem("wait").stdout == "0000:03:00.0\n"


def test_only_the_devices_that_are_already_visible_are_given(host):
    n150s(host, *range(4))
    env = {"TT_VISIBLE_DEVICES": "1,04:00.0"}
    assert host.ttmem("wait", "--chips", 2, env=env).stdout == "1,3\n"
    assert "TT_VISIBLE_DEVICES allows only 2" in host.ttmem("wait", "--chips", 3, env=env, status=1).stderr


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
