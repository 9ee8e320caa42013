//! Makes the files that a statement has written appear, together with their partitions in the catalog.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use pilaster_scan::Result;
use pilaster_table::catalog::{Catalog, Edit, Partition};
use pilaster_table::engine::{ReadyUpdate, Update, data_files};

use super::Runner;
use super::create::make_folder;
use super::ownership::Claims;
use crate::error::wrong;
use crate::tables::Found;

/// Partitions that a statement has put files into.
pub(super) struct Touched {
    pub found: Found,
    /// The values of each, and its folder.
    pub partitions: Vec<(Vec<String>, PathBuf)>,
    pub replaces: bool,
}

impl Runner<'_> {
    pub(super) fn commit(&self, update: Update, touched: &[Touched]) -> Result<()> {
        self.check_targets(touched)?;
        let ready = update.prepare()?;
        self.engine.canceller.check()?;
        let mut announced = Vec::new();
        let mut catalogs =
            self.tables.catalogs().filter(|own| touched.iter().any(|table| table.found.catalog == **own));
        let published = catalogs
            .try_for_each(|own| {
                own.announce(|edit| announce(edit, own, touched, &ready)).map(|own| announced.push(own))
            })
            .and_then(|()| ready.publish());
        let settled: Vec<Result<()>> = announced.into_iter().map(|own| own.settle()).collect();
        self.warnings.add(published?);
        // Hive expects a folder even for a partition without rows.
        let made = touched.iter().flat_map(Touched::folders).map(|folder| make_folder(&folder));
        // The tables have changed, so nothing more is a failure. The next statement settles the catalog.
        self.warnings.add(settled.into_iter().chain(made).filter_map(Result::err).map(|error| error.to_string()));
        Ok(())
    }

    fn check_targets(&self, touched: &[Touched]) -> Result<()> {
        let mut is_replaced = HashMap::new();
        for own in touched {
            let is_immutable = !own.replaces && own.found.stored(None).flag("immutable")?;
            for (_, folder) in &own.partitions {
                if is_replaced.insert(folder, own.replaces).is_some_and(|earlier| earlier || own.replaces) {
                    let folder = folder.display();
                    return wrong(format!("two inserts of one statement go to {folder}, and one overwrites"));
                }
                if is_immutable && !data_files(folder)?.is_empty() {
                    let name = &own.found.name;
                    return wrong(format!("`{name}` is immutable, so rows cannot be added to those that it has"));
                }
            }
            if own.replaces {
                let written: HashSet<&Vec<String>> = own.partitions.iter().map(|(values, _)| values).collect();
                let mut others = own.found.clone();
                let mut values = others.usual_values(&others.table.partitions)?.into_iter();
                others.table.partitions.retain(|_| values.next().is_some_and(|own| !written.contains(&own)));
                Claims::besides(self.tables, [&others])?.check_emptying(&others, &own.folders().collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }
}

/// Has the entries of the tables of `catalog` change if their files do.
fn announce(edit: &mut Edit, catalog: &Catalog, touched: &[Touched], ready: &ReadyUpdate) -> Result<()> {
    let (mut seen, touched) = (HashSet::new(), touched.iter().filter(|own| own.found.catalog == *catalog));
    for first in touched.clone().filter(|own| seen.insert(own.found.full_name())) {
        let mut found = first.found.refreshed(edit)?;
        let before = found.table.clone();
        let mut of_table = touched.clone().filter(|own| own.found.full_name() == first.found.full_name());
        of_table.try_for_each(|own| own.declare(&mut found))?;
        if found.table != before {
            match ready.witness(&first.folders().next().unwrap_or_else(|| found.folder()))? {
                Some(witness) => edit.set_table_after(witness, &found.database, &found.name, &found.table)?,
                None => edit.set_table(&found.database, &found.name, Some(&found.table))?,
            }
        }
    }
    Ok(())
}

impl Touched {
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.partitions.iter().map(|(_, folder)| folder.clone())
    }

    fn declare(&self, found: &mut Found) -> Result<()> {
        let held = &found.table.partitions;
        let positions: HashMap<Vec<String>, usize> = found.usual_values(held)?.into_iter().zip(0..).collect();
        let taken: HashSet<PathBuf> =
            held.iter().filter_map(|own| own.location.as_ref()).map(|own| found.catalog.folder(own)).collect();
        for (values, folder) in self.partitions.iter().filter(|(values, _)| !values.is_empty()) {
            match positions.get(values) {
                None if taken.contains(folder) => {
                    return wrong(format!("{} is the folder of another partition", folder.display()));
                }
                None => found.table.partitions.push(Partition { values: values.clone(), ..Partition::default() }),
                Some(&at) if self.replaces => {
                    let own = &mut found.table.partitions[at];
                    (own.storage, own.column_count) = (None, None);
                }
                Some(_) => {}
            }
        }
        if self.replaces && found.table.partition_keys.is_empty() {
            found.table.clustering.iter_mut().for_each(|own| own.holds_for_all_files = true);
        }
        super::partitions::sort(found)
    }
}
