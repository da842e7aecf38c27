//! What each test costs.
//!
//! Times differ a little in every run, and the ledger is committed. So costs are kept coarsely, and
//! measuring again changes few lines: only a costly test has a cost of its own, the cheap tests of
//! a binary share one mean, and a recorded figure stays until it is clearly wrong.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    TestSet,
    config::Tier,
    id::{BinaryId, TestId},
    inventory::{Inventory, changes::TestChange},
};

/// From this time up, a test gets a cost of its own. The times of cheaper tests are mostly noise.
pub const COSTLY: Duration = Duration::from_millis(250);
/// The mean of a binary's cheap tests is rounded down to a multiple of this many microseconds.
const MEAN_STEP_MICROS: u64 = 100;

/// The exact time of each test in a run.
pub type TestTimes = BTreeMap<TestId, Duration>;

/// The recorded costs of single tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Costs {
    /// The tests that have a cost of their own.
    pub tests: BTreeMap<TestId, Duration>,
    pub cheap: BTreeMap<BinaryId, CheapTests>,
}

/// What is recorded for the tests of one binary that have no cost of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheapTests {
    /// The most tests of this binary that one update has measured, costly ones included.
    pub measured: usize,
    /// The mean time of the cheap tests, which is the estimate for each of them.
    pub mean: Duration,
}

impl Costs {
    /// These costs with `exact` times in place of the coarse ones.
    pub fn with_exact_times(&self, mut exact: TestTimes) -> Self {
        for (id, cost) in &self.tests {
            exact.entry(id.clone()).or_insert(*cost);
        }
        Self {
            tests: exact,
            cheap: self.cheap.clone(),
        }
    }

    /// The recorded cost of the test that `change` is about, under its new name or its old one.
    pub fn of_change(&self, change: &TestChange) -> Option<Duration> {
        if let Some(cost) = self.tests.get(&change.test) {
            return Some(*cost);
        }
        let old_id = change.paired_with.as_ref()?;
        self.tests.get(old_id).copied()
    }

    /// Each of `members` that has a cost of its own, with that cost.
    pub fn of_members<'a>(
        &'a self,
        inventory: &'a Inventory<'_>,
        members: &'a TestSet,
    ) -> impl Iterator<Item = (&'a TestId, Duration)> + 'a {
        self.tests.iter().filter_map(|(id, cost)| {
            let test = inventory.index_of(id)?;
            members.contains(test).then_some((id, *cost))
        })
    }

    /// The total cost of the tests that `tier` runs on any platform. Only tests with a cost of
    /// their own are counted.
    pub fn costly_total(&self, inventory: &Inventory<'_>, tier: &Tier) -> Duration {
        self.of_members(inventory, &inventory.members_on_any_platform(tier))
            .map(|(_, cost)| cost)
            .sum()
    }

    /// The best estimate for each test, by its index in the inventory.
    ///
    /// That is the test's own cost if it has one, and otherwise the mean of its binary. The mean is
    /// not used for a test that no tier runs. Such a test gets zero, as does one with no known
    /// cost.
    pub fn per_test(&self, inventory: &Inventory<'_>) -> Vec<Duration> {
        let mut in_some_tier = inventory.empty_set();
        for tier in &inventory.definitions.tiers {
            in_some_tier.union_with(&inventory.members_on_any_platform(tier));
        }

        let mut estimates = vec![Duration::ZERO; inventory.len()];
        for (target, tests) in &inventory.binaries {
            let Some(cheap) = self.cheap.get(&target.id) else {
                continue;
            };
            for test in tests.clone() {
                if in_some_tier.contains(test) {
                    estimates[test] = cheap.mean;
                }
            }
        }

        for (id, cost) in &self.tests {
            if let Some(test) = inventory.index_of(id) {
                estimates[test] = *cost;
            }
        }
        estimates
    }

    /// How many of `members` have never been timed. This is a lower bound, because the ledger
    /// records how many tests of each binary were measured, but not which.
    pub fn unmeasured(&self, inventory: &Inventory<'_>, members: &TestSet) -> usize {
        let mut unmeasured = 0;
        for (target, tests) in &inventory.binaries {
            let members_in_binary = members.count_ones(tests.clone());
            let measured = self.cheap.get(&target.id).map_or(0, |cheap| cheap.measured);
            unmeasured += members_in_binary.saturating_sub(measured);
        }
        unmeasured
    }

    /// Takes in the exact times of a run, and changes as few recorded figures as it can. It also
    /// forgets the tests and binaries that are no longer in the inventory.
    pub fn update_from_run(&mut self, times: &TestTimes, inventory: &Inventory<'_>) {
        self.tests.retain(|id, _| inventory.index_of(id).is_some());
        self.cheap
            .retain(|binary, _| inventory.target_of(binary).is_some());

        let markers = &inventory.definitions.markers;
        let thresholds: Vec<Duration> = markers.iter().filter_map(|marker| marker.over).collect();
        // If a marker's `over` is below `COSTLY`, the tests above it need costs of their own too.
        let costly_from = thresholds.iter().copied().fold(COSTLY, Duration::min);

        let mut runs: BTreeMap<&BinaryId, BinaryRun> = BTreeMap::new();
        for (id, &time) in times {
            let run = runs.entry(&id.binary).or_default();
            run.measured += 1;
            if let Some(&cost) = self.tests.get(id)
                && is_still_accurate(cost, time, &thresholds)
            {
                continue;
            }
            if time >= costly_from {
                self.tests.insert(id.clone(), time);
            } else {
                self.tests.remove(id);
                run.cheap_count += 1;
                run.cheap_total += time;
            }
        }

        for (binary, run) in runs {
            self.update_cheap_tests(binary, &run);
        }
    }

    fn update_cheap_tests(&mut self, binary: &BinaryId, run: &BinaryRun) {
        let recorded = self.cheap.entry(binary.clone()).or_insert(CheapTests {
            measured: run.measured,
            mean: run.cheap_mean(),
        });
        if run.should_replace_mean(recorded) {
            recorded.mean = run.cheap_mean();
        }
        recorded.measured = recorded.measured.max(run.measured);
    }
}

