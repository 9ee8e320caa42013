//! Seeds that are cut short or have a bit flipped, put through their targets.

use bytes::Bytes;
use pilaster_fuzz::{Target, seeds};
use pilaster_testkit::flipped;

/// Damages every `step`th byte. Each seed starts at another one, so that no place of a header is always spared.
fn damage(name: &str, target: Target, step: usize) {
    let mut cases = 0;
    for (number, seed) in seeds::of(name).into_iter().map(Bytes::from).enumerate() {
        for position in (number % step..seed.len()).step_by(step) {
            target(&seed[..position]);
            target(&flipped(&seed, position));
            cases += 1;
        }
    }
    assert!(cases > 300, "{name} has only {cases} cases");
}

#[test]
fn columnar_files_of_every_type_and_codec_with_filters_and_seeks() {
    damage("orc", pilaster_fuzz::orc, 23);
    damage("parquet", pilaster_fuzz::parquet, 23);
}

#[test]
fn each_decoder() {
    damage("decoders", pilaster_fuzz::decoders, 1);
}

#[test]
fn each_dialect_and_codec_of_text() {
    damage("text", pilaster_fuzz::text, 17);
    damage("framings", pilaster_fuzz::framings, 3);
}

#[test]
fn catalogs_and_statements() {
    damage("catalog", pilaster_fuzz::catalog, 1);
    damage("hiveql", pilaster_fuzz::hiveql, 61);
}
