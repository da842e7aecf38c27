//! Chooses the tests that are costly enough to place one by one, and packs them into shards.
//!
//! The tests are first dealt out from the costliest down, each to the shard that then has the
//! lowest [score]. That is good but not the best: tests of 3, 3, 2, 2 and 2 seconds end up on two
//! shards as
//! 3 + 2 + 2 and 3 + 2. So random trades between two shards are tried next, and those that lower
//! the score are kept. Here, trading a 3 for a 2 gives each shard 6 seconds.
//!
//! Plans are committed and must come out the same everywhere, so the order of the random draws
//! matters.

use std::{cmp::Reverse, time::Duration};

use fastrand::Rng;

use crate::{TestSet, config::Sharding, plan::schedule::ScheduleModel};

/// Each pin is written up to twice in nextest's config, and compiled on every call.
const MAX_PINS: usize = 160;
/// A test under one part in this many of a worker's share cannot unbalance a range much.
const PIN_FRACTION: u32 = 40;
const MAX_TRADES_TRIED: usize = 4_000;
/// In a trade, a shard gives one test away and gets up to this many back.
const MAX_TESTS_IN_RETURN: usize = 2;
const SEED: u64 = 0;

/// The `members` that are worth a pin, costliest first.
pub fn costliest(members: &TestSet, model: &ScheduleModel<'_>, sharding: Sharding) -> Vec<usize> {
    let Sharding { shards, workers } = sharding;
    let share_per_worker = model.total_load(members.ones(), workers) / (shards * workers) as u32;
    let threshold = share_per_worker / PIN_FRACTION;

    let mut tests: Vec<usize> = members
        .ones()
        .filter(|&test| worst_case_load(test, model, workers) > threshold)
        .collect();
    tests.sort_by_key(|&test| Reverse(worst_case_load(test, model, workers)));
    tests.truncate(MAX_PINS);
    tests
}

/// A test in a group may have to wait for all the others, so it counts as taking a whole machine.
fn worst_case_load(test: usize, model: &ScheduleModel<'_>, workers: usize) -> Duration {
    if model.group_of(test).is_some() {
        model.costs[test] * workers as u32
    } else {
        model.load(test, workers)
    }
}

/// The tests of each shard. `tests` must be sorted with the costliest first.
pub fn pack(tests: &[usize], model: &ScheduleModel<'_>, sharding: Sharding) -> Vec<Vec<usize>> {
    let mut shards = deal_out(tests, model, sharding);
    // A few tests allow only a few different trades.
    let attempts = MAX_TRADES_TRIED.min(tests.len() * tests.len() * sharding.shards);
    improve_by_trading(&mut shards, attempts, model, sharding.workers);
    shards
}

/// Gives each test in turn to the shard whose score is lowest with it.
fn deal_out(tests: &[usize], model: &ScheduleModel<'_>, sharding: Sharding) -> Vec<Vec<usize>> {
    let mut shards = vec![Vec::new(); sharding.shards];
    for &test in tests {
        let best_shard = shards.iter_mut().min_by_key(|shard| {
            let with_test = [shard.as_slice(), &[test]].concat();
            score(&with_test, model, sharding.workers)
        });
        if let Some(shard) = best_shard {
            shard.push(test);
        }
    }
    shards
}

/// Tries random trades between two shards, and keeps those that lower the sum of their scores.
fn improve_by_trading(
    shards: &mut [Vec<usize>],
    attempts: usize,
    model: &ScheduleModel<'_>,
    workers: usize,
) {
    let mut scores: Vec<u128> = shards
        .iter()
        .map(|tests| score(tests, model, workers))
        .collect();
    let mut rng = Rng::with_seed(SEED);
    for _ in 0..attempts {
        let giver = random_below(&mut rng, shards.len());
        let taker = random_below(&mut rng, shards.len());
        if giver == taker || shards[giver].is_empty() {
            continue;
        }

        let mut giver_tests = shards[giver].clone();
        let mut taker_tests = shards[taker].clone();
        trade_at_random(&mut rng, &mut giver_tests, &mut taker_tests);

        let giver_score = score(&giver_tests, model, workers);
        let taker_score = score(&taker_tests, model, workers);
        if giver_score + taker_score < scores[giver] + scores[taker] {
            shards[giver] = giver_tests;
            shards[taker] = taker_tests;
            scores[giver] = giver_score;
            scores[taker] = taker_score;
        }
    }
}

/// Moves one test from `giver` to `taker`, and up to [`MAX_TESTS_IN_RETURN`] others back.
fn trade_at_random(rng: &mut Rng, giver: &mut Vec<usize>, taker: &mut Vec<usize>) {
    let given = giver.swap_remove(random_below(rng, giver.len()));
    let tests_in_return = random_below(rng, MAX_TESTS_IN_RETURN + 1).min(taker.len());
    for _ in 0..tests_in_return {
        let returned = taker.swap_remove(random_below(rng, taker.len()));
        giver.push(returned);
    }
    taker.push(given);
}

/// This draws a `u32`, since a draw of a `usize` depends on the machine's pointer width.
fn random_below(rng: &mut Rng, bound: usize) -> usize {
    rng.u32(..bound as u32) as usize
}

/// How bad it is for one shard to run `tests`. Lower is better.
///
/// The times are cubed, so that evening out two shards is a gain even while a third is the slowest:
/// 6³ + 6³ is less than 7³ + 5³. The load counts beside the wall time, so that each shard is left
/// the same room for cheap tests, and for noise.
fn score(tests: &[usize], model: &ScheduleModel<'_>, workers: usize) -> u128 {
    let wall_time = model.wall_time(tests.iter().copied(), workers);
    let load_per_worker = model.total_load(tests.iter().copied(), workers) / workers as u32;
    wall_time.as_millis().saturating_pow(3) + load_per_worker.as_millis().saturating_pow(3)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::shard::example_suite::{ExampleSuite, sharding};

    #[test]
    fn a_test_is_worth_a_pin_above_a_fortieth_of_a_workers_share() {
        // 24 s over six workers is a share of 4 s, so the threshold is 100 ms. With three workers
        // on a shard, a test in a group counts threefold.
        let mut suite = ExampleSuite::new(&[
            ("a at", 100),
            ("a grouped", 34),
            ("a long", 23_765),
            ("a over", 101),
        ]);
        suite.serial.push("a grouped".to_owned());
        suite.with_model(|inventory, model| {
            let tests = costliest(&inventory.built_tests(), model, sharding(2, 3));
            let names = tests.iter().map(|&test| &*inventory.id(test).name);
            itertools::assert_equal(names, ["long", "grouped", "over"]);
        });
    }
}
