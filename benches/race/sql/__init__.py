"""Races `pilaster sql` against DuckDB, ClickHouse and Hive."""
