//! What each test costs, kept coarsely so that measuring again rewrites little.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use crate::{
    TestSet,
    config::Tier,
    id::{BinaryId, TestId},
    inventory::{Inventory, changes::TestChange},
    workspace::Target,
};

/// Cheaper tests get no row of their own: their times are mostly noise.
pub const COSTLY: Duration = Duration::from_millis(250);

/// The exact time of each test in a run.
pub type TestTimes = BTreeMap<TestId, Duration>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Costs {
    pub tests: BTreeMap<TestId, Duration>,
    pub cheap: BTreeMap<BinaryId, CheapTests>,
}

/// Stands in for the tests of one binary that have no cost of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheapTests {
    /// How many of the binary's tests have been measured, costly ones included.
    pub measured: usize,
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
        let under_old_name = || self.tests.get(change.paired_with.as_ref()?);
        self.tests
            .get(&change.test)
            .or_else(under_old_name)
            .copied()
    }

    /// Those of `members` that have a cost of their own.
    pub fn of_members<'a>(
        &'a self,
        inventory: &'a Inventory<'_>,
        members: &'a TestSet,
    ) -> impl Iterator<Item = (&'a TestId, Duration)> + 'a {
        let is_member = |id| {
            inventory
                .index_of(id)
                .is_some_and(|test| members.contains(test))
        };
        self.tests
            .iter()
            .filter(move |(id, _)| is_member(id))
            .map(|(id, cost)| (id, *cost))
    }

    /// The summed costs of those, wherever `tier` runs them.
    pub fn costly_total(&self, inventory: &Inventory<'_>, tier: &Tier) -> Duration {
        self.of_members(inventory, &inventory.members_on_any_platform(tier))
            .map(|(_, cost)| cost)
            .sum()
    }

    /// The best estimate for each test of the inventory; zero where nothing is known, or where
    /// no tier runs the test.
    pub fn per_test(&self, inventory: &Inventory<'_>) -> Vec<Duration> {
        let mut costs = vec![Duration::ZERO; inventory.len()];
        let mut run = inventory.empty_set();
        inventory
            .definitions
            .tiers
            .iter()
            .for_each(|tier| run.union_with(&inventory.members_on_any_platform(tier)));
        for (target, tests) in &inventory.binaries {
            let mean = self
                .cheap
                .get(&target.id)
                .map_or(Duration::ZERO, |cheap| cheap.mean);
            tests
                .clone()
                .filter(|&test| run.contains(test))
                .for_each(|test| costs[test] = mean);
        }
        for (id, cost) in &self.tests {
            inventory
                .index_of(id)
                .into_iter()
                .for_each(|test| costs[test] = *cost);
        }
        costs
    }

    /// At least this many of `members` have never been timed.
    pub fn unmeasured(&self, inventory: &Inventory<'_>, members: &TestSet) -> usize {
        let missing = |(target, tests): &(Target, Range<usize>)| {
            members
                .count_ones(tests.clone())
                .saturating_sub(self.cheap.get(&target.id).map_or(0, |cheap| cheap.measured))
        };
        inventory.binaries.iter().map(missing).sum()
    }

    /// Takes in the exact times of a run, rewriting as little as it can: a figure stays until it
    /// is off about twofold, or on the wrong side of a marker's `over`.
    pub fn update_from_run(&mut self, times: &TestTimes, inventory: &Inventory<'_>) {
        let thresholds: Vec<_> = inventory
            .definitions
            .markers
            .iter()
            .filter_map(|marker| marker.over)
            .collect();
        let floor = thresholds.iter().copied().fold(COSTLY, Duration::min);
        let has_moved = |old: Duration, new: Duration| new > old * 2 || old > new * 2;
        self.tests.retain(|id, _| inventory.index_of(id).is_some());
        self.cheap
            .retain(|binary, _| inventory.target_of(binary).is_some());
        let mut by_binary: BTreeMap<&BinaryId, (usize, Vec<Duration>)> = BTreeMap::new();
        for (id, &new) in times {
            let crossed =
                |old: Duration| thresholds.iter().any(|&over| (old > over) != (new > over));
            match self.tests.get(id) {
                Some(&old) if !has_moved(old, new) && !crossed(old) => {}
                _ if new >= floor => _ = self.tests.insert(id.clone(), new),
                _ => _ = self.tests.remove(id),
            }
            let (measured, cheap) = by_binary.entry(&id.binary).or_default();
            *measured += 1;
            cheap.extend((!self.tests.contains_key(id)).then_some(new));
        }
        for (binary, (measured, cheap)) in by_binary {
            let total: Duration = cheap.iter().sum();
            let mean = Duration::from_micros(
                total.as_micros() as u64 / cheap.len().max(1) as u64 / 100 * 100,
            );
            let known = self
                .cheap
                .entry(binary.clone())
                .or_insert(CheapTests { measured, mean });
            let matters = total.abs_diff(known.mean * cheap.len() as u32) >= COSTLY;
            // A run that saw a small part of the binary says little about the rest.
            if measured > known.measured.saturating_mul(2)
                || (measured * 2 > known.measured && matters && has_moved(known.mean, mean))
            {
                known.mean = mean;
            }
            known.measured = known.measured.max(measured);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_cost_is_rewritten_only_when_it_doubles_halves_or_crosses_a_threshold() {
        let mut definitions = fixture::definitions(&[("slow", "")], &[("full", "all")]);
        definitions.markers[0].over = Some(Duration::from_secs(5));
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
        costs.update_from_run(&fixture::costs(&first).tests, &inventory);
        assert_eq!(costs.tests, fixture::costs(&first[1..]).tests);

        let second = [
            ("a cheap", 30),
            ("a crosses", 5_100),
            ("a doubles", 601),
            ("a fades", 100),
            ("a jitters", 200),
        ];
        costs.update_from_run(&fixture::costs(&second).tests, &inventory);
        let each: Vec<_> = costs
            .per_test(&inventory)
            .iter()
            .map(Duration::as_millis)
            .collect();
        assert_eq!(each, [10, 5_100, 601, 10, 300]);
    }

    #[test]
    fn a_binarys_mean_moves_only_for_a_real_change_in_most_of_it() {
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("full", "all")]),
            fixture::workspace(["a"]),
        );
        let ids: Vec<String> = (0..12).map(|n| format!("a t{n}")).collect();
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let mut costs = Costs::default();
        let mut update_from_run = |tests: usize, ms: u64| {
            costs.update_from_run(
                &fixture::costs(&Vec::from_iter(ids[..tests].iter().map(|id| (id, ms)))).tests,
                &inventory,
            );
            (
                costs.cheap["a"].mean.as_millis(),
                costs.unmeasured(&inventory, &inventory.built_tests()),
            )
        };
        assert_eq!(update_from_run(2, 1), (1, 10));
        assert_eq!(update_from_run(4, 3), (1, 8));
        assert_eq!(update_from_run(10, 5), (5, 2));
        assert_eq!(update_from_run(10, 20), (5, 2));
        assert_eq!(update_from_run(5, 200), (5, 2));
        assert_eq!(update_from_run(6, 100), (100, 2));
        assert_eq!(update_from_run(12, 190), (100, 0));
    }

    #[test]
    fn a_cost_stays_at_exactly_twofold_and_a_threshold_belongs_to_its_lower_side() {
        let mut definitions = fixture::definitions(&[("slow", "")], &[("full", "all")]);
        definitions.markers[0].over = Some(Duration::from_secs(5));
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
            costs.update_from_run(&fixture::costs(&[("a t", new)]).tests, &inventory);
            assert_eq!(
                costs
                    .costly_total(&inventory, &definitions.tiers[0])
                    .as_millis(),
                kept
            );
        }
    }

    #[test]
    fn exact_times_replace_only_the_costs_that_they_cover() {
        let recorded = fixture::costs(&[("a x", 300), ("a y", 400)]);
        assert_eq!(
            recorded.with_exact_times(fixture::costs(&[("a y", 450), ("a z", 1)]).tests),
            fixture::costs(&[("a x", 300), ("a y", 450), ("a z", 1)])
        );
    }
}
