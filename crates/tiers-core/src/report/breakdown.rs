//! Shows where the time goes, by summing the costs of tests by binary, module and marker.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{
    TestSet,
    cost::COSTLY,
    id::{BinaryId, Scope},
    inventory::Inventory,
    util::serialization::Seconds,
};

/// With fewer tests than this in a module, similar costs are taken to be chance.
const MIN_TESTS_SHARING_SET_UP: usize = 3;

/// The cost of a set of tests, beside that of the whole suite.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Share {
    pub name: String,
    pub tests: usize,
    /// The sum of the tests' costs.
    #[serde(with = "Seconds")]
    pub seconds: Duration,
    /// That sum as a fraction of the whole suite's, from 0 to 1.
    pub share: f64,
}

/// A module whose tests all take about the same time, which suggests a set-up that each repeats.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct RepeatedSetUp {
    pub module: String,
    pub tests: usize,
    /// The cost of the cheapest test, which is the most that the set-up can take.
    #[serde(rename = "seconds-each", with = "Seconds")]
    pub each: Duration,
}

/// The costs of an inventory's tests, ready to be summed.
pub struct CostBreakdown<'a> {
    inventory: &'a Inventory<'a>,
    costs: &'a [Duration],
    /// The cost of all the tests that are built on this platform.
    total: Duration,
}

/// The tests that are directly in one module, and not in a module below it.
struct ModuleTests<'a> {
    binary: &'a BinaryId,
    /// Empty for the top of the binary.
    path: &'a str,
    tests: Vec<usize>,
}

impl ModuleTests<'_> {
    fn name(&self) -> String {
        let scope = Scope::Module {
            binary: self.binary.clone(),
            path: self.path.into(),
        };
        scope.to_string()
    }
}

impl<'a> CostBreakdown<'a> {
    /// `costs` holds the cost of each test, by its index in `inventory`.
    pub fn new(inventory: &'a Inventory<'a>, costs: &'a [Duration]) -> Self {
        Self {
            inventory,
            costs,
            total: inventory.built_tests().ones().map(|test| costs[test]).sum(),
        }
    }

    /// Sums the costs of `tests`, and gives the result `name`.
    pub fn share_of(&self, name: impl ToString, tests: impl IntoIterator<Item = usize>) -> Share {
        let mut count = 0;
        let mut seconds = Duration::ZERO;
        for test in tests {
            count += 1;
            seconds += self.costs[test];
        }

        let share = if self.total.is_zero() {
            0.0
        } else {
            seconds.div_duration_f64(self.total)
        };
        Share {
            name: name.to_string(),
            tests: count,
            seconds,
            share,
        }
    }

    /// Up to `limit` of `tests`, costliest first. Tests without a known cost are left out.
    pub fn slowest_tests(&self, tests: &TestSet, limit: usize) -> Vec<Share> {
        let mut timed: Vec<usize> = tests
            .ones()
            .filter(|&test| !self.costs[test].is_zero())
            .collect();
        timed.sort_by_key(|&test| Reverse(self.costs[test]));
        timed
            .into_iter()
            .take(limit)
            .map(|test| self.share_of(self.inventory.id(test), [test]))
            .collect()
    }

    /// Sums `tests` by binary, costliest first.
    pub fn by_binary(&self, tests: &TestSet) -> Vec<Share> {
        let mut shares = Vec::new();
        for (target, range) in &self.inventory.binaries {
            let in_binary = range.clone().filter(|&test| tests.contains(test));
            shares.push(self.share_of(&target.id, in_binary));
        }
        costliest_first(shares)
    }

    /// Sums `tests` by module, costliest first. Tests at the top of a binary are left out.
    pub fn by_module(&self, tests: &TestSet) -> Vec<Share> {
        let mut shares = Vec::new();
        for module in self.group_by_module(tests) {
            if !module.path.is_empty() {
                shares.push(self.share_of(module.name(), module.tests));
            }
        }
        costliest_first(shares)
    }

    /// Sums `tests` by marker, costliest first. A test counts under each marker that it has.
    pub fn by_marker(&self, tests: &TestSet) -> Vec<Share> {
        let mut shares = Vec::new();
        for marker in &self.inventory.definitions.markers {
            let marked = self.inventory.tests_with_marker(&marker.name);
            shares.push(self.share_of(&marker.name, marked.intersection(tests)));
        }
        costliest_first(shares)
    }

