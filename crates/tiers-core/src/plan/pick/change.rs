//! The facts about a change: which files differ, and which code reads which file.

use std::collections::{BTreeMap, BTreeSet};

use super::FileReferences;
use crate::{id::TierName, workspace::graph::DependencyGraph};

/// What changed since the base.
pub enum Diff {
    Known(ChangeSet),
    /// With the reason, such as a base that a shallow clone lacks.
    Unknown(String),
}

/// Paths are relative to the workspace root, with forward slashes.
#[derive(Default)]
pub struct ChangeSet {
    pub files: Vec<ChangedFile>,
    /// Every file of Rust source, and every other file that the source includes.
    pub sources: BTreeMap<String, SourceFile>,
    /// The scripts, and the other files of text that may name a changed document.
    pub texts: BTreeMap<String, FileReferences>,
    pub graph: DependencyGraph,
}

#[derive(Default)]
pub struct ChangedFile {
    pub path: String,
    /// Set for a change to what we generate. A file that also has changed text of the user's is
    /// listed once more, without this.
    pub generated: Option<Generated>,
    /// The code whose earlier builds have read it. Those may be out of date, so this can only
    /// add readers.
    pub read_by_earlier_builds: BTreeSet<CodeUnit>,
}

/// What one of our own files describes.
#[derive(Default)]
pub struct Generated {
    pub package: Option<String>,
    pub tiers: BTreeSet<TierName>,
}

#[derive(Default)]
pub struct SourceFile {
    /// The code that it is compiled into. Empty for a file that no module tree reaches.
    pub readers: BTreeSet<CodeUnit>,
    /// `None` for a file that is only included as data.
    pub references: Option<FileReferences>,
}

/// Some of the targets of one package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeUnit {
    /// As in the [`DependencyGraph`].
    pub package: String,
    pub part: TargetGroup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetGroup {
    Library,
    BuildScript,
    /// A binary or an example.
    Program,
    /// An integration test or a bench.
    Tests,
}

impl CodeUnit {
    pub fn new(package: &str, part: TargetGroup) -> Self {
        Self {
            package: package.to_owned(),
            part,
        }
    }
}

impl TargetGroup {
    /// Whether the packages that depend on this one are built from it too.
    pub fn reaches_dependents(self) -> bool {
        matches!(self, Self::Library | Self::BuildScript)
    }
}
