//! Asks git which files a change touches, and what the ledger held before the change.
//!
//! A base is a revision such as `origin/main`. We never compare with the base itself, but with the
//! commit at which HEAD left it, so that later work on the base does not count as our change.

mod command;
mod history;
mod work_tree;

use camino::Utf8Path;
pub use history::files_at_base;
pub use work_tree::WorkTree;

use crate::error::Result;

/// True if git ignores `path`, which is relative to `root`. It never ignores a tracked file.
pub fn ignores(root: &Utf8Path, path: &str) -> Result<bool> {
    let output = command::stdout(root.as_ref(), &["check-ignore", "--", path])?;
    Ok(output.is_some())
}
