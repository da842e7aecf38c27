//! Small suites with timings, for the tests of shard plans and of their filtersets.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::ShardPlan;
use crate::{
    config::{Definitions, Sharding},
    fixture,
    inventory::Inventory,
    plan::{
        priority::Priorities,
        schedule::{ScheduleModel, SchedulingRules, TestRequirements},
    },
};

/// The binaries that the tests of a suite may be in.
pub const BINARIES: [&str; 3] = ["a", "a::x", "b"];

/// The tests of a workspace whose one tier selects them all.
#[derive(Clone, Debug)]
pub struct ExampleSuite {
    /// The id of each test, and its cost in milliseconds.
    pub tests: Vec<(String, u64)>,
    /// The ids of the tests that are in a test group with one thread.
    pub serial: Vec<String>,
}

impl ExampleSuite {
    pub fn new(tests: &[(impl ToString, u64)]) -> Self {
        Self {
            tests: tests.iter().map(|(id, ms)| (id.to_string(), *ms)).collect(),
            serial: Vec::new(),
        }
    }

    /// The tests `t00`, `t01` and so on, with these costs in milliseconds.
    pub fn numbered(costs: &[u64]) -> Self {
        let tests = costs
            .iter()
            .enumerate()
            .map(|(n, &ms)| (format!("a t{n:02}"), ms));
        Self::new(&tests.collect_vec())
    }

    /// One test of 4 s, and 80 of 50 ms.
    pub fn one_long_and_many_cheap() -> Self {
        let mut costs = vec![4_000];
        costs.extend([50; 80]);
        Self::numbered(&costs)
    }

    /// 300 tests of 10 ms, whose names differ only after 180 characters.
    pub fn with_long_names() -> Self {
        let start = "cases/".repeat(30);
        Self::new(
            &(0..300)
                .map(|n| (format!("a {start}{n:03}"), 10))
                .collect_vec(),
        )
    }

    /// The same tests, of which only one may run at a time.
    pub fn all_serial(mut self) -> Self {
        self.serial = self.tests.iter().map(|(id, _)| id.clone()).collect();
        self
    }

    /// Calls `function` with the suite's inventory and its model, in which costly tests start
    /// first.
    pub fn with_model<T>(
        &self,
        function: impl FnOnce(&Inventory<'_>, &ScheduleModel<'_>) -> T,
    ) -> T {
        let definitions = definitions();
        let workspace = fixture::workspace(BINARIES);
        let ids = self.tests.iter().map(|(id, _)| id).collect_vec();
        let inventory = fixture::inventory(&definitions, &workspace, &ids);

        let mut rules = SchedulingRules {
            tests: vec![TestRequirements::default(); ids.len()],
            group_limits: vec![1],
        };
        for id in &self.serial {
            let test = inventory.index_of(&id.parse().unwrap()).unwrap();
            rules.tests[test].group = Some(0);
        }

        let recorded = fixture::costs(&self.tests);
        let costs = recorded.per_test(&inventory);
        let start_order =
            Priorities::costliest_first(&inventory, &inventory.built_tests(), &recorded, &[]);
        let model = ScheduleModel::new(&inventory, &costs, rules, &start_order);
        function(&inventory, &model)
    }

    /// Makes a plan, and checks that it fits its tier.
    pub fn plan(&self, sharding: Sharding) -> ShardPlan {
        let mut tier = definitions().tiers.remove(0);
        tier.shards = Some(sharding);
        let plan =
            self.with_model(|inventory, model| super::plan(inventory, &tier, sharding, model));
        assert!(plan.fits(&tier), "{plan:?}");
        plan
    }
}

pub fn sharding(shards: usize, workers: usize) -> Sharding {
    Sharding { shards, workers }
}

/// A measured plan without pins, for shards of one worker.
pub fn plan_with_boundaries(boundaries: &[&str]) -> ShardPlan {
    ShardPlan {
        sharding: sharding(boundaries.len() + 1, 1),
        definition: (&definitions().tiers[0]).into(),
        measured: true,
        boundaries: boundaries.iter().map(|name| name.to_string()).collect(),
        names: BTreeMap::new(),
        ids: BTreeMap::new(),
    }
}

fn definitions() -> Definitions {
    fixture::definitions(&[], &[("full", "all")])
}
