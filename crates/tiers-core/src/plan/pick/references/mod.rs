//! What a file of Rust source, or a script, may read or start at run time.
//!
//! Nothing is executed or resolved. We go by the file's string literals, and by a few identifiers
//! such as `read_dir` and `Command`. `collect` gathers those, once for each file and whatever has
//! changed. `query` then answers whether the file may read a given file or start a given program.

mod collect;
mod query;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::folder_access::FolderAccess;

/// The signs in one file that it reads other files or starts programs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileReferences {
    /// The string literals that could be paths, and the paths within longer ones.
    strings: BTreeSet<String>,
    /// What single strings and identifiers show. [`Self::folder_access()`] adds what follows from
    /// them together.
    folder_access: FolderAccess,
    /// True if it takes the parent of some path.
    goes_up: bool,
    /// True if it is a script, or uses something like `Command`.
    starts_programs: bool,
    /// True for a file that could not be read, and so may do anything.
    is_unknown: bool,
}

impl FileReferences {
    /// The string literals that could be paths.
    pub fn possible_paths(&self) -> impl Iterator<Item = &str> {
        self.strings.iter().map(String::as_str)
    }
}

/// Splits `text` at white space, at quotes and at the punctuation of a shell.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`=;|<>(),".contains(c))
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests;
