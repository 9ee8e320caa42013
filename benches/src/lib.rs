//! What the benchmark programs share.

use std::time::Instant;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The command's allocator, so that no contestant wins or loses by its own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs `work` and prints the seconds that it took, for the race to read.
pub fn print_time<T>(work: impl FnOnce() -> Result<T>) -> Result<()> {
    let start = Instant::now();
    let result = work()?;
    println!("{}", start.elapsed().as_secs_f64());
    std::hint::black_box(result);
    Ok(())
}
