//! Everything that a report says, as data.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;
use tiers_core::{
    TestSet,
    cost::{Costs, Measurement, Timings, seconds},
    definitions::Tier,
    id::TierName,
    inventory::Inventory,
    report::{PlatformGap, Scales, SetUp, Share, Unreached, platform_gaps},
    schedule::Model,
    shard::{Partition, Plan},
};

use super::base::Comparison;
use crate::{
    commands::audit::effects_line,
    error::Result,
    project::Project,
    render, source,
    store::{Stored, recent},
};

const SLOWEST_TESTS: usize = 15;
const SLOWEST_GROUPS: usize = 8;

pub struct Sources<'a> {
    pub project: &'a Project,
    pub stored: &'a Stored,
    pub inventory: &'a Inventory<'a>,
    pub timings: &'a Timings,
    pub costs: &'a Costs,
    pub per_test: &'a [Duration],
}

#[derive(Serialize)]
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
    pub set_ups: Vec<SetUp>,
    /// Current measurements under every label, by tier.
    pub measurements: BTreeMap<TierName, BTreeMap<String, Measurement>>,
    pub platforms: Vec<PlatformGap>,
    pub unreached: Unreached,
    pub effects: Option<String>,
    pub base: Option<Comparison>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct TierFigures {
    #[serde(flatten)]
    pub serial: Share,
    pub unmeasured_tests: usize,
    pub measured_seconds: Option<f64>,
    pub budget_seconds: Option<f64>,
    pub workers: usize,
    #[serde(rename = "projected-seconds", with = "seconds")]
    pub projected: Duration,
    /// The longest test, which no number of workers beats.
    #[serde(rename = "floor-seconds", with = "seconds")]
    pub floor: Duration,
    pub shards: Option<ShardFigures>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct ShardFigures {
    pub workers: usize,
    pub measured: bool,
    pub shards: Vec<Shard>,
    #[serde(rename = "lower-bound-seconds", with = "seconds")]
    pub lower_bound: Duration,
    /// Past this many shards, the longest test decides.
    pub useful_shards: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Shard {
    pub profile: String,
    pub tests: usize,
    #[serde(rename = "seconds", with = "seconds")]
    pub planned: Duration,
    #[serde(rename = "slice-seconds", with = "seconds")]
    pub slice: Duration,
    #[serde(rename = "hash-seconds", with = "seconds")]
    pub hash: Duration,
}

/// What the edit loop does not run.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct LeftOut {
    #[serde(flatten)]
    pub total: Share,
    pub by_marker: Vec<Share>,
    pub by_binary: Vec<Share>,
}

impl Sources<'_> {
    /// The tier of the edit loop: `fast`, or else the first.
    pub fn loop_tier(&self) -> &Tier {
        let definitions = &self.project.definitions;
        definitions.tier("fast").unwrap_or(&definitions.tiers[0])
    }
}

impl Figures {
    pub fn gather(sources: &Sources<'_>, selects: &[String]) -> Result<Self> {
        let &Sources { project, stored, inventory, .. } = sources;
        let (scales, built) = (Scales::new(inventory, sources.per_test), inventory.built());
        let plans = render::current_plans(
            project,
            inventory,
            &stored.default_timings().costs,
            &stored.plans,
        );
        let tiers: Vec<_> = project
            .definitions
            .tiers
            .iter()
            .map(|tier| tier_figures(sources, &scales, tier, plans.get(&tier.name)))
            .collect();
        let mut selections: Vec<Share> = tiers.iter().map(|tier| tier.serial.clone()).collect();
        for text in selects {
            let members = match project
                .definitions
                .tier(text)
                .filter(|_| project.definitions.marker(text).is_none())
            {
                Some(tier) => inventory.tier(tier),
                None => &inventory.selected(&project.expression(text)?) & &built,
            };
            selections.push(scales.weigh(text, members.ones()));
        }
        let top = |mut shares: Vec<Share>| {
            shares.truncate(SLOWEST_GROUPS);
            shares
        };
        let in_loop = inventory.tier(sources.loop_tier());
        let outside = inventory.subset(&built, |test| !in_loop.contains(test));
        let left_out = (!outside.is_clear()).then(|| LeftOut {
            total: scales.weigh(&sources.loop_tier().name, outside.ones()),
            by_marker: scales.by_marker(&outside),
            by_binary: top(scales.by_binary(&outside)),
        });
        let labelled = |tier: &Tier| {
            stored
                .timings
                .iter()
                .filter_map(|(label, timings)| {
                    Some((label.clone(), timings.current(tier)?.clone()))
                })
                .collect()
        };
        Ok(Self {
            suite: scales.weigh("all", built.ones()),
            selections,
            tiers,
            markers: project
                .definitions
                .markers
                .iter()
                .map(|marker| {
                    scales
                        .weigh(&marker.name, inventory.carrying(&marker.name).intersection(&built))
                })
                .collect(),
            unmarked: scales.weigh(
                "(no marker)",
                built.ones().filter(|&test| inventory.row(test).markers.is_empty()),
            ),
            left_out,
            slowest_tests: scales.slowest_tests(&built, SLOWEST_TESTS),
            slowest_modules: top(scales.by_module(&built)),
            slowest_binaries: top(scales.by_binary(&built)),
            set_ups: scales.shared_set_ups(&built),
            measurements: project
                .definitions
                .tiers
                .iter()
                .map(|tier| (tier.name.clone(), labelled(tier)))
                .collect(),
            platforms: platform_gaps(inventory),
            unreached: Unreached::find(inventory, source::has_doctests),
            effects: recent::audit(project).as_ref().map(effects_line),
            base: None,
        })
    }
}

fn tier_figures(
    sources: &Sources<'_>,
    scales: &Scales<'_>,
    tier: &Tier,
    plan: Option<&Plan>,
) -> TierFigures {
    let &Sources { project, stored, inventory, timings, .. } = sources;
    let (members, measured) = (inventory.tier(tier), timings.current(tier));
    let model =
        render::model(project, inventory, tier, &stored.default_timings().costs, sources.per_test);
    let workers = measured
        .or(timings.tiers.values().next())
        .map_or(1, |measured| measured.conditions.lanes());
    TierFigures {
        serial: scales.weigh(&tier.name, members.ones()),
        unmeasured_tests: sources.costs.unmeasured(inventory, &members),
        measured_seconds: measured.map(|measured| measured.run.as_secs_f64()),
        budget_seconds: tier.budget.map(|budget| budget.as_secs_f64()),
        workers,
        projected: model.wall(members.ones(), workers),
        floor: model.longest(&members),
        shards: plan.map(|plan| shard_figures(inventory, tier, plan, &members, &model)),
    }
}

fn shard_figures(
    inventory: &Inventory<'_>,
    tier: &Tier,
    plan: &Plan,
    members: &TestSet,
    model: &Model<'_>,
) -> ShardFigures {
    let [slice, hash] = [Partition::Slice, Partition::Hash]
        .map(|partition| partition.walls(inventory, members, model, plan.sharding));
    let workers = plan.sharding.workers;
    let shard = |(at, (profile, tests)): (usize, (String, TestSet))| Shard {
        profile,
        tests: tests.count_ones(..),
        planned: model.wall(tests.ones(), workers),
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
