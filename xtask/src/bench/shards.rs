//! Scores shard plans in simulation, against nextest's own `--partition slice:`.
//!
//! A plan is made from the times of one run and scored on those of another, because a real plan
//! never knows how long the tests will take next time.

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

const SHARD_COUNTS: [usize; 3] = [2, 4, 8];
const WORKER_COUNTS: [usize; 2] = [2, 4];
/// A ledger needs a platform, but its name does not matter here.
const PLATFORM: &str = "any";

/// How long each test took in one run.
type TestTimes = BTreeMap<TestId, Duration>;

/// The time of the slowest shard over the lower bound, for two ways to shard. 1 is ideal.
struct Ratios {
    /// With our plan and our start order.
    plan: f64,
    /// With `--partition slice:`, as it runs without this tool.
    slice: f64,
}

/// Prints the ratios for each of `tables` at each size, and then a summary of them all.
pub fn score(tables: &[PathBuf]) -> Result {
    println!(
        "The slowest shard over the lower bound\n{:<28} shards × workers    plan   slice:",
        "suite"
    );
    let mut all_ratios = Vec::new();
    for table in tables {
        all_ratios.extend(score_table(table)?);
    }

    let plan_ratios: Vec<f64> = all_ratios.iter().map(|ratios| ratios.plan).collect();
    let slice_ratios: Vec<f64> = all_ratios.iter().map(|ratios| ratios.slice).collect();
    print_summary("plan", &plan_ratios);
    print_summary("slice:", &slice_ratios);
    Ok(())
}

/// Prints and returns the ratios of one suite. Each of its two runs is planned on in turn.
fn score_table(table: &Path) -> Result<Vec<Ratios>> {
    let suite = table.file_stem().unwrap_or_default().to_string_lossy();
    let [first_run, second_run] = read_runs(table)?;

    let mut all_ratios = Vec::new();
    for shards in SHARD_COUNTS {
        for workers in WORKER_COUNTS {
            let sharding = Sharding { shards, workers };
            for (planned_on, scored_on) in [(&first_run, &second_run), (&second_run, &first_run)] {
                let ratios = simulate(planned_on, scored_on, sharding)?;
                println!(
                    "{suite:<28} {shards:>6} × {workers:<7} {:>7.3} {:>8.3}",
                    ratios.plan, ratios.slice
                );
                all_ratios.push(ratios);
            }
        }
    }
    Ok(all_ratios)
}

fn print_summary(name: &str, ratios: &[f64]) {
    let sum_of_logs: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    let mean = (sum_of_logs / ratios.len() as f64).exp();
    let worst = ratios.iter().copied().fold(0.0, f64::max);
    println!("{name}: geometric mean {mean:.3}, worst {worst:.3}");
}

/// Reads a table with a header line, and then a line for each test: its binary id, its name, and
/// its milliseconds in two runs, with tabs between.
fn read_runs(table: &Path) -> Result<[TestTimes; 2]> {
    let mut first_run = TestTimes::new();
    let mut second_run = TestTimes::new();
    for line in std::fs::read_to_string(table)?.lines().skip(1) {
        let columns: Vec<&str> = line.split('\t').collect();
        let [binary_id, name, first_time, second_time, ..] = columns[..] else {
            return Err(format!("too few columns in `{line}`").into());
        };
        let id = TestId::new(&binary_id.into(), name);
        first_run.insert(id.clone(), Duration::from_millis(first_time.parse()?));
        second_run.insert(id, Duration::from_millis(second_time.parse()?));
    }
    Ok([first_run, second_run])
}

/// Makes a plan from the times in `planned_on`, and simulates a run with those in `scored_on`.
fn simulate(planned_on: &TestTimes, scored_on: &TestTimes, sharding: Sharding) -> Result<Ratios> {
    let mut definitions = Definitions::default();
    let full_tier = definitions.ad_hoc_tier("full", Select::parse("all", &[])?);
    definitions.tiers.push(full_tier);
    let workspace = Workspace::default();
    let ledger = ledger_of(planned_on);
    let inventory = Inventory::new(&definitions, &workspace, ledger, &PLATFORM.into());
    let tests = inventory.built_tests();

    let mut recorded_costs = Costs::default();
    recorded_costs.update_from_run(planned_on, &inventory);
    let start_order = Priorities::costliest_first(&inventory, &tests, &recorded_costs, &[]);
    let planned_costs: Vec<Duration> = planned_on.values().copied().collect();
    let planning_model = model(&inventory, &planned_costs, &start_order);
    let plan = shard::plan(&inventory, &definitions.tiers[0], sharding, &planning_model);

    let scored_costs: Vec<Duration> = scored_on.values().copied().collect();
    let with_start_order = model(&inventory, &scored_costs, &start_order);
    let without_start_order = model(&inventory, &scored_costs, &Priorities::default());
    let plan_times = plan.wall_times(&inventory, &tests, &with_start_order);
    let slice_times =
        Partition::Slice.wall_times(&inventory, &tests, &without_start_order, sharding);

    let lower_bound = with_start_order.lower_bound(&tests, sharding.shards, sharding.workers);
    Ok(Ratios {
        plan: slowest(plan_times).div_duration_f64(lower_bound),
        slice: slowest(slice_times).div_duration_f64(lower_bound),
    })
}

/// A ledger with the tests of `run`, and no markers.
fn ledger_of(run: &TestTimes) -> Ledger {
    Ledger {
        platforms: [PLATFORM.into()].into(),
        tests: run.keys().map(|id| (id.clone(), Row::default())).collect(),
        ..Ledger::default()
    }
}

/// A model of nextest's scheduler in which no test has special requirements.
fn model<'a>(
    inventory: &Inventory<'_>,
    costs: &'a [Duration],
    start_order: &Priorities,
) -> ScheduleModel<'a> {
    let rules = SchedulingRules {
        tests: vec![TestRequirements::default(); inventory.len()],
        ..SchedulingRules::default()
    };
    ScheduleModel::new(inventory, costs, rules, start_order)
}

fn slowest(wall_times: Vec<Duration>) -> Duration {
    wall_times.into_iter().max().unwrap_or_default()
}
