"""Every case in which another program cannot be the judge, and why."""

# Corpus files. Each has a test of its own.
PYARROW_CANNOT_READ = {
    "TestOrcFile.testTimestamp.orc",  # The root is not a struct.
    "TestOrcFile.testWithoutCompressionBlockSize.orc",  # The root is not a struct.
    "zero.orc",  # No bytes at all, as Hive leaves for an empty bucket.
    "incorrect_map_schema.parquet",  # Presto wrote optional map keys.
}

# Columns of corpus files that pyarrow and the printouts, both from ORC's C++ library, get wrong.
# test_orc_corpus.py proves that Java reads what we read.
CPP_IS_WRONG = {
    "orc-file-11-format.orc": ["decimal1"],  # Hive 0.11 declared no scale, and C++ cuts to six places.
}

# pyarrow wraps INT96 values beyond the year 2262. test_parquet_corpus.py proves that Spark reads what we read.
PYARROW_WRAPS = {"int96_from_spark.parquet"}

# Samples that a reader cannot hold, whoever wrote them: (format, reader) to samples.
BEYOND_READER = {
    # pyarrow has only 64-bit nanoseconds. It tests for a time before 1970 after the writer's zone is applied, where
    # Java tests before; Spark and Hive prove that sample right.
    ("orc", "pyarrow"): {"far_timestamps", "far_nanoseconds", "before_1970"},
    # ClickHouse has only 64-bit nanoseconds and no NULL arrays, and takes a char's length for a number of bytes.
    ("orc", "clickhouse"): {"far_timestamps", "far_nanoseconds", "nested_nulls", "limited_strings"},
    ("parquet", "clickhouse"): {"far_nanoseconds", "nested_nulls"},
    # Only INT96 holds both the year 9999 and nanoseconds, and these read it as 64-bit nanoseconds.
    ("parquet", "pyarrow"): {"far_nanoseconds"},
    ("parquet", "crate"): {"far_nanoseconds"},
    ("parquet", "polars"): {"far_nanoseconds"},
    # orc-rust has to cut them to microseconds, and refuses to.
    ("orc", "crate"): {"far_nanoseconds"},
    # Spark 3.5 has no unions.
    ("orc", "spark"): {"unions"},
}

# `--compat legacy` stores days before 1582 in the Julian calendar, as old Hive needs, and says so in the footer.
# Only Java's readers heed that, so they alone judge these samples at that level.
JULIAN_SAMPLES = {"far_dates", "far_timestamps"}

# Readers that cut timestamps to microseconds; DuckDB does so for INT96, which is how Spark is given nanoseconds.
MICROSECOND_READERS = {"spark", "duckdb"}

# Codecs that came after a reader.
UNKNOWN_CODECS = {
    "orc": {"brotli": {"pyarrow", "crate", "clickhouse", "spark"}},
    "parquet": {"brotli": {"spark"}},
}
