"""Runs the programs under test, and finds what the checks need."""

import os
import subprocess
from pathlib import Path

import pyarrow as pa


def required_path(variable: str) -> Path:
    if not (value := os.environ.get(variable)) or not Path(value).exists():
        raise FileNotFoundError(f"{variable} must name an existing path; see docs/testing.md")
    return Path(value).resolve()


def corpus(folder: str, pattern: str) -> list[Path]:
    """The matching files of the corpus, of which there must be some."""
    files = sorted((required_path("PILASTER_CORPUS") / folder).glob(pattern))
    if not files:
        raise FileNotFoundError(f"the corpus has no {folder}/{pattern}")
    return files


def _run(variable: str, arguments: tuple[str | Path, ...], status: int) -> subprocess.CompletedProcess[bytes]:
    command = [required_path(variable), *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=300, check=False)
    if done.returncode != status:
        words = " ".join(map(str, command))
        raise AssertionError(f"exit status {done.returncode}: {done.stderr.decode(errors='replace')}from {words}")
    return done


def pilaster(*arguments: str | Path) -> bytes:
    """What a successful run prints."""
    return _run("PILASTER", arguments, status=0).stdout


def messages(*arguments: str | Path) -> str:
    """What a successful run prints on standard error."""
    return _run("PILASTER", arguments, status=0).stderr.decode()


def refusal(*arguments: str | Path) -> str:
    """The message of a run that must fail, without the paths, which could hold any word."""
    message = _run("PILASTER", arguments, status=1).stderr.decode()
    for path in (argument for argument in arguments if isinstance(argument, Path)):
        message = message.replace(str(path), "")
    return message


def read(path: Path, *options: str) -> pa.Table:
    return _validated(pilaster("cat", path, "--format", "arrow", *options))


def read_with_crate(action: str, path: Path) -> pa.Table:
    """Runs `peer` from the `benches` crate."""
    return _validated(_run("PILASTER_PEER", (action, path), status=0).stdout)


def _validated(stream: bytes) -> pa.Table:
    table = pa.ipc.open_stream(stream).read_all()
    table.validate(full=True)
    return table
