//! Describes how a file is stored.

use std::sync::Arc;

use pilaster_scan::calendar::{Calendar, hybrid_seconds_to_proleptic, hybrid_to_proleptic};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::inspection::{
    self, Detail, IndexEntry, Inspection, Part, Piece, Sections, Statistics, metadata_text,
};
use pilaster_scan::layout::NARROW_DECIMAL_DIGITS;
use pilaster_scan::{Result, spell};

use super::OrcFile;
use super::stripe::{Stripe, StripeColumn};
use super::tail::Tail;
use crate::WRITER_ID;
use crate::proto::{self, ColumnStatistics, EncodingKind, Metadata, StreamKind, StripeInformation, TypeKind};
use crate::schema::Column;

pub fn inspect(file: &Arc<OrcFile>, root: &Column, detail: Detail) -> Result<Inspection> {
    let tail = &file.tail;
    let describer = Describer { file, root, paths: root.paths(), detail };
    let all: Vec<_> = (0..tail.footer.types.len()).map(|id| tail.statistics(id)).collect();
    let mut columns = describer.columns(tail.row_count(), &all);
    let stripe_statistics = if detail >= Detail::Parts { file.read_metadata()? } else { Metadata::default() };
    let mut parts = Vec::new();
    for number in 0..tail.footer.stripes.len() {
        let statistics = stripe_statistics.stripe_stats.get(number).map_or(&[][..], |stripe| &stripe.col_stats);
        let mut part = describer.part(number, statistics).map_err(|error| error.at(format!("stripe {number}")))?;
        for (total, column) in columns.iter_mut().zip(&part.columns) {
            total.bytes = Some(total.bytes.unwrap_or(0) + column.bytes.unwrap_or(0));
            add_new(&mut total.encodings, &column.encodings);
            add_new(&mut total.indexes, &column.indexes);
        }
        part.columns.retain(|_| detail >= Detail::Parts);
        parts.push(part);
    }
    let total =
        |length: fn(&StripeInformation) -> u64| tail.footer.stripes.iter().map(length).fold(0, u64::saturating_add);
    let (data, indexes) = (total(StripeInformation::data_length), total(StripeInformation::index_length));
    Ok(Inspection {
        sections: Some(Sections {
            data,
            indexes,
            footer: file.source.size().saturating_sub(data).saturating_sub(indexes),
        }),
        format: format!("ORC {}", tail.version()),
        writer: Some(writer_name(tail)),
        codec: tail.framing.codec_name().into(),
        rows: Some(tail.row_count()),
        bytes: Some(file.source.size()),
        properties: properties(file),
        metadata: tail
            .footer
            .metadata
            .iter()
            .map(|pair| (pair.key().to_owned(), metadata_text(pair.value())))
            .collect(),
        columns,
        part_name: "stripe",
        parts,
    })
}

fn add_new(held: &mut Vec<String>, more: &[String]) {
    let new: Vec<String> = more.iter().filter(|name| !held.contains(name)).cloned().collect();
    held.extend(new);
}

fn writer_name(tail: &Tail) -> String {
    let known = ["ORC Java", "ORC C++", "Presto", "Scritchley Go", "Trino", "cuDF"];
    let name = match tail.footer.writer() {
        WRITER_ID => return tail.footer.software_version().to_owned(),
        id => known.get(id as usize).map_or_else(|| format!("writer {id}"), |name| (*name).to_owned()),
    };
    format!("{name} {}", tail.footer.software_version()).trim_end().to_owned()
}

