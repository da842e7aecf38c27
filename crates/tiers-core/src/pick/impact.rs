//! What one changed file can affect.

use std::{collections::BTreeSet, path::Path};

use super::{
    Change, ChangedFile, Generated, Part, Reader, Subject, Vocabulary,
    docs::{file_name, is_among_sources, is_script, looks_like_docs},
};
use crate::{definitions::Definitions, workspace::Workspace};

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
    Generated(&'a Generated, BTreeSet<Reader>),
    /// A file that a build reads.
    Code(BTreeSet<Reader>),
    /// With the reason.
    Everything(String),
}

pub struct Analysis<'a> {
    pub change: &'a Change,
    pub definitions: &'a Definitions,
    pub workspace: &'a Workspace,
}

/// One file of Rust source, as a possible reader of other files.
pub struct Code<'a> {
    pub path: &'a str,
    pub vocabulary: &'a Vocabulary,
    pub readers: BTreeSet<Reader>,
    /// The folder of its package.
    folder: &'a str,
}

impl<'a> Analysis<'a> {
    pub fn impact(&self, file: &'a ChangedFile, code: &[Code<'_>]) -> Impact<'a> {
        let path = file.path.as_str();
        let subject = self.subject(path);
        let pointing = || {
            readers_of(code.iter().filter(|code| code.vocabulary.points_at(subject, code.folder)))
        };
        if let Some(generated) = &file.generated {
            return Impact::Generated(generated, pointing());
        }
        if CONFIGURATION.contains(&file_name(path)) || path.contains(".cargo/") {
            return Impact::Everything("can affect every test".to_owned());
        }
        let source = self.change.sources.get(path).filter(|source| !source.readers.is_empty());
        let is_compiled = source.is_some_and(|source| source.vocabulary.is_some());
        if !is_compiled && self.definitions.settings.docs_only.iter().any(|glob| glob.covers(path))
        {
            return Impact::Nothing;
        }
        if let Some(source) = source {
            let mut readers = &source.readers | &file.read_by_earlier_builds;
            if is_compiled {
                readers.extend(pointing());
            } else {
                readers.extend(readers_of(
                    code.iter()
                        .filter(|code| code.vocabulary.may_name(subject, code.folder).is_some()),
                ));
            }
            return Impact::Code(readers);
        }
        if !looks_like_docs(path) {
            return Impact::Everything("is in no module tree, so any test may read it".to_owned());
        }
        self.why_a_test_may_read(file, code).map_or(Impact::Nothing, Impact::Everything)
    }

    fn why_a_test_may_read(&self, document: &ChangedFile, code: &[Code<'_>]) -> Option<String> {
        if let Some(reader) = document.read_by_earlier_builds.first() {
            return Some(format!("was read by a build of `{}`", reader.package));
        }
        for code in code {
            if let Some(sign) = code.vocabulary.may_name(self.subject(&document.path), code.folder)
            {
                return Some(format!("may be read by {}, which {sign}", code.path));
            }
        }
        let may_be_run = |script: &&String| {
            let is_named = |code: &Code<'_>| code.vocabulary.has_file_name(file_name(script));
            is_script(script) && (is_among_sources(script) || code.iter().any(is_named))
        };
        let script = document.mentioned_in.iter().find(may_be_run)?;
        Some(format!("is named in {script}, which a test may run"))
    }

    /// Every file of Rust source.
    pub fn code(&self) -> Vec<Code<'a>> {
        let mut code = Vec::new();
        for (path, source) in &self.change.sources {
            let Some(vocabulary) = &source.vocabulary else { continue };
            let mut readers = source.readers.clone();
            if readers.is_empty() {
                // A macro may bring it into any target of the package around it.
                let package = self.package_around(path);
                readers.extend(
                    package.map(|name| Reader { package: name.to_owned(), part: Part::Library }),
                );
            }
            code.push(Code {
                path,
                vocabulary,
                readers,
                folder: self.subject(path).package_folder,
            });
        }
        code
    }

    fn subject<'p>(&self, path: &'p str) -> Subject<'p>
    where
        'a: 'p,
    {
        let package_folder =
            self.package_around(path).map_or("", |name| &self.workspace.packages[name].folder);
        Subject { path, package_folder }
    }

    /// The innermost member whose folder holds `path`.
    pub fn package_around(&self, path: &str) -> Option<&'a str> {
        let around = self
            .workspace
            .packages
            .iter()
            .filter(|(_, package)| Path::new(path).starts_with(&package.folder));
        around.max_by_key(|(_, package)| package.folder.len()).map(|(name, _)| name.as_str())
    }
}

pub fn readers_of<'c>(code: impl Iterator<Item = &'c Code<'c>>) -> BTreeSet<Reader> {
    code.flat_map(|code| code.readers.iter().cloned()).collect()
}
