use std::time::Instant;

use pilaster::Result;

use crate::args::{CountArgs, Sink};
use crate::{progress, terminal};

pub fn run(args: &CountArgs) -> Result<()> {
    let started = Instant::now();
    let (dataset, scan, _) = args.read.open_filtered(&args.inputs, (&args.filter, None), Sink::default(), Ok)?;
    let rows = progress::while_reading(&dataset, || scan.count())?;
    terminal::print(&rows.to_string())?;
    args.read.report(&dataset, rows, &dataset.warnings(), started);
    Ok(())
}
