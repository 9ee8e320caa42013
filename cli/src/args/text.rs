//! Options for text.

use clap::Args;
use pilaster::{Result, TextOptions};

#[derive(Args)]
#[command(next_help_heading = "Text")]
pub struct TextArgs {}

impl TextArgs {
    /// The options of the input and of the output, given which of them is text.
    pub fn options(&self, _reads_text: bool, _writes_text: bool) -> Result<(TextOptions, TextOptions)> {
        Ok(Default::default())
    }
}
