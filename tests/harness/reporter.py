"""A job without tt-metal: tests/client/test_client.c, which lists its commands."""

from harness.host import BUILD

TEST_CLIENT = BUILD / "bin/ttmem_test_client"
DRAM, L1, L1_SMALL, TRACE = 0, 1, 3, 4
OK, DISABLED, INVALID_ARGUMENT, NOT_FOUND = range(4)


class Reporter:
    def __init__(self, host, prefix=(), env=None, **options):
        env = {"TT_ALLOC_TRACKING_ENABLED": "1"} if env is None else env
        self.child = host.start(*prefix, TEST_CLIENT, env=env, **options)
        hello = self.child.hear()
        self.pid, self.enabled = hello["pid"], hello["enabled"]

    def __call__(self, *words, result=OK):
        """Runs one command to its end, as in reporter("alloc", 0, MIB, DRAM, 1)."""
        self.child.resume(" ".join(map(str, words)))
        answer = self.child.hear()
        assert answer["result"] == result, words
        return answer
