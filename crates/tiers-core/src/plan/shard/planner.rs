//! Makes a shard plan. It uses integers and a fixed seed, so every machine makes the same one.

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use super::ShardPlan;
use crate::{
    TestSet,
    config::{Sharding, Tier},
    inventory::Inventory,
    plan::schedule::ScheduleModel,
};

/// Each pin is written up to twice in nextest's config, and compiled on every call.
const MAX_PINS: usize = 160;
/// A test under this fraction of one worker's share cannot unbalance a range much.
const PIN_FRACTION: u32 = 40;
const SEARCH_STEPS: usize = 4_000;
const MAX_BOUNDARY_CHARS: usize = 500;
/// A range may be off by this fraction of a shard's load, if that gives it a shorter boundary.
const BOUNDARY_SLACK: u32 = 200;
const BEYOND_ASCII: &str = "~";

pub fn plan(
    inventory: &Inventory<'_>,
    tier: &Tier,
    sharding: Sharding,
    model: &ScheduleModel<'_>,
) -> ShardPlan {
    let members = inventory.members_on_any_platform(tier);
    let measured = !model.longest(&members).is_zero();
    let pinned = pack(&costliest(&members, model, sharding), model, sharding);
    let mut rest = members.clone();
    pinned.iter().flatten().for_each(|&test| rest.remove(test));
    let mut plan = ShardPlan {
        sharding,
        definition: tier.into(),
        measured,
        boundaries: boundaries(inventory, &rest, &pinned, model, sharding.workers),
        names: Default::default(),
        ids: Default::default(),
    };
    let mut holders: HashMap<&str, usize> = pinned
        .iter()
        .flatten()
        .map(|&test| (&*inventory.id(test).name, 0))
        .collect();
    for (id, _) in &inventory.ledger.tests {
        holders.entry(&id.name).and_modify(|holders| *holders += 1);
    }
    for (shard, tests) in pinned.iter().enumerate() {
        for id in tests
            .iter()
            .map(|&test| inventory.id(test))
            .filter(|id| plan.range_of(&id.name) != shard)
            .collect::<Vec<_>>()
        {
            match holders[&*id.name] {
                1 => plan.names.insert(id.name.clone(), shard),
                _ => plan.ids.insert(id.clone(), shard),
            };
        }
    }
    plan
}

fn costliest(
    members: &TestSet,
    model: &ScheduleModel<'_>,
    Sharding { shards, workers }: Sharding,
) -> Vec<usize> {
    let total: Duration = members.ones().map(|test| model.load(test, workers)).sum();
    let worth_a_pin = total / (shards * workers) as u32 / PIN_FRACTION;
    // A test in a group may have to wait for all the others, so it weighs like a whole machine.
    let weight = |test: usize| match model.demands.tests[test].group {
        Some(_) => model.costs[test] * workers as u32,
        None => model.load(test, workers),
    };
    let mut tests: Vec<usize> = members
        .ones()
        .filter(|&test| weight(test) > worth_a_pin)
        .collect();
    tests.sort_by_key(|&test| Reverse(weight(test)));
    tests.truncate(MAX_PINS);
    tests
}

