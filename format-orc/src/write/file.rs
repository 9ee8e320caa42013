//! Lays stripes end to end, and writes the tail.

use std::io::Write;
use std::sync::Arc;

use pilaster_scan::calendar::Calendar;
use pilaster_scan::{PartAppender, Result, UserMetadata};
use prost::Message;

use super::statistics::Statistics;
use super::{EncodedStripe, Settings, StoredStripe};
use crate::proto::{self, Footer, KeyValue, Metadata, PostScript, StripeInformation, StripeStatistics};
use crate::schema::Column;
use crate::{MAGIC, WRITER_ID};

/// Writers other than Java's count their versions from 6.
const WRITER_VERSION: u32 = 6;

/// Puts encoded stripes into a file in order, and ends it with the footer.
#[derive(Clone)]
pub struct StripeAppender {
    pub(super) settings: Arc<Settings>,
    user_metadata: UserMetadata,
    written: u64,
    stripes: Vec<StripeInformation>,
    /// An encoded `Metadata`. Messages of one stripe each add up to the message of all.
    stripe_statistics: Vec<u8>,
    file_statistics: Vec<Statistics>,
    is_in_utc: bool,
}

impl StripeAppender {
    pub(super) fn new(settings: Arc<Settings>, user_metadata: UserMetadata) -> Self {
        let file_statistics = vec![Statistics::default(); settings.root.flattened().len()];
        Self {
            settings,
            user_metadata,
            written: 0,
            stripes: Vec::new(),
            stripe_statistics: Vec::new(),
            file_statistics,
            is_in_utc: true,
        }
    }

    /// Writes `chunks`, after the magic if they are the first. Returns their offset and their length.
    fn write(&mut self, chunks: &[Vec<u8>], out: &mut dyn Write) -> Result<(u64, u64)> {
        if self.written == 0 {
            out.write_all(MAGIC)?;
            self.written = MAGIC.len() as u64;
        }
        chunks.iter().try_for_each(|chunk| out.write_all(chunk))?;
        let length = chunks.iter().map(|chunk| chunk.len() as u64).sum();
        self.written += length;
        Ok((self.written - length, length))
    }

    fn record(&mut self, offset: u64, information: StripeInformation, statistics: &[Statistics]) {
        self.stripes.push(StripeInformation { offset: Some(offset), ..information });
        let col_stats = statistics.iter().map(|column| column.to_message(self.settings.is_legacy)).collect();
        self.stripe_statistics.extend(Metadata { stripe_stats: vec![StripeStatistics { col_stats }] }.encode_to_vec());
        self.file_statistics.iter_mut().zip(statistics).for_each(|(file, stripe)| file.merge(stripe));
    }

    /// Makes room for a stripe of another file. The caller must write its [`StoredStripe::bytes`] to `out` next.
    pub fn append_stored(&mut self, stripe: &StoredStripe, out: &mut dyn Write) -> Result<()> {
        let (offset, _) = self.write(&[], out)?;
        self.written += stripe.bytes().end - stripe.bytes().start;
        self.record(offset, stripe.information.clone(), &stripe.statistics);
        Ok(())
    }

    fn footer(&mut self, content_length: u64) -> Footer {
        let settings = &self.settings;
        let pair = |(key, value): (String, Vec<u8>)| KeyValue { key: Some(key), value: Some(value.into()) };
        let stated = |statistics: &Statistics| statistics.to_message(settings.is_legacy).encode_to_vec().into();
        Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(content_length),
            number_of_rows: Some(self.stripes.iter().map(StripeInformation::number_of_rows).sum()),
            stripes: std::mem::take(&mut self.stripes),
            types: settings.root.flattened().into_iter().map(Column::to_type).collect(),
            metadata: self.user_metadata.drain(..).map(pair).collect(),
            statistics: self.file_statistics.iter().map(stated).collect(),
            row_index_stride: Some(settings.stride as u32),
            writer: Some(WRITER_ID),
            encryption: None,
            calendar: Some(if settings.calendar() == Calendar::Hybrid {
                proto::HYBRID_CALENDAR
            } else {
                proto::PROLEPTIC_CALENDAR
            }),
            software_version: Some(concat!("Pilaster ", env!("CARGO_PKG_VERSION")).into()),
        }
    }
}

impl PartAppender for StripeAppender {
    type Part = EncodedStripe;

    fn append(&mut self, stripe: EncodedStripe, out: &mut dyn Write) -> Result<()> {
        let (offset, _) = self.write(&stripe.chunks, out)?;
        self.is_in_utc &= stripe.is_in_utc;
        self.record(offset, stripe.information, &stripe.statistics);
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> Result<()> {
        let settings = self.settings.clone();
        let stripe_statistics = settings.store_bytes(std::mem::take(&mut self.stripe_statistics))?;
        let (content_length, metadata_length) = self.write(&stripe_statistics, out)?;
        let footer = settings.store_message(&self.footer(content_length))?;
        let postscript = PostScript {
            footer_length: Some(self.write(&footer, out)?.1),
            compression: Some(settings.framing.codec_number()),
            compression_block_size: Some(settings.framing.block_bytes as u64),
            version: vec![0, 12],
            metadata_length: Some(metadata_length),
            writer_version: Some(WRITER_VERSION),
            magic: Some(MAGIC.into()),
        };
        let mut end = postscript.encode_to_vec();
        end.push(end.len() as u8);
        Ok(out.write_all(&end)?)
    }

    fn warnings(&self) -> Vec<String> {
        let warning = "a timestamp has a fraction in the last second before 1970. It is stored exactly, and Hive and Spark \
                       read it so, but pyarrow shows it one second off";
        (!self.is_in_utc).then(|| warning.to_owned()).into_iter().collect()
    }
}
