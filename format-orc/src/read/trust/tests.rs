//! One test for each ORC row of the manual's table of what is not trusted.

use super::*;
use crate::proto::*;

const JAVA_TODAY: Trust = Trust {
    writer: Some(JAVA),
    version: 9,
    software: [1, 9, 0],
    calendar: Calendar::Proleptic,
    has_integer_decimals: false,
};
const YEAR_2020: i64 = 1_577_836_800_000;

fn java(version: u32) -> Trust {
    Trust { version, ..JAVA_TODAY }
}

fn cpp(software: [u32; 3]) -> Trust {
    Trust { writer: Some(CPP), version: 6, software, ..JAVA_TODAY }
}

fn column(hive_type: &str) -> Column {
    let schema = pilaster_scan::hive_type::parse_schema(&format!("c {hive_type}")).unwrap();
    Column::from_fields(schema.fields()).unwrap().children.remove(0)
}

/// Sound statistics of every kind, for ten rows.
fn statistics() -> ColumnStatistics {
    let (minimum_utc, maximum_utc) = (Some(YEAR_2020), Some(YEAR_2020));
    ColumnStatistics {
        number_of_values: Some(10),
        has_null: Some(false),
        int_statistics: Some(IntegerStatistics { minimum: Some(1), maximum: Some(2), sum: None }),
        double_statistics: Some(DoubleStatistics { minimum: Some(0.1), maximum: Some(2.0), sum: Some(9.0) }),
        string_statistics: Some(StringStatistics {
            minimum: Some("a".into()),
            maximum: Some("b".into()),
            ..Default::default()
        }),
        decimal_statistics: Some(DecimalStatistics {
            minimum: Some("1.005".into()),
            maximum: Some("2E+1".into()),
            sum: None,
        }),
        date_statistics: Some(DateStatistics { minimum: Some(-719_164), maximum: Some(0) }),
        timestamp_statistics: Some(TimestampStatistics { minimum_utc, maximum_utc, ..Default::default() }),
        ..Default::default()
    }
}

fn summary(trust: Trust, hive_type: &str, change: impl FnOnce(&mut ColumnStatistics)) -> Summary {
    let mut statistics = statistics();
    change(&mut statistics);
    trust.summary(&column(hive_type), &statistics, 10, Zone::named("UTC").ok().as_ref())
}

fn bounds(trust: Trust, hive_type: &str) -> Option<(i128, i128)> {
    summary(trust, hive_type, |_| {}).bounds.map(|(min, max)| (min.to_i128().unwrap_or(0), max.to_i128().unwrap_or(0)))
}

fn probes(trust: Trust, hive_type: &str, kind: StreamKind, encoding: u32) -> bool {
    let value = match hive_type {
        "string" | "char(3)" => Key::Bytes(b"a".into()),
        "timestamp" => Key::whole(i128::from(YEAR_2020) * NANOS_PER_MILLI),
        _ => Key::whole(1),
    };
    trust.hashes(&column(hive_type), kind, encoding, Zone::named("UTC").ok().as_ref(), &value).is_some()
}

fn probes_utf8(trust: Trust, hive_type: &str) -> bool {
    probes(trust, hive_type, StreamKind::BloomFilterUtf8, 1)
}

#[test]
fn unknown_writers() {
    let unknown = Trust { writer: None, ..JAVA_TODAY };
    assert_eq!(summary(unknown, "int", |_| {}), Summary::default());
    assert!(!probes_utf8(unknown, "int"));
}

#[test]
fn java_version_0() {
    assert_eq!((bounds(java(0), "int"), bounds(java(0), "string"), bounds(java(1), "int")), (None, None, Some((1, 2))));
}

#[test]
fn local_timestamps() {
    let local = TimestampStatistics { minimum: Some(0), maximum: Some(0), ..Default::default() };
    assert_eq!(summary(java(5), "timestamp", |all| all.timestamp_statistics = Some(local)).bounds, None);
}

#[test]
fn short_decimals_of_java_version_6() {
    assert_eq!([6, 7].map(|version| bounds(java(version), "decimal(18,2)")), [None, Some((100, 2000))]);
    assert!(bounds(java(6), "decimal(19,2)").is_some());
}

#[test]
fn old_cpp_timestamps_and_tinyints() {
    assert_eq!([[1, 7, 4], [1, 7, 5]].map(|software| bounds(cpp(software), "timestamp").is_some()), [false, true]);
    assert_eq!([[2, 0, 9], [2, 1, 0]].map(|software| bounds(cpp(software), "tinyint").is_some()), [false, true]);
}

#[test]
fn timestamps_in_milliseconds() {
    let first = i128::from(YEAR_2020) * NANOS_PER_MILLI;
    assert_eq!(bounds(JAVA_TODAY, "timestamp"), Some((first, first + 999_999)));
}

