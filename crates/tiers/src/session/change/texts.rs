//! The files beside the Rust source through which a test may come to read a changed file.

use std::collections::{BTreeMap, BTreeSet};

use tiers_core::{
    config::nextest::NEXTEST_CONFIG_PATH,
    plan::pick::{FileReferences, file_name, is_script, looks_like_docs},
};

use super::Places;
use crate::{error::Result, formats::config::Config, sys::files, tools::git::WorkTree};

/// A larger file is no script and no list of paths.
const MAX_BYTES: u64 = 1 << 20;

/// Every script, and every other text that has a word for a changed document.
pub fn read(
    config: &Config,
    tree: &WorkTree,
    places: &Places,
) -> Result<BTreeMap<String, FileReferences>> {
    let mut words = BTreeSet::new();
    for document in tree.changed.iter().filter(|path| looks_like_docs(path)) {
        words.extend(document.split('/').map(str::to_owned));
        words.extend(
            document
                .rsplit_once('.')
                .map(|(_, extension)| format!("*.{extension}")),
        );
    }
    let mut paths = if words.is_empty() {
        Vec::new()
    } else {
        tree.files_holding(words.iter().map(String::as_str))?
    };
    // A file without an extension may be a script too, but is more often one of thousands of inputs.
    paths.extend(
        tree.files
            .iter()
            .filter(|path| is_script(path) && file_name(path).contains('.'))
            .cloned(),
    );

    let mut texts = BTreeMap::new();
    for path in paths {
        let file = tree.top.join(&path);
        let shown = places.shown(&file);
        let text = match files::read(&file, MAX_BYTES) {
            _ if shown == NEXTEST_CONFIG_PATH => config.nextest_file.without_block(),
            Ok(Some(text)) if !places.is_build_output(&file) => text,
            _ => continue,
        };
        texts.insert(shown, FileReferences::of_text(&text, is_script(&path)));
    }
    Ok(texts)
}
