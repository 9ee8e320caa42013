//! What a footer shows of the program that wrote it: its known faults, its calendar and its time zone.

use pilaster_scan::WriterHints;
use pilaster_scan::calendar::Calendar;

use crate::metadata::Footer;

pub const ARROW_SCHEMA: &str = "ARROW:schema";
pub const SPARK_VERSION: &str = "org.apache.spark.version";
pub const SPARK_HYBRID: &str = "org.apache.spark.legacyDateTime";
pub const SPARK_HYBRID_INT96: &str = "org.apache.spark.legacyINT96";
pub const SPARK_ZONE: &str = "org.apache.spark.timeZone";
const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
pub const HIVE_PROLEPTIC: &str = "writer.date.proleptic";
const HIVE_ZONE: &str = "writer.time.zone";
const HIVE_OLD_ZONE_RULES: &str = "writer.zone.conversion.legacy";

/// True for footer keys that change how values are read.
pub fn is_reserved(key: &str) -> bool {
    [ARROW_SCHEMA, HIVE_PROLEPTIC, HIVE_ZONE, HIVE_OLD_ZONE_RULES].contains(&key)
        || key.starts_with("org.apache.spark.")
}

/// True for footer keys that describe how their file is stored, and would be wrong in another.
pub fn describes_storage(key: &str) -> bool {
    const KEYS: [&str; 6] = [
        "writer.model.name",
        "original.created.by",
        "content_defined_chunking",
        "avro.schema",
        "iceberg.schema",
        "is.date.correct",
    ];
    const PREFIXES: [&str; 5] = ["parquet.avro.", "parquet.proto.", "thrift.", "dremio.", "drill."];
    is_reserved(key) || KEYS.contains(&key) || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Parts that are missing count as 0, so an unknown version is an old one.
fn version_of(text: &str) -> [u32; 3] {
    let mut parts = text.trim_start().split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok());
    std::array::from_fn(|_| parts.next().unwrap_or(0))
}

pub struct Origin {
    application: String,
    version: [u32; 3],
}

impl Origin {
    pub fn of(created_by: Option<&str>) -> Self {
        let created_by = created_by.unwrap_or_default();
        let (application, version) = created_by.split_once(" version").unwrap_or((created_by, ""));
        Self { application: application.trim().to_owned(), version: version_of(version) }
    }

    fn is_before(&self, application: &str, version: [u32; 3]) -> bool {
        self.application == application && self.version < version
    }

    pub fn has_corrupt_byte_bounds(&self) -> bool {
        self.application.is_empty() || self.is_before("parquet-mr", [1, 8, 0])
    }

    /// A chunk's size leaves out the header of its dictionary page.
    pub fn understates_chunks(&self) -> bool {
        self.is_before("parquet-mr", [1, 2, 9])
    }

    /// A `DELTA_BYTE_ARRAY` page may take its first prefix from the page before.
    pub fn chains_delta_pages(&self) -> bool {
        self.application.is_empty() || self.is_before("parquet-mr", [1, 8, 0])
    }

    /// Version 2 pages are compressed even where they say that they are not.
    pub fn always_compresses(&self) -> bool {
        self.is_before("parquet-cpp", [2, 0, 0])
    }
}

/// How a file's dates and timestamps differ from proleptic Gregorian ones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clock {
    pub dates: Calendar,
    /// `INT64` timestamps that are adjusted to UTC.
    pub instants: Calendar,
    pub int96: Calendar,
    /// The zone in which hybrid timestamps have their dates.
    pub calendar_zone: Option<String>,
    /// The zone whose wall clock was shifted to UTC to give `INT96` values.
    pub int96_zone: Option<String>,
    /// That shift used `java.util.TimeZone`.
    pub old_zone_rules: bool,
}