#[test]
fn timestamps_in_changing_zones_and_before_1970() {
    let doubt = |zone: &str, millis: i64| {
        let (minimum_utc, maximum_utc) = (Some(millis), Some(millis));
        let own = TimestampStatistics { minimum_utc, maximum_utc, ..Default::default() };
        let (min, _) =
            JAVA_TODAY.timestamp_bounds(&column("timestamp"), &own, Zone::named(zone).ok().as_ref()).unwrap();
        (millis - (min.to_i128().unwrap() / NANOS_PER_MILLI) as i64) / 1000
    };
    assert_eq!([doubt("Asia/Shanghai", YEAR_2020), doubt("UTC", -500)], [0, 1]);
    assert_eq!([doubt("America/Sao_Paulo", YEAR_2020), doubt("unknown", YEAR_2020)], [ZONE_DOUBT_SECONDS; 2]);
}

#[test]
fn absent_counts() {
    assert!(!summary(JAVA_TODAY, "int", |_| {}).may_have_null);
    assert!(summary(JAVA_TODAY, "int", |all| all.has_null = None).may_have_null);
    assert!(summary(JAVA_TODAY, "int", |all| all.number_of_values = Some(9)).may_have_null);
    assert!(summary(JAVA_TODAY, "int", |all| all.number_of_values = Some(0)).may_have_value);
}

#[test]
fn nan() {
    let with_sum = |sum| summary(JAVA_TODAY, "double", |all| all.double_statistics.as_mut().unwrap().sum = sum);
    assert!(with_sum(None).bounds.is_none() && with_sum(Some(f64::NAN)).bounds.is_none());
    assert!(with_sum(Some(1.0)).bounds.is_some() && !with_sum(Some(1.0)).may_have_nan);
}

#[test]
fn floats_that_were_doubles() {
    assert_eq!(summary(cpp([2, 1, 0]), "float", |_| {}).bounds.unwrap().0, Key::float(0.1_f32.into()));
    assert!(!probes_utf8(cpp([2, 1, 0]), "float"));
}

#[test]
fn shortened_and_mended_strings() {
    let of = |own: StringStatistics| string_bounds(&own);
    let shortened = StringStatistics { lower_bound: Some("a".into()), maximum: Some("b".into()), ..Default::default() };
    assert_eq!(of(shortened.clone()), Some((Key::Bytes(b"a".into()), Key::Bytes(b"b".into()))));
    assert_eq!(of(StringStatistics { maximum: Some("b\0m".into()), ..shortened.clone() }), None);
    assert_eq!(of(StringStatistics { lower_bound: None, ..shortened.clone() }), None);
    assert_eq!(of(StringStatistics { maximum: Some("\u{fffd}".into()), ..shortened }), None);
}

#[test]
fn padded_char() {
    assert!(bounds(JAVA_TODAY, "char(3)").is_none() && !probes_utf8(JAVA_TODAY, "char(3)"));
}

#[test]
fn hybrid_calendar() {
    let hybrid = Trust { calendar: Calendar::Hybrid, ..JAVA_TODAY };
    assert_eq!(bounds(hybrid, "date"), Some((-719_162, 0)));
    let old_day =
        |trust: Trust| trust.hashes(&column("date"), StreamKind::BloomFilterUtf8, 1, None, &Key::whole(-719_162));
    assert!(old_day(hybrid).is_none() && old_day(JAVA_TODAY).is_some());
}

#[test]
fn old_cpp_bloom_filters() {
    let versions = [[0, 0, 0], [1, 6, 11], [1, 6, 12], [1, 7, 0], [1, 7, 1]];
    assert_eq!(versions.map(|software| probes_utf8(cpp(software), "int")), [false, false, true, false, true]);
    assert!(!probes_utf8(cpp([2, 1, 0]), "tinyint") && probes_utf8(JAVA_TODAY, "tinyint"));
}

#[test]
fn bloom_filters_of_the_first_kind() {
    let types = ["int", "string", "decimal(9,2)", "timestamp"];
    assert_eq!(types.map(|own| probes(JAVA_TODAY, own, StreamKind::BloomFilter, 1)), [true, false, false, false]);
    assert_eq!(types.map(|own| probes_utf8(JAVA_TODAY, own)), [true; 4]);
    assert!(!probes(JAVA_TODAY, "timestamp", StreamKind::BloomFilterUtf8, 0));
    assert!(!probes(JAVA_TODAY, "int", StreamKind::BloomFilterUtf8, 2));
}

#[test]
fn booleans_and_zeros_in_bloom_filters() {
    assert!(!probes_utf8(JAVA_TODAY, "boolean"));
    let zeros = JAVA_TODAY.hashes(&column("double"), StreamKind::BloomFilterUtf8, 1, None, &Key::float(0.0));
    assert_eq!(zeros, Some(vec![hash::integer(0), hash::integer(i64::MIN)]));
}