/// True if a test's recorded `cost` can stay, now that the test took `time`.
///
/// It stays unless it is off by more than a factor of two, or the test has crossed one of the
/// `thresholds`, which are the markers' `over` times. A cost of 300 ms stays for any time from 150
/// to 600 ms. But with `over = "5s"`, a cost of 4.9 s is replaced by a time of 5.1 s, since the
/// guard goes by the recorded cost to ask for that marker.
fn is_still_accurate(cost: Duration, time: Duration, thresholds: &[Duration]) -> bool {
    let has_crossed = thresholds
        .iter()
        .any(|&over| (cost > over) != (time > over));
    !has_crossed && !differ_more_than_twofold(cost, time)
}

fn differ_more_than_twofold(old: Duration, new: Duration) -> bool {
    new > old * 2 || old > new * 2
}

/// What one run measured of one binary.
#[derive(Default)]
struct BinaryRun {
    /// How many of its tests ran.
    measured: usize,
    /// How many of those have no cost of their own.
    cheap_count: usize,
    /// What those cheap tests took together.
    cheap_total: Duration,
}

impl BinaryRun {
    /// The mean time of the cheap tests, rounded down. It is zero if there were none.
    fn cheap_mean(&self) -> Duration {
        let micros = self.cheap_total.as_micros() as u64 / self.cheap_count.max(1) as u64;
        Duration::from_micros(micros - micros % MEAN_STEP_MICROS)
    }

