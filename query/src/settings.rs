//! What `SET` holds: Hive's settings, and the variables of scripts.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use pilaster_scan::{Error, Result};

pub(crate) const REDUCERS: &str = "mapreduce.job.reduces";
pub(crate) const TEXT_CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";

/// Other names of one setting.
const ALIASES: [(&str, &str); 6] = [
    ("mapred.reduce.tasks", REDUCERS),
    ("mapred.output.compression.codec", TEXT_CODEC),
    ("hive.exec.orc.default.compress", "orc.compress"),
    ("hive.exec.orc.default.stripe.size", "orc.stripe.size"),
    ("hive.exec.orc.default.row.index.stride", "orc.row.index.stride"),
    ("hive.strict.checks.large.query", "hive.strict.checks.orderby.no.limit"),
];

/// The settings that act and have a default. One that is a flag or a number here must stay one.
const DEFAULTS: [(&str, &str); 23] = [
    ("hive.cli.print.current.db", "false"),
    ("hive.cli.print.header", "false"),
    ("hive.default.fileformat", "TextFile"),
    ("hive.default.nulls.last", "false"),
    ("hive.error.on.empty.partition", "false"),
    ("hive.exec.compress.output", "false"),
    ("hive.exec.drop.ignorenonexistent", "true"),
    ("hive.exec.dynamic.partition", "true"),
    ("hive.exec.dynamic.partition.mode", "nonstrict"),
    ("hive.groupby.orderby.position.alias", "false"),
    ("hive.groupby.position.alias", "false"),
    ("hive.mapred.mode", "nonstrict"),
    ("hive.merge.mapfiles", "true"),
    ("hive.merge.mapredfiles", "false"),
    ("hive.merge.sparkfiles", "false"),
    ("hive.merge.tezfiles", "false"),
    ("hive.metastore.disallow.incompatible.col.type.changes", "true"),
    ("hive.orderby.position.alias", "true"),
    ("hive.resultset.use.unique.column.names", "true"),
    ("hive.support.quoted.identifiers", "column"),
    ("hive.variable.substitute", "true"),
    (REDUCERS, "-1"),
    (TEXT_CODEC, "org.apache.hadoop.io.compress.DefaultCodec"),
];

/// Settings that would change results, and the one value of each that is supported.
const FIXED: [(&str, &str); 10] = [
    ("hive.cli.errors.ignore", "false"),
    ("hive.compat", "0.12"),
    ("hive.exec.default.partition.name", pilaster_table::engine::DEFAULT_PARTITION),
    ("hive.int.timestamp.conversion.in.seconds", "false"),
    ("hive.lazysimple.extended_boolean_literal", "false"),
    ("hive.limit.optimize.enable", "false"),
    ("hive.metastore.warehouse.dir", ""),
    ("hive.output.file.extension", ""),
    ("hive.test.mode", "false"),
    ("textinputformat.record.delimiter", ""),
];

#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    /// Variables have their `hivevar:` or `system:` in their keys.
    values: BTreeMap<String, String>,
}

fn canonical(key: &str) -> &str {
    let key = key.strip_prefix("hiveconf:").unwrap_or(key);
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, usual)| usual)
}

fn default_of(key: &str) -> Option<&'static str> {
    DEFAULTS.iter().find(|(own, _)| *own == key).map(|(_, value)| *value)
}

pub(crate) fn parse_flag(key: &str, value: &str) -> Result<bool> {
    value
        .to_lowercase()
        .parse()
        .map_err(|_| Error::invalid_argument(format!("{key} must be true or false, not `{value}`")))
}

pub(crate) fn parse_number<T: std::str::FromStr>(key: &str, value: &str) -> Result<T> {
    value.parse().map_err(|_| Error::invalid_argument(format!("{key} cannot be `{value}`")).with_help("give a number"))
}

impl Settings {
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let key = canonical(key);
        if key.is_empty() || key.starts_with("env:") {
            return Err(Error::invalid_argument(format!("`{key}` cannot be set")));
        }
        if FIXED.iter().any(|(own, only)| *own == key && !only.eq_ignore_ascii_case(value)) {
            let error = Error::unsupported(format!("{key}={value} is not supported"));
            return Err(if key.ends_with("warehouse.dir") { error.with_help("pass --warehouse") } else { error });
        }
        match default_of(key) {
            Some("true" | "false") => drop(parse_flag(key, value)?),
            Some("-1") => drop(parse_number::<i32>(key, value)?),
            _ => {}
        }
        self.values.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    /// Variables stay.
    pub fn reset(&mut self) {
        self.values.retain(|key, _| key.starts_with("hivevar:") || key.starts_with("system:"));
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let key = canonical(key);
        self.values.get(key).map(String::as_str).or_else(|| default_of(key))
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn all(&self) -> BTreeMap<&str, &str> {
        DEFAULTS.into_iter().chain(self.values.iter().map(|(key, value)| (key.as_str(), value.as_str()))).collect()
    }

    /// What `${name}` stands for.
    pub fn variable(&self, name: &str) -> Option<String> {
        match name.split_once(':') {
            Some(("env", name)) => std::env::var(name).ok(),
            Some(("system", "user.name")) if !self.is_set(name) => std::env::var("USER").ok(),
            Some(("system", "user.home")) if !self.is_set(name) => std::env::var("HOME").ok(),
            Some(("hiveconf" | "hivevar" | "system", _)) => self.get(name).map(str::to_owned),
            _ => self.values.get(&format!("hivevar:{name}")).cloned(),
        }
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|own| own.eq_ignore_ascii_case(value))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.is(key, "true")
    }

    pub fn count(&self, key: &str) -> Result<Option<NonZeroU64>> {
        self.get(key).map(|value| parse_number(key, value).map(NonZeroU64::new)).transpose().map(Option::flatten)
    }

    /// Whether one of the `hive.strict.checks` is on. If it is not set, `hive.mapred.mode` decides.
    pub fn is_strict(&self, check: &str) -> Result<bool> {
        let key = format!("hive.strict.checks.{check}");
        match self.get(&key) {
            Some(value) => parse_flag(&key, value),
            None if check == "no.partition.filter" => self.is_strict("orderby.no.limit"),
            None => Ok(self.is("hive.mapred.mode", "strict")),
        }
    }

    /// The count of reducers, if it is above one.
    pub fn reducers(&self) -> Option<i32> {
        self.get(REDUCERS)?.parse().ok().filter(|count| *count > 1)
    }

    /// The name of the session's time zone.
    pub fn zone(&self) -> String {
        let set =
            self.get("hive.local.time.zone").filter(|name| !name.eq_ignore_ascii_case("local")).map(str::to_owned);
        let of_process = || {
            std::env::var("TZ")
                .ok()
                .map(|name| name.trim_start_matches(':').to_owned())
                .filter(|name| !name.is_empty() && !name.starts_with('/'))
        };
        set.or_else(of_process).or_else(|| iana_time_zone::get_timezone().ok()).unwrap_or_else(|| "UTC".into())
    }
}
