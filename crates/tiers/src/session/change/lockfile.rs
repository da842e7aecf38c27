//! Notices a `cargo update` where git ignores Cargo.lock, and so has no base to compare it with.
//!
//! We compare with the dependencies that a tier had when all of it last passed. Their hashes are
//! kept in `dependencies.json` in the [state folder](Paths::state_folder).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tiers_core::config::Tier;

use crate::{
    error::Result,
    sys::{paths::Paths, state},
    tools::{cargo::lockfile::hash_of_dependencies, git},
};

const STATE_FILE: &str = "dependencies.json";

/// Hashes of the locked dependencies, as they were at earlier times.
#[derive(Serialize, Deserialize)]
struct SavedHashes {
    /// The hash at our first build in this checkout. It is used for a tier that has not passed yet.
    first_seen: u64,
    /// The hash when each tier last passed, by its [`tier_key`].
    passed: BTreeMap<String, u64>,
}

/// Saves the hash of today's dependencies if it is the first, or if all the tests of `passed_tier`
/// have just passed. Call this after a build, when there is sure to be a lockfile.
pub fn save_hash(paths: &Paths, passed_tier: Option<&Tier>) -> Result<()> {
    let saved: Option<SavedHashes> = state::load(paths, STATE_FILE);
    if saved.is_some() && passed_tier.is_none() {
        return Ok(());
    }

    let current_hash = hash_of_dependencies(&paths.root)?;
    let mut hashes = saved.unwrap_or(SavedHashes {
        first_seen: current_hash,
        passed: BTreeMap::new(),
    });
    if let Some(tier) = passed_tier {
        hashes.passed.insert(tier_key(tier), current_hash);
    }
    state::save(paths, STATE_FILE, &hashes)
}

/// True if the dependencies have changed since `tier` last passed, and git cannot show that because
/// it ignores the lockfile.
pub fn has_changed_while_ignored(paths: &Paths, tier: &Tier) -> Result<bool> {
    let Some(saved) = state::load::<SavedHashes>(paths, STATE_FILE) else {
        return Ok(false);
    };
    let earlier_hash = saved
        .passed
        .get(&tier_key(tier))
        .unwrap_or(&saved.first_seen);
    if *earlier_hash == hash_of_dependencies(&paths.root)? {
        return Ok(false);
    }
    git::ignores(&paths.root, "Cargo.lock")
}

/// The name alone would not do, since all marker expressions on the command line run as tiers of
/// the same name.
fn tier_key(tier: &Tier) -> String {
    format!("{}: {}", tier.name, tier.select)
}
