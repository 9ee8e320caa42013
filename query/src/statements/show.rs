//! `SHOW`, and `SET` without a value.

use pilaster_hiveql::syntax::{Show, TableName};
use pilaster_scan::Result;

use super::Runner;
use crate::error::wrong;
use crate::functions::{self, regexp::Pattern};
use crate::rows::Rows;

/// The names that match a pattern in which `*` is any text and `|` divides choices.
fn matching(name: &str, mut names: Vec<String>, like: Option<&str>) -> Result<Rows> {
    if let Some(like) = like {
        let choices: Vec<String> = like
            .split('|')
            .map(|own| {
                fancy_regex::escape(own.trim())
                    .replace(r"\*", ".*")
                    .replace('%', ".*")
                    .replace(r"\.", ".")
                    .replace("..*", ".*")
            })
            .collect();
        let pattern = Pattern::new(&format!("(?i)^(?:{})$", choices.join("|")))?;
        names.retain(|own| matches!(pattern.groups(own, 0), Ok(Some(_))));
    }
    Ok(Rows::of_lines(name, names))
}

impl Runner<'_> {
    pub(super) fn show(&self, show: &Show) -> Result<Rows> {
        Ok(match show {
            Show::Databases { like } => {
                matching("database_name", self.tables.catalog.read()?.databases()?, like.as_deref())?
            }
            Show::Functions { like } => {
                matching("tab_name", functions::names().into_iter().map(str::to_owned).collect(), like.as_deref())?
            }
            Show::Tables { database, like, only_views } => {
                let (database, mut names) = (database.as_ref().unwrap_or(&self.tables.database), Vec::new());
                for name in self.tables.database(database).and_then(|_| self.tables.all_in(database))? {
                    let table = TableName { database: Some(database.clone()), name, at: (1, 1) };
                    if !only_views || self.tables.find(&table)?.is_some_and(|own| own.table.view.is_some()) {
                        names.push(table.name);
                    }
                }
                matching("tab_name", names, like.as_deref())?
            }
            Show::Partitions { table, partition } => {
                let found = self.tables.get(table)?;
                if found.table.partition_keys.is_empty() {
                    return wrong(format!("`{}` has no partitions", found.name));
                }
                let name = |position: usize| {
                    found.partition_name(&found.table.partitions[position].values).map(|own| own.display().to_string())
                };
                Rows::of_lines(
                    "partition",
                    found.partitions_like(partition)?.into_iter().map(name).collect::<Result<Vec<_>>>()?,
                )
            }
            Show::Columns(table) => {
                let table = self.tables.get(table)?.table;
                Rows::of_lines(
                    "field",
                    table.columns.iter().chain(&table.partition_keys).map(|own| format!("{:20}", own.name)),
                )
            }
            Show::Properties { table, key } => {
                let found = self.tables.get(table)?;
                let mut properties = found.table.properties.clone();
                properties.extend(found.table.external.then(|| ("EXTERNAL".into(), "TRUE".into())));
                let missing = |key| format!("Table {} does not have property: {key}", found.full_name());
                let lines = match key {
                    Some(key) => vec![[properties.remove(key).unwrap_or_else(|| missing(key)), " ".into()]],
                    None => properties.into_iter().map(<[String; 2]>::from).collect(),
                };
                Rows::of_texts(["prpt_name", "prpt_value"], lines)
            }
            Show::CreateTable(table) => Rows::of_lines(
                "createtab_stmt",
                super::describe::declaration(&self.tables.get(table)?)?.lines().map(str::to_owned),
            ),
        })
    }

    pub(super) fn show_setting(&self, key: &str) -> Rows {
        let value = if key.contains(':') {
            self.settings.variable(key)
        } else {
            self.settings.get(key).map(str::to_owned).or_else(|| self.settings.variable(key))
        };
        let lines = match value {
            _ if key.is_empty() || key == "-v" => {
                self.settings.all().into_iter().map(|(key, value)| format!("{key}={value}")).collect()
            }
            Some(value) => vec![format!("{key}={value}")],
            None => vec![format!("{key} is undefined")],
        };
        Rows::of_lines("set", lines)
    }
}
