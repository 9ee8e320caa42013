"""Results as Markdown tables."""

from collections.abc import Sequence
from math import ceil, floor
from statistics import geometric_mean

from .heat import OURS, Heat, Result
from .jobs import JOBS


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print(f"\n### {title}\n")
        for row in (header, ["---"] * len(header), *rows):
            print(f"| {' | '.join(row)} |", flush=True)


def speed_text(ratio: float | None) -> str:
    """Rounded down, so that a miss never shows as a hit."""
    return f"{floor(ratio * 100) / 100:.2f}x" if ratio else ""


def share_text(ratio: float | None) -> str:
    """Rounded up, for the same reason."""
    return f"{ceil(ratio * 100) / 100:.2f}" if ratio else ""


def seconds_text(result: Result | None) -> str:
    return result.fault or f"{result.seconds:#.3g}" if result else ""


def _megabytes_text(result: Result | None) -> str:
    return f"{result.output_bytes / 1e6:.4g}" if result and result.output_bytes else ""


def _speed(heat: Heat, name: str = "command") -> float | None:
    ours, peer = heat.finished(name), heat.fastest_peer
    return peer.seconds / ours.seconds if ours and peer else None


def _size(heat: Heat) -> float | None:
    ours, peer = heat.finished("command"), heat.smallest_peer
    return ours.output_bytes / peer.output_bytes if ours and peer and heat.job.codec else None


def print_heats(heats: list[Heat]) -> None:
    heats = sorted(heats, key=lambda heat: JOBS.index(heat.job))
    ours = [heat for heat in heats if heat.results.keys() & OURS]
    _print_summary(ours)
    _print_speeds(ours)
    _print_sizes([heat for heat in ours if _size(heat)])
    _print_peers(heats)


def _print_summary(heats: list[Heat]) -> None:
    rows = []
    for job in JOBS:
        speeds = {heat.table.name: speed for heat in heats if heat.job == job and (speed := _speed(heat))}
        sizes = {heat.table.name: size for heat in heats if heat.job == job and (size := _size(heat))}
        if not speeds:
            continue
        slowest = min(speeds, key=speeds.__getitem__)
        row = [job.name, f"{job.wanted_speed}x", speed_text(geometric_mean(speeds.values()))]
        row += [f"{speed_text(speeds[slowest])} ({slowest})", str(job.wanted_size or "")]
        if sizes:
            largest = max(sizes, key=sizes.__getitem__)
            row += [share_text(geometric_mean(sizes.values())), f"{share_text(sizes[largest])} ({largest})"]
        else:
            row += ["", ""]
        rows.append(row)
    header = ["Job", "Speed target", "Geometric mean", "Worst", "Size target", "Geometric mean", "Worst"]
    print_table("Summary", header, rows)


def _print_speeds(heats: list[Heat]) -> None:
    header = ["Job", "Table", "Fastest peer", "Peer, s", "Command, s", "Speed", "Peak MB", "Library, s", "Speed"]
    rows = [
        [
            heat.job.name,
            heat.table.name,
            heat.fastest_peer.name if heat.fastest_peer else "",
            seconds_text(heat.fastest_peer),
            seconds_text(heat.results.get("command")),
            speed_text(_speed(heat)),
            f"{heat.peak_megabytes:.0f}" if heat.peak_megabytes else "",
            seconds_text(heat.results.get("library")),
            speed_text(_speed(heat, "library")),
        ]
        for heat in heats
    ]
    print_table("Speed", header, rows)


def _print_sizes(heats: list[Heat]) -> None:
    rows = [
        [
            f"{heat.job.name}, {heat.job.codec}",
            heat.table.name,
            heat.smallest_peer.name if heat.smallest_peer else "",
            _megabytes_text(heat.smallest_peer),
            _megabytes_text(heat.finished("command")),
            share_text(_size(heat)),
        ]
        for heat in heats
    ]
    print_table("Size", ["Job", "Table", "Smallest peer", "Peer, MB", "Pilaster, MB", "Share"], rows)


def _print_peers(heats: list[Heat]) -> None:
    def cell(result: Result | None) -> str:
        size = _megabytes_text(result) if result and result.task.job.codec and not result.fault else ""
        return seconds_text(result) + (f" ({size})" if size else "")

    names = list(dict.fromkeys(name for heat in heats for name in heat.results if name not in OURS))
    rows = [[heat.job.name, heat.table.name, *(cell(heat.results.get(name)) for name in names)] for heat in heats]
    print_table("Every peer: seconds (MB)", ["Job", "Table", *names], rows if names else [])
