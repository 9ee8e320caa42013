"""HiveQL."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import _paths, _pilaster
from ._reading import Table

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._options import ResourceOptions

Values = Mapping[str, object]


def _pairs(values: Values | None, prefix: str = "") -> list[tuple[str, str]]:
    def text(key: str, value: object) -> str:
        if value is None:
            raise ValueError(f"{key}: None has no text to put in a script")
        return str(value).lower() if isinstance(value, bool) else str(value)

    return [(prefix + key, text(key, value)) for key, value in (values or {}).items()]


class Session:
    """A current database, settings, variables and temporary tables, on one warehouse folder.

    The folder is made when the first table is. Threads that share a session take turns.
    """

    def __init__(
        self,
        warehouse: _paths.Path = "warehouse",
        *,
        database: str | None = None,
        settings: Values | None = None,
        variables: Values | None = None,
        **options: Unpack[ResourceOptions],
    ) -> None:
        self._native = _pilaster.Session(_paths.one(warehouse), options)
        plain_names = {"hive.resultset.use.unique.column.names": False}
        self._native.set(_pairs(plain_names) + _pairs(settings) + _pairs(variables, "hivevar:"))
        if database is not None:
            self._native.sql("use `" + database.replace("`", "``") + "`")

    def sql(self, script: str) -> Table:
        """Runs statements, and returns the rows of the last. One that prints nothing gives no rows and no columns."""
        return Table(self._native.sql(script))

    def close(self) -> None:
        """Removes the temporary tables. Results stay usable."""
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def sql(
    script: str,
    *,
    warehouse: _paths.Path = "warehouse",
    database: str | None = None,
    settings: Values | None = None,
    variables: Values | None = None,
    **options: Unpack[ResourceOptions],
) -> Table:
    """Runs HiveQL in a session of its own, and returns the rows of the last statement. A quoted path is a table."""
    with Session(warehouse, database=database, settings=settings, variables=variables, **options) as session:
        return session.sql(script)
