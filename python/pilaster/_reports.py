"""Facts about files. Each result is what the command prints with `--json`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _paths, _pilaster
from ._reading import Scan, read

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import DiffOptions, InputOptions, InspectOptions

Report = dict[str, Any]


@overload
def inspect(path: _paths.Paths, *, files: Literal[False] = False, **options: Unpack[InspectOptions]) -> Report: ...
@overload
def inspect(path: _paths.Paths, *, files: Literal[True], **options: Unpack[InspectOptions]) -> list[Report]: ...
def inspect(path: _paths.Paths, *, files: bool = False, **options: Unpack[InspectOptions]) -> Any:
    """How a file is stored, or the totals of a folder, a glob or a list. With `files`, a list of each file's report."""
    return json.loads(_pilaster.inspect(_paths.several(path), files, options))


def verify(path: _paths.Path, **options: Unpack[InputOptions]) -> Report:
    """Decodes everything and checks CRCs, statistics, indexes, Bloom filters and buckets. See `faults`."""
    report: Report = json.loads(_pilaster.verify(_paths.one(path), options))
    return report


def diff(a: _paths.Paths | Scan, b: _paths.Paths | Scan, **options: Unpack[DiffOptions]) -> Report:
    """Compares schemas and rows; `same` is the verdict. A side that needs options of its own comes from `read`."""
    left, right = (side if isinstance(side, Scan) else read(side, infer_all=False) for side in (a, b))
    report: Report = json.loads(_pilaster.diff(left._native, right._native, options))
    return report
