"""Every corpus file on which pyarrow is not the judge, with the reason and the check that judges it instead."""

PYARROW_CANNOT_READ = {
    "TestOrcFile.testTimestamp.orc": "The root is not a struct. Java's printout is the judge.",
    "TestOrcFile.testWithoutCompressionBlockSize.orc": "The root is not a struct. See test_orc_corpus.py.",
    "zero.orc": "Hive leaves files of no bytes, and Java reads them as empty.",
    "incorrect_map_schema.parquet": "Presto wrote optional map keys. See test_parquet_corpus.py.",
}

PYARROW_IS_WRONG: dict[str, str] = {}
