//! The facts about a change, as the caller gathers them from git, cargo and the source. They say
//! which files differ, and which code reads which file.

use std::collections::{BTreeMap, BTreeSet};

use super::references::FileReferences;
use crate::{id::TierName, workspace::graph::DependencyGraph};

/// What changed since the base.
pub enum Diff {
    Known(ChangeSet),
    /// The change could not be worked out, so everything runs. The text gives the reason, such as
    /// a base that a shallow clone lacks.
    Unknown(String),
}

/// The changed files, and what is needed to tell who reads them.
///
/// Paths are relative to the workspace root, with forward slashes.
#[derive(Default)]
pub struct ChangeSet {
    /// The files that differ from the base.
    pub files: Vec<ChangedFile>,
    /// Every file of Rust source, and every other file that the source includes, by path.
    /// This is not limited to the changed ones.
    pub sources: BTreeMap<String, SourceFile>,
    /// The scripts, and the other files of text that may name a changed document, by path.
    pub texts: BTreeMap<String, FileReferences>,
    pub graph: DependencyGraph,
}

/// A file that differs from the base.
#[derive(Default)]
pub struct ChangedFile {
    pub path: String,
    /// Set if the change is to text that we generate. A file in which the user's own text has
    /// changed too is listed a second time, without this.
    pub generated: Option<Generated>,
    /// The code whose earlier builds have read the file. Those builds may be out of date, so this
    /// only ever adds to what the source shows.
    pub read_by_earlier_builds: BTreeSet<CodeUnit>,
}

/// What a generated file or block describes.
#[derive(Default)]
pub struct Generated {
    /// The package whose tests it records, if it is about one package.
    pub package: Option<String>,
    pub tiers: BTreeSet<TierName>,
}

/// A file of Rust source, or a file that the source includes.
#[derive(Default)]
pub struct SourceFile {
    /// The code that it is compiled into. It is empty for a file that no module tree reaches.
    pub readers: BTreeSet<CodeUnit>,
    /// What the file may read or start at run time. `None` if it is only included as data.
    pub references: Option<FileReferences>,
}

/// One group of the targets of one package, such as the library of `app` or its tests.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CodeUnit {
    /// The package as the [`DependencyGraph`] has it: a member's name, or else cargo's id.
    pub package: String,
    pub part: TargetGroup,
}

/// The kinds of target that differ in what a change to them affects.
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
    /// True if a package's dependents are built from these targets too.
    pub fn reaches_dependents(self) -> bool {
        matches!(self, Self::Library | Self::BuildScript)
    }
}
