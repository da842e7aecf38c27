use std::path::Path;

use tiers_core::workspace::Target;

use crate::sys::{files, files::WRITTEN_BY_HAND};

/// Whether the docs of a library hold a code block that rustdoc would test.
pub fn has_doctests(library: &Target) -> bool {
    let root = Path::new(&library.source);
    let mut pending = Vec::from_iter(root.parent().map(Path::to_owned));
    while let Some(folder) = pending.pop() {
        for path in files::names_in(&folder)
            .unwrap_or_default()
            .iter()
            .filter(|name| !name.starts_with('.') && *name != "target")
            .map(|name| folder.join(name))
        {
            if path.is_dir() && !path.is_symlink() {
                pending.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs")
                && files::read(&path, WRITTEN_BY_HAND)
                    .ok()
                    .flatten()
                    .is_some_and(|code| holds_doctest(&code))
            {
                return true;
            }
        }
    }
    false
}

fn holds_doctest(code: &str) -> bool {
    let docs = code.lines().filter_map(|line| {
        line.trim_start()
            .strip_prefix("///")
            .or(line.trim_start().strip_prefix("//!"))
    });
    let mut openings = docs
        .filter_map(|line| line.trim().strip_prefix("```"))
        .step_by(2);
    let is_tested = |tag: &str| {
        ["", "rust", "no_run", "should_panic", "compile_fail"].contains(&tag.trim())
            || tag.contains("edition")
    };
    openings.any(|tags| tags.split(',').all(is_tested)) || code.contains("doc = include_str!")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_blocks_that_rustdoc_runs_count() {
        assert!(holds_doctest(
            "/// ```text\n/// a\n/// ```\n//! ```no_run\n//! ```"
        ));
        assert!(!holds_doctest(
            "/// ```text\n/// a\n/// ```\n/// ```rust,ignore\n/// ```\n// ```"
        ));
    }
}
