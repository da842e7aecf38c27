//! Guesses whether a library has doctests, from the text of its source. nextest does not list them.

use std::path::Path;

use tiers_core::workspace::Target;

use crate::sys::{files, files::MAX_HANDWRITTEN_BYTES};

/// rustdoc tests a code block that has only these tags, or one such as `edition2021`.
const DOCTEST_TAGS: [&str; 5] = ["", "rust", "no_run", "should_panic", "compile_fail"];

/// True if the docs of `library` hold a code block that rustdoc would test. It looks at every Rust
/// file in or below the folder of the crate root, whether or not that is one of the modules.
pub fn has_doctests(library: &Target) -> bool {
    let Some(source_folder) = Path::new(&library.source).parent() else {
        return false;
    };
    let mut pending = vec![source_folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for name in files::names_in(&folder).unwrap_or_default() {
            if name.starts_with('.') || name == "target" {
                continue;
            }
            let path = folder.join(name);
            if path.is_dir() && !path.is_symlink() {
                pending.push(path);
            } else if is_rust_file_with_doctest(&path) {
                return true;
            }
        }
    }
    false
}

fn is_rust_file_with_doctest(path: &Path) -> bool {
    if path.extension().is_none_or(|extension| extension != "rs") {
        return false;
    }
    let Ok(Some(code)) = files::read(path, MAX_HANDWRITTEN_BYTES) else {
        return false;
    };
    holds_doctest(&code)
}

/// A page that is included as docs is not read, but assumed to hold a doctest.
fn holds_doctest(code: &str) -> bool {
    let tags_of_fences = code
        .lines()
        .filter_map(doc_comment_text)
        .filter_map(|text| text.trim().strip_prefix("```"));
    // Every second fence closes a block.
    let mut tags_of_blocks = tags_of_fences.step_by(2);
    tags_of_blocks.any(|tags| tags.split(',').all(is_doctest_tag))
        || code.contains("doc = include_str!")
}

fn doc_comment_text(line: &str) -> Option<&str> {
    let line = line.trim_start();
    line.strip_prefix("///").or(line.strip_prefix("//!"))
}

fn is_doctest_tag(tag: &str) -> bool {
    DOCTEST_TAGS.contains(&tag.trim()) || tag.contains("edition")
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
