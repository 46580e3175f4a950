"""The ledger survives whatever happens to its job, and the job whatever happens to its ledger."""

import json

import pytest
from harness.host import BUILD

HAZARDS = BUILD / "bin/ledger_hazards"


@pytest.mark.parametrize(
    "signals", [300, pytest.param(10_000, marks=[pytest.mark.full, pytest.mark.timeout(1200)])]
)
def test_a_writer_stopped_or_killed_anywhere_is_read_exactly(host, signals):
    score = json.loads(host.execute(BUILD / "bin/ledger_kills", host.ledgers, signals, signals).stdout)
    assert 0 < score["kills"] < score["signals"]
    assert score["inside_an_event"] > 0


@pytest.mark.parametrize(
    "scene", ["fork-under-load", "raw-fork", "exec", "surviving-child", "close-every-descriptor"]
)
def test_the_ledger_belongs_to_one_process_image(host, scene):
    assert host.execute(HAZARDS, scene, timeout=120).stderr == ""


@pytest.mark.parametrize(
    ("scene", "cause"), [("deleted", "No such file or directory"), ("file-size-limit", "File too large")]
)
def test_a_ledger_that_cannot_grow_warns_once_and_counts_the_loss(host, scene, cause):
    (warning,) = host.execute(HAZARDS, scene).stderr.splitlines()
    assert warning.startswith("ttmem: cannot grow the ledger")
    assert cause in warning


def test_a_warning_to_a_closed_pipe_does_not_kill_the_job(host):
    assert host.execute(HAZARDS, "broken-pipe", env={"TTMEM_DIR": str(host.folder / "none")}).stderr == ""


@pytest.fixture
def on_tmpfs(host):
    """Runs a shell script, with the hazards program as $1, while the ledgers' folder is a private tmpfs."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if host.execute(*private, 'mount -t tmpfs none "$TTMEM_DIR"', status=None).returncode:
        pytest.skip("this machine allows no private mounts")
    return lambda options, script: host.execute(
        *private, f'mount -t tmpfs -o {options} none "$TTMEM_DIR"; {script}', "sh", HAZARDS
    )


@pytest.mark.parametrize("size", ["8m", "2m"])
def test_a_folder_that_fills(on_tmpfs, size):
    (warning,) = on_tmpfs(f"size={size}", '"$1" overflow').stderr.splitlines()
    assert "cannot grow the ledger" in warning
    assert "No space left on device" in warning


@pytest.mark.parametrize(
    ("options", "cause"), [("size=64k", "No space left on device"), ("ro", "Read-only file system")]
)
def test_a_folder_with_no_room_for_a_ledger(host, on_tmpfs, options, cause):
    result = on_tmpfs(options, '"$1" no-ledger; ls -A "$TTMEM_DIR"')
    (warning,) = result.stderr.splitlines()
    assert f"cannot make a ledger in {host.ledgers}: {cause}" in warning
    assert result.stdout == ""


def test_jobs_one_after_another_never_fill_a_containers_folder(on_tmpfs):
    result = on_tmpfs(
        "size=64m", 'for i in $(seq 20); do "$1" story; done; ls "$TTMEM_DIR"; du -sm "$TTMEM_DIR"'
    )
    assert result.stderr == ""
    *ledgers, mebibytes, _ = result.stdout.split()
    assert len(ledgers) == 20 and int(mebibytes) <= 32
