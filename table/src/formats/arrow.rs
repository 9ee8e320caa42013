//! The Arrow IPC stream.

use std::io::Write;

use arrow_array::RecordBatch;
use arrow_ipc::writer::StreamEncoder;
use arrow_schema::SchemaRef;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::{Result, TableWriter};

pub(crate) fn writer(schema: SchemaRef) -> Box<dyn TableWriter> {
    Box::new(StreamWriter { schema, encoder: None })
}

struct StreamWriter {
    /// A stream has one schema, so the first batch's layouts become those of all.
    schema: SchemaRef,
    encoder: Option<StreamEncoder>,
}

impl StreamWriter {
    fn take_encoder(&mut self) -> Result<StreamEncoder> {
        Ok(self.encoder.take().map_or_else(|| StreamEncoder::try_new(&self.schema), Ok)?)
    }
}

impl TableWriter for StreamWriter {
    fn write(&mut self, batch: RecordBatch, out: &mut dyn Write) -> Result<()> {
        if self.encoder.is_none() {
            self.schema = batch.schema();
        }
        let batch = conform(&batch, &self.schema, Target::Exact)?;
        let encoder = self.take_encoder()?;
        Ok(self.encoder.insert(encoder).encode(&batch)?.iter().try_for_each(|buffer| out.write_all(buffer))?)
    }

    fn finish(&mut self, out: &mut dyn Write) -> Result<Vec<String>> {
        self.take_encoder()?.finish()?.iter().try_for_each(|buffer| out.write_all(buffer))?;
        Ok(Vec::new())
    }
}
