//! The tests that are written in the source, whether or not any build compiles them.
//!
//! The listing decides which tests there are. Comparing it with the source shows which tests it
//! lacks and why ([`unbuilt`]), and what a listing on another platform will hold ([`prediction`]).
//! Both need the values of `cfg` options, which `options` works out.

pub mod advice;
mod options;
pub mod prediction;
#[cfg(test)]
mod tests;
pub mod unbuilt;

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    id::{BinaryId, TestId},
    ledger::Mark,
    workspace::Cfg,
};

/// Everything that the source of a workspace says about its tests.
#[derive(Default)]
pub struct SourceTests {
    /// The tests in the files that make up the workspace's targets.
    pub in_targets: Vec<SourceTest>,
    /// The other files that hold tests, except those that look like the input of some test.
    pub stray_files: Vec<StrayFile>,
    /// Names from which a macro may make tests.
    pub possible_tests: Vec<TestId>,
    /// The libraries whose docs hold an example that rustdoc would test.
    pub with_doctests: BTreeSet<BinaryId>,
    /// The files that do not parse, whose tests are therefore unknown.
    pub unparsed_files: BTreeSet<String>,
}

/// A test function, as one target reaches it. A function in a shared file is several of these.
#[derive(Clone, Debug)]
pub struct SourceTest {
    pub id: TestId,
    /// Relative to the workspace root.
    pub file: Arc<str>,
    /// How many test functions come before it in `file`.
    pub position: usize,
    pub form: Form,
    /// When it is compiled as a test. This includes the `cfg`s of the modules around it.
    pub built_if: Cfg,
    /// When it has `#[ignore]`.
    pub ignored_if: Cfg,
    /// The text of `#[ignore = "…"]`.
    pub ignore_reason: Option<String>,
    /// The marks on it and on the modules around it, except those under `cfg_attr`.
    pub marks: Vec<Mark>,
}

/// How a test is written, which decides how far its name can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// It has `#[test]` and no attribute macro.
    Plain,
    /// It has an attribute macro such as `#[tokio::test]`. That keeps the name, or makes it the
    /// name of a module.
    WithAttributeMacro,
    /// It is in the input of a macro, which may move it into any module.
    InMacro,
    /// It stands for all the tests of a binary in which the source shows none by name.
    WholeBinary,
}

/// A file with tests that is part of no target.
#[derive(Clone, Debug)]
pub struct StrayFile {
    /// Relative to the workspace root.
    pub path: String,
    /// The member in whose folder it is.
    pub package: Option<String>,
    pub place: StrayPlace,
    /// The names of its tests, with the modules inside the file.
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StrayPlace {
    /// Where a `mod` line would bring it in.
    AmongModules,
    /// Where a target could be, as in `tests/`.
    AmongTargets,
    /// In the package in this folder, which is not a member of the workspace.
    InOtherCrate(String),
}
