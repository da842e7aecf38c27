//! `ledger-check --deep` checks that each committed profile selects exactly the tests that we
//! expect.
//!
//! The rest of the guard evaluates filtersets itself. Here nextest is the oracle, at the price of
//! one listing for each profile: those of the tiers, of their shards, and the CI variants of both.

use std::collections::BTreeSet;

use tiers_core::{
    TestSet,
    config::{Tier, ci_variant_of, nextest::NEXTEST_CONFIG_PATH},
    finding::{Code, Finding},
    id::TestId,
    inventory::Inventory,
    plan::{build_targets, shard::ShardPlan},
};

use crate::{
    error::Result, formats::ledger::LedgerContents, session::project::Project,
    sys::progress::progress,
};

/// A generated profile, with the tests that it should select on this platform.
struct Profile {
    name: String,
    tests: TestSet,
}

/// A finding for each profile that selects other tests than it should. If nextest refuses a
/// profile, that is the only finding.
pub fn findings(
    project: &Project,
    inventory: &Inventory<'_>,
    ledger_contents: &LedgerContents,
) -> Result<Vec<Finding>> {
    let nextest = project.nextest()?;
    let definitions = &project.config.definitions;
    let plans = project
        .config
        .planner(inventory, &ledger_contents.default_timings().costs)
        .shard_plans(&ledger_contents.plans);
    let ci_definitions = definitions.for_ci_variants();
    let has_ci_variants = definitions.settings.ci_profile.is_some();
    let ci_inventory = has_ci_variants.then(|| inventory.with_definitions(&ci_definitions));

    let mut findings = Vec::new();
    for tier in &definitions.tiers {
        let flags = build_targets::flags_for_recipes(inventory, tier);
        let plan = plans.get(&tier.name);
        let ci_inventory = ci_inventory
            .as_ref()
            .filter(|_| definitions.has_ci_variants(tier));
        for Profile { name, tests } in all_profiles(inventory, ci_inventory, tier, plan) {
            progress("Listing", format!("profile `{name}`"));
            let Some(selected) = nextest.list_committed_profile(tier, &name, &flags)? else {
                return Ok(vec![refused_finding(&project.program, &name)]);
            };
            let expected: BTreeSet<TestId> = inventory.ids(&tests).into_iter().collect();
            if selected != expected {
                findings.push(mismatch_finding(
                    &project.program,
                    &name,
                    &expected,
                    &selected,
                ));
            }
        }
    }
    Ok(findings)
}

/// The profiles of `tier`, and then their CI variants if there is a `ci_inventory`. The variants
/// need an inventory of their own, because they may have other default filters.
fn all_profiles(
    inventory: &Inventory<'_>,
    ci_inventory: Option<&Inventory<'_>>,
    tier: &Tier,
    plan: Option<&ShardPlan>,
) -> Vec<Profile> {
    let mut profiles = plain_profiles(inventory, tier, plan);
    if let Some(ci_inventory) = ci_inventory {
        for Profile { name, tests } in plain_profiles(ci_inventory, tier, plan) {
            profiles.push(Profile {
                name: ci_variant_of(&name),
                tests,
            });
        }
    }
    profiles
}

/// The profile of the whole tier, and then that of each shard.
fn plain_profiles(
    inventory: &Inventory<'_>,
    tier: &Tier,
    plan: Option<&ShardPlan>,
) -> Vec<Profile> {
    let members = inventory.members(tier);
    let shards = match plan {
        Some(plan) => plan.split(inventory, &members),
        None => Vec::new(),
    };
    let mut profiles = vec![Profile {
        name: tier.profile.clone(),
        tests: members,
    }];
    for (name, tests) in tier.shard_profiles().into_iter().zip(shards) {
        profiles.push(Profile { name, tests });
    }
    profiles
}

fn refused_finding(program: &str, profile: &str) -> Finding {
    let message =
        format!("nextest rejects the committed profile `{profile}`; its own message is above");
    config_finding(program, message)
}

fn mismatch_finding(
    program: &str,
    profile: &str,
    expected: &BTreeSet<TestId>,
    selected: &BTreeSet<TestId>,
) -> Finding {
    let mut evidence = Vec::new();
    for id in expected.difference(selected) {
        evidence.push((
            id.clone(),
            "in the tier, but nextest does not select it".to_owned(),
        ));
    }
    for id in selected.difference(expected) {
        evidence.push((
            id.clone(),
            "not in the tier, but nextest selects it".to_owned(),
        ));
    }
    let message = format!("profile `{profile}` does not select exactly the tests of its tier");
    config_finding(program, message).with_evidence(evidence)
}

fn config_finding(program: &str, message: String) -> Finding {
    let fix = format!(
        "run `{program} ledger-update`; if that does not help, check your own part of the file"
    );
    Finding::new(Code::StaleRender, message, fix).in_file(NEXTEST_CONFIG_PATH)
}
