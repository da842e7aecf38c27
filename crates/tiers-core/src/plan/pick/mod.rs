//! What a change calls for. A file that a build reads belongs to the code that reads it. Any other
//! file may be read by any test, unless it is a document that nothing names.

mod change;
mod code;
mod docs;
mod impact;
mod path_pattern;
mod references;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use change::{ChangeSet, ChangedFile, CodeUnit, Diff, Generated, SourceFile, TargetGroup};
use code::{all_code, package_around, readers_of};
pub use docs::{file_name, is_script, looks_like_docs};
use impact::{Analysis, Impact};
use path_pattern::RepositoryFile;
pub use references::FileReferences;
use serde::Serialize;

use crate::{
    config::{Definitions, Tier},
    id::TierName,
    util::glob::Glob,
    workspace::{TargetKind, Workspace},
};

/// An item of a tier's `paths`, or of `docs-only`.
pub fn path_glob(text: &str) -> Result<Glob, String> {
    text.trim_start_matches("./").trim_end_matches('/').parse()
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pick {
    pub tier: TierName,
    pub picked: bool,
    pub reason: String,
}

pub fn pick(diff: &Diff, definitions: &Definitions, workspace: &Workspace) -> Vec<Pick> {
    let mut reasons: Vec<Option<String>> = vec![None; definitions.tiers.len()];
    match diff {
        Diff::Unknown(why) => reasons.fill(Some(why.clone())),
        Diff::Known(change) => {
            let analysis = Analysis {
                change,
                definitions,
                workspace,
            };
            let code = all_code(change, workspace);
            for file in &change.files {
                if reasons.iter().all(Option::is_some) {
                    break;
                }
                let impact = analysis.impact(file, &code);
                for (tier, reason) in definitions.tiers.iter().zip(&mut reasons) {
                    if reason.is_none() {
                        *reason = why_picked(&analysis, tier, &file.path, &impact)
                            .map(|why| format!("{} {why}", file.path));
                    }
                }
            }
        }
    }
    let mut picks = Vec::new();
    for (tier, reason) in definitions.tiers.iter().zip(reasons) {
        let otherwise = if tier.paths.is_some() {
            "nothing in its `paths` changed"
        } else {
            "no code changed"
        };
        picks.push(Pick {
            tier: tier.name.clone(),
            picked: reason.is_some(),
            reason: reason.unwrap_or_else(|| otherwise.to_owned()),
        });
    }
    picks
}

fn why_picked(
    analysis: &Analysis<'_>,
    tier: &Tier,
    path: &str,
    impact: &Impact<'_>,
) -> Option<String> {
    let in_paths = |path: &str| tier.paths.iter().flatten().any(|glob| glob.covers(path));
    match impact {
        _ if in_paths(path) => Some("matches its `paths`".to_owned()),
        Impact::Nothing => None,
        Impact::Everything(why) => Some(why.clone()),
        _ if tier.paths.is_none() => Some("changed".to_owned()),
        Impact::Generated(Generated { package, tiers }, _) => {
            let folder = package
                .as_ref()
                .map(|name| &analysis.workspace.packages[name].folder);
            let is_of_its_package = folder.is_some_and(|folder| {
                in_paths(format!("{folder}/Cargo.toml").trim_start_matches('/'))
            });
            (is_of_its_package || tiers.contains(&tier.name)).then(|| "describes it".to_owned())
        }
        // `paths` speaks of where files lie, which says nothing of one that is read from elsewhere.
        Impact::Code(readers) => {
            let owner = package_around(analysis.workspace, path);
            let other = readers
                .iter()
                .find(|reader| Some(reader.package.as_str()) != owner)?;
            Some(format!("may be read by `{}`", other.package))
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Affected<'a> {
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
    let analysis = Analysis {
        change,
        definitions,
        workspace,
    };
    let code = all_code(change, workspace);
    let mut changed = BTreeSet::new();
    for file in &change.files {
        match analysis.impact(file, &code) {
            Impact::Nothing => {}
            Impact::Generated(generated, readers) => {
                changed.extend(
                    generated
                        .package
                        .as_deref()
                        .map(|package| CodeUnit::new(package, TargetGroup::Tests)),
                );
                changed.extend(readers);
            }
            Impact::Code(readers) => changed.extend(readers),
            Impact::Everything(why) => return Affected::Everything(format!("{} {why}", file.path)),
        }
    }
    // A test can run any program in the target folder, and have cargo build any library, without
    // depending on its package.
    let programs = changed_programs(change, workspace, &changed);
    let has_changed_library = changed
        .iter()
        .any(|reader| reader.part.reaches_dependents());
    let starters = readers_of(code.iter().filter(|code| {
        (!programs.is_empty() && code.references.may_start(&programs))
            || (has_changed_library && code.references.may_run_cargo())
    }));
    changed.extend(
        starters
            .into_iter()
            .filter(|reader| reader.part != TargetGroup::BuildScript),
    );
    Affected::Packages(with_dependents(change, workspace, &changed))
}

/// The names of the programs that are built from `changed` code.
fn changed_programs<'a>(
    change: &ChangeSet,
    workspace: &'a Workspace,
    changed: &BTreeSet<CodeUnit>,
) -> BTreeSet<&'a str> {
    let beyond_tests = changed
        .iter()
        .filter(|reader| reader.part != TargetGroup::Tests)
        .cloned()
        .collect();
    let packages = with_dependents(change, workspace, &beyond_tests);
    let programs = workspace.targets.values().filter(|target| {
        matches!(target.kind, TargetKind::Bin | TargetKind::Example) || target.is_native_library
    });
    programs
        .filter(|target| packages.contains(target.package.as_str()))
        .map(|target| target.name.as_str())
        .collect()
}

/// The members that hold `changed` code, or are built from it.
fn with_dependents<'a>(
    change: &ChangeSet,
    workspace: &'a Workspace,
    changed: &BTreeSet<CodeUnit>,
) -> BTreeSet<&'a str> {
    let mut affected = BTreeSet::new();
    for name in workspace.packages.keys() {
        let dependencies = change.graph.built_from(name);
        let affects = |reader: &CodeUnit| {
            reader.package == *name
                || (reader.part.reaches_dependents()
                    && dependencies.contains(reader.package.as_str()))
        };
        if changed.iter().any(affects) {
            affected.insert(name.as_str());
        }
    }
    affected
}
