//! Works out everything that a report says, as data. These structs are the command's JSON result.

use std::{cell::LazyCell, collections::BTreeMap, time::Duration};

use itertools::izip;
use serde::Serialize;
use tiers_core::{
    TestSet,
    config::Tier,
    cost::Measurement,
    id::TierName,
    inventory::Inventory,
    plan::{
        schedule::ScheduleModel,
        shard::{Partition, ShardPlan},
    },
    report::{
        breakdown::{CostBreakdown, RepeatedSetUp, Share},
        gaps::{PlatformGap, Unreached, platform_gaps},
    },
    util::serialization::Seconds,
};

use super::{base::Comparison, inputs::Inputs};
use crate::{
    error::Result,
    formats::{config::Config, ledger::LedgerContents},
    session::{recent, source},
};

/// How many tests the ranking of the slowest has.
const MAX_RANKED_TESTS: usize = 15;
/// How many modules or binaries a ranking has.
const MAX_RANKED_GROUPS: usize = 8;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Figures {
    /// All the tests that are built on this platform.
    pub suite: Share,
    /// The tests of each tier, and then those of each `--select`.
    pub selections: Vec<Share>,
    pub tiers: Vec<TierFigures>,
    /// The tests of each marker. A test counts under each marker that it has.
    pub markers: Vec<Share>,
    /// The tests that have no marker.
    pub unmarked: Share,
    /// The tests that the edit loop's tier does not run, if there are any.
    pub left_out: Option<LeftOut>,
    pub slowest_tests: Vec<Share>,
    pub slowest_modules: Vec<Share>,
    pub slowest_binaries: Vec<Share>,
    /// Modules whose tests all have a similar cost, perhaps because each repeats a set-up.
    pub set_ups: Vec<RepeatedSetUp>,
    /// The measurements by tier and then by label, without those from before a tier was redefined.
    pub measurements: BTreeMap<TierName, BTreeMap<String, Measurement>>,
    /// How each recorded platform differs from the others. Empty with fewer than two.
    pub platforms: Vec<PlatformGap>,
    /// The features, binaries and doctests that no tier reaches.
    pub unreached: Unreached,
    /// How many tests had each kind of effect in the last audit, in words.
    pub effects: Option<String>,
    /// The comparison with the revision that `--base` names.
    pub base: Option<Comparison>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct TierFigures {
    // The tier's tests, and the time that they take one after another.
    #[serde(flatten)]
    pub serial: Share,
    /// At least this many of the tier's tests have never been timed.
    pub unmeasured_tests: usize,
    /// The recorded wall time, unless the tier has been redefined since.
    pub measured_seconds: Option<f64>,
    pub budget_seconds: Option<f64>,
    /// How many tests run at once in the prediction.
    pub workers: usize,
    /// The wall time that a model of nextest's scheduler predicts.
    #[serde(rename = "projected-seconds", with = "Seconds")]
    pub projected: Duration,
    /// The time of the longest test. No number of workers makes the tier faster than this.
    #[serde(rename = "floor-seconds", with = "Seconds")]
    pub floor: Duration,
    pub shards: Option<ShardFigures>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct ShardFigures {
    /// How many tests each shard runs at once.
    pub workers: usize,
    /// True if the plan was made from measured costs. Otherwise it splits the tests by count.
    pub measured: bool,
    pub shards: Vec<Shard>,
    /// No plan with this many shards and workers can finish sooner than this.
    #[serde(rename = "lower-bound-seconds", with = "Seconds")]
    pub lower_bound: Duration,
    /// More shards than this do not help, because the longest test then sets the time.
    pub useful_shards: usize,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Shard {
    /// The nextest profile that runs the shard.
    pub profile: String,
    pub tests: usize,
    /// The predicted wall time of this shard.
    #[serde(rename = "seconds", with = "Seconds")]
    pub planned: Duration,
    /// The predicted wall time of the same shard under nextest's `--partition slice:`.
    #[serde(rename = "slice-seconds", with = "Seconds")]
    pub slice: Duration,
    /// The predicted wall time of the same shard under nextest's `--partition hash:`.
    #[serde(rename = "hash-seconds", with = "Seconds")]
    pub hash: Duration,
}

/// The tests that the edit loop's tier does not run. `name` is the name of that tier.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct LeftOut {
    #[serde(flatten)]
    pub total: Share,
    pub by_marker: Vec<Share>,
    pub by_binary: Vec<Share>,
}

fn unreached(inputs: &Inputs<'_>) -> Unreached {
    // The source is read only if there is a library whose doctests no tier would run.
    let source = LazyCell::new(|| source::tests(inputs.project));
    Unreached::find(&inputs.inventory, |library| {
        source.with_doctests.contains(&library.id)
    })
}

impl Figures {
    /// All the figures but `base`. `selects` are the values of `--select`.
    pub fn gather(inputs: &Inputs<'_>, selects: &[String]) -> Result<Self> {
        let inventory = &inputs.inventory;
        let breakdown = inputs.breakdown();
        let built = inventory.built_tests();
        let tiers = all_tier_figures(inputs, &breakdown);

        let mut selections: Vec<Share> = tiers.iter().map(|tier| tier.serial.clone()).collect();
        for select in selects {
            let tests = selected_tests(&inputs.project.config, inventory, select)?;
            selections.push(breakdown.share_of(select, tests.ones()));
        }
        let unmarked = built
            .ones()
            .filter(|&test| inventory.row(test).markers.is_empty());

        Ok(Self {
            suite: breakdown.share_of("all", built.ones()),
            selections,
            tiers,
            markers: marker_shares(inventory, &breakdown, &built),
            unmarked: breakdown.share_of("(no marker)", unmarked),
            left_out: left_out_of_edit_loop(inventory, &breakdown, &built),
            slowest_tests: breakdown.slowest_tests(&built, MAX_RANKED_TESTS),
            slowest_modules: top_groups(breakdown.by_module(&built)),
            slowest_binaries: top_groups(breakdown.by_binary(&built)),
            set_ups: breakdown.shared_set_ups(&built),
            measurements: current_measurements(
                inputs.ledger_contents,
                &inventory.definitions.tiers,
            ),
            platforms: platform_gaps(inventory),
            unreached: unreached(inputs),
            effects: recent::load_audit(&inputs.project.paths)
                .map(|audit| audit.effect_counts_line()),
            base: None,
        })
    }

    /// The part of `selections` that comes from `--select`.
    pub fn requested_selections(&self) -> &[Share] {
        &self.selections[self.tiers.len()..]
    }
}

/// The tests of one `--select`, which is a marker expression or the name of a tier.
///
/// If a marker and a tier are both called `slow`, then `--select slow` means the marker, because
/// the report has the tier's figures anyway.
fn selected_tests(config: &Config, inventory: &Inventory<'_>, select: &str) -> Result<TestSet> {
    if let Some(tier) = config.definitions.tier(select)
        && config.definitions.marker(select).is_none()
    {
        return Ok(inventory.members(tier));
    }
    let expression = config.tier_for_expression(select)?;
    let matching = inventory.matching_selection(&expression, &inventory.platform);
    Ok(&matching & &inventory.built_tests())
}

/// A share for every marker, even one without tests, in the order of the definitions.
fn marker_shares(
    inventory: &Inventory<'_>,
    breakdown: &CostBreakdown<'_>,
    built: &TestSet,
) -> Vec<Share> {
    let mut shares = Vec::new();
    for marker in &inventory.definitions.markers {
        let marked = inventory.tests_with_marker(&marker.name);
        shares.push(breakdown.share_of(&marker.name, marked.intersection(built)));
    }
    shares
}

fn top_groups(mut costliest_first: Vec<Share>) -> Vec<Share> {
    costliest_first.truncate(MAX_RANKED_GROUPS);
    costliest_first
}

fn left_out_of_edit_loop(
    inventory: &Inventory<'_>,
    breakdown: &CostBreakdown<'_>,
    built: &TestSet,
) -> Option<LeftOut> {
    let tier = inventory.definitions.edit_loop_tier();
    let left_out = inventory.set_of(built.difference(&inventory.members(tier)));
    if left_out.is_clear() {
        return None;
    }
    Some(LeftOut {
        total: breakdown.share_of(&tier.name, left_out.ones()),
        by_marker: breakdown.by_marker(&left_out),
        by_binary: top_groups(breakdown.by_binary(&left_out)),
    })
}

fn current_measurements(
    ledger_contents: &LedgerContents,
    tiers: &[Tier],
) -> BTreeMap<TierName, BTreeMap<String, Measurement>> {
    let mut by_tier = BTreeMap::new();
    for tier in tiers {
        let mut by_label = BTreeMap::new();
        for (label, timings) in &ledger_contents.timings {
            if let Some(measurement) = timings.current(tier) {
                by_label.insert(label.clone(), measurement.clone());
            }
        }
        by_tier.insert(tier.name.clone(), by_label);
    }
    by_tier
}

fn all_tier_figures(inputs: &Inputs<'_>, breakdown: &CostBreakdown<'_>) -> Vec<TierFigures> {
    let plans = inputs.planner().shard_plans(&inputs.ledger_contents.plans);
    let tiers = &inputs.inventory.definitions.tiers;
    tiers
        .iter()
        .map(|tier| tier_figures(inputs, breakdown, tier, plans.get(&tier.name)))
        .collect()
}

fn tier_figures(
    inputs: &Inputs<'_>,
    breakdown: &CostBreakdown<'_>,
    tier: &Tier,
    plan: Option<&ShardPlan>,
) -> TierFigures {
    let inventory = &inputs.inventory;
    let members = inventory.members(tier);
    let measurement = inputs.timings.current(tier);
    let model = inputs.planner().schedule(tier, &inputs.test_costs);
    let workers = inputs.timings.workers_of(tier).unwrap_or(1);
    TierFigures {
        serial: breakdown.share_of(&tier.name, members.ones()),
        unmeasured_tests: inputs.costs.unmeasured(inventory, &members),
        measured_seconds: measurement.map(|measurement| measurement.run.as_secs_f64()),
        budget_seconds: tier.budget.map(|budget| budget.as_secs_f64()),
        workers,
        projected: model.wall_time(members.ones(), workers),
        floor: model.longest(&members),
        shards: plan.map(|plan| shard_figures(inventory, tier, plan, &members, &model)),
    }
}

fn shard_figures(
    inventory: &Inventory<'_>,
    tier: &Tier,
    plan: &ShardPlan,
    members: &TestSet,
    model: &ScheduleModel<'_>,
) -> ShardFigures {
    let workers = plan.sharding.workers;
    let slice_times = Partition::Slice.wall_times(inventory, members, model, plan.sharding);
    let hash_times = Partition::Hash.wall_times(inventory, members, model, plan.sharding);
    let tests_by_shard = plan.split(inventory, members);

    let mut shards = Vec::new();
    for (profile, tests, slice, hash) in izip!(
        tier.shard_profiles(),
        tests_by_shard,
        slice_times,
        hash_times
    ) {
        shards.push(Shard {
            profile,
            tests: tests.count_ones(..),
            planned: model.wall_time(tests.ones(), workers),
            slice,
            hash,
        });
    }
    ShardFigures {
        workers,
        measured: plan.measured,
        shards,
        lower_bound: model.lower_bound(members, plan.sharding.shards, workers),
        useful_shards: model.useful_shards(members, workers),
    }
}
