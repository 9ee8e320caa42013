//! The `CREATE EXTERNAL TABLE` that lets Hive read a dataset where it lies.

use std::collections::HashSet;

use arrow_schema::{DataType, FieldRef};
use pilaster_scan::hive_type::{ddl_type_text, quoted, type_text};
use pilaster_scan::types::{child_fields, find_field, hive_equivalent, union_variants};
use pilaster_scan::{Error, Result, SortKey};

use crate::Dataset;
use crate::dataset::has_name;
use crate::folder::placement::Sample;

impl Dataset {
    /// A statement that Hive accepts. Its location is the folder of the inputs, since Hive reads whole folders.
    pub fn hive_ddl(&self) -> Result<String> {
        let member = self.members.first().filter(|member| member.size.is_some() && !self.schema.fields().is_empty());
        let member = member.ok_or_else(|| Error::invalid_argument("a table needs files that have columns"))?;
        let mut storage = member.hive_storage.clone().map_err(|error| error.in_file(&member.name))?;
        let path = std::fs::canonicalize(std::path::Path::new(".").join(&self.search.root))?;
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let stem = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = stem.split('.').next().unwrap_or_default();
        let table: String = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();

        let fields = self.schema.fields();
        let stored = fields.iter().filter(|field| !has_name(&self.partition_keys, field.name()));
        let mut lines =
            vec![format!("CREATE EXTERNAL TABLE {} {}", quoted(&format!("{table:t<1}")), column_list(stored)?)];
        if !self.partition_keys.is_empty() {
            let keys = self.partition_keys.iter().filter_map(|key| Some(&fields[find_field(fields, key)?]));
            lines.push(format!("PARTITIONED BY {}", column_list(keys)?));
        }
        if let Some(bucketing) = self.bucketing() {
            let version = Sample::of(self)?.confirm(bucketing)?.version.unwrap_or(1);
            let columns: Vec<String> = bucketing.columns.iter().map(|name| quoted(name)).collect();
            let key = |key: SortKey| {
                check_ddl_name(&key.column)
                    .map(|()| quoted(&key.column) + if key.descending { " DESC" } else { " ASC" })
            };
            let keys =
                self.properties.iter().flat_map(|table| table.sorted_by()).map(key).collect::<Result<Vec<_>>>()?;
            let sorted = if keys.is_empty() { String::new() } else { format!(" SORTED BY ({})", keys.join(", ")) };
            lines.push(format!("CLUSTERED BY ({}){sorted} INTO {} BUCKETS", columns.join(", "), bucketing.count));
            storage.properties.push(("bucketing_version".into(), version.to_string()));
        }
        lines.push(storage.clauses);
        lines.push(format!("LOCATION {}", string_literal(&folder.to_string_lossy())));
        if !storage.properties.is_empty() {
            let pair = |(key, value): &(String, String)| format!("{}={}", string_literal(key), string_literal(value));
            lines.push(format!(
                "TBLPROPERTIES ({})",
                storage.properties.iter().map(pair).collect::<Vec<_>>().join(", ")
            ));
        }
        Ok(lines.join("\n") + ";")
    }
}

fn column_list<'a>(fields: impl Iterator<Item = &'a FieldRef>) -> Result<String> {
    let fields: Vec<&FieldRef> = fields.collect();
    check_fields(&fields)?;
    let columns: Vec<String> =
        fields.iter().map(|field| format!("  {} {}", quoted(field.name()), ddl_type_text(field))).collect();
    Ok(format!("(\n{}\n)", columns.join(",\n")))
}

fn check_fields(fields: &[&FieldRef]) -> Result<()> {
    let mut seen = HashSet::new();
    for field in fields {
        let refuse = |why: String| Err(Error::unsupported(why).in_column(field.name()));
        check_ddl_name(field.name())?;
        // Hive's metastore refuses these.
        if field.name().contains(['.', ':', ',', '<', '>']) {
            return refuse("Hive does not accept this name".into());
        }
        if !seen.insert(field.name().to_lowercase()) {
            return refuse("Hive ignores case, so it would see this name twice".into());
        }
        let inner = match field.data_type() {
            DataType::Union(variants, _) => union_variants(variants).map(|(_, variant)| variant).collect(),
            nested if nested.is_nested() => child_fields(nested),
            leaf if hive_equivalent(leaf).as_ref() == Some(leaf) => continue,
            _ => {
                return refuse(format!(
                    "Hive has no type for {}; convert with --compat legacy first",
                    type_text(field)
                ));
            }
        };
        check_fields(&inner).map_err(|error| error.in_column(field.name()))?;
    }
    Ok(())
}

/// Refuses a name that backticks cannot keep from changing a script. Hive's command line cuts at `;`, drops lines that
/// look like comments and puts variables in before it parses anything.
pub fn check_ddl_name(name: &str) -> Result<()> {
    if name.contains(|c: char| c.is_control() || c == ';') || name.contains("${") {
        return Err(Error::unsupported("Hive does not accept this name").in_column(name));
    }
    Ok(())
}

/// `text` in single quotes, with octal escapes for whatever could end the literal or the statement.
pub fn string_literal(text: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_control() || "'\"\\;$".contains(c) { format!("\\{:03o}", c as u32) } else { c.to_string() }
    };
    format!("'{}'", text.chars().map(spell).collect::<String>())
}
