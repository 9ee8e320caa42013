use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::ArgMatches;
use console::Style;
use pilaster::{Advice, AdviseOptions, Compat, Dataset, Result, Trial};

use crate::args::{self, AdviseArgs, Sink};
use crate::screen::Screen;
use crate::{note, progress, tables, terminal, units};

pub fn run(args: &AdviseArgs, given: &ArgMatches) -> Result<()> {
    let started = Instant::now();
    let (dataset, _) = args.read.open(&[&args.input], None, Sink::default())?;
    let options =
        AdviseOptions { format: args.to, compat: args.compat, sort_by: args.sort_by.clone(), goal: args.goal.into() };
    let advice = pilaster::advise(&dataset, &options, progress::bar(true))?;
    args.read.report(&dataset, advice.rows, &dataset.warnings(), started);
    advice.skipped.iter().for_each(|reason| note(&format!("warning: not tried: {reason}")));
    let command = convert_command(&advice.trials[advice.choice], args, &dataset, given);
    if args.json {
        #[derive(serde::Serialize)]
        struct WithCommand<'a> {
            #[serde(flatten)]
            advice: &'a Advice,
            command: &'a str,
        }
        return terminal::print_json(&WithCommand { advice: &advice, command: &command });
    }
    show(&advice, &command).print()
}

fn show(advice: &Advice, command: &str) -> Screen {
    let mut screen = Screen::default();
    let ratio_now = |bytes: u64| {
        format!("{} ({})", units::bytes(bytes), units::ratio(advice.text_bytes as f64 / bytes.max(1) as f64))
    };
    let facts = [
        (
            "rows",
            Some(format!("{}, of which {} were tried", units::count(advice.rows), units::count(advice.sampled_rows))),
        ),
        ("as CSV", Some(format!("{}, which ratios and speeds refer to", units::bytes(advice.text_bytes)))),
        ("now", advice.input_bytes.map(ratio_now)),
    ];
    screen.pairs(facts.into_iter().filter_map(|(key, value)| Some((key, value?))));

    let most = |figure: fn(&Trial) -> u64| advice.trials.iter().map(figure).max().unwrap_or(0);
    let (largest, best_write, best_read) =
        (most(|own| own.bytes), most(|own| own.write_speed), most(|own| own.read_speed));
    // Short bars, so that all three fit 80 cells.
    let speed =
        |speed: u64, best: u64| format!("{} {:<3}", units::count(speed / 1_000_000), tables::bar(speed, 4 * best));
    let rows = advice.trials.iter().enumerate().map(|(number, trial)| {
        let mark = if number == advice.choice { " *" } else { "" };
        let level = trial.level.map(|level| format!(" {level}")).unwrap_or_default();
        let order = if trial.sort_by.is_empty() { String::new() } else { format!(" by {}", trial.sort_by.join(",")) };
        vec![
            format!("{} {}{level}{order}{mark}", trial.format, trial.codec),
            format!("{} {:<4}", units::bytes(trial.bytes), tables::bar(trial.bytes, 3 * largest)),
            units::ratio(trial.ratio),
            speed(trial.write_speed, best_write),
            speed(trial.read_speed, best_read),
        ]
    });
    screen.wrapped_table(
        [("written as", false), ("size", true), ("ratio", true), ("write MB/s", true), ("read MB/s", true)],
        rows,
    );
    let choice = &advice.trials[advice.choice];
    let order = if choice.sort_by.is_empty() { "" } else { ", with the rows in a new order" };
    screen.text(&format!("* gives about {}{order}:", units::bytes(choice.bytes)));
    screen.line([(Style::new().bold(), command)]);
    screen.close_up();
    screen
}

/// The command that writes all rows as `trial` did, and keeps a table's layout.
fn convert_command(trial: &Trial, args: &AdviseArgs, dataset: &Dataset, given: &ArgMatches) -> String {
    let is_table = args.input.is_dir() || !dataset.partition_columns().is_empty();
    let path = |path: &Path| match path.to_string_lossy() {
        like_option if like_option.starts_with('-') && like_option.len() > 1 => format!("./{like_option}"),
        other => other.into_owned(),
    };
    let mut words = vec![
        "pilaster".into(),
        "convert".into(),
        path(&args.input),
        path(&free_name(&args.input, trial.format, is_table)),
    ];
    words.extend(args::reading_options(given));
    let mut add = |option: &str, value: Option<String>| {
        words.extend(value.into_iter().flat_map(|value| [option.to_owned(), value]))
    };
    let list = |names: &[String]| Some(names.join(",")).filter(|list| !list.is_empty());
    add("--to", is_table.then(|| trial.format.into()));
    add("--partition-by", list(dataset.partition_columns()));
    if let Some(buckets) = dataset.bucketing().filter(|_| is_table && args.read.buckets.bucketing().is_none()) {
        add("--bucket-by", list(&buckets.columns));
        add("--buckets", Some(buckets.count.to_string()));
        add("--bucketing-version", buckets.version.map(|version| version.to_string()));
    }
    add("--compat", (args.compat != Compat::Default).then(|| format!("{:?}", args.compat).to_lowercase()));
    add("--codec", Some(trial.codec.clone()));
    add("--level", trial.level.map(|level| level.to_string()));
    add("--sort-by", list(&trial.sort_by));
    if is_table {
        words[3].push('/');
    }
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// A name beside the input that nothing has yet.
fn free_name(input: &Path, format: &str, is_table: bool) -> PathBuf {
    let stem = input.file_name().map(|name| name.to_string_lossy()).filter(|_| input.exists());
    let stem =
        stem.as_deref().and_then(|name| name.split('.').next()).filter(|stem| !stem.is_empty() && !stem.contains('='));
    let (folder, stem) = stem.map_or((Path::new(""), "out"), |stem| (input.parent().unwrap_or(input), stem));
    let extension = if is_table { String::new() } else { format!(".{format}") };
    let numbered = (1..).map(|number| if number == 1 { String::new() } else { format!("-{number}") });
    numbered
        .map(|number| folder.join(format!("{stem}{number}{extension}")))
        .find(|path| !path.exists())
        .unwrap_or_default()
}

/// `word` as a shell reads it back. Control characters are written as `$'\001'`, which every usual shell takes.
fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./,=:".contains(c)) {
        return word.to_owned();
    }
    let spell = |c: char| match c {
        '\'' => r"'\''".to_owned(),
        _ if terminal::steers_terminal(c) => c.to_string().bytes().map(|byte| format!(r"'$'\{byte:03o}''")).collect(),
        _ => c.to_string(),
    };
    format!("'{}'", word.chars().map(spell).collect::<String>())
}
