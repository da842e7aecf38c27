//! Tells the user which files a command has written.

use serde::Serialize;
use tiers_core::util::text::count;

use crate::{formats::ledger::LedgerFolder, sys::edit::Edit};

/// If more files of rows than this have changed, they are counted and not named.
const MAX_NAMED_ROW_FILES: usize = 2;

/// The JSON result of `init` and `render`.
#[derive(Serialize)]
pub struct WrittenFiles {
    written: Vec<String>,
}

impl WrittenFiles {
    pub fn new(edits: &[Edit]) -> Self {
        Self {
            written: edits.iter().map(|edit| edit.path.clone()).collect(),
        }
    }
}

/// A sentence that starts with `verb`, such as "Wrote", and names the files of `edits`.
pub fn describe(verb: &str, edits: &[Edit], ledger_folder: LedgerFolder<'_>) -> String {
    if edits.is_empty() {
        return "Every file is up to date.".to_owned();
    }
    let rows_folder = ledger_folder.rows_folder();
    let (row_files, other_files): (Vec<&Edit>, Vec<&Edit>) = edits
        .iter()
        .partition(|edit| edit.path.starts_with(&rows_folder));

    let mut names: Vec<String> = other_files.into_iter().map(name_of).collect();
    if row_files.len() > MAX_NAMED_ROW_FILES {
        names.push(format!(
            "{} in {rows_folder}",
            count(row_files.len(), "file")
        ));
    } else {
        names.extend(row_files.into_iter().map(name_of));
    }
    format!("{verb} {}.", names.join(", "))
}

fn name_of(edit: &Edit) -> String {
    match edit.after {
        Some(_) => edit.path.clone(),
        None => format!("{} (deleted)", edit.path),
    }
}