    /// The modules among `tests` that seem to repeat a set-up, ordered by what the repeats cost in
    /// all.
    ///
    /// Such a module has several tests, all of them costly, and the slowest takes at most half as
    /// long again as the quickest. Tests of 1 s, 1.2 s and 1.5 s qualify; 1 s, 1 s and 4 s do not.
    pub fn shared_set_ups(&self, tests: &TestSet) -> Vec<RepeatedSetUp> {
        let mut set_ups: Vec<RepeatedSetUp> = self
            .group_by_module(tests)
            .iter()
            .filter_map(|module| self.set_up_of(module))
            .collect();
        set_ups.sort_by_key(|set_up| Reverse(set_up.each * set_up.tests as u32));
        set_ups
    }

    fn set_up_of(&self, module: &ModuleTests<'_>) -> Option<RepeatedSetUp> {
        if module.tests.len() < MIN_TESTS_SHARING_SET_UP {
            return None;
        }
        let costs = module.tests.iter().map(|&test| self.costs[test]);
        let quickest = costs.clone().min()?;
        let slowest = costs.max()?;
        if quickest < COSTLY || slowest > quickest + quickest / 2 {
            return None;
        }
        Some(RepeatedSetUp {
            module: module.name(),
            tests: module.tests.len(),
            each: quickest,
        })
    }

    fn group_by_module(&self, tests: &TestSet) -> Vec<ModuleTests<'a>> {
        let mut tests_by_module: BTreeMap<(&BinaryId, &str), Vec<usize>> = BTreeMap::new();
        for test in tests.ones() {
            let id = self.inventory.id(test);
            let module = (&id.binary, id.module());
            tests_by_module.entry(module).or_default().push(test);
        }
        tests_by_module
            .into_iter()
            .map(|((binary, path), tests)| ModuleTests {
                binary,
                path,
                tests,
            })
            .collect()
    }
}

/// Sorts `shares` by cost and then by size, and drops those without tests.
fn costliest_first(mut shares: Vec<Share>) -> Vec<Share> {
    shares.retain(|share| share.tests > 0);
    shares.sort_by_key(|share| Reverse((share.seconds, share.tests)));
    shares
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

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

    /// The name, number of tests and fraction of each share.
    fn show(shares: Vec<Share>) -> String {
        shares
            .iter()
            .map(|share| format!("{} {} {:.2}", share.name, share.tests, share.share))
            .join("; ")
    }

    #[test]
    fn time_is_summed_by_test_module_binary_and_marker() {
        let definitions =
            fixture::definitions(&[("z", "test(::z)"), ("unused", "")], &[("full", "all")]);
        let workspace = fixture::workspace(["a", "b"]);
        let inventory = fixture::inventory(&definitions, &workspace, &TESTS.map(|(id, _)| id));
        let costs = fixture::costs(&TESTS).per_test(&inventory);
        let breakdown = CostBreakdown::new(&inventory, &costs);
        let all = inventory.built_tests();

        assert_eq!(
            show(breakdown.slowest_tests(&all, 2)),
            "b io::z 1 0.40; a db::z 1 0.15"
        );
        assert_eq!(show(breakdown.by_module(&all)), "b io 3 0.60; a db 3 0.37");
        assert_eq!(show(breakdown.by_binary(&all)), "b 3 0.60; a 4 0.40");
        assert_eq!(show(breakdown.by_marker(&all)), "z 2 0.55");

        let set_ups = breakdown.shared_set_ups(&all);
        assert_eq!(set_ups.len(), 1);
        assert_eq!(set_ups[0].module, "a db");
        assert_eq!(set_ups[0].each, Duration::from_secs(1));
    }

    #[test]
    fn set_ups_are_ordered_by_all_that_they_cost() {
        let few = (0..3).map(|n| (format!("a few::t{n}"), 400));
        let many = (0..6).map(|n| (format!("a many::t{n}"), 300));
        let tests = few.chain(many).collect_vec();
        let ids = tests.iter().map(|(id, _)| id).collect_vec();
        let definitions = fixture::definitions(&[], &[("full", "all")]);
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let costs = fixture::costs(&tests).per_test(&inventory);

        let set_ups =
            CostBreakdown::new(&inventory, &costs).shared_set_ups(&inventory.built_tests());
        let modules = set_ups.iter().map(|set_up| &set_up.module).collect_vec();
        assert_eq!(modules, ["a many", "a few"]);
    }
}