impl Clock {
    pub fn of(footer: &Footer, root_name: &str, origin: &Origin, hints: &WriterHints) -> Self {
        use Calendar::{Hybrid, Proleptic};
        let text = |key| footer.value(key).map(|value| String::from_utf8_lossy(value).into_owned());
        let has = |key| footer.value(key).is_some();
        let hybrid_if = |hybrid| if hybrid { Hybrid } else { Proleptic };
        let spark = |fixed_in, key| text(SPARK_VERSION).map(|v| hybrid_if(version_of(&v) < fixed_in || has(key)));
        let assumed = |hybrid| hints.calendar.unwrap_or(hybrid_if(hybrid));

        // Hive has always made INT96 from the hybrid calendar. Its dates changed in 3.1, which began to name the zone.
        let (hive, old_spark) = (root_name == "hive_schema" && origin.application == "parquet-mr", has(SPARK_SCHEMA));
        let stated_dates =
            spark([3, 0, 0], SPARK_HYBRID).or(text(HIVE_PROLEPTIC).map(|flag| hybrid_if(flag != "true")));
        let int96_zone =
            text(HIVE_ZONE).or(hints.zone.clone()).filter(|_| origin.application.starts_with("parquet-mr"));
        let int96 = spark([3, 1, 0], SPARK_HYBRID_INT96).unwrap_or(assumed(old_spark || hive));
        Self {
            dates: stated_dates.unwrap_or(assumed(old_spark || hive && !has(HIVE_ZONE))),
            instants: spark([3, 0, 0], SPARK_HYBRID).unwrap_or(assumed(old_spark)),
            int96,
            calendar_zone: text(SPARK_ZONE).or(text(HIVE_ZONE)).or(hints.zone.clone()),
            int96_zone,
            old_zone_rules: text(HIVE_OLD_ZONE_RULES).map_or(int96 == Hybrid && !has(HIVE_ZONE), |flag| flag == "true"),
        }
    }
}

#[cfg(test)]
mod tests {
    use Calendar::{Hybrid, Proleptic};

    use super::*;

    fn clock(root: &str, writer: &str, keys: &[(&str, &'static str)], hints: &WriterHints) -> Clock {
        let mut footer = Footer::default();
        footer.key_values = keys.iter().map(|&(key, value)| (key.to_owned(), value.into())).collect();
        Clock::of(&footer, root, &Origin::of(Some(writer)), hints)
    }

    #[test]
    fn the_calendar_follows_the_keys_then_the_hint_then_the_writer() {
        let java = "parquet-mr version 1.13.1 (build x)";
        let hybrid = WriterHints { calendar: Some(Hybrid), zone: None };
        let calendars = |root, keys: &[_], hints| {
            let clock = clock(root, java, keys, hints);
            (clock.dates, clock.int96)
        };
        let none = &WriterHints::default();
        assert_eq!(calendars("hive_schema", &[], none), (Hybrid, Hybrid));
        assert_eq!(calendars("hive_schema", &[(HIVE_ZONE, "UTC")], none), (Proleptic, Hybrid));
        assert_eq!(calendars("hive_schema", &[(HIVE_ZONE, "UTC"), (HIVE_PROLEPTIC, "false")], none), (Hybrid, Hybrid));
        assert_eq!(calendars("avro", &[], none), (Proleptic, Proleptic));
        assert_eq!(calendars("avro", &[], &hybrid), (Hybrid, Hybrid));
        assert_eq!(calendars("spark_schema", &[(SPARK_SCHEMA, "{}")], none), (Hybrid, Hybrid));
        assert_eq!(calendars("spark_schema", &[(SPARK_VERSION, "3.0.1")], none), (Proleptic, Hybrid));
        assert_eq!(calendars("spark_schema", &[(SPARK_VERSION, "3.5.0")], &hybrid), (Proleptic, Proleptic));
        assert_eq!(
            calendars("spark_schema", &[(SPARK_VERSION, "4.0.0"), (SPARK_HYBRID, "")], none),
            (Hybrid, Proleptic)
        );
    }

    #[test]
    fn only_java_writers_shift_int96() {
        let hints = WriterHints { zone: Some("Asia/Tokyo".into()), calendar: None };
        let zone = |writer, keys: &[_]| clock("schema", writer, keys, &hints).int96_zone;
        assert_eq!(zone("parquet-mr", &[]).as_deref(), Some("Asia/Tokyo"));
        assert_eq!(zone("parquet-mr version 1.12.0", &[(HIVE_ZONE, "CET")]).as_deref(), Some("CET"));
        assert_eq!(zone("impala version 1.3.0", &[]), None);
    }
}
