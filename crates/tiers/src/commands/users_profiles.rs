//! Takes over the tiers that a team already keeps by hand, as nextest profiles with a default
//! filter.

use itertools::Itertools;
use tiers_core::{
    config::nextest::NextestConfig, inventory::Inventory, ledger::TestState, util::text::count,
};

use crate::{
    formats::definitions::{is_reserved_by_nextest, is_tier_name},
    output::Document,
};

const MAX_NAMES: usize = 5;

/// The user's profiles that select tests of their own, and that can be tiers.
pub fn with_default_filter(nextest: &NextestConfig) -> Vec<&str> {
    let mut names = selecting_profiles(nextest);
    names.retain(|name| why_no_tier(nextest, name).is_none());
    names
}

/// nextest's own profiles, such as `default`, are left out.
fn selecting_profiles(nextest: &NextestConfig) -> Vec<&str> {
    let mut names = nextest.profile_names();
    names.retain(|name| {
        let profile = nextest.resolved_profile(name);
        let has_platform_filter = profile
            .overrides
            .iter()
            .any(|rule| rule.default_filter.is_some());
        (profile.default_filter.is_some() || has_platform_filter) && !is_reserved_by_nextest(name)
    });
    names
}

fn why_no_tier(nextest: &NextestConfig, profile: &str) -> Option<&'static str> {
    if !is_tier_name(profile) {
        Some("a tier cannot have that name")
    } else if nextest.inherits_default_filter(profile) {
        Some("it inherits a default filter, which only some versions of nextest apply")
    } else {
        None
    }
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
pub fn describe(inventory: &Inventory<'_>, nextest: &NextestConfig, document: &mut Document) {
    for profile in selecting_profiles(nextest) {
        if let Some(reason) = why_no_tier(nextest, profile) {
            document.line(format!(
                "Your profile `{profile}` is left out, since {reason}."
            ));
        }
    }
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
