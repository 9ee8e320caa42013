"""Kills, full disks, denied permissions and changing inputs leave every table wholly old or wholly new."""

import os
import pty
import random
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from .command import required_path

PROGRAM = required_path("PILASTER")
KILLS_PER_JOB = 40
INTERRUPTS_PER_JOB = 10
# Root obeys permissions once it has no capabilities.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

# The folder that each job changes, and its arguments. The new rows replace some days and add others.
JOBS = {
    "convert-file": ("out", ["convert", "new.csv", "out/t.orc", "--overwrite"]),
    "convert-table": ("t", ["convert", "new.csv", "t", "--overwrite-partitions"]),
    "compact": ("t", ["compact", "t"]),
    "history-merge": ("history", ["history", "merge", "history", "new.csv", "--key", "id", "--date", "2024-01-02"]),
    "insert-overwrite": ("warehouse/t", ["sql", "-e", "insert overwrite table t select * from 'new.csv'"]),
}


def run(folder, *arguments, before=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120, **options}
    return subprocess.run([*before, PROGRAM, *arguments], cwd=folder, check=False, **options)


def ok(folder, *arguments, **options):
    done = run(folder, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_rows(path, ids, days):
    rows = (f"{n},{random.Random(n * days.start).getrandbits(64):x}x,{days[n % len(days)]}\n" for n in ids)
    path.write_text("id,name,day\n" + "".join(rows))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    write_rows(folder / "old.csv", range(4000), range(1, 5))
    write_rows(folder / "new.csv", range(2000, 6000), range(3, 7))
    (folder / "out").mkdir()
    ok(folder, "convert", "old.csv", "out/t.orc")
    ok(folder, "convert", "old.csv", "t", "--to", "orc", "--partition-by", "day", "--rows-per-file", "400")
    ok(folder, "history", "merge", "history", "old.csv", "--key", "id", "--date", "2024-01-01")
    # The old partitions keep their format, so the catalog must change together with the files.
    declare = "create table t (id bigint, name string) partitioned by (day int)"
    ok(folder, "sql", "-e", f"{declare}; insert into t select * from 'old.csv'; alter table t set fileformat orc")
    return folder


def fresh(original, folder):
    shutil.rmtree(folder, ignore_errors=True)
    return Path(shutil.copytree(original, folder))


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def leftovers(folder):
    return [path for path in folder.rglob(".*") if path.name != ".pilaster-catalog"]


def state(folder, job):
    """The table's files as any program finds them at once, and the catalog as the next command does."""
    table = JOBS[job][0]
    found = {name: content for name, content in files(folder / table).items() if not name.startswith(".")}
    if table.startswith("warehouse"):
        ok(folder, "sql", "-e", "show partitions t")
        found["catalog"] = (folder / "warehouse/.pilaster-catalog/default.t.table.json").read_bytes()
    return found


def old_and_new(original, folder, job):
    old = state(fresh(original, folder), job)
    started = time.perf_counter()
    ok(folder, *JOBS[job][1])
    seconds, new = time.perf_counter() - started, state(folder, job)
    assert old != new
    return old, new, seconds


@pytest.mark.parametrize("job", JOBS)
def test_a_signal_at_any_moment_leaves_the_old_table_or_the_new(original, tmp_path, job):
    folder, draw, (table, arguments) = tmp_path / "run", random.Random(job), JOBS[job]
    old, new, turning_point = old_and_new(original, folder, job)
    pending = [signal.SIGKILL] * KILLS_PER_JOB + [signal.SIGINT] * INTERRUPTS_PER_JOB
    outcomes = []
    while pending:
        child = subprocess.Popen([PROGRAM, *arguments], cwd=fresh(original, folder), stderr=subprocess.DEVNULL)
        # Half of the signals close in on the moment of the commit.
        is_aimed = draw.random() < 0.5
        time.sleep(turning_point * (draw.uniform(0.9, 1.1) if is_aimed else draw.random()))
        child.send_signal(pending[-1])
        status, found = child.wait(timeout=120), state(folder, job)
        assert found in ((new,) if status == 0 else (old, new))
        if is_aimed:
            turning_point *= 0.9 if found == new else 1.1
        if status == 0:
            continue
        outcomes.append("new" if found == new else "old")
        pending.pop()
        # What is left goes with the next command on the table, or the next write beside the file.
        reader = ["sql", "-e", "describe t"] if table.startswith("warehouse") else ["count", table]
        ok(folder, *(arguments if job == "convert-file" else reader))
        # A file that has no bytes yet may be a live writer's, and a journal cut short is written over by the next.
        assert not [path for path in leftovers(folder) if path.stat().st_size and path.name != ".staged"]
    print(job, {outcome: outcomes.count(outcome) for outcome in ("old", "new")})


@pytest.mark.parametrize("job", JOBS)
def test_a_disk_that_fills_at_any_point_leaves_the_old_table(original, tmp_path, job):
    old, new, _ = old_and_new(original, tmp_path / "run", job)
    script = """set -e; free=$1; shift; mount -t tmpfs none disk; cp -a "$0"/. disk; cd disk
        mount -o remount,size=$(($(df -k --output=used . | tail -1) + free))k .
        status=0; "$@" || status=$?
        mount -o remount,size=100m .; "$1" sql -Se 'describe t' > /dev/null; cp -a . ../after; exit $status"""
    (tmp_path / "disk").mkdir()
    free_kb, failures = 0, 0
    while True:
        shutil.rmtree(tmp_path / "after", ignore_errors=True)
        in_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, original, str(free_kb)]
        done = run(tmp_path, *JOBS[job][1], before=in_small_disk)
        assert (tmp_path / "after").exists(), done.stderr
        assert state(tmp_path / "after", job) == (old if done.returncode else new), done.stderr
        assert not leftovers(tmp_path / "after")
        if done.returncode == 0:
            break
        assert done.returncode == 1 and b"No space left on device" in done.stderr
        free_kb, failures = free_kb + 4, failures + 1
    assert failures > 5


