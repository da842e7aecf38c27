//! Reads the workspace's Rust source, to learn which files each crate is made of and which tests
//! they hold. Macros are not expanded, so this needs no build.
//!
//! 1. [`Outline`] is what we keep of one file after `syn` has parsed it.
//! 2. [`SourceIndex`] reads files on demand, and keeps their outlines.
//! 3. [`CrateFiles`] follows the modules of a crate, to find all of its files.
//! 4. [`WorkspaceSource`] follows the name of one test, to find what the source says about it.
//! 5. [`scan()`] goes through every target and every other file, to find all the tests.

mod attributes;
mod cfg_macro;
mod doctests;
mod hints;
mod index;
mod outline;
mod predicate;
mod scan;
mod tokens;
mod tree;

pub use hints::WorkspaceSource;
pub use index::SourceIndex;
pub use outline::Outline;
pub use scan::scan;
pub use tree::CrateFiles;

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes `files`, each a path and a text, to a new temporary folder.
    pub fn write_crate(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        root
    }

    /// True if we parse a function whose body is `depth` nested pairs of parentheses.
    fn is_parsed_at_depth(depth: usize) -> bool {
        let source = format!("fn f() {{ {}{} }}", "(".repeat(depth), ")".repeat(depth));
        let root = write_crate(&[("lib.rs", &source)]);
        let outline = SourceIndex::default().outline(&root.path().join("lib.rs"));
        outline.unwrap().items.is_some()
    }

    #[test]
    fn deep_nesting_is_not_parsed() {
        assert!(is_parsed_at_depth(250));
        assert!(!is_parsed_at_depth(100_000));
    }
}
