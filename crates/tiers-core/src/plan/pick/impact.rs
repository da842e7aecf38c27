//! What one changed file can affect.

use std::collections::BTreeSet;

use super::{
    ChangeSet, ChangedFile, CodeUnit, Generated, RepositoryFile,
    code::{Code, package_folder, readers_of},
    docs::{file_name, is_changelog, looks_like_docs},
};
use crate::{config::Definitions, workspace::Workspace};

/// These shape every build or run, whoever else reads them.
const CONFIGURATION: [&str; 6] = [
    "Cargo.lock",
    "Cargo.toml",
    "nextest.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    "tiers.toml",
];

pub enum Impact<'a> {
    Nothing,
    /// One of our own files, with the code that may read it.
    Generated(&'a Generated, BTreeSet<CodeUnit>),
    /// A file that a build reads.
    Code(BTreeSet<CodeUnit>),
    /// With the reason.
    Everything(String),
}

pub struct Analysis<'a> {
    pub change: &'a ChangeSet,
    pub definitions: &'a Definitions,
    pub workspace: &'a Workspace,
}

impl<'a> Analysis<'a> {
    pub fn impact(&self, file: &'a ChangedFile, code: &[Code<'_>]) -> Impact<'a> {
        let path = file.path.as_str();
        let subject = RepositoryFile {
            path,
            package_folder: package_folder(self.workspace, path),
        };
        let pointing =
            || {
                readers_of(code.iter().filter(|code| {
                    !code.is_data && code.references.points_at(subject, code.around)
                }))
            };
        if let Some(generated) = &file.generated {
            return Impact::Generated(generated, pointing());
        }
        if CONFIGURATION.contains(&file_name(path)) || path.contains(".cargo/") {
            return Impact::Everything("can affect every test".to_owned());
        }
        let is_declared = self
            .definitions
            .settings
            .docs_only
            .iter()
            .any(|glob| glob.covers(path));
        if let Some(source) = self
            .change
            .sources
            .get(path)
            .filter(|source| !source.readers.is_empty())
        {
            let mut readers = &source.readers | &file.read_by_earlier_builds;
            if source.references.is_some() {
                readers.extend(pointing());
            } else if !is_declared {
                readers.extend(readers_of(
                    code.iter().filter(|code| may_name(code, subject).is_some()),
                ));
            }
            return Impact::Code(readers);
        }
        if is_declared {
            return Impact::Nothing;
        }
        if !looks_like_docs(path) {
            return Impact::Everything("is in no module tree, so any test may read it".to_owned());
        }
        if let Some(reader) = file.read_by_earlier_builds.first() {
            return Impact::Everything(format!("was read by a build of `{}`", reader.package));
        }
        for code in code {
            if let Some(sign) = may_name(code, subject) {
                return Impact::Everything(format!("may be read by {}, which {sign}", code.path));
            }
        }
        Impact::Nothing
    }
}

fn may_name(code: &Code<'_>, subject: RepositoryFile<'_>) -> Option<String> {
    // Prose and fixtures speak of changelogs without meaning this one, unless they give its path.
    let is_hearsay =
        code.is_data && is_changelog(subject.path) && !code.references.leads_to(subject.path);
    code.references
        .may_name(subject, code.around)
        .filter(|_| !is_hearsay && code.path != subject.path)
}
