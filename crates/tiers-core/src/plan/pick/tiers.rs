//! Picks the tiers that a change calls for, each with the reason.
//!
//! A tier without `paths` is picked for any change that can affect a test. A tier with `paths` is
//! picked for a file that matches them, and wherever they are not enough to rule it out.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    change::{ChangeSet, CodeUnit, Diff, Generated},
    code::package_containing,
    impact::{Analysis, Impact},
};
use crate::{
    config::{Definitions, Tier},
    id::TierName,
    workspace::Workspace,
};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pick {
    pub tier: TierName,
    pub picked: bool,
    pub reason: String,
}

/// Says for each tier, in the order of the definitions, whether `diff` calls for it and why.
pub fn pick(diff: &Diff, definitions: &Definitions, workspace: &Workspace) -> Vec<Pick> {
    let reasons = match diff {
        Diff::Known(change) => reasons_to_pick(change, definitions, workspace),
        Diff::Unknown(why) => vec![Some(why.clone()); definitions.tiers.len()],
    };

    let mut picks = Vec::new();
    for (tier, reason) in definitions.tiers.iter().zip(reasons) {
        picks.push(Pick {
            tier: tier.name.clone(),
            picked: reason.is_some(),
            reason: reason.unwrap_or_else(|| why_not_picked(tier).to_owned()),
        });
    }
    picks
}

/// For each tier, a sentence about the first changed file that calls for it, if any does.
fn reasons_to_pick(
    change: &ChangeSet,
    definitions: &Definitions,
    workspace: &Workspace,
) -> Vec<Option<String>> {
    let analysis = Analysis::new(change, definitions, workspace);
    let mut reasons = vec![None; definitions.tiers.len()];
    for file in &change.files {
        if reasons.iter().all(Option::is_some) {
            break;
        }
        let impact = analysis.impact(file);
        for (tier, reason) in definitions.tiers.iter().zip(&mut reasons) {
            if reason.is_none()
                && let Some(why) = why_picked(tier, &file.path, &impact, workspace)
            {
                *reason = Some(format!("{} {why}", file.path));
            }
        }
    }
    reasons
}

/// Why the change to `path` calls for `tier`, in words that follow the path. Returns `None` if it
/// does not.
fn why_picked(
    tier: &Tier,
    path: &str,
    impact: &Impact<'_>,
    workspace: &Workspace,
) -> Option<String> {
    if is_in_paths(tier, path) {
        return Some("matches its `paths`".to_owned());
    }
    match impact {
        Impact::Nothing => None,
        Impact::Everything(why) => Some(why.clone()),
        Impact::Generated { .. } | Impact::Code(_) if tier.paths.is_none() => {
            Some("changed".to_owned())
        }
        Impact::Generated { describes, .. } => {
            describes_tier(describes, tier, workspace).then(|| "describes it".to_owned())
        }
        // `paths` says where files lie, which is no guide for a file that another package reads.
        Impact::Code(units) => {
            let package = other_package_among(units, path, workspace)?;
            Some(format!("may be read by `{package}`"))
        }
    }
}

fn why_not_picked(tier: &Tier) -> &'static str {
    if tier.paths.is_some() {
        "nothing in its `paths` changed"
    } else {
        "no code changed"
    }
}

fn is_in_paths(tier: &Tier, path: &str) -> bool {
    tier.paths.iter().flatten().any(|glob| glob.covers(path))
}

/// True if a generated file describes `tier` itself, or a package whose manifest is in its `paths`.
fn describes_tier(generated: &Generated, tier: &Tier, workspace: &Workspace) -> bool {
    if let Some(package) = &generated.package {
        // The folder of the root package is empty.
        let manifest = format!("{}/Cargo.toml", workspace.packages[package].folder);
        if is_in_paths(tier, manifest.trim_start_matches('/')) {
            return true;
        }
    }
    generated.tiers.contains(&tier.name)
}

/// The first package among `units` that is not the one in which `path` lies.
fn other_package_among<'a>(
    units: &'a BTreeSet<CodeUnit>,
    path: &str,
    workspace: &Workspace,
) -> Option<&'a str> {
    let owner = package_containing(workspace, path);
    units
        .iter()
        .map(|unit| unit.package.as_str())
        .find(|&package| Some(package) != owner)
}
