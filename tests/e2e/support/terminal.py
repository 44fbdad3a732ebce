"""Runs a program on a pseudo-terminal, and types to it."""

import contextlib
import os
import select
import subprocess
import time

PATIENCE_SECONDS = 120


class Terminal(contextlib.AbstractContextManager):
    def __init__(self, command, environment):
        self.keyboard, screen = os.openpty()
        # setsid makes this the program's controlling terminal, without which Ctrl-C sends no signal.
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=screen,
            stdout=screen,
            stderr=screen,
            env=environment | {"TERM": "vt100"},
        )
        os.close(screen)

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def read_until(self, condition, quiet_seconds=0):
        """Returns new output once it meets the condition and nothing has followed for `quiet_seconds`."""
        output, deadline = b"", time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            text = output.decode(errors="replace")
            if condition(text) and not (quiet_seconds and select.select([self.keyboard], [], [], quiet_seconds)[0]):
                return text
            if select.select([self.keyboard], [], [], 1)[0]:
                output += os.read(self.keyboard, 4096)
        raise AssertionError(f"still waiting after: {output[-500:]!r}")
