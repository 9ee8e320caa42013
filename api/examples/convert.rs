//! Converts any input to any output: `cargo run -p pilaster --example convert logs.csv logs.orc`

fn main() -> pilaster::Result<()> {
    let [input, output] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err(pilaster::Error::invalid_argument("give an input and an output"));
    };
    let summary = pilaster::convert(input, output)?;
    println!("{} rows in {} bytes", summary.rows, summary.bytes_written);
    Ok(())
}
