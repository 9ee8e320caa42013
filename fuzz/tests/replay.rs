//! Runs the targets on their seeds, and on every input that once made one fail.

use std::fs;
use std::path::Path;

use pilaster_fuzz::{TARGETS, seeds};

#[test]
fn each_target_takes_its_seeds() {
    for (name, target) in TARGETS {
        let seeds = seeds::of(name);
        assert!(seeds.len() >= 5, "{name}");
        seeds.iter().for_each(|seed| target(seed));
    }
}

/// A finding is named `TARGET-what-it-found`.
#[test]
fn no_finding_comes_back() {
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("findings")).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        println!("{name}");
        let (_, target) = TARGETS.into_iter().find(|(target, _)| name.starts_with(&format!("{target}-"))).unwrap();
        target(&fs::read(file.path()).unwrap());
    }
}

/// For measuring coverage.
#[test]
#[ignore = "needs the corpus that fuzz/run leaves"]
fn the_corpus_passes() {
    for (name, target) in TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
        fs::read_dir(folder).unwrap().for_each(|file| target(&fs::read(file.unwrap().path()).unwrap()));
    }
}