    /// True if the mean of this run should replace the `recorded` one.
    ///
    /// A run of a small part of a binary says little about the rest. So if the recorded mean rests
    /// on 10 tests, a run of more than 20 always replaces it, and a run of 5 or fewer never does.
    ///
    /// A run in between replaces it only if the mean is off by more than a factor of two, and the
    /// error adds up to at least [`COSTLY`]. If 10 tests go from 5 ms to 20 ms each, that is 150 ms
    /// in all, and the recorded mean stays.
    fn should_replace_mean(&self, recorded: &CheapTests) -> bool {
        if self.measured > recorded.measured.saturating_mul(2) {
            return true;
        }
        if self.measured * 2 <= recorded.measured {
            return false;
        }
        let predicted_total = recorded.mean * self.cheap_count as u32;
        let error = self.cheap_total.abs_diff(predicted_total);
        error >= COSTLY && differ_more_than_twofold(recorded.mean, self.cheap_mean())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{config::Definitions, fixture};

    /// Exact times, from test ids and milliseconds.
    fn times(tests: &[(&str, u64)]) -> TestTimes {
        fixture::costs(tests).tests
    }

    fn definitions_with_slow_over_5s() -> Definitions {
        let mut definitions = fixture::definitions(&[("slow", "")], &[("full", "all")]);
        definitions.markers[0].over = Some(Duration::from_secs(5));
        definitions
    }

    #[test]
    fn a_cost_is_rewritten_only_when_it_doubles_halves_or_crosses_a_threshold() {
        let definitions = definitions_with_slow_over_5s();
        let workspace = fixture::workspace(["a"]);
        let first = [
            ("a cheap", 10),
            ("a crosses", 4_900),
            ("a doubles", 300),
            ("a fades", 300),
            ("a jitters", 300),
        ];
        let inventory = fixture::inventory(&definitions, &workspace, &first.map(|(id, _)| id));
        let mut costs = Costs::default();
        costs.update_from_run(&times(&first), &inventory);
        assert_eq!(costs.tests, times(&first[1..]));

        let second = [
            ("a cheap", 30),
            ("a crosses", 5_100),
            ("a doubles", 601),
            ("a fades", 100),
            ("a jitters", 200),
        ];
        costs.update_from_run(&times(&second), &inventory);
        let estimates = costs.per_test(&inventory);
        for (id, expected_ms) in [
            ("a cheap", 10),
            ("a crosses", 5_100),
            ("a doubles", 601),
            ("a fades", 10),
            ("a jitters", 300),
        ] {
            let test = inventory.index_of(&id.parse().unwrap()).unwrap();
            assert_eq!(estimates[test].as_millis(), expected_ms, "{id}");
        }
    }

    #[test]
    fn a_binarys_mean_moves_only_for_a_real_change_in_most_of_it() {
        let definitions = fixture::definitions(&[], &[("full", "all")]);
        let workspace = fixture::workspace(["a"]);
        let ids: Vec<String> = (0..12).map(|n| format!("a t{n}")).collect();
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let mut costs = Costs::default();

        // Each run has so many of the 12 tests, which all take so many milliseconds.
        for (case, tests, ms, expected_mean, expected_unmeasured) in [
            ("the first run", 2, 1, 1, 10),
            ("just twice as many tests", 4, 3, 1, 8),
            ("more than twice as many tests", 10, 5, 5, 2),
            ("an error that adds up to little", 10, 20, 5, 2),
            ("just half as many tests", 5, 200, 5, 2),
            ("more than half as many tests", 6, 100, 100, 2),
            ("less than twice as slow", 12, 190, 100, 0),
        ] {
            let run: Vec<_> = ids[..tests].iter().map(|id| (id.as_str(), ms)).collect();
            costs.update_from_run(&times(&run), &inventory);

            assert_eq!(costs.cheap["a"].mean.as_millis(), expected_mean, "{case}");
            let unmeasured = costs.unmeasured(&inventory, &inventory.built_tests());
            assert_eq!(unmeasured, expected_unmeasured, "{case}");
        }
    }

    #[test]
    fn a_cost_stays_at_exactly_twofold_and_a_threshold_belongs_to_its_lower_side() {
        let definitions = definitions_with_slow_over_5s();
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        for (old, new, kept) in [
            (300, 600, 300),
            (600, 300, 600),
            (4_000, 5_000, 4_000),
            (5_000, 4_000, 5_000),
            (6_000, 5_000, 5_000),
            (6_000, 7_000, 6_000),
        ] {
            let mut costs = fixture::costs(&[("a t", old)]);
            costs.update_from_run(&times(&[("a t", new)]), &inventory);
            let total = costs.costly_total(&inventory, &definitions.tiers[0]);
            assert_eq!(total.as_millis(), kept, "from {old} ms to {new} ms");
        }
    }

    #[test]
    fn exact_times_replace_only_the_costs_that_they_cover() {
        let recorded = fixture::costs(&[("a x", 300), ("a y", 400)]);
        assert_eq!(
            recorded.with_exact_times(times(&[("a y", 450), ("a z", 1)])),
            fixture::costs(&[("a x", 300), ("a y", 450), ("a z", 1)])
        );
    }
}
