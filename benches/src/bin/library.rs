//! Does the race's jobs through the `pilaster` crate, and prints the seconds that each took.

use std::hint::black_box;
use std::io::stdout;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_ipc::writer::StreamWriter;
use clap::{Args, Parser};
use pilaster::{Compression, Dataset, Destination, Inputs, OutputOptions, ReadOptions, Scan};
use pilaster_benches::{Result, print_time};

#[derive(Parser)]
enum Job {
    /// Parses the footer into a schema.
    Open(Input),
    /// Decodes every row into plain Arrow arrays.
    Read {
        #[command(flatten)]
        input: Input,
        /// Prints the rows as an Arrow IPC stream instead of the time.
        #[arg(long)]
        print: bool,
    },
    /// Writes rows that are in memory already.
    Write {
        #[command(flatten)]
        input: Input,
        output: PathBuf,
    },
    Convert {
        #[command(flatten)]
        input: Input,
        output: PathBuf,
        #[arg(long)]
        codec: Option<Compression>,
    },
}

#[derive(Args)]
struct Input {
    path: PathBuf,
    #[arg(long)]
    schema: Option<String>,
    #[arg(long = "where")]
    condition: Option<String>,
    #[arg(long, value_delimiter = ',')]
    columns: Vec<String>,
}

impl Input {
    fn open(&self) -> Result<Dataset> {
        let schema = self.schema.as_deref().map(pilaster::parse_schema).transpose()?.map(Arc::new);
        Ok(Dataset::open(Inputs::find(&[&self.path], None)?, &ReadOptions { schema, ..ReadOptions::default() })?)
    }

    fn scan(&self) -> Result<Scan> {
        let predicate = self.condition.as_deref().map(pilaster::parse_predicate).transpose()?;
        let scan = predicate.into_iter().try_fold(self.open()?.scan(), Scan::filter)?;
        Ok(if self.columns.is_empty() { scan } else { scan.columns(&self.columns)? })
    }

    fn read(&self) -> Result<()> {
        for batch in self.scan()?.batches()? {
            black_box(batch?);
        }
        Ok(())
    }

    fn print(&self) -> Result<()> {
        let batches = self.scan()?.batches()?;
        let mut out = StreamWriter::try_new_buffered(stdout(), &batches.schema())?;
        for batch in batches {
            out.write(&batch?)?;
        }
        Ok(out.finish()?)
    }
}

fn main() -> Result<()> {
    match Job::parse() {
        Job::Open(input) => print_time(|| input.open().map(|dataset| (dataset.schema(), dataset))),
        Job::Read { input, print: true } => input.print(),
        Job::Read { input, print: false } => print_time(|| input.read()),
        Job::Write { input, output } => {
            let batches = input.scan()?.batches()?;
            let (schema, batches) = (batches.schema(), batches.collect::<pilaster::Result<Vec<_>>>()?);
            print_time(|| {
                let mut writer = pilaster::write(output, schema, &OutputOptions::default())?;
                batches.iter().try_for_each(|batch| writer.write(batch))?;
                Ok(writer.finish()?)
            })
        }
        Job::Convert { input, output, codec } => {
            let mut options = OutputOptions::default();
            options.write.compression = codec;
            print_time(|| Ok(input.open()?.scan().write(Destination::file(output), &options, |_| {})?))
        }
    }
}
