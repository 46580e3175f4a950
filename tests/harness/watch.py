"""Follows one `ttmem --json --watch`, for what only a lasting monitor can know."""

import time

from harness.host import TTMEM


class Watch:
    def __init__(self, host, *flags, env=None):
        self.child = host.start(TTMEM, "--json", "-w", "-r", 100, *flags, env=env)

    def until(self, condition, timeout=120):
        """Returns the next status that meets the condition."""
        deadline = time.monotonic() + timeout
        while not condition(status := self.child.hear()):
            assert time.monotonic() < deadline, f"the condition never came true: {status}"
        return status

    def until_telemetry(self, index, **wanted):
        def matches(status):
            chips = status["chips"]
            return index < len(chips) and wanted.items() <= chips[index]["telemetry"].items()

        return self.until(matches)
