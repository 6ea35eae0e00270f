"""The shell, on a real terminal device."""

import os
import pty
import select
import signal
import time


def read_until(terminal, text):
    seen = ""
    while text not in seen:
        assert select.select([terminal], [], [], 60)[0], f"waited for {text!r} after {seen!r}"
        seen += os.read(terminal, 4096).decode(errors="replace")


def test_ctrl_c_cancels_the_statement_and_keeps_the_shell():
    process, terminal = pty.fork()
    if process == 0:
        os.execve(os.environ["LIMNO"], ["limno"], {"TERM": "xterm"})
    try:
        read_until(terminal, "limno> ")
        os.write(terminal, b"SELECT 6 * 7; SELECT sum(id % 2) FROM range(1e15);\r")
        read_until(terminal, "42 |")
        os.write(terminal, b"\x03")
        read_until(terminal, "cancelled")
        time.sleep(0.5)
        os.write(terminal, b"SELECT\r")
        read_until(terminal, "-> ")
        os.write(terminal, b"7 * 8;\r")
        read_until(terminal, "56 |")
    finally:
        os.kill(process, signal.SIGKILL)
        os.waitpid(process, 0)
