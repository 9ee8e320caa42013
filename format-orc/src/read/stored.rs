//! A file's stripes as they are stored, for copying into another file.

use pilaster_scan::Result;
use pilaster_scan::calendar::Calendar;

use super::OrcReader;
use super::tail::{CPP, JAVA};
use super::trust::Trust;
use crate::WRITER_ID;
use crate::compression::Framing;
use crate::proto::{self, ColumnStatistics, StreamKind, StripeFooter, StripeInformation, Type, TypeKind};

/// Stripes that mean the same under Pilaster's name as under their writer's, with what they depend on.
pub struct Portable<'a> {
    pub types: &'a [Type],
    pub framing: Framing,
    pub stride: usize,
    /// Not given if no column has dates.
    pub calendar: Option<Calendar>,
    pub stripes: Vec<(StripeInformation, Vec<ColumnStatistics>)>,
}

impl OrcReader {
    /// Readers work around a writer's faults by the name in the footer, so stripes with any such fault cannot move.
    pub(crate) fn portable_stripes(&self) -> Result<Option<Portable<'_>>> {
        let (file, tail) = (&self.file, &self.file.tail);
        let has = |kinds: &[TypeKind]| tail.footer.types.iter().any(|column| kinds.contains(&column.kind()));
        let has_timestamps = has(&[TypeKind::Timestamp, TypeKind::TimestampInstant]);
        let (writer, version) = (tail.footer.writer(), tail.postscript.writer_version());
        let trust = Trust::new(tail, file.calendar);
        let has_sound_statistics = match (writer, version) {
            (WRITER_ID, _) | (JAVA, 7..) => true,
            (CPP, _) => !trust.is_cpp_before(if has(&[TypeKind::Byte]) { [2, 1, 0] } else { [1, 7, 5] }),
            (JAVA, 6) => !has(&[TypeKind::Decimal]),
            (JAVA, 4 | 5) => !has_timestamps,
            _ => false,
        };
        if !has_sound_statistics || tail.postscript.version != [0, 12] || tail.footer.encryption.is_some() {
            return Ok(None);
        }
        let has_sound_filters = writer == WRITER_ID || writer == JAVA && version >= 6;
        for stripe in tail.footer.stripes.iter().filter(|_| has_timestamps || !has_sound_filters) {
            let start = stripe.offset() + stripe.index_length() + stripe.data_length();
            let footer: StripeFooter = file.read_message(start..start + stripe.footer_length(), "a stripe footer")?;
            let is_filter = |kind| matches!(kind, StreamKind::BloomFilter | StreamKind::BloomFilterUtf8);
            let has_sound_zone = writer == WRITER_ID || matches!(footer.writer_timezone(), "UTC" | "GMT");
            if has_timestamps && !has_sound_zone
                || !has_sound_filters && footer.streams.iter().any(|stream| is_filter(stream.kind()))
            {
                return Ok(None);
            }
        }
        let statistics = file.read_metadata::<proto::Metadata>()?.stripe_stats;
        Ok((statistics.len() == tail.footer.stripes.len()).then(|| Portable {
            types: &tail.footer.types,
            framing: tail.framing,
            stride: tail.footer.row_index_stride() as usize,
            calendar: (has_timestamps || has(&[TypeKind::Date])).then_some(file.calendar),
            stripes: tail.footer.stripes.iter().cloned().zip(statistics.into_iter().map(|s| s.col_stats)).collect(),
        }))
    }
}