/// Deals `tests` out longest first, then trades them between shards while that helps.
fn pack(
    tests: &[usize],
    model: &ScheduleModel<'_>,
    Sharding { shards, workers }: Sharding,
) -> Vec<Vec<usize>> {
    // Convex, so that evening out two shards is a gain even while a third is the slowest.
    // The load term leaves each shard the same room for cheap tests, and for noise.
    let strain = |tests: &[usize]| {
        let load: Duration = tests.iter().map(|&test| model.load(test, workers)).sum();
        let cubed = |time: Duration| time.as_millis().saturating_pow(3);
        cubed(model.wall_time(tests.iter().copied(), workers)) + cubed(load / workers as u32)
    };
    let mut packed = vec![Vec::new(); shards];
    for &test in tests {
        if let Some(shard) = packed
            .iter_mut()
            .min_by_key(|own| strain(&[own, &[test][..]].concat()))
        {
            shard.push(test);
        }
    }
    let mut strains: Vec<u128> = packed.iter().map(|tests| strain(tests)).collect();
    let mut rng = fastrand::Rng::with_seed(0);
    let mut below = |bound: usize| rng.u32(..bound as u32) as usize;
    for _ in 0..SEARCH_STEPS.min(tests.len() * tests.len() * shards) {
        let (a, b) = (below(shards), below(shards));
        if a == b || packed[a].is_empty() {
            continue;
        }
        let (mut from, mut to) = (packed[a].clone(), packed[b].clone());
        let given = from.swap_remove(below(from.len()));
        for _ in 0..below(3).min(to.len()) {
            from.push(to.swap_remove(below(to.len())));
        }
        to.push(given);
        let (from_strain, to_strain) = (strain(&from), strain(&to));
        if from_strain + to_strain < strains[a] + strains[b] {
            (packed[a], packed[b], strains[a], strains[b]) = (from, to, from_strain, to_strain);
        }
    }
    packed
}

/// Cuts `rest` into ranges of names that bring every shard up to the same load.
fn boundaries(
    inventory: &Inventory<'_>,
    rest: &TestSet,
    pinned: &[Vec<usize>],
    model: &ScheduleModel<'_>,
    workers: usize,
) -> Vec<String> {
    // Starting a process is never free, so without timings this splits by count.
    let load = |test: usize| model.load(test, workers).max(Duration::from_millis(1));
    let mut named: Vec<(&str, Duration)> = rest
        .ones()
        .map(|test| (&*inventory.id(test).name, load(test)))
        .collect();
    named.sort_unstable();
    let loads: Vec<Duration> = pinned
        .iter()
        .map(|tests| tests.iter().map(|&test| load(test)).sum())
        .collect();
    let level = water_level(&loads, named.iter().map(|(_, load)| *load).sum());
    // Each place where a range can end: the load before it, and the boundary that ends it there.
    let mut taken = Duration::ZERO;
    let mut cuts = vec![(taken, "")];
    for (at, (name, load)) in named.iter().enumerate() {
        taken += *load;
        match named.get(at + 1) {
            Some((next, _)) => cuts.extend(between(name, next).map(|boundary| (taken, boundary))),
            None => cuts.extend((*name < BEYOND_ASCII).then_some((taken, BEYOND_ASCII))),
        }
    }
    let mut wanted = Duration::ZERO;
    let mut boundaries: Vec<String> = Vec::new();
    for own in &loads[..loads.len() - 1] {
        wanted += level.saturating_sub(*own);
        let error =
            |(taken, _): &(Duration, &str)| taken.abs_diff(wanted).max(level / BOUNDARY_SLACK);
        let best = cuts
            .iter()
            .min_by_key(|cut| (error(cut), cut.1.len(), cut.0.abs_diff(wanted)));
        boundaries.extend(best.map(|(_, boundary)| (*boundary).to_owned()));
    }
    boundaries.sort();
    boundaries
}

/// The load that shards reach when `extra` is poured over them, lowest first.
fn water_level(loads: &[Duration], extra: Duration) -> Duration {
    let mut sorted = loads.to_vec();
    sorted.sort();
    let level_over =
        |count: usize| (sorted[..count].iter().sum::<Duration>() + extra) / count as u32;
    (1..=sorted.len()).map(level_over).min().unwrap_or_default()
}

