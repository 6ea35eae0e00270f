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

    def start(source):
        command = [sys.executable, "-uc", textwrap.dedent(source)]
        return subprocess.Popen(command, cwd=tmp_path, text=True, stdout=subprocess.PIPE)

    return start
