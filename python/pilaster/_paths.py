"""Paths as the native module takes them."""

import os
from collections.abc import Iterable

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def one(path: Path) -> str:
    # `pathlib` would drop the closing slash that asks for a table folder.
    return os.path.expanduser(os.fsdecode(path))  # noqa: PTH111


def several(paths: Paths) -> list[str]:
    if hasattr(paths, "read") or isinstance(paths, bytes):
        raise TypeError("give a path, not an open file or bytes")
    return [one(paths)] if isinstance(paths, str | os.PathLike) else [one(path) for path in paths]
