//! Notices `cargo update` where git ignores the lockfile, and so has no base to compare it with.
//! The dependencies are compared with those with which a tier last passed as a whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tiers_core::config::Tier;

use crate::{
    error::Result,
    sys::{paths::Paths, state},
    tools::{cargo::manifest, git},
};

const FILE: &str = "dependencies.json";

/// Hashes of the locked dependencies.
#[derive(Serialize, Deserialize)]
struct Dependencies {
    /// Stands in for the tiers that have not passed here yet.
    first_seen: u64,
    passed: BTreeMap<String, u64>,
}

/// Call it after a build, when there is a lockfile. `passed` is a tier that has just passed whole.
pub fn remember(paths: &Paths, passed: Option<&Tier>) -> Result<()> {
    let known: Option<Dependencies> = state::load(paths, FILE);
    if known.is_some() && passed.is_none() {
        return Ok(());
    }
    let now = manifest::hash_of_dependencies(&paths.root)?;
    let mut known = known.unwrap_or(Dependencies {
        first_seen: now,
        passed: BTreeMap::new(),
    });
    known.passed.extend(passed.map(|tier| (key(tier), now)));
    state::save(paths, FILE, &known)
}

pub fn has_changed_unseen(paths: &Paths, tier: &Tier) -> Result<bool> {
    let Some(known) = state::load::<Dependencies>(paths, FILE) else {
        return Ok(false);
    };
    let then = known.passed.get(&key(tier)).unwrap_or(&known.first_seen);
    Ok(*then != manifest::hash_of_dependencies(&paths.root)?
        && git::ignores(&paths.root, "Cargo.lock")?)
}

/// All marker expressions run under one name.
fn key(tier: &Tier) -> String {
    format!("{}: {}", tier.name, tier.select)
}