@pytest.mark.parametrize(
    "arguments",
    [
        ["cat", "t"],
        ["cat", "t", "--format", "arrow"],
        ["count", "t"],
        ["schema", "t"],
        ["inspect", "out/t.orc"],
        ["convert", "t", "-", "--to", "parquet"],
        ["history", "as-of", "history", "2024-01-01"],
        ["sql", "-e", "select * from t"],
        ["sql", "-e", "show tables"],
    ],
    ids=" ".join,
)
def test_a_full_standard_output_is_a_failure(original, arguments):
    with Path("/dev/full").open("wb") as full:
        done = run(original, *arguments, stdout=full)
    assert done.returncode == 1 and b"No space left on device" in done.stderr


@pytest.mark.parametrize(
    ("job", "denied", "mode"),
    [
        *((job, "new.csv", 0o000) for job in JOBS if job != "compact"),
        ("convert-file", "out", 0o555),
        *(
            (job, denied, mode)
            for job in ("convert-table", "compact")
            for denied, mode in [(".", 0o555), ("t", 0o555), ("t/day=3", 0o555), ("t/day=1", 0o000)]
        ),
        ("compact", "t/day=4/part-00001.orc", 0o000),
        ("history-merge", "history", 0o555),
        ("history-merge", "history/open-00000.orc", 0o000),
        *(
            ("insert-overwrite", denied, 0o555)
            for denied in ("warehouse", "warehouse/t", "warehouse/t/day=3", "warehouse/.pilaster-catalog")
        ),
    ],
)
def test_a_denied_permission_changes_nothing(original, tmp_path, job, denied, mode):
    folder = fresh(original, tmp_path / "run")
    (folder / denied).chmod(mode)
    done = run(folder, *JOBS[job][1], before=UNPRIVILEGED)
    (folder / denied).chmod(0o755)
    assert done.returncode == 1 and (b"Permission denied" in done.stderr or b"can be written" in done.stderr), (
        done.stderr
    )
    assert files(folder) == files(original) and not leftovers(folder)


def test_a_read_only_partition_does_not_stand_in_the_way_of_others(original, tmp_path):
    folder = fresh(original, tmp_path / "run")
    (folder / "t/day=1").chmod(0o555)
    for _ in range(2):
        ok(folder, *JOBS["convert-table"][1], before=UNPRIVILEGED)
    assert not leftovers(folder) and (folder / "t/day=1").stat().st_mode & 0o777 == 0o555


