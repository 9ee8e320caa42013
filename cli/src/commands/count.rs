use std::time::Instant;

use pilaster::Result;

use crate::args::CountArgs;
use crate::terminal;

pub fn run(args: &CountArgs) -> Result<()> {
    let started = Instant::now();
    let (dataset, _) = args.read.open(&args.inputs, None)?;
    let rows = args.filter.apply(args.read.scan(&dataset))?.count()?;
    terminal::print(&rows.to_string())?;
    args.read.report(&dataset, rows, &dataset.warnings(), started);
    Ok(())
}
