//! Writes batches to ORC, then streams back the rows that pass a filter: `cargo run -p pilaster --example write_and_filter`

use std::sync::Arc;

use pilaster::arrow_array::cast::AsArray;
use pilaster::arrow_array::{ArrayRef, Int64Array, StringArray};
use pilaster::{RecordBatch, ScanStats, Step, col};

fn main() -> pilaster::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("visits.orc");

    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..100_000));
    let pages: ArrayRef = Arc::new(StringArray::from_iter_values((0..100_000).map(|id| format!("/page/{}", id % 7))));
    let batch = RecordBatch::try_from_iter([("id", ids), ("page", pages)])?;
    let mut writer = pilaster::write(&path, batch.schema(), &Default::default())?;
    writer.write(&batch)?;
    println!("wrote {} bytes", writer.finish()?.bytes_written);

    let stats = ScanStats::default();
    let scan = pilaster::open(&path)?.scan().columns(&["page"])?.filter(col("id").between(50_000, 50_002))?;
    for batch in scan.with_stats(&stats).batches()? {
        batch?.column(0).as_string::<i32>().iter().flatten().for_each(|page| println!("{page}"));
    }
    println!("the index skipped {} rows", stats.skipped(Step::Index).rows);
    Ok(())
}
