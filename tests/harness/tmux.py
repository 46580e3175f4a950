"""A real terminal: a tmux server of the test's own, with a shell in its one pane."""

import shlex
import time

from harness.host import until


class Tmux:
    def __init__(self, host, columns=80, rows=24):
        self.host = host
        socket = host.folder / f"tmux{len(host.children)}.sock"
        self.command = ["tmux", "-u", "-S", socket, "-f", "/dev/null"]
        self.server = host.start(*self.command, "-D")
        until(
            lambda: (
                host.execute(*self.command, "-N", "list-commands", status=None).returncode == 0
                and socket.exists()
            )
        )
        self("new-session", "-d", "-x", columns, "-y", rows, "env", "PS1=$ ", "sh")
        self.resize(columns, rows)

    def __call__(self, *words):
        return self.host.execute(*self.command, *words).stdout

    def enter(self, *command, then=""):
        """Types a command into the shell."""
        script = self.host.script(f"{shlex.join(map(str, command))}\n{then}\n", "typed.sh")
        self.press(f". {script}", "Enter")

    def press(self, *keys):
        self("send-keys", *keys)

    def resize(self, columns, rows):
        self("resize-window", "-x", columns, "-y", rows)

    def screen(self, styled=False):
        return self("capture-pane", "-p", *(["-e"] if styled else []))

    def fact(self, name):
        return self("display-message", "-p", f"#{{{name}}}").strip()

    def wait(self, *texts, that=lambda screen: True, timeout=90):
        """Returns the screen once it shows all the texts and satisfies `that`."""
        deadline = time.monotonic() + timeout
        while not (all(text in (screen := self.screen()) for text in ("", *texts)) and that(screen)):
            assert time.monotonic() < deadline, f"waited for {texts} on this screen:\n{screen}"
            time.sleep(0.05)
        return screen
