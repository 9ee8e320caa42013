"""Races Pilaster against other readers and writers of ORC, Parquet and CSV."""
