//! Every command writes tracked files through here: checked first, and then all or none.

use std::{collections::BTreeSet, path::PathBuf};

use tiers_core::config::nextest::NEXTEST_CONFIG_PATH;

use crate::{
    error::Result,
    formats::ledger,
    session::{config_check, project::Project},
    sys::{edit, edit::Edit},
    tools::just,
};

/// The caller holds the lock.
pub fn write(project: &Project, edits: &[Edit]) -> Result<()> {
    check_config(project, edits)?;
    let settings = &project.definitions.settings;
    if let Some(edit) = edits.iter().find(|edit| settings.is_justfile(&edit.path)) {
        just::check_edit(&project.root, edit)?;
    }
    for folder in folders_written(project, edits) {
        edit::sweep_drafts(&folder);
    }
    edit::apply(&project.root, edits)
}

/// Fails if `edits` would leave a config that nextest refuses. It writes no tracked file.
pub fn check_config(project: &Project, edits: &[Edit]) -> Result<()> {
    match edits.iter().find(|edit| edit.path == NEXTEST_CONFIG_PATH) {
        Some(edit) => config_check::check_edit(project, edit),
        None => Ok(()),
    }
}

/// The folders in which this or an earlier command may have staged a file.
fn folders_written(project: &Project, edits: &[Edit]) -> BTreeSet<PathBuf> {
    let settings = &project.definitions.settings;
    let ledger = project.root.join(&settings.ledger);
    let mut folders: BTreeSet<PathBuf> = ledger::SECTIONS
        .iter()
        .map(|name| ledger.join(name))
        .collect();
    folders.insert(ledger);
    let generated = settings
        .justfile
        .iter()
        .chain(&settings.docs)
        .map(String::as_str);
    let edited = edits.iter().map(|edit| edit.path.as_str());
    for file in [NEXTEST_CONFIG_PATH, &project.source.path]
        .into_iter()
        .chain(generated)
        .chain(edited)
    {
        let path = project.root.join(file);
        // A symlinked file is staged beside its target.
        folders.extend(
            path.canonicalize()
                .ok()
                .and_then(|target| Some(target.parent()?.to_owned())),
        );
        folders.extend(path.parent().map(PathBuf::from));
    }
    folders
}
