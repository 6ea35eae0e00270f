import subprocess
import sys
import textwrap

import pytest

import limno


@pytest.fixture
def db(tmp_path):
    with limno.connect(tmp_path / "warehouse") as connection:
        yield connection


@pytest.fixture
def program(tmp_path):
    """Starts a Python program in a scratch folder."""

    started = []

    def start(source):
        command = [sys.executable, "-uc", textwrap.dedent(source)]
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, stdout=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        process.kill()
