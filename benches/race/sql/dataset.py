"""TPC-H: the tables in three formats, a warehouse over them, and the queries and answers of the `tpchgen` crate."""

import json
import os
import re
import shutil
import sysconfig
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import dedent

import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet

from ..jobs import output_of, run_quietly
from ..tables import ARROW_TYPES

FORMATS = ["text", "orc", "parquet"]
QUERIES = range(1, 23)
MONEY = "decimal(15,2)"
SCHEMAS = {
    "region": "r_regionkey int, r_name string, r_comment string",
    "nation": "n_nationkey int, n_name string, n_regionkey int, n_comment string",
    "supplier": "s_suppkey int, s_name string, s_address string, s_nationkey int, s_phone string, "
    f"s_acctbal {MONEY}, s_comment string",
    "customer": "c_custkey int, c_name string, c_address string, c_nationkey int, c_phone string, "
    f"c_acctbal {MONEY}, c_mktsegment string, c_comment string",
    "part": "p_partkey int, p_name string, p_mfgr string, p_brand string, p_type string, p_size int, "
    f"p_container string, p_retailprice {MONEY}, p_comment string",
    "partsupp": f"ps_partkey int, ps_suppkey int, ps_availqty int, ps_supplycost {MONEY}, ps_comment string",
    "orders": f"o_orderkey bigint, o_custkey int, o_orderstatus string, o_totalprice {MONEY}, o_orderdate date, "
    "o_orderpriority string, o_clerk string, o_shippriority int, o_comment string",
    "lineitem": f"l_orderkey bigint, l_partkey int, l_suppkey int, l_linenumber int, l_quantity {MONEY}, "
    f"l_extendedprice {MONEY}, l_discount {MONEY}, l_tax {MONEY}, l_returnflag string, l_linestatus string, "
    "l_shipdate date, l_commitdate date, l_receiptdate date, l_shipinstruct string, l_shipmode string, "
    "l_comment string",
}
# The standard's validation parameters, and its row limits, which the crate's texts leave out.
PARAMETERS = {
    1: "90",
    2: "15,BRASS,EUROPE",
    3: "BUILDING,1995-03-15",
    4: "1993-07-01",
    5: "ASIA,1994-01-01",
    6: "1994-01-01,0.06,24",
    7: "FRANCE,GERMANY",
    8: "BRAZIL,AMERICA,ECONOMY ANODIZED STEEL",
    9: "green",
    10: "1993-10-01",
    11: "GERMANY,0.0001",
    12: "MAIL,SHIP,1994-01-01",
    13: "special,requests",
    14: "1995-09-01",
    15: "1996-01-01",
    16: "Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9",
    17: "Brand#23,MED BOX",
    18: "300",
    19: "Brand#12,Brand#23,Brand#34,1,10,20",
    20: "forest,1994-01-01,CANADA",
    21: "SAUDI ARABIA",
    22: "13,31,23,29,30,18,17",
}
LIMITS = {2: 100, 3: 10, 10: 20, 18: 100, 21: 100}
# Patterns of syntax that Hive lacks, and what it has instead.
ADAPTATIONS = {
    r" day \(3\)": " day",
    r"substring\((\w+) from (\d+) for (\d+)\)": r"substring(\1, \2, \3)",
    r"(count\(o_orderkey\))(.*c_orders) \(c_custkey, c_count\)": r"\1 as c_count\2",
    r"create view revenue:s \((\w+), (\w+)\) as(.*?l_suppkey)(,.*?\)\))(.*?);(.*);\s*drop view revenue:s": (
        r"with revenue as (\3 as \1\4 as \2\5\n)\6"
    ),
    "revenue:s": "revenue",
}


@cache
def _crate_texts(file: str) -> dict[int, str]:
    manifest = Path(__file__).parents[3] / "Cargo.toml"
    metadata = json.loads(output_of(["cargo", "metadata", "--format-version=1", "--manifest-path", manifest]))
    crate = next(Path(one["manifest_path"]).parent for one in metadata["packages"] if one["name"] == "tpchgen")
    source = (crate / "src/q_and_a" / file).read_text()
    return {int(number): text for number, text in re.findall(r'const Q(\d+)\w*: &str = r#"(.*?)"#', source, re.S)}


def query(number: int) -> str:
    """HiveQL that DuckDB and ClickHouse also take, without a final semicolon."""
    values = PARAMETERS[number].split(",")
    text = re.sub(r":(\d+)", lambda match: values[int(match[1]) - 1], dedent(_crate_texts("queries.rs")[number]))
    for pattern, replacement in ADAPTATIONS.items():
        text = re.sub(pattern, replacement, text, flags=re.S)
    return text.strip().removesuffix(";") + (f"\nlimit {LIMITS[number]}" if number in LIMITS else "")


def published_answer(number: int) -> list[list[str]]:
    _header, *lines = _crate_texts("answers_sf1.rs")[number].strip().splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines]


def columns(table: str) -> dict[str, str]:
    return dict(column.split(" ") for column in SCHEMAS[table].split(", "))


@dataclass(frozen=True)
class Dataset:
    """FORMAT/TABLE/, queries/qNN.hql, and a warehouse with a database of external tables for each format."""

    folder: Path

    @property
    def warehouse(self) -> Path:
        return self.folder / "warehouse"

    def file(self, form: str, table: str) -> Path:
        return self.folder / form / table / f"{table}.{'tbl' if form == 'text' else form}"

    def script(self, number: int) -> Path:
        return self.folder / "queries" / f"q{number:02}.hql"

    def declaration(self, form: str, table: str, name: str) -> str:
        storage = "row format delimited fields terminated by '|'" if form == "text" else f"stored as {form}"
        location = self.file(form, table).parent
        return f"create external table if not exists {name} ({SCHEMAS[table]}) {storage} location '{location}';"

    def prepare(self, program: Path, scale: float = 1) -> None:
        """Makes whatever is missing. A table's Parquet file comes last, so it marks a finished table."""
        for table in SCHEMAS:
            if not self.file("parquet", table).exists():
                self._generate(table, scale)
        for number in QUERIES:
            self.script(number).parent.mkdir(exist_ok=True)
            self.script(number).write_text(f"{query(number)};\n")
        statements = [f"create database if not exists `{form}`;" for form in FORMATS]
        statements += [self.declaration(form, table, f"`{form}`.{table}") for form in FORMATS for table in SCHEMAS]
        run_quietly([program, "sql", "--silent", "--warehouse", self.warehouse, "-e", "\n".join(statements)])

    def _generate(self, table: str, scale: float) -> None:
        text, orc, parquet = (self.file(form, table) for form in FORMATS)
        for file in (text, orc, parquet):
            file.parent.mkdir(parents=True, exist_ok=True)
        places = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        if not (generator := shutil.which("tpchgen-cli", path=places)):
            raise FileNotFoundError("tpchgen-cli is missing; install checks/requirements.txt")
        run_quietly([generator, "--quiet", "--overwrite", "-s", str(scale), "-T", table, "-o", text.parent])
        types = {name: ARROW_TYPES[kind] for name, kind in columns(table).items()}
        rows: pa.Table = pyarrow.csv.read_csv(
            text,
            pyarrow.csv.ReadOptions(column_names=[*types, "after_the_last_bar"]),
            pyarrow.csv.ParseOptions(delimiter="|"),
            pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )
        pyarrow.orc.write_table(rows, orc, compression="snappy", dictionary_key_size_threshold=0.8)
        partial = parquet.with_name(".partial")
        pyarrow.parquet.write_table(rows, partial, compression="snappy", write_page_index=True)
        partial.rename(parquet)