/// The shortest start of `next` that sorts above `previous`, if there is a short one.
fn between<'a>(previous: &str, next: &'a str) -> Option<&'a str> {
    let mut starts = next
        .char_indices()
        .take(MAX_BOUNDARY_CHARS)
        .map(|(at, c)| &next[..at + c.len_utf8()]);
    starts.find(|start| *start > previous)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        filterset,
        filterset::Filter,
        fixture,
        plan::{
            priority::Priorities,
            schedule::{SchedulingRules, TestRequirements},
        },
        render::FiltersetWriter,
    };

    const BINARIES: [&str; 3] = ["a", "a::x", "b"];

    /// Plans on the first `known` tests, checks the filtersets on all of them, and gives the walls.
    fn walls(
        tests: &[(String, u64)],
        known: usize,
        sharding: Sharding,
        demand: TestRequirements,
    ) -> Vec<u128> {
        let mut definitions = fixture::definitions(&[], &[("full", "all")]);
        definitions.tiers[0].shards = Some(sharding);
        let workspace = fixture::workspace(BINARIES);
        let ids: Vec<_> = tests.iter().map(|(id, _)| id).collect();
        let inventory = fixture::inventory(&definitions, &workspace, &ids[..known]);
        let recorded = fixture::costs(&tests[..known]);
        let costs = recorded.per_test(&inventory);
        let demands = SchedulingRules {
            tests: vec![demand; known],
            group_limits: vec![1],
        };
        let model = ScheduleModel::new(
            &inventory,
            &costs,
            demands,
            &Priorities::costliest_first(&inventory, &inventory.built_tests(), &recorded, &[]),
        );
        let plan = plan(&inventory, &definitions.tiers[0], sharding, &model);
        assert!(plan.fits(&definitions.tiers[0]));

        let later = fixture::inventory(&definitions, &workspace, &ids);
        let mut seen = vec![0; ids.len()];
        for (shard, expected) in plan
            .split(&inventory, &inventory.built_tests())
            .iter()
            .enumerate()
        {
            let filter = Filter::parse(&filterset::to_text(&crate::render::shard_filter(
                &plan,
                shard,
                &FiltersetWriter::new(&inventory),
            )))
            .unwrap();
            assert_eq!(inventory.matching(&filter.expr), *expected);
            later
                .matching(&filter.expr)
                .ones()
                .for_each(|test| seen[test] += 1);
        }
        assert_eq!(seen, vec![1; ids.len()]);
        plan.wall_times(&inventory, &inventory.built_tests(), &model)
            .iter()
            .map(Duration::as_millis)
            .collect()
    }

    fn numbered(costs: &[u64]) -> Vec<(String, u64)> {
        costs
            .iter()
            .enumerate()
            .map(|(n, ms)| (format!("a t{n:02}"), *ms))
            .collect()
    }

    #[test]
    fn long_tests_are_spread() {
        let tests = numbered(&[8_000, 7_000, 6_000, 1_000, 1_000, 1_000]);
        assert_eq!(
            walls(
                &tests,
                6,
                Sharding {
                    shards: 3,
                    workers: 1
                },
                TestRequirements::default()
            ),
            [8_000; 3]
        );
    }

    #[test]
    fn a_serial_group_is_spread_though_workers_are_idle() {
        let serial = TestRequirements {
            group: Some(0),
            ..TestRequirements::default()
        };
        assert_eq!(
            walls(
                &numbered(&[2_000; 4]),
                4,
                Sharding {
                    shards: 2,
                    workers: 4
                },
                serial
            ),
            [4_000; 2]
        );
    }

    #[test]
    fn cheap_tests_fill_in_around_a_long_one() {
        let tests = numbered(&[&[4_000][..], &[50; 80]].concat());
        assert_eq!(
            walls(
                &tests,
                81,
                Sharding {
                    shards: 2,
                    workers: 1
                },
                TestRequirements::default()
            ),
            [4_000; 2]
        );
    }

    #[test]
    fn shards_are_disjoint_and_complete_for_any_tests_and_timings() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..25 {
            let mut name = || {
                (0..rng.usize(..4))
                    .map(|_| ["a", "b", "::", "é", " ", "("][rng.usize(..6)])
                    .collect::<String>()
            };
            let ids: std::collections::BTreeSet<_> = (0..30)
                .map(|n| format!("{} {}", BINARIES[n % 3], name()))
                .collect();
            let scale = [0, 5, 3_000][rng.usize(..3)];
            let mut tests: Vec<_> = ids
                .into_iter()
                .map(|id| (id, scale * rng.u64(..4)))
                .collect();
            rng.shuffle(&mut tests);
            walls(
                &tests,
                rng.usize(..=tests.len()),
                Sharding {
                    shards: rng.usize(1..6),
                    workers: rng.usize(1..4),
                },
                TestRequirements::default(),
            );
        }
    }

    #[test]
    fn trading_mends_what_longest_first_gets_wrong() {
        let tests = numbered(&[3_000, 3_000, 2_000, 2_000, 2_000]);
        assert_eq!(
            walls(
                &tests,
                5,
                Sharding {
                    shards: 2,
                    workers: 1
                },
                TestRequirements::default()
            ),
            [6_000; 2]
        );
    }

    #[test]
    fn names_with_a_long_common_start_are_still_split() {
        let tests =
            Vec::from_iter((0..300).map(|n| (format!("a {}{n:03}", "cases/".repeat(30)), 10)));
        assert_eq!(
            walls(
                &tests,
                300,
                Sharding {
                    shards: 3,
                    workers: 1
                },
                TestRequirements::default()
            ),
            [1_000; 3]
        );
    }

    fn planned(tests: &[(&str, u64)]) -> ShardPlan {
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("full", "all")]),
            fixture::workspace(BINARIES),
        );
        let inventory = fixture::inventory(
            &definitions,
            &workspace,
            &Vec::from_iter(tests.iter().map(|(id, _)| id)),
        );
        let costs = fixture::costs(tests).per_test(&inventory);
        let demands = SchedulingRules {
            tests: vec![TestRequirements::default(); tests.len()],
            ..SchedulingRules::default()
        };
        let model = ScheduleModel::new(&inventory, &costs, demands, &Priorities::default());
        plan(
            &inventory,
            &definitions.tiers[0],
            Sharding {
                shards: 2,
                workers: 1,
            },
            &model,
        )
    }

    #[test]
    fn a_pin_names_its_binary_only_for_a_shared_name() {
        let pins = |plan: ShardPlan| (plan.measured, plan.names.len(), plan.ids.len());
        assert_eq!(pins(planned(&[("a x", 900), ("b y", 900)])), (true, 1, 0));
        assert_eq!(pins(planned(&[("a x", 900), ("b x", 900)])), (true, 0, 1));
        assert_eq!(pins(planned(&[("a x", 0), ("b y", 0)])), (false, 0, 0));
    }

    #[test]
    fn a_test_is_worth_a_pin_above_a_fortieth_of_a_workers_share() {
        // 24 s over six workers: a share of 4 s, and so a line at 100 ms. One in a group counts
        // threefold.
        let tests = [
            ("a at", 100),
            ("a grouped", 34),
            ("a long", 23_765),
            ("a over", 101),
        ];
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("full", "all")]),
            fixture::workspace(["a"]),
        );
        let inventory = fixture::inventory(&definitions, &workspace, &tests.map(|(id, _)| id));
        let costs = fixture::costs(&tests).per_test(&inventory);
        let mut demands = SchedulingRules {
            tests: vec![TestRequirements::default(); 4],
            group_limits: vec![1],
        };
        demands.tests[1].group = Some(0);
        let model = ScheduleModel::new(&inventory, &costs, demands, &Priorities::default());
        assert_eq!(
            costliest(
                &inventory.built_tests(),
                &model,
                Sharding {
                    shards: 2,
                    workers: 3
                }
            ),
            [2, 1, 3]
        );
    }

    #[test]
    fn a_range_may_end_beyond_the_last_name_but_never_within_one() {
        let tests = [
            ("a x", 200),
            ("a y", 200),
            ("b p", 9_000),
            ("b q", 6_000),
            ("b r", 6_000),
        ];
        assert_eq!(planned(&tests).boundaries, [BEYOND_ASCII]);
        assert_eq!(
            [between("ab", "abc"), between("ab", "ab")],
            [Some("abc"), None]
        );
    }
}
