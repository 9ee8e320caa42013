use super::*;
use crate::commit::faults::{Fault, with_fault};

fn table_at(location: &str) -> Table {
    Table { location: location.into(), ..Table::default() }
}

/// The names of the tables, each with whether its folder has its file.
fn state(catalog: &Catalog) -> Vec<(String, bool)> {
    let entries = catalog.read().unwrap();
    let has_file = |name: &String| {
        catalog.folder(&entries.table("default", name).unwrap().unwrap().location).join("file").exists()
    };
    entries.tables("default").unwrap().into_iter().map(|name| (name.clone(), has_file(&name))).collect()
}

#[test]
fn an_edit_that_fails_or_is_killed_at_any_step_leaves_the_old_state_or_the_new() {
    let rename_one_and_drop_another = |edit: &mut Edit| {
        edit.move_folder("a".as_ref(), "c".as_ref());
        edit.remove_folder("b".as_ref());
        edit.set_table("default", "a", None)?;
        edit.set_table("default", "b", None)?;
        edit.set_table("default", "c", Some(&table_at("c")))
    };
    let (old, new) = (vec![("a".to_owned(), true), ("b".to_owned(), true)], vec![("c".to_owned(), true)]);
    for is_fatal in [false, true] {
        let mut outcomes = Vec::new();
        for after in 0.. {
            let home = tempfile::tempdir().unwrap();
            let catalog = Catalog::new(home.path()).unwrap();
            for name in ["a", "b"] {
                fs::create_dir(home.path().join(name))
                    .and_then(|()| fs::write(home.path().join(name).join("file"), ""))
                    .unwrap();
                catalog.edit(|edit| edit.set_table("default", name, Some(&table_at(name)))).unwrap();
            }
            let fault = Fault { after, is_fatal, can_exchange: true };
            let (outcome, has_failed) = with_fault(home.path(), fault, || catalog.edit(rename_one_and_drop_another));
            let found = state(&catalog);
            assert!(found == new || found == old && outcome.is_err(), "{fault:?}: {found:?}");
            assert_eq!(home.path().join("b").exists(), found == old, "{fault:?}");
            outcomes.push(found == new);
            if !has_failed {
                break;
            }
        }
        assert!(outcomes.contains(&true) && outcomes.contains(&false));
    }
}

#[test]
fn edits_side_by_side_lose_nothing() {
    let home = tempfile::tempdir().unwrap();
    let catalog = Catalog::new(home.path()).unwrap();
    let add_partition = |number: usize| {
        catalog.edit(|edit| {
            let mut table = edit.table("default", "t")?.unwrap_or_default();
            table.partitions.push(Partition { values: vec![number.to_string()], ..Partition::default() });
            edit.set_table("default", "t", Some(&table))
        })
    };
    std::thread::scope(|scope| (0..8).for_each(|number| drop(scope.spawn(move || add_partition(number).unwrap()))));
    assert_eq!(catalog.read().unwrap().table("default", "t").unwrap().unwrap().partitions.len(), 8);
}

/// This text is what version 1 stores. It must open in every later release.
#[test]
fn version_1_opens_and_a_later_one_is_refused() {
    let home = tempfile::tempdir().unwrap();
    let (catalog, folder) = (Catalog::new(home.path()).unwrap(), home.path().join(FOLDER));
    assert_eq!((catalog.read().unwrap().databases().unwrap(), folder.exists()), (vec!["default".to_owned()], false));
    fs::create_dir(&folder).and_then(|()| fs::write(folder.join("version"), "pilaster catalog 1\n")).unwrap();
    let stored = r#"{"columns":[{"name":"id","type":"int","comment":null}],"partition_keys":[{"name":"day","type":"date","comment":"x"}],"clustering":{"columns":["id"],"sorted_by":[["id",true]],"buckets":4,"holds_for_all_files":true},"storage":{"serde":"open_csv","properties":{"separatorChar":"|"}},"location":"sales.db/t","external":true,"properties":{"k":"v"},"partitions":[{"values":["2024-01-31"],"location":"/data","storage":{"serde":"orc","properties":{}},"column_count":1}],"view":{"text":"select 1","database":"sales","source_columns":["_c0"]}}"#;
    fs::write(folder.join("sales.t.table.json"), stored).unwrap();
    let table = catalog.read().unwrap().table("sales", "t").unwrap().unwrap();
    assert_eq!(journal::spell(&table).unwrap().trim(), stored);
    assert!(catalog.read().unwrap().table("sales", "../t").is_err());
    fs::write(folder.join("version"), "pilaster catalog 2\n").unwrap();
    assert!(catalog.read().err().unwrap().to_string().contains("newer Pilaster"));
}

#[test]
fn entries_change_with_their_files_and_a_failure_changes_no_table() {
    const NAMES: [&str; 2] = ["a", "b"];
    let load_both = |catalog: &Catalog, file: &Path| {
        let folders = NAMES.map(|name| catalog.folder(name.as_ref()));
        let mut update = crate::engine::Update::begin(folders.clone())?;
        for folder in &folders {
            update.clear(folder)?;
            update.add_file(folder, file, crate::Format::HIVE_TEXT, true, false)?;
        }
        let ready = update.prepare()?;
        let announced = catalog.announce(|edit| {
            NAMES.iter().zip(&folders).try_for_each(|(name, folder)| {
                let table = Table { external: true, ..table_at(name) };
                edit.set_table_after(ready.witness(folder)?.unwrap(), "default", name, &table)
            })
        })?;
        let published = ready.publish();
        drop(announced.settle());
        published
    };
    for (is_fatal, can_exchange) in [(false, true), (true, true), (false, false), (true, false)] {
        let mut outcomes = Vec::new();
        for after in 0.. {
            let home = tempfile::tempdir().unwrap();
            let home = fs::canonicalize(home.path()).unwrap();
            let (catalog, file) = (Catalog::new(&home).unwrap(), home.join("file"));
            fs::write(&file, "new").unwrap();
            for name in NAMES {
                fs::create_dir(home.join(name)).and_then(|()| fs::write(home.join(name).join("old"), "old")).unwrap();
                catalog.edit(|edit| edit.set_table("default", name, Some(&table_at(name)))).unwrap();
            }
            let fault = Fault { after, is_fatal, can_exchange };
            let (outcome, has_failed) = with_fault(&home, fault, || load_both(&catalog, &file));
            for name in NAMES {
                let is_declared = catalog.read().unwrap().table("default", name).unwrap().unwrap().external;
                crate::is_being_written(&home.join(name));
                let files = crate::engine::data_files(&home.join(name)).unwrap();
                assert_eq!(files, [home.join(name).join(if is_declared { "file" } else { "old" })], "{fault:?}");
                assert!(is_declared == outcome.is_ok() || is_fatal && is_declared, "{fault:?}");
            }
            outcomes.push(outcome.is_ok());
            if !has_failed {
                break;
            }
        }
        assert!(outcomes.contains(&true) && outcomes.contains(&false));
    }
}