fn properties(file: &OrcFile) -> Vec<(String, String)> {
    let tail = &file.tail;
    let calendar = if file.calendar == Calendar::Hybrid { "hybrid" } else { "proleptic" };
    let assumed = if tail.footer.calendar() == 0 { " (assumed)" } else { "" };
    let encrypted = tail.footer.encryption.as_ref().map(|encryption| encryption.variants.len().to_string());
    let known = [
        ("writer version", Some(tail.postscript.writer_version().to_string())),
        ("compression block", tail.framing.codec.map(|_| tail.framing.block_bytes.to_string())),
        ("row index stride", Some(tail.footer.row_index_stride().to_string())),
        ("calendar", Some(format!("{calendar}{assumed}"))),
        ("encrypted columns", encrypted),
    ];
    known.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// `DictionaryV2` as the specification's `DICTIONARY_V2`.
fn constant_name(kind: impl std::fmt::Debug) -> String {
    let name = format!("{kind:?}");
    let spell =
        |(index, c): (usize, char)| (index > 0 && c.is_uppercase()).then_some('_').into_iter().chain(c.to_uppercase());
    name.chars().enumerate().flat_map(spell).collect()
}

fn plain_bytes(column: &Column, stored: &ColumnStatistics) -> Option<u64> {
    let values = stored.number_of_values?;
    let (width, lengths) = match column.kind {
        TypeKind::Boolean => return Some(values.div_ceil(8)),
        TypeKind::Decimal if column.digits()?.0 <= NARROW_DECIMAL_DIGITS => (8, 0),
        _ => match column.field.data_type().primitive_width() {
            Some(width) => (width as u64, 0),
            None => (
                4,
                stored
                    .string_statistics
                    .as_ref()
                    .and_then(|own| own.sum)
                    .or(stored.binary_statistics.as_ref().and_then(|own| own.sum))?,
            ),
        },
    };
    values.checked_mul(width)?.checked_add(lengths.try_into().ok()?)
}

struct Describer<'a> {
    file: &'a Arc<OrcFile>,
    root: &'a Column,
    paths: Vec<(String, &'a Column)>,
    detail: Detail,
}

impl Describer<'_> {
    fn columns(&self, rows: u64, all: &[Option<ColumnStatistics>]) -> Vec<inspection::Column> {
        // How many values, NULL or not, each column has. Statistics count only those that are not.
        let mut slots = vec![None; self.file.tail.footer.types.len()];
        self.root.top_level().iter().for_each(|column| slots[column.id] = Some(rows));
        let describe = |(path, column): &(String, &Column)| {
            let stored =
                all.get(column.id).and_then(Option::as_ref).filter(|own| rows == 0 || !self.file.tail.is_blank(own));
            if column.kind == TypeKind::Struct {
                column
                    .children
                    .iter()
                    .for_each(|child| slots[child.id] = stored.and_then(|stored| stored.number_of_values));
            }
            let statistics = stored.map(|stored| self.statistics(stored, slots[column.id])).unwrap_or_default();
            inspection::Column {
                name: path.clone(),
                type_name: type_text(&column.field),
                plain_bytes: stored.and_then(|stored| plain_bytes(column, stored)),
                statistics,
                ..Default::default()
            }
        };
        self.paths.iter().map(describe).collect()
    }

    fn part(&self, number: usize, statistics: &[ColumnStatistics]) -> Result<Part> {
        let (place, stripe) = (&self.file.tail.footer.stripes[number], Stripe::open(self.file, number)?);
        let rows = place.number_of_rows();
        let mut columns = self.columns(rows, &statistics.iter().cloned().map(Some).collect::<Vec<_>>());
        for (described, (_, column)) in columns.iter_mut().zip(&self.paths) {
            let stored = stripe.column(column.id)?;
            self.describe_streams(described, stored);
            if self.detail >= Detail::Indexes {
                let is_top_level = self.root.top_level().iter().any(|top| top.id == column.id);
                described.index_entries = self.index_entries(&stripe, stored, Some(rows).filter(|_| is_top_level))?;
            }
        }
        Ok(Part {
            offset: place.offset(),
            bytes: place.index_length() + place.data_length() + place.footer_length(),
            index_bytes: place.index_length(),
            rows,
            properties: stripe.writer_zone.iter().map(|zone| ("writer zone".to_owned(), zone.clone())).collect(),
            columns,
        })
    }

    fn describe_streams(&self, described: &mut inspection::Column, stored: &StripeColumn) {
        let has = |kind| stored.stream(kind).is_some();
        let indexes = [
            ("row index", has(StreamKind::RowIndex)),
            ("bloom filter", has(StreamKind::BloomFilter) || has(StreamKind::BloomFilterUtf8)),
        ];
        described.indexes =
            indexes.into_iter().filter(|(_, present)| *present).map(|(name, _)| name.to_owned()).collect();
        described.encodings =
            EncodingKind::try_from(stored.encoding.kind.unwrap_or(0)).into_iter().map(constant_name).collect();
        described.bytes = Some(stored.streams.iter().map(|(_, range)| range.end - range.start).sum());
        for (kind, range) in stored.streams.iter().filter(|_| self.detail >= Detail::Pieces) {
            let entries =
                (*kind == StreamKind::DictionaryData).then(|| format!("{} entries", stored.encoding.dictionary_size()));
            let (offset, bytes) = (range.start, range.end - range.start);
            described.pieces.push(Piece {
                kind: constant_name(kind),
                offset,
                bytes,
                note: entries.unwrap_or_default(),
            });
        }
    }

    fn index_entries(&self, stripe: &Stripe, stored: &StripeColumn, rows: Option<u64>) -> Result<Vec<IndexEntry>> {
        let stride = u64::from(self.file.tail.footer.row_index_stride());
        let describe = |(group, entry): (u64, &proto::RowIndexEntry)| {
            let statistics = proto::decode(entry.statistics.clone().unwrap_or_default(), "a row index entry")?;
            let slots = rows.map(|rows| rows.saturating_sub(group * stride).min(stride));
            Ok(IndexEntry { first_row: group * stride, statistics: self.statistics(&statistics, slots) })
        };
        (0..).zip(&stripe.row_index(stored)?.entry).map(describe).collect()
    }

    fn statistics(&self, stored: &ColumnStatistics, slots: Option<u64>) -> Statistics {
        let values = stored.number_of_values;
        let nulls = slots.zip(values).and_then(|(slots, values)| slots.checked_sub(values));
        let [min, max, sum] = if values == Some(0) { Default::default() } else { self.bounds_and_sum(stored) };
        Statistics { values, nulls: nulls.or((stored.has_null == Some(false)).then_some(0)), min, max, sum }
    }

    fn bounds_and_sum(&self, stored: &ColumnStatistics) -> [Option<String>; 3] {
        fn spelled<T: std::fmt::Debug>(values: [Option<T>; 3]) -> [Option<String>; 3] {
            values.map(|value| value.map(|value| format!("{value:?}")))
        }
        let is_hybrid = self.file.calendar == Calendar::Hybrid;
        if let Some(integers) = &stored.int_statistics {
            spelled([integers.minimum, integers.maximum, integers.sum])
        } else if let Some(doubles) = &stored.double_statistics {
            // A lower bound of zero is stored as -0.0, to cover both zeros.
            spelled([doubles.minimum.map(|min| min + 0.0), doubles.maximum, doubles.sum])
        } else if let Some(decimals) = &stored.decimal_statistics {
            [decimals.minimum.clone(), decimals.maximum.clone(), decimals.sum.clone()]
        } else if let Some(strings) = &stored.string_statistics {
            let bounds = [
                strings.minimum.as_ref().or(strings.lower_bound.as_ref()),
                strings.maximum.as_ref().or(strings.upper_bound.as_ref()),
                None,
            ];
            bounds.map(|bound| bound.map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
        } else if let Some(dates) = &stored.date_statistics {
            let date = |days: i64| {
                spell::to_string(|out| spell::date(if is_hybrid { hybrid_to_proleptic(days) } else { days }, out))
            };
            [dates.minimum, dates.maximum, None].map(|days| Some(date(days?.into())))
        } else if let Some(times) = &stored.timestamp_statistics {
            let time = |millis: Option<i64>, nanos_plus_one: Option<i32>| {
                let (seconds, millis) = (millis?.div_euclid(1000), millis?.rem_euclid(1000) as u32);
                let nanos = millis * 1_000_000 + nanos_plus_one.map_or(0, |nanos| nanos.clamp(1, 1_000_000) as u32 - 1);
                Some(spell::to_string(|out| {
                    spell::timestamp(if is_hybrid { hybrid_seconds_to_proleptic(seconds) } else { seconds }, nanos, out)
                }))
            };
            [
                time(times.minimum_utc.or(times.minimum), times.minimum_nanos),
                time(times.maximum_utc.or(times.maximum), times.maximum_nanos),
                None,
            ]
        } else if let Some(&trues) = stored.bucket_statistics.as_ref().and_then(|booleans| booleans.count.first()) {
            [
                Some((trues == stored.number_of_values()).to_string()),
                Some((trues > 0).to_string()),
                Some(trues.to_string()),
            ]
        } else {
            Default::default()
        }
    }
}
