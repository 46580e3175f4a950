"""Where the daemon listens when nothing says so, under a /tmp and a /run of the test's own."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from harness import legacy
from harness.daemon import Daemon
from harness.host import TTMEM
from harness.users import ANA, BEN, needs_root, run_as

pytestmark = needs_root

PROGRAM, LEGACY, SYSTEMS = "/tmp/ttmem", "tmp/tt_allocation_server.sock", "run/ttmem/ttmem.sock"


class Machine:
    """A mount namespace. `root` leads into it from outside."""

    def __init__(self, host):
        self.host = host
        script = "mount -t tmpfs none /tmp; mount -t tmpfs -o mode=755 none /run; echo {}; exec cat"
        self.keeper = host.start("unshare", "--mount", "--propagation=private", "sh", "-ec", script)
        self.keeper.hear()
        self.root = Path(f"/proc/{self.keeper.pid}/root")
        assert os.listdir(self.root / "tmp") == os.listdir(self.root / "run") == []
        Path(shutil.copy(TTMEM, self.root / "tmp")).chmod(0o755)
        (self.root / f"run/user/{ANA}").mkdir(parents=True)
        os.chown(self.root / f"run/user/{ANA}", ANA, ANA)

    def login(self, uid):
        """A prefix for a command. Only root and Ana have a runtime folder."""
        runtime = f"/run/user/{uid}" if uid != BEN else ""
        settings = ["TTMEM_SOCKET=", f"XDG_RUNTIME_DIR={runtime}", f"TTMEM_STATE_DIR=/tmp/state{uid}"]
        enter = ["nsenter", "--mount", f"--target={self.keeper.pid}"]
        return [*enter, *run_as(uid, reads_all=False), "env", *settings]

    def daemon(self, uid):
        strict = ["sh", "-c", 'umask 077; exec "$@"', "sh"]
        return Daemon(self.host, wrapper=[*self.login(uid), *strict], program=PROGRAM, legacy_socket=False)

    def ttmem(self, uid, *arguments, **options):
        return self.host.execute(*self.login(uid), PROGRAM, *arguments, timeout=60, **options)


@pytest.fixture
def machine(host):
    return Machine(host)


def test_roots_daemon_serves_everyone_whatever_its_umask(machine):
    machine.daemon(0).kill()  # It leaves its sockets behind.
    daemon = machine.daemon(0)
    assert stat.S_IMODE((machine.root / LEGACY).stat().st_mode) == 0o666
    with legacy.connect(machine.root / LEGACY) as connection:
        connection.sendall(legacy.frame(144, legacy.ALLOC, 0, 1, 4096))
        assert legacy.ask(connection, 144)["dram"] == 4096
    for uid in (0, ANA, BEN):
        (process,) = json.loads(machine.ttmem(uid, "--json").stdout)["processes"]
        assert process["pid"] == os.getpid()
    assert (machine.root / SYSTEMS).is_socket()
    assert daemon.stop() == 0
    assert not (machine.root / LEGACY).exists() and not (machine.root / SYSTEMS).exists()


def test_a_users_own_daemon_comes_first_and_leaves_the_legacy_socket_to_its_holder(machine):
    def notices():
        return " ".join(json.loads(machine.ttmem(ANA, "--json").stdout)["notices"])

    machine.daemon(0)
    own = machine.daemon(ANA)
    assert (machine.root / f"run/user/{ANA}/ttmem.sock").is_socket()
    assert f"legacy clients are not served: another server is already listening on /{LEGACY}" in notices()
    own.kill()
    status = json.loads(machine.ttmem(ANA, "--json").stdout)
    assert "legacy_frames" in status["counters"]  # Root's daemon answers.
    assert "legacy" not in notices()


def test_a_file_at_the_legacy_path_neither_stops_the_daemon_nor_is_lost(machine):
    (machine.root / LEGACY).write_text("precious")
    assert "is not a socket" in machine.daemon(0).log()
    assert (machine.root / LEGACY).read_text() == "precious"


def test_a_user_with_no_runtime_folder_is_told_what_to_set(machine):
    assert "set XDG_RUNTIME_DIR or TTMEM_SOCKET" in machine.ttmem(BEN, "daemon", status=1).stderr
