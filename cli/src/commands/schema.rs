use std::time::Instant;

use console::{Alignment, measure_text_width, pad_str};
use pilaster::{Result, type_text};

use crate::args::{SchemaArgs, Sink};
use crate::terminal::{self, escaped};

pub fn run(args: &SchemaArgs) -> Result<()> {
    let started = Instant::now();
    let (dataset, _) = args.read.open(&[&args.input], None, Sink::default())?;
    args.read.report(&dataset, 0, &dataset.warnings(), started);
    if args.ddl {
        return terminal::print(&dataset.hive_ddl()?);
    }
    let schema = dataset.schema();
    let names: Vec<String> = schema.fields().iter().map(|field| escaped(field.name())).collect();
    let width = names.iter().map(|name| measure_text_width(name)).max().unwrap_or(0).min(60);
    let lines = names.iter().zip(schema.fields()).map(|(name, field)| {
        format!("{}  {}", pad_str(name, width, Alignment::Left, None), escaped(&type_text(field)))
    });
    let lines: Vec<String> = lines.collect();
    if lines.is_empty() { Ok(()) } else { terminal::print(&lines.join("\n")) }
}
