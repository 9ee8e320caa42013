//! Runs HiveQL and prints the answer as CSV: `cargo run -p pilaster --features sql --example hiveql`

use pilaster::sql::Session;
use pilaster::{Destination, Format, OutputOptions, TextFormat, Workers, Writer};

fn main() -> pilaster::Result<()> {
    let warehouse = tempfile::tempdir()?;
    let mut session = Session::open(warehouse.path(), &Default::default())?;
    session.sql("create table visits (page string) stored as orc")?;
    session.sql("insert into visits values ('home'), ('cart'), ('home')")?;
    let rows = session.sql("select page, count(*) as hits from visits group by page order by hits desc")?;

    let options = OutputOptions { format: Some(Format::Text(TextFormat::Csv)), ..Default::default() };
    let output = Destination::Stream(Box::new(std::io::stdout()));
    let mut writer = Writer::new(output, rows.schema(), &options, &Workers::shared()?)?;
    for batch in rows {
        writer.write(&batch?)?;
    }
    writer.finish().map(drop)
}
