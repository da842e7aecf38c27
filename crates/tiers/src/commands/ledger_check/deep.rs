//! `ledger-check --deep`. nextest is the oracle: each profile must select exactly what we say it does.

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

pub fn findings(
    project: &Project,
    inventory: &Inventory<'_>,
    contents: &LedgerContents,
) -> Result<Vec<Finding>> {
    let nextest = project.nextest()?;
    let plans = project
        .config
        .planner(inventory, &contents.default_timings().costs)
        .shard_plans(&contents.plans);
    let finding = |message: String| {
        let fix = format!(
            "run `{} ledger-update`; if this stays, look at your own part of the file",
            project.program
        );
        Finding::new(Code::StaleRender, message, fix).in_file(NEXTEST_CONFIG_PATH)
    };
    let twin_definitions = project.config.definitions.for_ci_variants();
    let as_twins = project
        .config
        .definitions
        .settings
        .ci_profile
        .as_ref()
        .map(|_| inventory.with_definitions(&twin_definitions));
    let mut findings = Vec::new();
    for tier in &project.config.definitions.tiers {
        let flags = build_targets::flags_for_recipes(inventory, tier);
        for (profile, expected) in
            profiles(inventory, as_twins.as_ref(), tier, plans.get(&tier.name))
        {
            progress("Listing", format!("profile `{profile}`"));
            let Some(theirs) = nextest.list_committed_profile(tier, &profile, &flags)? else {
                let message = format!("nextest refuses profile `{profile}` as it is committed");
                return Ok(vec![finding(message + "; its own message is above")]);
            };
            let ours: BTreeSet<TestId> = inventory.ids(&expected).into_iter().collect();
            let lost = ours
                .difference(&theirs)
                .map(|id| (id, "nextest leaves it out"));
            let extra = theirs
                .difference(&ours)
                .map(|id| (id, "nextest selects it too"));
            let evidence = lost
                .chain(extra)
                .map(|(id, how)| (id.clone(), how.to_owned()));
            if ours != theirs {
                let message = format!("profile `{profile}` does not select its tier");
                findings.push(finding(message).with_evidence(evidence));
            }
        }
    }
    Ok(findings)
}

/// Each of the tier's profiles, with the tests that it should select here.
fn profiles(
    inventory: &Inventory<'_>,
    as_twins: Option<&Inventory<'_>>,
    tier: &Tier,
    plan: Option<&ShardPlan>,
) -> Vec<(String, TestSet)> {
    let with_shards = |members: TestSet| {
        let shards = plan
            .map(|plan| plan.split(inventory, &members))
            .unwrap_or_default();
        [(tier.profile.clone(), members)]
            .into_iter()
            .chain(tier.shard_profiles().into_iter().zip(shards))
    };
    let twins = as_twins.iter().flat_map(|inventory| {
        with_shards(inventory.members(tier))
            .map(|(profile, members)| (ci_variant_of(&profile), members))
    });
    with_shards(inventory.members(tier)).chain(twins).collect()
}
