"""Runs a server on loopback for as long as the tests need it."""

import contextlib
import os
import socket
import subprocess
import time

HOST = "127.0.0.1"
START_SECONDS = 180


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


class Server:
    """A process that writes its output to `log`. It starts at once, and ends with the `with` block."""

    def __init__(self, command, port, log, env=None):
        self.port, self.log = port, log
        with open(log, "wb") as output:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                cwd=os.path.dirname(log),
                env=os.environ | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def wait(self, is_ready=None):
        """Waits until the port is open, and then until `is_ready()`. Fails with the end of the log."""
        deadline = time.monotonic() + START_SECONDS
        while not (is_listening(self.port) and (is_ready is None or is_ready())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                with open(self.log, errors="replace") as output:
                    raise RuntimeError(f"{self.process.args[0]} did not start:\n{output.read()[-4000:]}")
            time.sleep(0.05)
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Its data is thrown away, so it needs no orderly shutdown.
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def serve(command, port, log, env=None, is_ready=None):
    """Starts a server and waits for it."""
    with Server(command, port, log, env) as server:
        yield server.wait(is_ready)
