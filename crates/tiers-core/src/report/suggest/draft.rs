//! Keeps track of the markers that a suggestion has given so far, and turns them into entries.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::Addition;
use crate::{
    TestSet,
    config::Tier,
    cost::Costs,
    id::{MarkerName, Scope},
    inventory::Inventory,
    util::text::{count, format_time},
};

/// A module is marked whole only if it has at least this many slow tests.
const MIN_SLOW_TESTS_IN_MODULE: usize = 3;
/// A module is marked whole only if its slow tests make up this share of its cost.
const MIN_SLOW_SHARE_OF_MODULE: f64 = 0.9;

/// The indices of the tests that get a marker for their cost, each with the reason.
type SlowTests = BTreeMap<usize, String>;

/// A suggestion in the making.
pub struct Draft<'a> {
    inventory: &'a Inventory<'a>,
    /// The estimated cost of each test, by its index in the inventory.
    pub costs: Vec<Duration>,
    /// The tests that each marker has gained, whether or not they have an entry yet.
    newly_marked: BTreeMap<&'a MarkerName, TestSet>,
    /// Slow tests get their entries last, since several of them may share one for their module.
    awaiting_entries: BTreeMap<&'a MarkerName, SlowTests>,
    pub additions: Vec<Addition>,
}

impl<'a> Draft<'a> {
    pub fn new(inventory: &'a Inventory<'a>, costs: &Costs) -> Self {
        Self {
            inventory,
            costs: costs.per_test(inventory),
            newly_marked: BTreeMap::new(),
            awaiting_entries: BTreeMap::new(),
            additions: Vec::new(),
        }
    }

    /// Gives `marker` to every test in `scope`, with one entry.
    pub fn add_entry(&mut self, marker: &'a MarkerName, scope: Scope, evidence: String) {
        let tests = self.inventory.range_of(&scope);
        self.newly_marked_with(marker).insert_range(tests);
        self.additions.push(Addition {
            marker: marker.clone(),
            scope,
            evidence,
        });
    }

    /// Gives `marker` to those of `tests` that lack it. Their entries are left to
    /// [`Self::add_entries_for_slow_tests`].
    pub fn mark_slow(
        &mut self,
        marker: &'a MarkerName,
        tests: impl IntoIterator<Item = usize>,
        reason: &str,
    ) {
        for test in tests {
            let has_marker = self.inventory.row(test).markers.contains(marker)
                || self.newly_marked_with(marker).contains(test);
            if !has_marker {
                self.newly_marked_with(marker).insert(test);
                let slow_tests = self.awaiting_entries.entry(marker).or_default();
                slow_tests.insert(test, reason.to_owned());
            }
        }
    }

    fn newly_marked_with(&mut self, marker: &'a MarkerName) -> &mut TestSet {
        self.newly_marked
            .entry(marker)
            .or_insert_with(|| self.inventory.empty_set())
    }

    /// The tests that `tier` would run, with the markers that have been given so far.
    pub fn members(&self, tier: &Tier) -> TestSet {
        let inventory = self.inventory;
        let mut members = tier.select.expr.evaluate(inventory.len(), &|marker| {
            let mut marked =
                inventory.tests_with_marker_at(marker, &inventory.platform, &tier.build_name);
            if let Some(newly_marked) = self.newly_marked.get(marker) {
                marked.union_with(newly_marked);
            }
            marked
        });
        members.intersect_with(&inventory.runnable_in(tier));
        members
    }

    /// Adds entries for the slow tests, naming a whole module or binary where that loses little.
    pub fn add_entries_for_slow_tests(&mut self) {
        for (marker, mut slow_tests) in std::mem::take(&mut self.awaiting_entries) {
            let mut checked_modules = BTreeSet::new();
            while let Some((&test, reason)) = slow_tests.first_key_value() {
                let scope = self.widest_scope(test, &slow_tests, &mut checked_modules);
                let evidence = format!("{}; {reason}", self.describe_cost(&scope, &slow_tests));
                for covered_test in self.inventory.range_of(&scope) {
                    slow_tests.remove(&covered_test);
                }
                self.add_entry(marker, scope, evidence);
            }
        }
    }

    /// The outermost module around `test` that is nearly all slow, or else the test alone.
    ///
    /// Each module is checked only for its first slow test. Slow tests only get fewer as they are
    /// given entries, so a module that did not qualify then never will.
    fn widest_scope(
        &self,
        test: usize,
        slow_tests: &SlowTests,
        checked_modules: &mut BTreeSet<Scope>,
    ) -> Scope {
        let id = self.inventory.id(test);
        for module in id.modules() {
            let is_first_check = checked_modules.insert(module.clone());
            if is_first_check && self.is_nearly_all_slow(&module, slow_tests) {
                return module;
            }
        }
        Scope::Test(id.clone())
    }

    /// True if `module` has several slow tests, and they are at least half of its tests and nearly
    /// all of its cost. A module that holds the whole suite never qualifies.
    ///
    /// Three tests of 3 s and one of 5 ms qualify, and the quick one is marked with the others.
    /// Four tests of 3 s and five of 5 ms do not, since more quick tests would go than slow ones.
    fn is_nearly_all_slow(&self, module: &Scope, slow_tests: &SlowTests) -> bool {
        let tests = self.inventory.range_of(module);
        let slow_costs: Vec<Duration> = slow_tests
            .range(tests.clone())
            .map(|(&test, _)| self.costs[test])
            .collect();
        let is_whole_suite = tests.len() == self.inventory.len();
        let is_half_slow = slow_costs.len() * 2 >= tests.len();
        if is_whole_suite || !is_half_slow || slow_costs.len() < MIN_SLOW_TESTS_IN_MODULE {
            return false;
        }

        let slow_cost: Duration = slow_costs.iter().sum();
        let total_cost: Duration = self.costs[tests].iter().sum();
        slow_cost >= total_cost.mul_f64(MIN_SLOW_SHARE_OF_MODULE)
    }

    fn describe_cost(&self, scope: &Scope, slow_tests: &SlowTests) -> String {
        let tests = self.inventory.range_of(scope);
        let cost = format_time(self.costs[tests.clone()].iter().sum());
        match scope {
            Scope::Test(_) => cost,
            Scope::Module { .. } => format!(
                "{cost} in {}, {} of them slow",
                count(tests.len(), "test"),
                slow_tests.range(tests).count()
            ),
        }
    }
}
