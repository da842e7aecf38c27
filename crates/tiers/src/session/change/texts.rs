//! Reads the files other than Rust source that may lead a test to a changed file, such as a script
//! that the test starts, or a list of paths that it reads.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use tiers_core::{
    config::nextest::NEXTEST_CONFIG_PATH,
    plan::pick::{FileReferences, file_name, is_script, looks_like_docs},
};

use super::folders::WorkspaceFolders;
use crate::{error::Result, formats::config::Config, sys::files, tools::git::WorkTree};

/// A larger file is taken to be neither a script nor a list of paths.
const MAX_BYTES: u64 = 1 << 20;

/// The references in every script, and in every other file that may name a changed document. The
/// keys are paths from the workspace root.
pub fn read(
    config: &Config,
    tree: &WorkTree,
    folders: &WorkspaceFolders,
) -> Result<BTreeMap<String, FileReferences>> {
    let mut paths = tree.non_rust_files_containing(&words_for_changed_documents(tree))?;
    for path in &tree.files {
        // A file without an extension may be a script too, but is more often one of thousands of
        // inputs.
        if is_script(path) && file_name(path).contains('.') {
            paths.push(path.clone());
        }
    }

    let mut texts = BTreeMap::new();
    for path in paths {
        let file = tree.top.join(&path);
        let path_from_root = folders.relative_to_root(&file);
        let text = if path_from_root == NEXTEST_CONFIG_PATH {
            // The test names in our own block are not references to files.
            Some(config.nextest_file.without_block())
        } else {
            read_text(&file, folders)
        };
        if let Some(text) = text {
            texts.insert(
                path_from_root,
                FileReferences::of_text(&text, is_script(&path)),
            );
        }
    }
    Ok(texts)
}

/// The words by which a file may name a changed document. For `guide/intro.md` they are `guide`,
/// `intro.md` and `*.md`.
fn words_for_changed_documents(tree: &WorkTree) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for document in tree.changed.iter().filter(|path| looks_like_docs(path)) {
        words.extend(document.split('/').map(str::to_owned));
        if let Some((_, extension)) = document.rsplit_once('.') {
            words.insert(format!("*.{extension}"));
        }
    }
    words
}

/// `None` if `file` is the output of a build, is too large, or cannot be read.
fn read_text(file: &Path, folders: &WorkspaceFolders) -> Option<String> {
    if folders.is_build_output(file) {
        return None;
    }
    files::read(file, MAX_BYTES).ok().flatten()
}
