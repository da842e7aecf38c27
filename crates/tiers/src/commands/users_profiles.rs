//! Takes over the tiers that a team already keeps by hand, as nextest profiles with a default
//! filter.

use itertools::Itertools;
use tiers_core::{
    config::nextest::NextestConfig, inventory::Inventory, ledger::TestState, util::text::count,
};

use crate::{formats::definitions::is_tier_name, output::Document};

const MAX_NAMES: usize = 5;

/// The user's profiles that select tests of their own, and whose names a tier can have.
pub fn with_default_filter(nextest: &NextestConfig) -> Vec<&str> {
    let mut names = nextest.profile_names();
    names.retain(|name| {
        is_tier_name(name) && nextest.resolved_profile(name).default_filter.is_some()
    });
    names
}

/// The profiles of those tiers with `from-profile` that have no test to run here.
pub fn without_tests(inventory: &Inventory<'_>) -> Vec<String> {
    let tiers = inventory.definitions.tiers.iter();
    tiers
        .filter(|tier| tier.is_from_profile && inventory.members(tier).is_clear())
        .map(|tier| tier.profile.clone())
        .collect()
}

/// Says how many tests each of the user's profiles runs, and which tests none of them does.
pub fn describe(inventory: &Inventory<'_>, document: &mut Document) {
    let mut in_no_profile =
        inventory.tests_by_best_state(&inventory.platform, |state| state == TestState::Runs);
    let mut sizes = Vec::new();
    for tier in inventory
        .definitions
        .tiers
        .iter()
        .filter(|tier| tier.is_from_profile)
    {
        let members = inventory.members(tier);
        sizes.push(format!(
            "`{}` runs {}",
            tier.profile,
            count(members.count_ones(..), "test")
        ));
        in_no_profile.difference_with(&members);
    }
    if sizes.is_empty() {
        return;
    }
    document.line(format!(
        "Of your nextest profiles with a default filter, {}.",
        sizes.iter().join(", ")
    ));
    let ids = inventory.ids(&in_no_profile);
    if !ids.is_empty() {
        document
            .line(format!("None of them runs {}:", count(ids.len(), "test")))
            .names(ids, MAX_NAMES);
    }
}
