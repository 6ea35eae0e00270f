"""Times processes. It imports little, since a child's peak memory starts from its parent's."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

MB_IN_MIB = 2**20 / 10**6


@dataclass
class Run:
    seconds: float
    mib: float
    output: str
    # User and system time, of all threads.
    cpu_seconds: float = 0


class Failed(Exception):
    pass


def spawn(command: Sequence[str | Path], limit: float = 1800) -> Run:
    with (
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
        tempfile.TemporaryDirectory() as folder,
    ):
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stderr=err, cwd=folder, start_new_session=True)
        timer = threading.Timer(limit, os.killpg, (child.pid, 9))
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
        # Spark's JVM would take a core from the next run.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, 9)
        out.seek(0), err.seek(0)
        if status:
            last = (err.read().strip().splitlines() or [f"wait status {status}"])[-1][:200]
            raise Failed(f"over {limit:.0f} s" if seconds >= limit else last)
        return Run(seconds, usage.ru_maxrss / 1024, out.read(), usage.ru_utime + usage.ru_stime)


def warm(path: Path) -> None:
    """Reads a file, or each one in a folder, since a system may drop idle ones from its cache."""
    seen, buffer = set(), bytearray(1 << 20)
    pending: list[Path | os.DirEntry[str]] = [path]
    while pending:
        entry = pending.pop()
        if entry.is_dir():
            pending += os.scandir(os.fspath(entry))
        elif (inode := entry.stat().st_ino) not in seen:
            seen.add(inode)
            with open(entry, "rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass


def repeated(measure: Callable[[], Run], runs: int, patience: float) -> list[Run]:
    """No further run starts after `patience` seconds."""
    start, done = time.perf_counter(), [measure()]
    while len(done) < runs and time.perf_counter() - start < patience:
        done.append(measure())
    return done


def confirmed(runs: Sequence[Run]) -> Run:
    if len({own.output for own in runs}) > 1:
        sys.exit(f"the answer changed between runs: {[own.output for own in runs]}")
    return summary(runs)


def in_turns(commands: Sequence[Sequence[str | Path]], runs: int) -> list[Run]:
    """A slow spell of the machine then falls on all alike."""
    rounds = [[spawn(command) for command in commands] for _ in range(runs)]
    return [summary(own) for own in zip(*rounds, strict=True)]


def summary(runs: Sequence[Run]) -> Run:
    """The median times and the highest peak."""
    seconds = statistics.median(own.seconds for own in runs)
    cpu_seconds = statistics.median(run.cpu_seconds for run in runs)
    return replace(runs[0], seconds=seconds, cpu_seconds=cpu_seconds, mib=max(own.mib for own in runs))


def rows_of(json_lines: str) -> list[list[object]]:
    return [list(json.loads(line).values()) for line in json_lines.splitlines()]


def short(number: float) -> str:
    return f"{number:#.2g}" if number < 9.95 else f"{number:,.0f}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(first: str, *numbers: str) -> None:
    print()
    print_row(first, *numbers)
    print("|---|" + "--:|" * len(numbers))
