//! Finds the workspace members whose tests a change can affect.
//!
//! Code is affected if it reads a changed file, or may start a program that is built from one. A
//! member is affected if it has such code, or depends on a package whose library or build script is
//! such code.

use std::collections::BTreeSet;

use super::{
    change::{ChangeSet, CodeUnit, Diff, TargetGroup},
    code::units_of,
    impact::{Analysis, Impact},
};
use crate::{
    config::Definitions,
    workspace::{Target, TargetKind, Workspace},
};

/// The workspace members whose tests need to run.
#[derive(Debug, PartialEq, Eq)]
pub enum Affected<'a> {
    /// Only the members with these names.
    Packages(BTreeSet<&'a str>),
    /// Any package may be affected, for this reason.
    Everything(String),
}

/// The workspace members whose tests a change can affect.
pub fn affected_packages<'a>(
    diff: &Diff,
    definitions: &Definitions,
    workspace: &'a Workspace,
) -> Affected<'a> {
    let change = match diff {
        Diff::Known(change) => change,
        Diff::Unknown(why) => return Affected::Everything(why.clone()),
    };
    let analysis = Analysis::new(change, definitions, workspace);

    let mut changed = BTreeSet::new();
    for file in &change.files {
        match analysis.impact(file) {
            Impact::Nothing => {}
            Impact::Generated { describes, read_by } => {
                if let Some(package) = &describes.package {
                    changed.insert(CodeUnit::new(package, TargetGroup::Tests));
                }
                changed.extend(read_by);
            }
            Impact::Code(units) => changed.extend(units),
            Impact::Everything(why) => return Affected::Everything(format!("{} {why}", file.path)),
        }
    }

    changed.extend(units_that_may_run(&changed, &analysis));
    Affected::Packages(members_built_from(&changed, change, workspace))
}

/// The code that may run `changed` code without depending on its package. A test can start any
/// program in the target folder, and can have cargo build any library. Build scripts do not count.
fn units_that_may_run(changed: &BTreeSet<CodeUnit>, analysis: &Analysis<'_>) -> BTreeSet<CodeUnit> {
    let programs = programs_built_from(changed, analysis.change, analysis.workspace);
    let has_changed_library = changed.iter().any(|unit| unit.part.reaches_dependents());

    let mut units = units_of(analysis.code_files.iter().filter(|file| {
        let may_start_program = !programs.is_empty() && file.references.may_start(&programs);
        may_start_program || (has_changed_library && file.references.may_run_cargo())
    }));
    units.retain(|unit| unit.part != TargetGroup::BuildScript);
    units
}

/// The names of the programs that are built from `changed` code.
fn programs_built_from<'a>(
    changed: &BTreeSet<CodeUnit>,
    change: &ChangeSet,
    workspace: &'a Workspace,
) -> BTreeSet<&'a str> {
    let mut changed_outside_tests = changed.clone();
    changed_outside_tests.retain(|unit| unit.part != TargetGroup::Tests);
    let packages = members_built_from(&changed_outside_tests, change, workspace);

    workspace
        .targets
        .values()
        .filter(|target| is_program(target) && packages.contains(target.package.as_str()))
        .map(|target| target.name.as_str())
        .collect()
}

/// True if a test can start `target` as a process, or load it as a native library.
fn is_program(target: &Target) -> bool {
    matches!(target.kind, TargetKind::Bin | TargetKind::Example) || target.is_native_library
}

/// The members that hold one of `units`, or are built from one through a dependency.
fn members_built_from<'a>(
    units: &BTreeSet<CodeUnit>,
    change: &ChangeSet,
    workspace: &'a Workspace,
) -> BTreeSet<&'a str> {
    let mut members = BTreeSet::new();
    for member in workspace.packages.keys() {
        let dependencies = change.graph.test_dependencies_of(member);
        let is_affected = units.iter().any(|unit| {
            unit.package == *member
                || (unit.part.reaches_dependents() && dependencies.contains(unit.package.as_str()))
        });
        if is_affected {
            members.insert(member.as_str());
        }
    }
    members
}
