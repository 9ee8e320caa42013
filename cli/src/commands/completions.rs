use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use pilaster::Result;

use crate::args::Command;
use crate::terminal;

pub fn run(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut with_choices(Command::command()), "pilaster", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())
}

/// The library parses these options, with more spellings than are worth offering.
fn with_choices(command: clap::Command) -> clap::Command {
    let offer = |arg: Arg| {
        let choices = match arg.get_id().as_str() {
            "from" => "orc parquet csv tsv hive jsonl",
            "to" => "orc parquet csv tsv hive jsonl arrow",
            "codec" => "none zstd zlib gzip snappy lz4 brotli bzip2",
            "compat" => "legacy default latest",
            "calendar" => "hybrid proleptic",
            "timestamp_unit" => "s ms us ns",
            _ => return arg,
        };
        arg.value_parser(PossibleValuesParser::new(choices.split(' ')))
    };
    command.mut_args(offer).mut_subcommands(with_choices)
}
