//! `DESCRIBE` and `SHOW CREATE TABLE`.

use pilaster_hiveql::syntax::{PartitionSpec, TableName};
use pilaster_scan::Result;
use pilaster_scan::hive_type::{ddl_type_text, quoted};
use pilaster_table::catalog::{Column, Properties, Serde};
use pilaster_table::engine::{check_ddl_name, data_files, string_literal};

use super::Runner;
use crate::error::unknown;
use crate::rows::Rows;
use crate::storage::{class_of, format_of};
use crate::tables::Found;
use crate::types::Type;

type Line = [String; 3];

/// Hive pads each cell.
fn line(cells: [&str; 3]) -> Line {
    cells.map(|cell| format!("{cell:20}"))
}

fn column_line(column: &Column) -> Line {
    line([&column.name, &column.type_name, column.comment.as_deref().unwrap_or_default()])
}

fn section(title: &str) -> [Line; 2] {
    [line([""; 3]), line([title, "", ""])]
}

fn listed(title: &str, properties: &Properties) -> Vec<Line> {
    let lines = properties.iter().map(|(key, value)| line(["", key, &value.escape_debug().to_string()]));
    (!properties.is_empty()).then(|| line([title, "", ""])).into_iter().chain(lines).collect()
}

impl Runner<'_> {
    pub(super) fn describe(
        &self,
        name: &TableName,
        spec: &PartitionSpec,
        column: Option<&str>,
        detailed: bool,
    ) -> Result<Rows> {
        let found = self.tables.get(name)?;
        let (table, names) = (&found.table, ["col_name", "data_type", "comment"]);
        let partition =
            (!spec.is_empty()).then(|| found.partition(spec)).transpose()?.map(|position| &table.partitions[position]);
        let as_read = table
            .columns
            .iter()
            .zip(found.columns()?)
            .map(|(own, (_, ty))| Column { type_name: ty.to_string(), ..own.clone() });
        let columns: Vec<Column> = as_read.chain(table.partition_keys.iter().cloned()).collect();
        if let Some(name) = column {
            let own = columns
                .iter()
                .find(|own| own.name == name)
                .ok_or_else(|| unknown("column", name, columns.iter().map(|own| own.name.as_str())))?;
            return Ok(Rows::of_texts(names, [column_line(own)]));
        }
        let mut lines: Vec<Line> =
            columns.iter().take(if detailed { table.columns.len() } else { usize::MAX }).map(column_line).collect();
        if !table.partition_keys.is_empty() {
            lines.extend(section("# Partition Information").into_iter().chain([line([
                "# col_name",
                "data_type",
                "comment",
            ])]));
            lines.extend(table.partition_keys.iter().map(column_line));
        }
        if !detailed {
            return Ok(Rows::of_texts(names, lines));
        }
        let kind = if table.external { "EXTERNAL_TABLE" } else { "MANAGED_TABLE" };
        lines.extend(section("# Detailed Table Information"));
        lines.extend([
            line(["Database:", &found.database, ""]),
            line(["Table Type:", table.view.as_ref().map_or(kind, |_| "VIRTUAL_VIEW"), ""]),
        ]);
        lines.extend(listed("Table Parameters:", &table.properties));
        if let Some(view) = &table.view {
            lines.extend(
                section("# View Information")
                    .into_iter()
                    .chain(view.text.lines().map(|text| line(["View Original Text:", text, ""]))),
            );
            return Ok(Rows::of_texts(names, lines));
        }
        let (folder, storage) =
            (partition.map_or(Ok(found.folder()), |own| found.partition_folder(own))?, found.stored(partition).storage);
        let sizes: Vec<u64> =
            data_files(&folder)?.iter().filter_map(|file| Some(file.metadata().ok()?.len())).collect();
        let order = |(name, descends): &(String, bool)| format!("{name} {}", if *descends { "DESC" } else { "ASC" });
        let facts = [
            ("Location:", format!("file:{}", folder.display())),
            ("Files:", sizes.len().to_string()),
            ("Total Size:", sizes.iter().sum::<u64>().to_string()),
            ("Format:", format_of(storage.serde).to_string()),
            ("SerDe Library:", class_of(storage.serde).into()),
            ("Num Buckets:", table.clustering.as_ref().map_or("-1".into(), |own| own.buckets.to_string())),
            (
                "Bucket Columns:",
                format!("[{}]", table.clustering.as_ref().map(|own| own.columns.join(", ")).unwrap_or_default()),
            ),
            (
                "Sort Columns:",
                format!(
                    "[{}]",
                    table.clustering.iter().flat_map(|own| &own.sorted_by).map(order).collect::<Vec<_>>().join(", ")
                ),
            ),
        ];
        lines.extend(
            section("# Storage Information")
                .into_iter()
                .chain(facts.iter().map(|(name, value)| line([name, value, ""]))),
        );
        lines.extend(listed("Storage Desc Params:", &storage.properties));
        Ok(Rows::of_texts(names, lines))
    }

    pub(super) fn describe_database(&self, name: &str) -> Result<Rows> {
        let database = self.tables.database(name)?;
        let properties: Vec<String> = database.properties.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let location = format!("file:{}", self.tables.catalog.folder(&database.location).display());
        Ok(Rows::of_texts(
            ["db_name", "comment", "location", "parameters"],
            [[name.into(), database.comment.unwrap_or_default(), location, properties.join(", ")]],
        ))
    }
}

