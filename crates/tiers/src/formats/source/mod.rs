//! The workspace's Rust source, through `syn`: which files each crate is made of, and which tests
//! they hold. Macros are not expanded and `cfg`s are not evaluated, so it needs no build.

mod attributes;
mod doctests;
mod hints;
mod index;
mod outline;
mod tokens;
mod tree;

pub use doctests::has_doctests;
pub use hints::Sources;
pub use index::SourceIndex;
pub use outline::Outline;
pub use tree::CrateFiles;

#[cfg(test)]
mod tests {
    use super::*;

    /// A temporary folder with these paths and texts.
    pub fn write_crate(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        root
    }

    #[test]
    fn deep_nesting_is_not_parsed() {
        let nested = |depth| format!("fn f() {{ {}{} }}", "(".repeat(depth), ")".repeat(depth));
        let root = write_crate(&[("deep.rs", &nested(250)), ("deeper.rs", &nested(100_000))]);
        let is_parsed = |name| {
            SourceIndex::default()
                .outline(&root.path().join(name))
                .unwrap()
                .items
                .is_some()
        };
        assert!(is_parsed("deep.rs"));
        assert!(!is_parsed("deeper.rs"));
    }
}
