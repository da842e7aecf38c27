//! Writes tracked files, for every command. The edits are checked first, and then either all of
//! them are made or none.

use std::{collections::BTreeSet, path::PathBuf};

use camino::Utf8Path;
use tiers_core::config::nextest::NEXTEST_CONFIG_PATH;

use crate::{
    error::Result,
    formats::{config::Config, ledger},
    session::{config_check, project::Project},
    sys::{edit, edit::Edit},
    tools::just,
};

/// Makes `edits`, unless nextest or just would reject the result. The caller must hold the write
/// lock.
pub fn write(project: &Project, edits: &[Edit]) -> Result<()> {
    check_config(project, edits)?;
    let settings = &project.config.definitions.settings;
    if let Some(edit) = edits.iter().find(|edit| settings.is_justfile(&edit.path)) {
        just::check_edit(&project.paths.root, edit)?;
    }

    for folder in draft_folders(&project.paths.root, &project.config, edits) {
        edit::remove_drafts(&folder);
    }
    edit::apply(&project.paths.root, edits)
}

/// Fails if `edits` would leave a config that nextest refuses. It writes no tracked file.
pub fn check_config(project: &Project, edits: &[Edit]) -> Result<()> {
    match edits.iter().find(|edit| edit.path == NEXTEST_CONFIG_PATH) {
        Some(edit) => config_check::check_edit(&project.cargo, &project.config, edit),
        None => Ok(()),
    }
}

/// The folders in which a command that was killed may have left drafts. A draft is the temporary
/// file that holds a file's new text until it takes that file's place.
fn draft_folders(root: &Utf8Path, config: &Config, edits: &[Edit]) -> BTreeSet<PathBuf> {
    let root = root.as_std_path();
    let settings = &config.definitions.settings;
    let ledger_folder = root.join(&settings.ledger);
    let mut folders: BTreeSet<PathBuf> = ledger::SUBFOLDERS
        .iter()
        .map(|name| ledger_folder.join(name))
        .collect();
    folders.insert(ledger_folder);

    let mut files = vec![NEXTEST_CONFIG_PATH, &config.definitions_file.path];
    files.extend(settings.justfile.as_deref());
    files.extend(settings.docs.as_deref());
    files.extend(edits.iter().map(|edit| edit.path.as_str()));
    for file in files {
        let path = root.join(file);
        folders.extend(path.parent().map(PathBuf::from));
        // The draft of a symlink is written beside its target.
        if let Ok(target) = path.canonicalize() {
            folders.extend(target.parent().map(PathBuf::from));
        }
    }
    folders
}
