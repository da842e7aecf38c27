//! Shard plans made from one run and scored on another, in simulation.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use tiers_core::{
    config::{Definitions, Select, Sharding},
    cost::Costs,
    id::TestId,
    inventory::Inventory,
    ledger::{Ledger, Row},
    plan::{
        priority::Priorities,
        schedule::{ScheduleModel, SchedulingRules, TestRequirements},
        shard,
        shard::Partition,
    },
    workspace::Workspace,
};

use crate::Result;

type TestTimes = BTreeMap<TestId, Duration>;

pub fn score(tables: &[PathBuf]) -> Result {
    println!(
        "The slowest shard over the lower bound\n{:<28} shards × workers    plan   slice:",
        "suite"
    );
    let mut ratios = Vec::new();
    for table in tables {
        let [first, second] = read(table)?;
        for (shards, workers) in [2, 4, 8]
            .into_iter()
            .flat_map(|shards| [(shards, 2), (shards, 4)])
        {
            let sharding = Sharding { shards, workers };
            let both_ways = [
                ratio(&first, &second, sharding)?,
                ratio(&second, &first, sharding)?,
            ];
            for (ours, slice) in both_ways {
                println!(
                    "{:<28} {shards:>6} × {workers:<7} {ours:>7.3} {slice:>8.3}",
                    table.file_stem().unwrap_or_default().to_string_lossy()
                );
            }
            ratios.extend(both_ways);
        }
    }
    for (name, own) in [
        ("plan", ratios.iter().map(|pair| pair.0).collect::<Vec<_>>()),
        ("slice:", ratios.iter().map(|pair| pair.1).collect()),
    ] {
        let mean = (own.iter().map(|ratio| ratio.ln()).sum::<f64>() / own.len() as f64).exp();
        println!(
            "{name}: geometric mean {mean:.3}, worst {:.3}",
            own.iter().copied().fold(0.0, f64::max)
        );
    }
    Ok(())
}

fn read(table: &Path) -> Result<[TestTimes; 2]> {
    let mut runs = [TestTimes::new(), TestTimes::new()];
    for line in std::fs::read_to_string(table)?.lines().skip(1) {
        let [binary, name, first, second, ..] = line.split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("too few columns in `{line}`").into());
        };
        for (run, milliseconds) in runs.iter_mut().zip([first, second]) {
            run.insert(
                TestId::new(&binary.into(), name),
                Duration::from_millis(milliseconds.parse()?),
            );
        }
    }
    Ok(runs)
}

/// Our plan's ratio, and that of `--partition slice:` as it runs without this tool.
fn ratio(planned_on: &TestTimes, scored_on: &TestTimes, sharding: Sharding) -> Result<(f64, f64)> {
    let mut definitions = Definitions::default();
    definitions
        .tiers
        .push(definitions.ad_hoc_tier("full", Select::parse("all", &[])?));
    let (workspace, tests) = (
        Workspace::default(),
        planned_on
            .keys()
            .map(|id| (id.clone(), Row::default()))
            .collect(),
    );
    let inventory = Inventory::new(
        &definitions,
        &workspace,
        Ledger {
            platforms: ["any".into()].into(),
            tests,
            ..Ledger::default()
        },
        &"any".into(),
    );
    let mut recorded = Costs::default();
    recorded.update_from_run(planned_on, &inventory);
    let members = inventory.built_tests();
    let priorities = Priorities::costliest_first(&inventory, &members, &recorded, &[]);
    let [planned, scored] =
        [planned_on, scored_on].map(|times| times.values().copied().collect::<Vec<_>>());
    let model = |costs, priorities| {
        ScheduleModel::new(
            &inventory,
            costs,
            SchedulingRules {
                tests: vec![TestRequirements::default(); inventory.len()],
                ..SchedulingRules::default()
            },
            priorities,
        )
    };
    let plan = shard::plan(
        &inventory,
        &definitions.tiers[0],
        sharding,
        &model(&planned, &priorities),
    );
    let (ordered, none) = (model(&scored, &priorities), Priorities::default());
    let over_bound = |walls: Vec<Duration>| {
        walls
            .into_iter()
            .max()
            .unwrap_or_default()
            .div_duration_f64(ordered.lower_bound(&members, sharding.shards, sharding.workers))
    };
    Ok((
        over_bound(plan.wall_times(&inventory, &members, &ordered)),
        over_bound(Partition::Slice.wall_times(
            &inventory,
            &members,
            &model(&scored, &none),
            sharding,
        )),
    ))
}
