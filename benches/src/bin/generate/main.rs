//! Prints a benchmark table as CSV with a header. The same arguments always give the same bytes.

mod logs;
mod shapes;

use std::io::{self, BufWriter, Write};

use clap::{Parser, ValueEnum};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use tpchgen::csv::LineItemCsv;
use tpchgen::generators::LineItemGenerator;

type Random = Xoshiro256PlusPlus;

const LINEITEM_SCHEMA: &str = "l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber int, \
    l_quantity decimal(15,2), l_extendedprice decimal(15,2), l_discount decimal(15,2), l_tax decimal(15,2), \
    l_returnflag string, l_linestatus string, l_shipdate date, l_commitdate date, l_receiptdate date, \
    l_shipinstruct string, l_shipmode string, l_comment string";

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// TPC-H's largest table: 6 million rows.
    Lineitem,
    /// 20 million rows of four integers.
    Weblog,
    /// 3 million rows of five strings.
    Searchlog,
    /// 2 million rows of sensor readings.
    Floats,
    /// 20,000 rows of 1,000 columns.
    Wide,
    /// 1 million rows with every field quoted, and commas, quotes and newlines inside.
    Quoted,
}

/// Prints a benchmark table as CSV with a header.
#[derive(Parser)]
struct Arguments {
    table: Table,
    /// Multiplies the number of rows.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Prints the table's columns and Hive types instead.
    #[arg(long)]
    schema: bool,
}

impl Table {
    fn schema(self) -> String {
        match self {
            Self::Lineitem => LINEITEM_SCHEMA.into(),
            Self::Weblog => logs::WEBLOG_SCHEMA.into(),
            Self::Searchlog => logs::SEARCHLOG_SCHEMA.into(),
            Self::Floats => shapes::FLOATS_SCHEMA.into(),
            Self::Wide => shapes::wide_schema(),
            Self::Quoted => shapes::QUOTED_SCHEMA.into(),
        }
    }

    fn write(self, scale: f64, out: &mut impl Write) -> io::Result<()> {
        let schema = self.schema();
        let names: Vec<&str> = schema.split(", ").filter_map(|column| column.split(' ').next()).collect();
        writeln!(out, "{}", names.join(","))?;
        let random = &mut Random::seed_from_u64(1);
        let rows = |at_scale_one: f64| (at_scale_one * scale).round() as u64;
        match self {
            Self::Lineitem => LineItemGenerator::new(scale, 1, 1)
                .iter()
                .try_for_each(|item| writeln!(out, "{}", LineItemCsv::new(item))),
            Self::Weblog => logs::weblog(rows(20e6), random, out),
            Self::Searchlog => logs::searchlog(rows(3e6), random, out),
            Self::Floats => shapes::floats(rows(2e6), random, out),
            Self::Wide => shapes::wide(rows(20e3), random, out),
            Self::Quoted => shapes::quoted(rows(1e6), random, out),
        }
    }
}

/// Draws numbers below `count`, the lowest most often.
fn skewed(count: usize, exponent: f64) -> impl Fn(&mut Random) -> usize {
    let zipf = rand_distr::Zipf::new(count as f64, exponent).expect("the count and exponent are positive");
    move |random| rand_distr::Distribution::sample(&zipf, random) as usize - 1
}

/// A made-up word of the given number of syllables.
fn word(syllables: usize, random: &mut Random) -> String {
    use rand::RngExt;
    let mut letter = |letters: &[u8]| char::from(letters[random.random_range(0..letters.len())]);
    (0..syllables).flat_map(|_| [letter(b"bcdfghjklmnpqrstwxyz"), letter(b"aeiou")]).collect()
}

fn main() -> io::Result<()> {
    let arguments = Arguments::parse();
    let mut out = BufWriter::with_capacity(1 << 20, io::stdout().lock());
    if arguments.schema {
        writeln!(out, "{}", arguments.table.schema())?;
    } else {
        arguments.table.write(arguments.scale, &mut out)?;
    }
    out.flush()
}
