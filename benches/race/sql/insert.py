"""`INSERT OVERWRITE ... SELECT *` against `convert`, on lineitem, with the same format, codec and compatibility."""

import shutil

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from ..compare import data_files, same_rows
from ..jobs import Command, run_quietly
from ..report import print_table, share_text
from .course import Course
from .dataset import SCHEMAS
from .rows import Rows

CONVERSIONS = [("orc", "orc"), ("text", "orc"), ("orc", "parquet")]
CODEC_KEYS = {"orc": "orc.compress", "parquet": "parquet.compression"}


def _race(course: Course, source: str, target: str, expected: pa.Table) -> list[str]:
    name, schema = f"{source}_to_{target}", SCHEMAS["lineitem"]
    output = course.scratch / name
    properties = f"'{CODEC_KEYS[target]}' = 'ZSTD', 'pilaster.compat' = 'default'"
    declarations = f"""{course.data.declaration(source, "lineitem", f"{name}_input")}
        create external table {name} ({schema}) stored as {target} location '{output}' tblproperties ({properties})"""
    run_quietly(course.sql(declarations))
    reading = ["--from", "hive", "--delimiter", "|", "--schema", schema] if source == "text" else []
    writing: Command = [output / f"lineitem.{target}", "--codec", "zstd", "--compat", "default"]
    convert: Command = [course.program, "convert", course.data.file(source, "lineitem"), *writing, *reading]
    sizes = []

    def reset() -> None:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()

    def check(_: Rows) -> str:
        files = data_files(output)
        sizes.append(f"{sum(file.stat().st_size for file in files) / 1e6:.1f}")
        got = pyarrow.dataset.dataset(files, format=target).to_table()
        return "" if same_rows(got, expected, in_order=False) else "other rows were written"

    label = f"{source} to {target}"
    statement = course.sql(f"insert overwrite table {name} select * from {name}_input")
    inserted = course.ours(f"insert, {label}", statement, check, reset)
    converted = course.ours(f"convert, {label}", convert, check, reset)
    shutil.rmtree(output)
    return [label, inserted.time, converted.time, share_text(inserted.over(converted)), " and ".join(sizes)]


def run(course: Course) -> None:
    expected = pyarrow.parquet.read_table(course.data.file("parquet", "lineitem"))
    rows = [_race(course, source, target, expected) for source, target in CONVERSIONS if source in course.formats]
    header = ["Job", "`INSERT`, s", "`convert`, s", "Share of the time", "Outputs, MB"]
    print_table("`INSERT OVERWRITE` against `convert`, lineitem with zstd", header, rows)
