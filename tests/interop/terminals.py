"""Runs limno on a real terminal device."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import termios
import unicodedata

# The editor turns bracketed paste on when it starts to read, and off when it has a line.
READING, ACCEPTED = "\x1b[?2004h", "\x1b[?2004l"
COLOR = re.compile(r"\x1b\[\d+m")
PATIENCE_SECONDS = 60


def plain(text):
    return re.sub(r"\x1b\[[?\d]*[A-Za-z]|\r", "", text)


def widest(text):
    def cells(line):
        return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)

    return max(map(cells, plain(text).splitlines()))


class Terminal:
    """`home` is the working folder too, and so holds the warehouse."""

    def __init__(self, home, *args, columns=80, **env):
        self.seen = b""
        self.process, self.device = pty.fork()
        if self.process == 0:
            try:
                resize(0, columns)
                os.chdir(home)
                os.execve(os.environ["LIMNO"], ["limno", *args], {"TERM": "xterm", "HOME": str(home)} | env)
            finally:
                os._exit(127)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            os.kill(self.process, signal.SIGKILL)
            os.waitpid(self.process, 0)
        os.close(self.device)

    def type(self, keys):
        os.write(self.device, keys.encode())

    def until(self, text):
        """What is shown up to the end of `text`."""
        while text.encode() not in self.seen:
            assert self.read(), f"limno ended before {text!r}, after {self.seen!r}"
        before, found, self.seen = self.seen.partition(text.encode())
        return (before + found).decode()

    def enter(self, keys):
        """Types at the next prompt, and gives the answer."""
        self.until(READING)
        self.type(keys + "\r")
        self.echo = self.until(ACCEPTED)
        answer = self.until(READING).removesuffix(READING)
        self.seen = READING.encode() + self.seen
        return answer

    def finish(self):
        """The exit status, and all that is still to be shown."""
        while self.read():
            pass
        _, status = os.waitpid(self.process, 0)
        self.process = None
        return os.waitstatus_to_exitcode(status), self.seen.decode()

    def read(self):
        assert select.select([self.device], [], [], PATIENCE_SECONDS)[0], f"stuck after {self.seen!r}"
        try:
            chunk = os.read(self.device, 65536)
        except OSError:
            return False
        self.seen += chunk
        return bool(chunk)


def resize(device, columns):
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 50, columns, 0, 0))


def shown(home, *args, **options):
    """The output of a run that succeeds."""
    with Terminal(home, *args, **options) as terminal:
        status, text = terminal.finish()
    assert status == 0, text
    return text
