//! Keeps the depth of a syntax tree, and of all that recurses into one, within the stack.

use std::cell::Cell;

use pilaster_scan::Error;

/// The most parentheses, calls and subqueries within one another.
pub const MOST_NESTED: usize = 200;

/// The most levels in our tree. Each operator, join and subscript adds one, but a run of `AND`, `OR` or `UNION` only one.
const MOST_LEVELS: usize = 600;

thread_local! {
    static LEVELS: Cell<usize> = const { Cell::new(0) };
}

pub fn nested_too_deep() -> Error {
    Error::invalid_argument(format!("this nests too deep: the limit is {MOST_NESTED} levels"))
        .with_help("leave out needless parentheses, or name the parts with WITH")
}

/// Levels of the tree that is being built. They count until this is dropped.
#[must_use]
pub struct Levels(usize);

pub fn descend(levels: usize) -> Result<Levels, Error> {
    if LEVELS.get() + levels > MOST_LEVELS {
        let message =
            format!("this nests too deep: the limit is {MOST_LEVELS} operators or joins on top of one another");
        return Err(Error::invalid_argument(message).with_help("group them with parentheses"));
    }
    LEVELS.set(LEVELS.get() + levels);
    Ok(Levels(levels))
}

impl Drop for Levels {
    fn drop(&mut self) {
        LEVELS.set(LEVELS.get() - self.0);
    }
}

/// Runs `parse` on a stack that is enough for `tokens` tokens.
///
/// The library builds a run of operators in a loop, as a tree that is as deep as the run is long, and drops it by recursion.
pub fn with_stack_for<T>(tokens: usize, parse: impl FnOnce() -> T) -> T {
    const BYTES_PER_LEVEL: usize = if cfg!(debug_assertions) { 64 << 10 } else { 12 << 10 };
    const BYTES_PER_TOKEN: usize = if cfg!(debug_assertions) { 512 } else { 192 };
    let bytes = (256 << 10) + tokens.min(MOST_LEVELS) * BYTES_PER_LEVEL + tokens * BYTES_PER_TOKEN;
    stacker::maybe_grow(bytes, bytes, parse)
}

#[cfg(test)]
mod tests;