/// A statement that declares the table as it is, here or in Hive.
pub(super) fn declaration(found: &Found) -> Result<String> {
    let (table, name) = (&found.table, format!("{}.{}", quoted(&found.database), quoted(&found.name)));
    let joined = |names: &mut dyn Iterator<Item = String>| names.collect::<Vec<_>>().join(", ");
    for own in table.columns.iter().chain(&table.partition_keys) {
        check_ddl_name(&own.name).and_then(|()| check_ddl_name(&own.type_name))?;
    }
    if let Some(view) = &table.view {
        return Ok(format!(
            "CREATE VIEW {name} ({}) AS {}",
            joined(&mut table.columns.iter().map(|own| quoted(&own.name))),
            view.text
        ));
    }
    let column = |own: &Column| {
        let comment = own.comment.as_ref().map(|text| format!(" COMMENT {}", string_literal(text))).unwrap_or_default();
        Ok(format!("  {} {}{comment}", quoted(&own.name), ddl_type_text(&Type::parse(&own.type_name)?.field(""))))
    };
    let columns = |all: &[Column]| {
        all.iter().map(column).collect::<Result<Vec<_>>>().map(|own| format!("(\n{})", own.join(",\n")))
    };
    let pairs = |all: &Properties| {
        joined(&mut all.iter().map(|(key, value)| format!("{}={}", string_literal(key), string_literal(value))))
    };
    let mut lines = vec![format!(
        "CREATE {}TABLE {name} {}",
        if table.external { "EXTERNAL " } else { "" },
        columns(&table.columns)?
    )];
    if !table.partition_keys.is_empty() {
        lines.push(format!("PARTITIONED BY {}", columns(&table.partition_keys)?));
    }
    if let Some(own) = &table.clustering {
        let keys = joined(
            &mut own.sorted_by.iter().map(|(name, descends)| quoted(name) + if *descends { " DESC" } else { " ASC" }),
        );
        let sorted = if keys.is_empty() { keys } else { format!(" SORTED BY ({keys})") };
        lines.push(format!(
            "CLUSTERED BY ({}){sorted} INTO {} BUCKETS",
            joined(&mut own.columns.iter().map(|name| quoted(name))),
            own.buckets
        ));
    }
    let mut serde_properties = table.storage.properties.clone();
    // Hive 2 knows the key only in this spelling.
    serde_properties
        .extend(serde_properties.get("collection.delim").map(|own| ("colelction.delim".into(), own.clone())));
    lines.push(format!("ROW FORMAT SERDE {}", string_literal(class_of(table.storage.serde))));
    lines
        .extend((!serde_properties.is_empty()).then(|| format!("WITH SERDEPROPERTIES ({})", pairs(&serde_properties))));
    let format = match table.storage.serde {
        Serde::Orc => "ORC",
        Serde::Parquet => "PARQUET",
        _ => "TEXTFILE",
    };
    lines.extend([
        format!("STORED AS {format}"),
        format!("LOCATION {}", string_literal(&format!("file:{}", found.folder().display()))),
    ]);
    lines.extend((!table.properties.is_empty()).then(|| format!("TBLPROPERTIES ({})", pairs(&table.properties))));
    Ok(lines.join("\n"))
}
