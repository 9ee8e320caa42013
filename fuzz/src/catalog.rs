//! Any bytes as each file of a catalog, and as a table's properties.

use std::fs;
use std::path::Path;

use pilaster_scan::Result;
use pilaster_scan::hive_type::{parse_schema, schema_text};
use pilaster_scan::predicate::col;
use pilaster_table::catalog::Catalog;
use pilaster_table::{Dataset, Inputs, ReadOptions};

use crate::choices::Choices;

const FILES: [&str; 5] = [
    ".pilaster-catalog/default.t.table.json",
    ".pilaster-catalog/default.database.json",
    ".pilaster-catalog/journal.json",
    ".pilaster-catalog/version",
    "t/_pilaster.json",
];

/// The file, and then its content.
pub fn catalog(input: &[u8]) {
    let mut choices = Choices(input);
    let (name, content) = (choices.pick(&FILES), choices.0);
    // A journal is carried out, so none of its paths may lead out of the temporary folder.
    let may_lead_out = content.contains(&b'\\') || content.windows(2).any(|pair| pair == b".." || pair == b"\"/");
    if name.ends_with("journal.json") && may_lead_out {
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let warehouse = home.path().join("warehouse");
    let files: [(&str, &[u8]); 3] =
        [(FILES[3], b"pilaster catalog 1\n"), ("t/p=1/000000_0", b"1\x01a\n2\x01b\n"), (name, content)];
    for (name, content) in files {
        let path = warehouse.join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
    }
    drop(if name.starts_with("t/") { read_table(&warehouse.join("t")) } else { read_entries(&warehouse) });
}

fn read_entries(warehouse: &Path) -> Result<()> {
    let catalog = Catalog::new(warehouse)?;
    let entries = catalog.read()?;
    drop((entries.databases()?, entries.database("default")?, entries.tables("default")?));
    let Some(table) = entries.table("default", "t")? else { return Ok(()) };
    assert_eq!(table, serde_json::from_str(&serde_json::to_string(&table).unwrap()).unwrap());
    for column in table.columns.iter().chain(&table.partition_keys) {
        let schema = parse_schema(&format!("c {}", column.type_name))?;
        assert_eq!(parse_schema(&schema_text(&schema)).unwrap(), schema);
    }
    Ok(())
}

fn read_table(folder: &Path) -> Result<()> {
    let dataset = Dataset::open(Inputs::find(&[folder], None)?, &ReadOptions::default())?;
    dataset.scan().batches()?.try_for_each(|batch| batch.map(drop))?;
    dataset.scan().filter(col("id").eq(1))?.count().map(drop)
}