def test_a_private_table_stays_private_while_and_after_it_is_written(original, tmp_path):
    folder, anybody = fresh(original, tmp_path / "run"), 0xFFFFFFFF
    # The owner, and one other user who may read. The group's permissions then show the mask.
    entries = [(0x01, 7, anybody), (0x02, 5, os.geteuid()), (0x04, 0, anybody), (0x10, 5, anybody), (0x20, 0, anybody)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    os.setxattr(folder / "t", "system.posix_acl_access", acl)
    for file in (folder / "t").rglob("*.orc"):
        file.chmod(0o600)
    command = [PROGRAM, "convert", "-", "t", "--from", "csv", "--overwrite-partitions"]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE) as child:
        # More than a sample, a pipe and the read-ahead hold, so the writer has begun when this returns.
        child.stdin.write(b"id,name,day\n" + b"".join(b"1,%s,%d\n" % (b"x" * 1000, n % 2 + 3) for n in range(20_000)))
        assert (folder / ".t.pilaster-stage/new").stat().st_mode & 0o777 == 0o750
    assert child.returncode == 0 and os.getxattr(folder / "t", "system.posix_acl_access") == acl
    assert {file.stat().st_mode & 0o777 for file in (folder / "t").rglob("*.orc")} == {0o600}


@pytest.fixture(scope="module")
def long_inputs(tmp_path_factory):
    """Two contents in each format, of far more rows than a reader decodes ahead."""
    folder = tmp_path_factory.mktemp("long")
    for name, rows in (("a", 16_000), ("b", 17_000)):
        (folder / f"{name}.csv").write_text("id,text\n" + "".join(f"{n},{n}{name * 1000}\n" for n in range(rows)))
        for ending in ("orc", "parquet"):
            ok(folder, "convert", f"{name}.csv", f"{name}.{ending}", "--codec", "none", "--row-group-rows", "1000")
    return folder


@pytest.mark.parametrize("change", ["cut", "written over", "written over with more", "renamed over", "appended to"])
@pytest.mark.parametrize("ending", ["csv", "orc", "parquet"])
def test_an_input_that_changes_gives_its_old_rows_or_an_error(long_inputs, tmp_path, ending, change):
    path, other = Path(shutil.copy(long_inputs / f"a.{ending}", tmp_path)), (long_inputs / f"b.{ending}").read_bytes()
    command = [PROGRAM, "cat", path, "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as child:
        first = child.stdout.read(1)
        with path.open("r+b") as file:
            if change == "cut":
                file.truncate(path.stat().st_size * 9 // 10)
            elif change == "written over":
                file.write(path.read_bytes().replace(b"aaaa", b"bbbb"))
            elif change == "written over with more":
                file.write(other)
            elif change == "renamed over":
                (tmp_path / "other").write_bytes(other)
                (tmp_path / "other").replace(path)
            else:
                os.pwrite(file.fileno(), b"1,more\n", path.stat().st_size)
        rest, said = child.communicate(timeout=120)
    old = (long_inputs / "a.csv").read_bytes()
    if change in ("renamed over", "appended to"):
        assert child.returncode == 0 and first + rest == old, said
    else:
        assert child.returncode == 1 and b"changed while it was being read" in said and old.startswith(first + rest)


@pytest.mark.parametrize("is_shell", [False, True])
def test_no_name_value_or_error_of_a_script_controls_the_terminal(tmp_path, is_shell):
    hostile = r"\u001b]0;owned\u0007\u009b2J\u202e"
    (tmp_path / "in.jsonl").write_text(f'{{"{hostile}":"{hostile}","n":"{hostile}"}}')
    script = f"""create table t partitioned by (n) tblproperties ('{hostile}'='{hostile}') as select * from 'in.jsonl';
        set hive.cli.print.header=true; select * from t; describe formatted t; show partitions t;
        show columns in t; show tblproperties t; explain select * from t; select * from '{hostile}';"""
    ours, theirs = pty.openpty()
    arguments = ["sql"] if is_shell else ["sql", "-e", script]
    environment = {**os.environ, "HOME": str(tmp_path), "TERM": "xterm"}
    child = subprocess.Popen(
        [PROGRAM, *arguments], cwd=tmp_path, env=environment, stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    shown, replies = b"", [(b"pilaster> ", script.replace("\n", " ")), (b"error:", "quit;")] if is_shell else []
    while True:
        try:
            shown += os.read(ours, 1 << 16)
        except OSError:  # The child has closed the terminal.
            break
        if replies and b"pilaster> " in shown[max(shown.find(replies[0][0]), 0) :] and replies[0][0] in shown:
            os.write(ours, replies.pop(0)[1].encode() + b"\r")
    os.close(ours)
    assert child.wait(timeout=120) == (0 if is_shell else 1)
    assert shown.count(rb"\u{1b}]0;owned") >= 8 and b"error:" in shown
    assert not any(code.encode() in shown for code in ("\x1b]", "\x07", "\x9b", "\u202e"))
