"""Signals, forks and threads. Each runs in an interpreter of its own, which is killed if it hangs."""

import subprocess
import sys
import textwrap

import pilaster
import pytest

# A table that never ends, and Ctrl-C once a megabyte of it has been taken.
ENDLESS = """
import os, signal, threading
os.mkfifo("in.csv")

def feed():
    with open("in.csv", "wb", buffering=0) as pipe:
        pipe.write(b"n,k\\n")
        for step in range(10**9):
            pipe.write(b"1,a\\n2,b\\n" * 1000)
            if step == 1000:
                os.kill(os.getpid(), signal.SIGINT)

threading.excepthook = lambda _: None
threading.Thread(target=feed, daemon=True).start()
"""


def run(*parts):
    script = "\n".join(["import pilaster", *map(textwrap.dedent, parts)])
    return subprocess.run([sys.executable, "-c", script], check=True, timeout=120, stdout=subprocess.PIPE).stdout


@pytest.mark.parametrize(
    "call",
    [
        "pilaster.convert('in.csv', 'out.orc')",
        "pilaster.convert('in.csv', 'out', format='parquet', partition_by='k', sort_by='n')",
        "pilaster.write(pilaster.read('in.csv'), 'out.orc')",
        "pilaster.write(pilaster.read('in.csv').batches(), 'out.orc')",
        "pilaster.read('in.csv').collect()",
        "pilaster.read('in.csv', where='n = 3').count()",
        "pilaster.verify('in.csv')",
        "next(pilaster.read('in.csv', where='n = 3').batches())",
        "pyarrow.table(pilaster.read('in.csv', where='n = 3'))",
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_nothing(call, folder):
    """A Python thread feeds the pipe, so these would also hang if a call held the GIL."""
    attempt = f"""
        try:
            try:
                {call}
            except Exception as error:
                print(error, file=sys.stderr)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run("import pyarrow, sys", ENDLESS, attempt) == b"interrupted\n"
    assert [path.name for path in folder.iterdir()] == ["in.csv"]


def test_a_signal_cancels_a_statement_and_the_session_goes_on(numbers):
    pilaster.write(numbers, "n.orc")
    script = """
        import signal
        def give_up(*_):
            raise TimeoutError
        signal.signal(signal.SIGALRM, give_up)
        session = pilaster.Session()
        signal.alarm(1)
        try:
            session.sql("create table t as select max(a.id * b.id) m from 'n.orc' a cross join 'n.orc' b")
        except TimeoutError:
            print(len(session.sql("show tables")), len(session.sql("select 1")))
    """
    assert run(script) == b"0 1\n"


def test_forked_children_work_and_leave_the_parent_alone(numbers):
    pilaster.write(numbers, "n.orc")
    script = """
        import multiprocessing, os
        scan = pilaster.read("n.orc", where="id < 100")
        running = pilaster.read("n.orc").batches()
        rows = len(next(running))
        session = pilaster.Session()
        session.sql("create temporary table t as select 1 n")

        def work(n):
            pilaster.write(scan, f"t{n}", format="orc", bucket_by="id", buckets=2, sort_by="text")
            pilaster.convert(f"t{n}", f"{n}.csv")
            assert pilaster.diff(f"t{n}", scan, unordered=True)["same"] and not pilaster.verify(f"t{n}")["faults"]
            assert pilaster.inspect(f"t{n}")["rows"] == 100
            return len(scan.collect()) + len(pilaster.sql(f"select distinct id from 't{n}'"))

        work(9)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(work, range(4)) == [200] * 4
        if os.fork() == 0:
            for started_before in (lambda: next(running), lambda: session.sql("select 1")):
                try:
                    started_before()
                except RuntimeError:
                    print("refused")
        else:
            os.wait()
            print(rows + sum(map(len, running)), len(session.sql("select * from t")))
    """
    assert run(script) == b"refused\nrefused\n200000 1\n"
