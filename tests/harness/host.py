"""A private ttmem installation for one test: its own ledgers, state, sockets and driver files."""

import contextlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TTMEM_BUILD", ROOT / "build"))
TTMEM = BUILD / "bin/ttmem"
TRACKER = BUILD / "lib/libtt_alloc_tracker.so"
WITH_PACKAGE = {"PYTHONPATH": f"{ROOT / 'tests/jobs'}:{ROOT / 'python'}"}  # For a job that imports ttmem.
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def until(condition, timeout=60):
    """Returns the first true value of condition(), for changes that announce themselves in no other way."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def allow_descriptors(count):
    """Raises this process's limit on open files. False if it cannot go that high."""
    usual, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(usual, min(count, most)), most))
    return count <= most


class Child:
    """A process in a group of its own, which tells the test things as JSON lines and waits for an answer.

    It has the attributes of its Popen too: `pid`, `stdout`, `wait()` and the rest."""

    def __init__(self, command, log, **options):
        self.log = log
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with log.open("w") as stderr:
            self._popen = subprocess.Popen(command, stderr=stderr, start_new_session=True, **pipes, **options)

    def __getattr__(self, name):
        return getattr(self._popen, name)

    def hear(self):
        for line in self.stdout:
            if line.startswith(("{", "[")):
                with contextlib.suppress(ValueError):
                    return json.loads(line)
        raise AssertionError(f"the process ended with {self.wait()}: {self.errors()}")

    def resume(self, line=""):
        self.stdin.write(line + "\n")
        self.stdin.flush()

    def finish(self):
        self.stdin.close()
        self.stdout.read()
        return self.wait()

    def errors(self):
        return self.log.read_text(errors="replace")

    def end(self):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        for pipe in (self.stdin, self.stdout):
            with contextlib.suppress(OSError):
                pipe.close()


class Host:
    def __init__(self):
        # Short, since the path of a Unix socket has to be.
        self.folder = Path(tempfile.mkdtemp(prefix="ttmem-"))
        self.folder.chmod(0o755)
        self.ledgers = Path(tempfile.mkdtemp(prefix="test-ttmem-", dir="/dev/shm"))
        self.ledgers.chmod(0o1777)
        self.sysroot = self.folder / "sysroot"
        self.sysroot.mkdir()
        self.socket = self.folder / "ttmem.sock"
        self.children = []
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("TT_") and not name.lower().endswith("_proxy")
        }
        self.env = inherited | {
            "TTMEM_DIR": str(self.ledgers),
            "TTMEM_SYSROOT": str(self.sysroot),
            "TTMEM_SOCKET": str(self.socket),
            "TTMEM_STATE_DIR": str(self.folder / "state"),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "PYTHONPATH": str(ROOT / "tests/jobs"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "TT_LOGGER_LEVEL": "off",
            "LC_ALL": "C.UTF-8",
            "LINES": "24",  # Often left over in an environment, and never to be believed.
            "COLUMNS": "80",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            child.end()
        for folder in (self.folder, self.ledgers):
            shutil.rmtree(folder, ignore_errors=True)

    def _options(self, env):
        return {"env": self.env | (env or {}), "cwd": self.folder, "text": True, "errors": "replace"}

    def execute(self, *command, status=0, env=None, **options):
        """Runs a command to its end, and checks its exit status unless that is None."""
        options = self._options(env) | ({} if "input" in options else {"stdin": subprocess.DEVNULL}) | options
        result = subprocess.run(list(map(str, command)), capture_output=True, **options)
        assert status in (None, result.returncode), f"exit status {result.returncode}: {result.stderr}"
        return result

    def ttmem(self, *arguments, **options):
        return self.execute(TTMEM, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.ttmem(*arguments, "--json", **options).stdout)

    def start(self, *command, env=None, **options):
        """Starts a command, which is killed with its descendants at the end of the test."""
        log = self.folder / f"child{len(self.children)}.log"
        child = Child(list(map(str, command)), log, **self._options(env) | options)
        self.children.append(child)
        return child

    def script(self, source, name="job.py"):
        path = self.folder / name
        path.write_text(textwrap.dedent(source))
        return path

    def mock_job(self, source, board="n150", flags=(), name="job.py"):
        """The command that runs this Python source under `ttmem run` on a mock board."""
        return [TTMEM, "run", "--mock", board, *flags, "--", sys.executable, self.script(source, name)]

    def record(self, source, *arguments, board="n150", status=0, **options):
        """Runs this source to its end, into run.ttmem, and returns the report."""
        self.execute(*self.mock_job(source, board, ["-o", "run.ttmem"]), *arguments, status=status, **options)
        return self.json("report", "run.ttmem")

    def line(self, mark):
        """The number of the line of job.py that has this comment."""
        return line_of(self.folder / "job.py", f"# {mark}")


def has_ended(pid):
    """A process is a zombie once its first thread has ended, but keeps its memory until its last has."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        return "State:\tZ" in status and "Threads:\t1\n" in status
    except OSError:
        return True


def line_of(path, mark):
    """The number of the one line of a file that holds `mark`."""
    (number,) = [n for n, line in enumerate(Path(path).read_text().splitlines(), 1) if mark in line]
    return number
