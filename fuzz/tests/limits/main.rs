//! Past a limit the refusal names it and takes little memory. Below the limits, batches stay small.

#![allow(clippy::unwrap_used, reason = "these are tests")]

mod large_rows;
mod orc;
mod parquet;
mod text;

use pilaster_scan::{ByteSource, Result, ScanRequest, TableReader};

#[track_caller]
fn assert_refused(reader: Result<impl TableReader>, said: &str) {
    let error = reader
        .and_then(|reader| {
            reader.splits(&ScanRequest::default())?.try_for_each(|split| split?.try_for_each(|batch| batch.map(drop)))
        })
        .unwrap_err();
    assert!(error.to_string().contains(said), "{error}");
}

/// A file of 2 GiB that has zeros before these last bytes.
struct Sparse(Vec<u8>);

impl ByteSource for Sparse {
    fn size(&self) -> u64 {
        1 << 31
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let start = self.size() - self.0.len() as u64;
        let byte = |at: u64| at.checked_sub(start).map_or(0, |at| self.0[at as usize]);
        out.iter_mut().zip(offset..).for_each(|(slot, at)| *slot = byte(at));
        Ok(())
    }
}

#[test]
#[cfg(target_os = "linux")]
fn every_refusal_fits_in_a_gigabyte_of_address_space() {
    let mut capped = std::process::Command::new("sh");
    capped.args(["-c", r#"ulimit -v 1048576 && exec "$0" --test-threads 1 refused"#]);
    let output = capped.arg(std::env::current_exe().unwrap()).env("MALLOC_ARENA_MAX", "1").output().unwrap();
    let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && !printed.contains(" 0 passed"), "{printed}{errors}");
}
