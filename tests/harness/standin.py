"""Jobs on the stand-in for tt-metal in tests/standin. job.cpp lists the commands, and standin.h the sizes."""

from harness.host import BUILD, TRACKER

JOB = BUILD / "bin/standin_job"
LOCAL, REMOTE = "26190302b", "36190302b"  # The two chips of an n300.
DRAM, L1, TRACE, SUB_DEVICE = 0, 1, 4, 5


def library(variant="whole"):
    return BUILD / "lib/standin" / variant / "libtt_metal.so"


def tracked(variant="whole"):
    """The environment that tracks a job on one variant of the stand-in."""
    return {"LD_PRELOAD": str(TRACKER), "LD_LIBRARY_PATH": str(library(variant).parent)}


class Job:
    """A running job with an open mesh. Calling it runs one command and returns the answer."""

    def __init__(self, host, chips=(LOCAL,), env=None, program=JOB, prefix=()):
        self.process = host.start(*prefix, program, env=tracked() if env is None else env)
        self.pid = self("open", *chips)["pid"]

    def __call__(self, *words):
        self.process.resume(" ".join(map(str, words)))
        return self.process.hear()
