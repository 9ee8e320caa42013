"""The Polars source, and Polars' predicates as conditions that the readers can skip by.

Polars tests every row that is read, so a condition only has to keep all rows that the predicate keeps. Within a
negation that takes the same truth value, NULL included, so only terms that mean exactly the same are translated.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from . import _pilaster
from ._reading import Table, tables_of

_COMPARISONS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">=", "EqValidity": "<=>"}
_CONNECTIVES = {"And": "and", "LogicalAnd": "and", "Or": "or", "LogicalOr": "or"}
_ENDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_BATCH_ROWS = 100_000

Node = Any
"""A part of an expression in Polars' JSON form. That form may change; a node that is not known is left to Polars."""


class _Untranslatable(Exception):
    pass


def lazy_frame(scan: _pilaster.Scan) -> pl.LazyFrame:
    scan = scan.with_views()
    types = dict(scan.types())
    schema = Table(scan.narrowed(list(types), 0, []).batches().take(None)).to_polars().schema
    # Our conditions ignore the spaces at the end of a `char`.
    testable = {name: schema[name] for name, kind in types.items() if not re.search(r"\bchar\(", kind)}

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, batch_rows: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = list(types) if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        hints = [] if predicate is None else conditions(predicate, testable)
        narrowed = scan.narrowed(list(dict.fromkeys(wanted + tested)), limit, hints)
        for table in tables_of(narrowed, batch_rows or _BATCH_ROWS):
            frame = table.to_polars()
            yield frame if predicate is None else frame.filter(predicate)[:, wanted]

    return register_io_source(source, schema=schema)


def conditions(predicate: pl.Expr, types: dict[str, pl.DataType]) -> list[str]:
    """Those terms of a conjunction that can be translated."""
    try:
        translator, terms = _Translator(predicate, types), [_node(predicate)]
    except (pl.exceptions.PolarsError, ImportError, RecursionError):
        return []  # It holds something that has no JSON form, such as a Python function.
    found = []
    while terms:
        match terms.pop():
            case {"BinaryExpr": {"left": left, "op": "And" | "LogicalAnd", "right": right}}:
                terms += [right, left]
            case term:
                try:
                    found.append(translator.condition(term))
                except (_Untranslatable, RecursionError):
                    continue
    return found


def _node(expression: pl.Expr) -> Node:
    return json.loads(expression.meta.serialize(format="json"))


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _spelled(values: pl.Series, beside: pl.DataType) -> list[str]:
    """Constants that both sides compare with a column of type `beside` in the same way."""
    kind = values.dtype
    exact_numbers = all(own.is_integer() or own.is_decimal() for own in (kind, beside))
    if values.has_nulls() or not (exact_numbers or kind == beside):
        raise _Untranslatable
    if exact_numbers or kind == pl.Boolean:
        return values.cast(pl.String).to_list()
    if kind in (pl.Float32, pl.Float64) and all(map(math.isfinite, values)):
        return [repr(value) for value in values]
    if kind == pl.Binary:
        return [f"X'{value.hex()}'" for value in values]
    if kind == pl.String:
        return [_quoted(value) for value in values]
    if isinstance(kind, pl.Date | pl.Datetime):
        in_utc = values.to_physical().cast(pl.Datetime(kind.time_unit)) if isinstance(kind, pl.Datetime) else values
        years = in_utc.dt.year()
        if years.is_between(1, 9999).fill_null(False).all():
            return [_quoted(text) for text in in_utc.cast(pl.String)]
    raise _Untranslatable


class _Translator:
    def __init__(self, predicate: pl.Expr, types: dict[str, pl.DataType]) -> None:
        self._types = types
        # Polars itself gives the values of constants, whose JSON forms are many.
        self._leaves: dict[str, pl.Expr] = {}
        parts = [predicate]
        while parts:
            part = parts.pop()
            parts += (inputs := part.meta.pop())
            if not inputs:
                self._leaves[json.dumps(_node(part))] = part

    def condition(self, node: Node) -> str:
        match node:
            case {"BinaryExpr": {"left": left, "op": str(op), "right": right}} if op in _CONNECTIVES:
                return f"({self.condition(left)} {_CONNECTIVES[op]} {self.condition(right)})"
            case {"BinaryExpr": {"left": left, "op": str(op), "right": right}} if op in _COMPARISONS:
                return self._comparison(left, _COMPARISONS[op], right)
            case {"BinaryExpr": {"left": left, "op": "NotEqValidity", "right": right}}:
                return f"(not {self._comparison(left, '<=>', right)})"
            case {"Function": {"input": inputs, "function": {"Boolean": function} | {"StringExpr": function}}}:
                return self._call(function, inputs)
        name, kind = self._column(node)
        if kind != pl.Boolean:
            raise _Untranslatable
        return name

    def _call(self, function: Node, inputs: list[Node]) -> str:
        match function, inputs:
            case "Not", [inner]:
                return f"(not {self.condition(inner)})"
            case "IsNull" | "IsNotNull", [column]:
                return f"({self._column(column)[0]} is {'null' if function == 'IsNull' else 'not null'})"
            case {"IsBetween": {"closed": closed}}, [column, low, high] if closed in _ENDS:
                above, below = _ENDS[closed]
                return f"({self._with_constant(column, above, low)} and {self._with_constant(column, below, high)})"
            case {"IsIn": {"nulls_equal": False}}, [column, items]:
                (name, kind), values = self._column(column), self._constant(items)
                if isinstance(values.dtype, pl.List) and values[0] is not None and len(values[0]):
                    return f"({name} in ({', '.join(_spelled(values[0], kind))}))"
            case "StartsWith", [column, start]:
                (name, kind), values = self._column(column), self._constant(start)
                if kind == values.dtype == pl.String and values[0] is not None and "\\" not in values[0]:
                    pattern = re.sub("([%_])", r"\\\1", values[0]) + "%"
                    return f"({name} like {_quoted(pattern)})"
        raise _Untranslatable

    def _comparison(self, left: Node, sign: str, right: Node) -> str:
        if "Literal" in right:
            return self._with_constant(left, sign, right)
        if "Literal" in left:
            return self._with_constant(right, {"<": ">", "<=": ">=", ">": "<", ">=": "<="}.get(sign, sign), left)
        (first, kind), (second, other_kind) = self._column(left), self._column(right)
        if kind != other_kind or not (kind.is_integer() or isinstance(kind, pl.String | pl.Date | pl.Datetime)):
            raise _Untranslatable
        return f"({first} {sign} {second})"

    def _with_constant(self, column: Node, sign: str, constant: Node) -> str:
        name, kind = self._column(column)
        return f"({name} {sign} {_spelled(self._constant(constant), kind)[0]})"

    def _column(self, node: Node) -> tuple[str, pl.DataType]:
        match node:
            case {"Column": str(name)} if name in self._types:
                prefix, kind = "", self._types[name]
            case {"Function": {"input": [inner], "function": {"StructExpr": {"FieldByName": str(name)}}}}:
                outer, struct = self._column(inner)
                if not isinstance(struct, pl.Struct) or name not in (fields := pl.Schema(struct.to_schema())):
                    raise _Untranslatable
                prefix, kind = outer + ".", fields[name]
            case _:
                raise _Untranslatable
        return prefix + "`" + name.replace("`", "``") + "`", kind

    def _constant(self, node: Node) -> pl.Series:
        leaf = self._leaves.get(json.dumps(node)) if "Literal" in node else None
        if leaf is None or len(values := pl.select(leaf).to_series()) != 1:
            raise _Untranslatable
        return values
