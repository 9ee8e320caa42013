//! A panic on one thread reaches the caller, and leaves no other thread waiting.

#![allow(clippy::unwrap_used, clippy::panic)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use pilaster::{Destination, Format, OutputOptions, Result, Workers, Writer, parse_schema};
use pilaster_scan::{ByteSource, OrderedBatches, ScanRequest, Splits, TableReader};
use pilaster_text::{TextFormat, TextInput, TextOptions, TextReader};

const SOUND_BYTES: u64 = 6 << 20;

/// Lines of digits, and a panic for whoever reads the byte after the sound ones.
struct Mined;

impl ByteSource for Mined {
    fn size(&self) -> u64 {
        3 * SOUND_BYTES
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        assert!(!(offset..offset + out.len() as u64).contains(&SOUND_BYTES), "mine");
        out.iter_mut().zip(offset..).for_each(|(byte, at)| *byte = if at % 512 == 511 { b'\n' } else { b'7' });
        Ok(())
    }
}

/// With an encoding, the text is read by a thread of its own.
fn splits(encoding: Option<&str>) -> Splits {
    let (input, schema) = (TextInput::File(Arc::new(Mined)), Arc::new(parse_schema("s string").unwrap()));
    let options = TextOptions { encoding: encoding.map(Into::into), ..TextOptions::default() };
    TextReader::open(input, TextFormat::Hive, None, Some(schema), &options)
        .unwrap()
        .splits(&ScanRequest::default())
        .unwrap()
}

fn fails(work: impl FnOnce() -> Result<()>) -> bool {
    !matches!(catch_unwind(AssertUnwindSafe(work)), Ok(Ok(())))
}

#[test]
fn nobody_waits_for_the_block_of_a_thread_that_has_panicked() {
    let mut all: Vec<_> = splits(None).map(Result::unwrap).collect();
    // The last split takes on the earlier blocks, since nobody has started them.
    for _ in 0..2 {
        let mut split = all.pop().unwrap();
        assert!(fails(|| split.try_for_each(|batch| batch.map(drop))));
    }
}

#[test]
fn a_panic_in_a_scan_ends_the_write_and_leaves_nothing() {
    let (folder, workers) = (tempfile::tempdir().unwrap(), Workers::new(3).unwrap());
    for (encoding, name) in [(None, "t/"), (Some("gbk"), "t/"), (None, "t.orc")] {
        let options = OutputOptions { format: Some(Format::Orc), ..OutputOptions::default() };
        let (output, schema) = (Destination::file(folder.path().join(name)), parse_schema("s string").unwrap());
        assert!(fails(|| {
            let mut writer = Writer::new(output, schema.into(), &options, &workers).unwrap();
            OrderedBatches::new(splits(encoding), &workers).try_for_each(|batch| writer.write(&batch?))?;
            writer.finish().map(drop)
        }));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_pool_outlives_a_task_that_panics() {
    let workers = Workers::new(1).unwrap();
    assert!(fails(|| workers.start(|| panic!("encoder")).wait()));
    assert_eq!(workers.start(|| Ok(7)).wait().unwrap(), 7);
}
