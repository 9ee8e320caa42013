//! The examples at the end of each help page. A test runs them.

macro_rules! examples {
    ($($name:ident = $($line:literal),+;)*) => {
        $(pub const $name: &str = concat!("Examples:", $("\n  pilaster ", $line),+);)*
    };
}

examples! {
    ALL = "convert logs.csv logs.orc", "inspect logs.orc", "cat logs.orc --where 'p_id = 3' --limit 10",
        "convert --help";
    CONVERT = "convert logs.csv logs.parquet",
        "convert logs.txt new.orc --schema 'p_id int, tm bigint, phone bigint' \\\n      --delimiter ','",
        "convert logs.orc for-hive.orc --compat legacy --sort-by tm --bloom phone",
        "convert logs.orc by-id --to orc --partition-by p_id";
    CAT = "cat logs.orc --limit 10", "cat logs.orc --columns tm,phone --where 'p_id = 3' --format jsonl";
    COUNT = "count logs.orc", "count 'logs*.orc' --where 'p_id in (1, 2)' --stats";
    SCHEMA = "schema logs.csv", "schema visits --ddl";
    INSPECT = "inspect logs.orc", "inspect logs.orc --streams", "inspect visits", "inspect visits --table --json";
    VERIFY = "verify logs.orc", "verify visits", "verify buckets --bucket-by phone --buckets 4";
    DIFF = "diff logs.csv logs.orc", "diff logs.orc visits --unordered",
        "diff logs.orc logs.csv --columns tm,phone --where 'p_id = 3'";
    ADVISE = "advise logs.csv", "advise logs.orc --compat legacy --goal size", "advise logs.orc --sort-by phone";
    COMPACT = "compact visits --dry-run", "compact visits --bytes-per-file 128M";
    MERGE = "history merge users users.csv --key id --date 2024-01-31",
        "history merge users users.csv --key id --date 2024-02-01 --snapshot";
    AS_OF = "history as-of users 2024-01-31", "history as-of users 2024-01-31 january.parquet";
    COMPLETIONS = "completions bash > pilaster.bash     # then source it from ~/.bashrc",
        "completions zsh > _pilaster          # then move it into $fpath",
        "completions fish > pilaster.fish     # for ~/.config/fish/completions";
}

#[cfg(feature = "sql")]
examples! {
    SQL = "sql -e \"select p_id, count(*) from 'logs.orc' group by p_id\"",
        "sql -f nightly.hql --hivevar day=2024-01-31";
}
