//! Which of a partition's `base_`, `delta_` and `delete_delta_` folders hold its rows.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilaster_scan::{Error, Result};

use super::WriteIds;

/// The file that Hive 3's compactor leaves in a base.
const COMPACTED: &str = "_metadata_acid";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Files from before the table became transactional.
    Original,
    Base,
    Delta,
    DeleteDelta,
}

/// What a folder's name says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Writes {
    pub kind: Kind,
    pub first: u64,
    pub last: u64,
    pub statement: Option<u32>,
    /// The transaction of the compactor that made it.
    compactor: Option<u64>,
}

/// The place of a file in a transactional table.
#[derive(Debug, Clone)]
pub(crate) struct Role {
    pub partition: Arc<Path>,
    pub writes: Writes,
    pub committed: Arc<WriteIds>,
}

impl Writes {
    fn of(folder: &Path) -> Option<Self> {
        let name = folder.file_name()?.to_str()?;
        let kinds = [("base_", Kind::Base), ("delta_", Kind::Delta), ("delete_delta_", Kind::DeleteDelta)];
        let (rest, kind) = kinds.into_iter().find_map(|(prefix, kind)| Some((name.strip_prefix(prefix)?, kind)))?;
        let (rest, compactor) = match rest.split_once("_v") {
            Some((rest, number)) => (rest, Some(number.parse().ok()?)),
            None => (rest, None),
        };
        let numbers: Vec<u64> = rest.split('_').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let (first, last, statement) = match (kind, &numbers[..]) {
            (Kind::Base, &[last]) => (last, last, None),
            (Kind::Base, _) => return None,
            (_, &[first, last]) => (first, last, None),
            (_, &[first, last, statement]) => (first, last, Some(statement.try_into().ok()?)),
            _ => return None,
        };
        Some(Self { kind, first, last, statement, compactor })
    }
}

pub(crate) fn is_acid_folder(path: &Path) -> bool {
    Writes::of(path).is_some() && path.is_dir()
}

/// Those `entries` of `partition` that are to be read, in the order of their writes.
pub(crate) fn choose(
    partition: &Path,
    entries: &[PathBuf],
    committed: Option<&WriteIds>,
) -> Result<Vec<(PathBuf, Role)>> {
    let original = Writes { kind: Kind::Original, first: 0, last: 0, statement: None, compactor: None };
    let described = entries.iter().map(|path| (path, Writes::of(path).filter(|_| path.is_dir()).unwrap_or(original)));
    let mut all: Vec<(&PathBuf, Writes)> = described.collect();
    all.sort_by_key(|(_, writes)| (writes.first, Reverse(writes.last), writes.statement, Reverse(writes.compactor)));
    let ids = Arc::new(committed.cloned().unwrap_or_else(WriteIds::all));
    let bases = || all.iter().filter(|(_, writes)| writes.kind == Kind::Base);
    // A base that no compactor made is an INSERT OVERWRITE, which needs only itself to have committed.
    let is_usable =
        |(path, writes): &&(&PathBuf, Writes)| match writes.compactor.is_some() || path.join(COMPACTED).exists() {
            true => ids.has_settled(writes.last),
            false => ids.contains(writes.last),
        };
    let base = bases().filter(is_usable).max_by_key(|(_, writes)| (writes.last, writes.compactor));
    if let (None, Some((path, newer))) = (base, bases().next())
        && !all.iter().any(|(_, writes)| writes.kind != Kind::Base && writes.first <= 1)
        && ids.overlaps(0, newer.last.saturating_sub(1))
    {
        return Err(Error::bad_value("the writes asked for have been compacted with later ones")
            .in_file(path.display())
            .with_help(format!("include the writes up to {}", newer.last)));
    }
    let mut chosen: Vec<(&PathBuf, Writes)> = match base {
        Some(base) => vec![*base],
        None => all.iter().filter(|(_, writes)| writes.kind == Kind::Original).copied().collect(),
    };
    let (mut covered, mut previous) = (base.map_or(0, |(_, writes)| writes.last), None::<Writes>);
    for &(path, writes) in all.iter().filter(|(_, writes)| matches!(writes.kind, Kind::Delta | Kind::DeleteDelta)) {
        // The statements of one write lie side by side, and so do its inserts and deletes.
        let is_sibling = previous.is_some_and(|previous| {
            (previous.first, previous.last, previous.compactor) == (writes.first, writes.last, writes.compactor)
                && previous.statement.is_some() == writes.statement.is_some()
        });
        if is_sibling || writes.last > covered && ids.overlaps(writes.first.max(covered + 1), writes.last) {
            chosen.push((path, writes));
            (covered, previous) = (writes.last, Some(writes));
        }
    }
    if committed.is_none() && previous.is_some() {
        return Err(Error::unsupported(
            "this Hive ACID table has deltas, and only Hive's metastore knows which of them committed",
        )
        .with_help("pass --assume-committed if no write is open or aborted, or else --valid-write-ids"));
    }
    let partition: Arc<Path> = partition.into();
    let role = |writes| Role { partition: partition.clone(), writes, committed: ids.clone() };
    Ok(chosen.into_iter().map(|(path, writes)| (path.clone(), role(writes))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(folders: &str, ids: &str) -> Result<String> {
        let table = tempfile::tempdir().unwrap();
        let mut entries: Vec<PathBuf> = folders.split(' ').map(|name| table.path().join(name)).collect();
        entries.sort();
        entries.iter().for_each(|path| std::fs::create_dir(path).unwrap());
        let chosen = choose(table.path(), &entries, ids.parse().ok().as_ref())?;
        Ok(chosen.iter().map(|(path, _)| path.file_name().unwrap().to_str().unwrap()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn what_a_compaction_covers_is_left_out() {
        let folders = "old base_2 base_5_v9 delta_5_5_0 delta_6_7_v11 delete_delta_6_7_v11 delta_6_6_0 delete_delta_7_7_0 \
                       delta_8_8_0 delta_8_8_1 delete_delta_8_8_1";
        let all = "base_5_v9 delete_delta_6_7_v11 delta_6_7_v11 delta_8_8_0 delete_delta_8_8_1 delta_8_8_1";
        assert_eq!(chosen(folders, "all").unwrap(), all);
        assert_eq!(chosen(folders, "1-4").unwrap(), "base_2");
        assert_eq!(chosen("old delta_1_1 delta_1_1_0 delta_2_2 base_3", "1").unwrap(), "old delta_1_1");
    }

    #[test]
    fn what_cannot_be_known_is_refused() {
        assert_eq!(chosen("base_2 delta_2_2", "unknown").unwrap(), "base_2");
        assert!(chosen("base_2 delta_3_3", "unknown").unwrap_err().to_string().contains("--assume-committed"));
        assert!(chosen("base_5 delta_6_6", "1-3").unwrap_err().to_string().contains("up to 5"));
    }
}
