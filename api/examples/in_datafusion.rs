//! Queries ORC from a plain DataFusion program: `cargo run -p pilaster --features sql --example in_datafusion`

use pilaster::sql::datafusion::prelude::{SessionContext, col, lit};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let (csv, orc) = (folder.path().join("visits.csv"), folder.path().join("visits.orc"));
    std::fs::write(&csv, "id,page\n1,home\n2,cart\n")?;
    pilaster::convert(&csv, &orc)?;

    let context = SessionContext::new();
    pilaster::sql::register_files(&context, "visits", &orc)?;
    let query = async { context.table("visits").await?.filter(col("id").gt(lit(1)))?.show().await };
    Ok(tokio::runtime::Runtime::new()?.block_on(query)?)
}
