//! Everything that a report says, as data.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use tiers_core::{
    TestSet,
    config::{Definitions, Marker, Tier},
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
    formats::{config::Config, ledger::LedgerContents, source},
    session::recent,
};

const SLOWEST_TESTS: usize = 15;
const SLOWEST_GROUPS: usize = 8;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Figures {
    pub suite: Share,
    /// Each tier, then each `--select`.
    pub selections: Vec<Share>,
    pub tiers: Vec<TierFigures>,
    pub markers: Vec<Share>,
    pub unmarked: Share,
    pub left_out: Option<LeftOut>,
    pub slowest_tests: Vec<Share>,
    pub slowest_modules: Vec<Share>,
    pub slowest_binaries: Vec<Share>,
    pub set_ups: Vec<RepeatedSetUp>,
    /// Current measurements under every label, by tier.
    pub measurements: BTreeMap<TierName, BTreeMap<String, Measurement>>,
    pub platforms: Vec<PlatformGap>,
    pub unreached: Unreached,
    pub effects: Option<String>,
    pub base: Option<Comparison>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct TierFigures {
    #[serde(flatten)]
    pub serial: Share,
    pub unmeasured_tests: usize,
    pub measured_seconds: Option<f64>,
    pub budget_seconds: Option<f64>,
    pub workers: usize,
    #[serde(rename = "projected-seconds", with = "Seconds")]
    pub projected: Duration,
    /// The longest test, which no number of workers beats.
    #[serde(rename = "floor-seconds", with = "Seconds")]
    pub floor: Duration,
    pub shards: Option<ShardFigures>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct ShardFigures {
    pub workers: usize,
    pub measured: bool,
    pub shards: Vec<Shard>,
    #[serde(rename = "lower-bound-seconds", with = "Seconds")]
    pub lower_bound: Duration,
    /// Past this many shards, the longest test decides.
    pub useful_shards: usize,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Shard {
    pub profile: String,
    pub tests: usize,
    #[serde(rename = "seconds", with = "Seconds")]
    pub planned: Duration,
    #[serde(rename = "slice-seconds", with = "Seconds")]
    pub slice: Duration,
    #[serde(rename = "hash-seconds", with = "Seconds")]
    pub hash: Duration,
}

/// What the edit loop does not run.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct LeftOut {
    #[serde(flatten)]
    pub total: Share,
    pub by_marker: Vec<Share>,
    pub by_binary: Vec<Share>,
}

impl Figures {
    pub fn gather(inputs: &Inputs<'_>, selects: &[String]) -> Result<Self> {
        let &Inputs {
            project,
            contents,
            inventory,
            ..
        } = inputs;
        let Definitions { markers, tiers, .. } = &project.config.definitions;
        let (breakdown, built) = (
            CostBreakdown::new(inventory, inputs.per_test),
            inventory.built_tests(),
        );
        let plans = project
            .config
            .planner(inventory, &contents.default_timings().costs)
            .shard_plans(&contents.plans);
        let of_tier = |tier: &Tier| tier_figures(inputs, &breakdown, tier, plans.get(&tier.name));
        let of_tiers: Vec<_> = tiers.iter().map(of_tier).collect();
        let mut selections: Vec<Share> = of_tiers.iter().map(|own| own.serial.clone()).collect();
        for text in selects {
            selections
                .push(breakdown.share_of(text, selected(&project.config, inventory, text)?.ones()));
        }
        let of_marker = |Marker { name, .. }: &Marker| {
            breakdown.share_of(name, inventory.tests_with_marker(name).intersection(&built))
        };
        let unmarked = built
            .ones()
            .filter(|&test| inventory.row(test).markers.is_empty());
        Ok(Self {
            suite: breakdown.share_of("all", built.ones()),
            selections,
            tiers: of_tiers,
            markers: markers.iter().map(of_marker).collect(),
            unmarked: breakdown.share_of("(no marker)", unmarked),
            left_out: left_out(inventory, &breakdown, &built),
            slowest_tests: breakdown.slowest_tests(&built, SLOWEST_TESTS),
            slowest_modules: top(breakdown.by_module(&built)),
            slowest_binaries: top(breakdown.by_binary(&built)),
            set_ups: breakdown.shared_set_ups(&built),
            measurements: tiers
                .iter()
                .map(|own| (own.name.clone(), labelled(contents, own)))
                .collect(),
            platforms: platform_gaps(inventory),
            unreached: Unreached::find(inventory, source::has_doctests),
            effects: recent::audit(&project.paths).map(|audit| audit.effect_counts_line()),
            base: None,
        })
    }
}

/// A marker comes before a tier of its name, whose figures the report has anyway.
fn selected(config: &Config, inventory: &Inventory<'_>, text: &str) -> Result<TestSet> {
    let definitions = &config.definitions;
    Ok(
        match definitions
            .tier(text)
            .filter(|_| definitions.marker(text).is_none())
        {
            Some(tier) => inventory.members(tier),
            None => {
                let expression = config.tier_for_expression(text)?;
                &inventory.matching_selection(&expression, &inventory.platform)
                    & &inventory.built_tests()
            }
        },
    )
}

fn top(mut shares: Vec<Share>) -> Vec<Share> {
    shares.truncate(SLOWEST_GROUPS);
    shares
}

fn left_out(
    inventory: &Inventory<'_>,
    breakdown: &CostBreakdown<'_>,
    built: &TestSet,
) -> Option<LeftOut> {
    let tier = inventory.definitions.edit_loop_tier();
    let outside = inventory.set_of(built.difference(&inventory.members(tier)));
    (!outside.is_clear()).then(|| LeftOut {
        total: breakdown.share_of(&tier.name, outside.ones()),
        by_marker: breakdown.by_marker(&outside),
        by_binary: top(breakdown.by_binary(&outside)),
    })
}

fn labelled(contents: &LedgerContents, tier: &Tier) -> BTreeMap<String, Measurement> {
    let labels = contents.timings.iter();
    labels
        .filter_map(|(label, own)| Some((label.clone(), own.current(tier)?.clone())))
        .collect()
}

fn tier_figures(
    inputs: &Inputs<'_>,
    breakdown: &CostBreakdown<'_>,
    tier: &Tier,
    plan: Option<&ShardPlan>,
) -> TierFigures {
    let &Inputs {
        project,
        contents,
        inventory,
        timings,
        ..
    } = inputs;
    let (members, measured) = (inventory.members(tier), timings.current(tier));
    let model = project
        .config
        .planner(inventory, &contents.default_timings().costs)
        .schedule(tier, inputs.per_test);
    let workers = timings.workers_of(tier).unwrap_or(1);
    TierFigures {
        serial: breakdown.share_of(&tier.name, members.ones()),
        unmeasured_tests: inputs.costs.unmeasured(inventory, &members),
        measured_seconds: measured.map(|measured| measured.run.as_secs_f64()),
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
    let [slice, hash] = [Partition::Slice, Partition::Hash]
        .map(|partition| partition.wall_times(inventory, members, model, plan.sharding));
    let workers = plan.sharding.workers;
    let shard = |(at, (profile, tests)): (usize, (String, TestSet))| Shard {
        profile,
        tests: tests.count_ones(..),
        planned: model.wall_time(tests.ones(), workers),
        slice: slice[at],
        hash: hash[at],
    };
    ShardFigures {
        workers,
        measured: plan.measured,
        shards: tier
            .shard_profiles()
            .into_iter()
            .zip(plan.split(inventory, members))
            .enumerate()
            .map(shard)
            .collect(),
        lower_bound: model.lower_bound(members, plan.sharding.shards, workers),
        useful_shards: model.useful_shards(members, workers),
    }
}
