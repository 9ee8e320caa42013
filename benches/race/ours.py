"""Pilaster's entries: the command as a whole process, and the library timed inside its process."""

from pathlib import Path

from .jobs import Command, Entry, Job, Task, output_of, rows_printed_by, run_quietly, seconds_of


def _query_options(job: Job) -> list[str]:
    if not job.query:
        return []
    return ["--where", job.query.condition, *(["--columns", ",".join(job.query.columns)] if job.query.columns else [])]


def command_line(task: Task) -> Command:
    job = task.job
    schema = ["--schema", task.table.schema] if job.source == "csv" else []
    if not job.target:
        return [task.programs / "pilaster", "cat", task.input, "--format", "arrow", *schema, *_query_options(job)]
    codec = ["--codec", job.codec] if job.codec else []
    return [task.programs / "pilaster", "convert", task.input, task.output, *schema, *codec]


def with_memory_report(command: Command, report: Path) -> Command:
    """Runs under GNU time, because a child's own peak starts at the size of the process that forked it."""
    return ["/usr/bin/time", "--format", "%M", "--output", report, *command]


def reported_megabytes(report: Path) -> float:
    return int(report.read_text()) * 1024 / 1e6


def command_entry(task: Task, memory_report: Path) -> Entry:
    """The first run, which is the warm-up, also reports its peak memory."""
    command = command_line(task)
    warm_up = [with_memory_report(command, memory_report)]
    return Entry(
        lambda: seconds_of(lambda: run_quietly(warm_up.pop() if warm_up else command)),
        lambda: rows_printed_by(command),
    )


def library_entry(task: Task) -> Entry | None:
    """The command converts by the same call, so one conversion stands for all."""
    job = task.job
    if job.target and job.name != "csv-to-orc":
        return None
    command: list[str | Path] = [task.programs / "library", "convert" if job.target else "read", task.input]
    command += [task.output] if job.target else []
    command += ["--schema", task.table.schema] if job.source == "csv" else []
    command += ["--codec", job.codec] if job.codec else []
    command += _query_options(job)
    return Entry(lambda: float(output_of(command)), lambda: rows_printed_by([*command, "--print"]))
