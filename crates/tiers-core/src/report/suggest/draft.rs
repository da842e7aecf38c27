//! The markers that a suggestion has given so far, and the entries that say so.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::Addition;
use crate::{
    TestSet,
    config::{Marker, Tier},
    cost::Costs,
    id::{MarkerName, Scope},
    inventory::Inventory,
    util::text::{count, format_time},
};

/// A module is marked whole when slow tests are this share of its cost, and half of its tests.
const WHOLE_MODULE: f64 = 0.9;
const MIN_MODULE_TESTS: usize = 3;

/// Tests to be marked for their cost, with the reason.
type Slow = BTreeMap<usize, String>;

pub struct Draft<'a> {
    inventory: &'a Inventory<'a>,
    pub costs: Vec<Duration>,
    /// Without entries yet, since several may become one.
    slow: BTreeMap<&'a MarkerName, Slow>,
    gained: BTreeMap<&'a MarkerName, TestSet>,
    pub additions: Vec<Addition>,
}

impl<'a> Draft<'a> {
    pub fn new(inventory: &'a Inventory<'a>, costs: &Costs) -> Self {
        Self {
            inventory,
            costs: costs.per_test(inventory),
            slow: BTreeMap::new(),
            gained: BTreeMap::new(),
            additions: Vec::new(),
        }
    }

    fn gainers(&mut self, marker: &'a MarkerName) -> &mut TestSet {
        self.gained
            .entry(marker)
            .or_insert_with(|| self.inventory.empty_set())
    }

    pub fn add(&mut self, marker: &'a MarkerName, scope: Scope, evidence: String) {
        let tests = self.inventory.range_of(&scope);
        self.gainers(marker).insert_range(tests);
        self.additions.push(Addition {
            marker: marker.clone(),
            scope,
            evidence,
        });
    }

    pub fn mark_slow(
        &mut self,
        marker: &'a Marker,
        tests: impl IntoIterator<Item = usize>,
        reason: &str,
    ) {
        for test in tests {
            let had_it = self.inventory.row(test).markers.contains(&marker.name)
                || self.gainers(&marker.name).put(test);
            if !had_it {
                self.slow
                    .entry(&marker.name)
                    .or_default()
                    .insert(test, reason.to_owned());
            }
        }
    }

    /// The tier's members once the markers so far are added.
    pub fn members(&self, tier: &Tier) -> TestSet {
        let mut members = tier.select.expr.evaluate(self.inventory.len(), &|marker| {
            let mut carrying = self.inventory.tests_with_marker_at(
                marker,
                &self.inventory.platform,
                &tier.build_name,
            );
            self.gained
                .get(marker)
                .into_iter()
                .for_each(|gained| carrying.union_with(gained));
            carrying
        });
        members.intersect_with(&self.inventory.runnable_in(tier));
        members
    }

    /// Turns slow tests into entries, naming a whole module or binary where that loses little.
    pub fn gather_slow(&mut self) {
        for (marker, mut slow) in std::mem::take(&mut self.slow) {
            let mut weighed = BTreeSet::new();
            while let Some((&test, reason)) = slow.first_key_value() {
                let id = self.inventory.id(test);
                let module = id
                    .modules()
                    .find(|own| weighed.insert(own.clone()) && self.is_nearly_all_slow(own, &slow));
                let scope = module.unwrap_or_else(|| Scope::Test(id.clone()));
                let evidence = format!("{}; {reason}", self.cost_in_words(&scope, &slow));
                self.inventory
                    .range_of(&scope)
                    .for_each(|test| _ = slow.remove(&test));
                self.add(marker, scope, evidence);
            }
        }
    }

    fn cost_in_words(&self, scope: &Scope, slow: &Slow) -> String {
        let tests = self.inventory.range_of(scope);
        let cost = format_time(self.costs[tests.clone()].iter().sum());
        match scope {
            Scope::Test(_) => cost,
            Scope::Module { .. } => format!(
                "{cost} in {}, {} of them slow",
                count(tests.len(), "test"),
                slow.range(tests).count()
            ),
        }
    }

    fn is_nearly_all_slow(&self, module: &Scope, slow: &Slow) -> bool {
        let tests = self.inventory.range_of(module);
        let own: Vec<Duration> = slow
            .range(tests.clone())
            .map(|(test, _)| self.costs[*test])
            .collect();
        let total = || self.costs[tests.clone()].iter().sum::<Duration>();
        let keeps_something = tests.len() < self.inventory.len();
        own.len() >= MIN_MODULE_TESTS
            && own.len() * 2 >= tests.len()
            && keeps_something
            && own.iter().sum::<Duration>() >= total().mul_f64(WHOLE_MODULE)
    }
}
