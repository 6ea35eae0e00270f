"""How the package lives in a process: threads, signals, forks and imports."""

import os
import signal
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import pytest

ENDLESS = "SELECT sum(id % 7) AS n FROM range(1000000000000)"


@pytest.mark.parametrize(
    ("work", "said"),
    [
        (f"limno.sql('{ENDLESS}')", ""),
        (f"limno.sql('INSERT INTO t {ENDLESS}')", "The table is as it was before the statement"),
        ("limno.sql('SELECT id FROM range(1000000000000) WHERE id < 50000').fetchall()", ""),
        ("limno.sql('SELECT count(*) FROM range(900000) a JOIN range(900000) b ON a.id + b.id < 0')", ""),
        ("limno.sql('SELECT max(a.id + b.id) FROM range(9000000) a, range(9000000) b')", ""),
        ("pyarrow.table(limno.sql('SELECT id FROM range(1000000000000) WHERE id < 50000'))", ""),
    ],
)
def test_a_query_lets_threads_run_and_stops_on_ctrl_c(program, work, said):
    # The timer's thread can speak only if the query lets go of the GIL.
    with program(f"""
        import limno, pyarrow, signal, threading, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        limno.sql("CREATE TABLE t (n BIGINT)")
        threading.Timer(0.5, print, ["running"]).start()
        try:
            try:
                {work}
            finally:
                time.sleep(0.01)
        except KeyboardInterrupt as stop:
            print(stop)
        print(limno.sql("INSERT INTO t VALUES (1); SELECT * FROM t").fetchall())
    """) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].splitlines() == [said, "[(1,)]"]
        finally:
            process.kill()


def test_a_stream_on_another_thread_does_not_block_the_exit(program):
    output, _ = program("""
        import duckdb, limno
        rows = limno.sql("SELECT id FROM range(1000000000000) WHERE id < 50000")
        print(len(duckdb.sql("SELECT * FROM rows LIMIT 2").fetchall()))
    """).communicate(timeout=60)
    assert output == "2\n"


def test_threads_share_a_connection(db):
    db.sql("CREATE TABLE t (n INT)")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: db.sql("INSERT INTO t VALUES (?)", [n]), range(12)))
    assert db.sql("SELECT count(*), sum(n) FROM t").fetchall() == [(12, 66)]


def test_a_forked_process_makes_its_own_connection(program):
    output, _ = program("""
        import limno, os
        db = limno.connect()
        db.sql("CREATE TABLE t AS SELECT 7 AS n"), limno.sql("SELECT 1")
        unfinished = db.sql("SELECT * FROM range(1000000)")
        if os.fork() == 0:
            print(limno.sql("SELECT sum(n) FROM t").fetchall())
            for inherited in [lambda: db.sql("SELECT 1"), unfinished.fetchall]:
                try:
                    inherited()
                except limno.InterfaceError:
                    print("refused")
            os._exit(0)
        os.wait()
    """).communicate(timeout=60)
    assert output.splitlines() == ["[(7,)]", "refused", "refused"]


def test_it_needs_no_data_frame_library(program):
    output, _ = program("""
        import sys
        sys.modules.update(dict.fromkeys(["numpy", "pandas", "polars", "pyarrow"]))
        import limno
        result = limno.sql("SELECT ? AS a", [1])
        print(result.fetchall(), "<table>" in result._repr_html_())
        try:
            result.to_pandas()
        except ImportError as missing:
            print(missing)
    """).communicate(timeout=60)
    assert output.splitlines() == ["[(1,)] True", "this needs pandas. Run: pip install pandas"]


def test_it_installs_the_command(tmp_path):
    def run(*arguments):
        command = [os.path.join(sysconfig.get_path("scripts"), "limno"), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    assert [run("-c", "SELECT 1 AS a"), run("-c", "nope"), run("--nope")] == [(0, "a\n1\n"), (1, ""), (2, "")]


def test_its_command_says_how_to_get_a_cluster(tmp_path):
    command = [os.path.join(sysconfig.get_path("scripts"), "limno"), "--cluster", "df://127.0.0.1:1"]
    done = subprocess.run([*command, "-c", "SELECT 1"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--features cluster" in done.stderr


def test_a_type_checker_sees_the_types(tmp_path):
    source = "import limno\nn: str = limno.sql('').stats.data_files_read"
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "-c", source], cwd=tmp_path, capture_output=True, text=True
    )
    assert 'expression has type "int"' in checked.stdout


def test_the_manual_runs(program):
    manual = os.path.join(os.path.dirname(__file__), "../../docs/python.md")
    with open(manual, encoding="utf-8") as page:
        examples = [part.partition("```")[0] for part in page.read().split("```python\n")[1:]]
    process = program("\n".join(examples))
    process.communicate(timeout=120)
    assert (len(examples) > 3, process.returncode) == (True, 0)
