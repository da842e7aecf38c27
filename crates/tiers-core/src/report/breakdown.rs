//! Sums over costs: where the time goes.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{TestSet, cost::COSTLY, id::Scope, inventory::Inventory, util::serialization::Seconds};

/// A set of tests, weighed against the whole suite.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Share {
    pub name: String,
    pub tests: usize,
    #[serde(with = "Seconds")]
    pub seconds: Duration,
    pub share: f64,
}

/// A module whose tests all take about the same, which suggests a set-up that each repeats.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct SetUp {
    pub module: String,
    pub tests: usize,
    #[serde(rename = "seconds-each", with = "Seconds")]
    pub each: Duration,
}

/// The costs of an inventory, ready to be summed.
pub struct CostBreakdown<'a> {
    inventory: &'a Inventory<'a>,
    costs: &'a [Duration],
    total: Duration,
}

impl<'a> CostBreakdown<'a> {
    pub fn new(inventory: &'a Inventory<'a>, costs: &'a [Duration]) -> Self {
        Self {
            inventory,
            costs,
            total: inventory.built_tests().ones().map(|test| costs[test]).sum(),
        }
    }

    pub fn share_of(&self, name: impl ToString, tests: impl IntoIterator<Item = usize>) -> Share {
        let (tests, seconds) = tests
            .into_iter()
            .fold((0, Duration::ZERO), |(count, sum), test| {
                (count + 1, sum + self.costs[test])
            });
        let share = if self.total.is_zero() {
            0.0
        } else {
            seconds.div_duration_f64(self.total)
        };
        Share {
            name: name.to_string(),
            tests,
            seconds,
            share,
        }
    }

    /// The `most` costliest of `tests`, costliest first.
    pub fn slowest_tests(&self, tests: &TestSet, most: usize) -> Vec<Share> {
        let mut timed: Vec<usize> = tests
            .ones()
            .filter(|&test| !self.costs[test].is_zero())
            .collect();
        timed.sort_by_key(|&test| Reverse(self.costs[test]));
        timed
            .into_iter()
            .take(most)
            .map(|test| self.share_of(self.inventory.id(test), [test]))
            .collect()
    }

    /// `tests` by binary, costliest first.
    pub fn by_binary(&self, tests: &TestSet) -> Vec<Share> {
        let binaries = self.inventory.binaries.iter();
        costliest_first(binaries.map(|(target, own)| {
            self.share_of(&target.id, own.clone().filter(|&test| tests.contains(test)))
        }))
    }

    /// `tests` by module, costliest first. Tests at the top of a binary are in none.
    pub fn by_module(&self, tests: &TestSet) -> Vec<Share> {
        let modules = self
            .modules(tests)
            .into_iter()
            .filter(|(_, tests)| !self.inventory.id(tests[0]).module().is_empty());
        costliest_first(modules.map(|(module, tests)| self.share_of(module, tests)))
    }

    /// `tests` by marker, costliest first. A test counts under each marker that it carries.
    pub fn by_marker(&self, tests: &TestSet) -> Vec<Share> {
        let markers = self.inventory.definitions.markers.iter();
        costliest_first(markers.map(|marker| {
            self.share_of(
                &marker.name,
                self.inventory
                    .tests_with_marker(&marker.name)
                    .intersection(tests),
            )
        }))
    }

    fn modules(&self, tests: &TestSet) -> Vec<(Scope, Vec<usize>)> {
        let mut modules: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for test in tests.ones() {
            let id = self.inventory.id(test);
            modules
                .entry((&id.binary, id.module()))
                .or_default()
                .push(test);
        }
        modules
            .into_iter()
            .map(|((binary, path), tests)| {
                (
                    Scope::Module {
                        binary: binary.clone(),
                        path: path.into(),
                    },
                    tests,
                )
            })
            .collect()
    }

    pub fn shared_set_ups(&self, tests: &TestSet) -> Vec<SetUp> {
        let set_up = |(module, tests): (Scope, Vec<usize>)| {
            let costs = || tests.iter().map(|&test| self.costs[test]);
            let (least, most) = (costs().min()?, costs().max()?);
            (tests.len() >= 3 && least >= COSTLY && most <= least * 3 / 2).then(|| SetUp {
                module: module.to_string(),
                tests: tests.len(),
                each: least,
            })
        };
        let mut set_ups: Vec<SetUp> = self.modules(tests).into_iter().filter_map(set_up).collect();
        set_ups.sort_by_key(|set_up| Reverse(set_up.each * set_up.tests as u32));
        set_ups
    }
}

fn costliest_first(shares: impl Iterator<Item = Share>) -> Vec<Share> {
    let mut shares: Vec<Share> = shares.filter(|share| share.tests > 0).collect();
    shares.sort_by_key(|share| Reverse((share.seconds, share.tests)));
    shares
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    const TESTS: [(&str, u64); 7] = [
        ("a db::x", 1_000),
        ("a db::y", 1_200),
        ("a db::z", 1_500),
        ("a top", 300),
        ("b io::x", 1_000),
        ("b io::y", 1_000),
        ("b io::z", 4_000),
    ];

    #[test]
    fn time_is_summed_by_test_module_binary_and_marker() {
        let definitions =
            fixture::definitions(&[("z", "test(::z)"), ("unused", "")], &[("full", "all")]);
        let workspace = fixture::workspace(["a", "b"]);
        let inventory = fixture::inventory(&definitions, &workspace, &TESTS.map(|(id, _)| id));
        let costs = fixture::costs(&TESTS).per_test(&inventory);
        let (breakdown, all) = (
            CostBreakdown::new(&inventory, &costs),
            inventory.built_tests(),
        );
        let shown = |shares: Vec<Share>| {
            crate::util::text::join(
                shares
                    .iter()
                    .map(|own| format!("{} {} {:.2}", own.name, own.tests, own.share)),
                "; ",
            )
        };
        assert_eq!(
            shown(breakdown.slowest_tests(&all, 2)),
            "b io::z 1 0.40; a db::z 1 0.15"
        );
        assert_eq!(shown(breakdown.by_module(&all)), "b io 3 0.60; a db 3 0.37");
        assert_eq!(shown(breakdown.by_binary(&all)), "b 3 0.60; a 4 0.40");
        assert_eq!(shown(breakdown.by_marker(&all)), "z 2 0.55");
        let set_ups = breakdown.shared_set_ups(&all);
        assert_eq!(
            Vec::from_iter(
                set_ups
                    .iter()
                    .map(|set_up| (&*set_up.module, set_up.each.as_secs()))
            ),
            [("a db", 1)]
        );
    }

    #[test]
    fn set_ups_are_ordered_by_all_that_they_cost() {
        let module = |name: &'static str, tests, ms| {
            (0..tests).map(move |n| (format!("a {name}::t{n}"), ms))
        };
        let tests = Vec::from_iter(module("few", 3, 400).chain(module("many", 6, 300)));
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("full", "all")]),
            fixture::workspace(["a"]),
        );
        let inventory = fixture::inventory(
            &definitions,
            &workspace,
            &Vec::from_iter(tests.iter().map(|(id, _)| id)),
        );
        let costs = fixture::costs(&tests).per_test(&inventory);
        let set_ups =
            CostBreakdown::new(&inventory, &costs).shared_set_ups(&inventory.built_tests());
        assert_eq!(
            Vec::from_iter(set_ups.iter().map(|own| &own.module)),
            ["a many", "a few"]
        );
    }
}
