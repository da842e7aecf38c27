//! Every known test with the markers that today's definitions give it.

mod assign;
pub mod changes;
mod cursor;
pub mod hints;
mod matching;
pub mod reconcile;

use std::{collections::HashMap, ops::Range};

use crate::{
    TestSet,
    config::{Definitions, Entry, Tier},
    id::{BinaryId, BuildName, MarkerName, Platform, Scope, TestId},
    ledger::{Ledger, Row, TestState},
    workspace::{Target, Workspace},
};

pub struct Inventory<'a> {
    pub definitions: &'a Definitions,
    pub workspace: &'a Workspace,
    /// The rows, with their markers brought up to date.
    pub ledger: Ledger,
    /// The platform that "here" means.
    pub platform: Platform,
    /// Each binary that has tests, with their indices.
    pub binaries: Vec<(Target, Range<usize>)>,
    members: HashMap<&'a str, Members>,
    entries: HashMap<&'a str, HashMap<&'a Scope, &'a Entry>>,
}

/// The tests that carry one marker.
struct Members {
    somewhere: TestSet,
    /// Those of them that do not carry it on every platform and in every build.
    partly: Vec<usize>,
}

impl<'a> Inventory<'a> {
    pub fn new(
        definitions: &'a Definitions,
        workspace: &'a Workspace,
        ledger: Ledger,
        platform: &Platform,
    ) -> Self {
        let mut binaries = Vec::new();
        let mut start = 0;
        for rows in ledger.tests.chunk_by(|a, b| a.0.binary == b.0.binary) {
            let id = &rows[0].0.binary;
            let target = workspace
                .targets
                .get(id)
                .cloned()
                .unwrap_or_else(|| Target::from_id(id));
            binaries.push((target, start..start + rows.len()));
            start += rows.len();
        }
        let platform = ledger.representative(platform).clone();
        let mut inventory = Self {
            definitions,
            workspace,
            ledger,
            platform,
            binaries,
            members: HashMap::new(),
            entries: HashMap::new(),
        };
        inventory.assign_markers();
        inventory.assign_platform_filters();
        inventory
    }

    /// The same tests, under other definitions.
    pub fn with_definitions(&self, definitions: &'a Definitions) -> Self {
        Self::new(
            definitions,
            self.workspace,
            self.ledger.clone(),
            &self.platform,
        )
    }

    /// False if the user's default filter for this platform keeps `test` out of every tier.
    pub fn is_runnable(&self, test: usize) -> bool {
        !self.row(test).filtered_on.contains(&self.platform)
    }

    pub fn len(&self) -> usize {
        self.ledger.tests.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ledger.tests.is_empty()
    }

    pub fn id(&self, test: usize) -> &TestId {
        &self.ledger.tests[test].0
    }

    pub fn row(&self, test: usize) -> &Row {
        &self.ledger.tests[test].1
    }

    pub fn index_of(&self, id: &TestId) -> Option<usize> {
        self.ledger.index_of(id)
    }

    pub fn ids(&self, set: &TestSet) -> Vec<TestId> {
        set.ones().map(|test| self.id(test).clone()).collect()
    }

    pub fn empty_set(&self) -> TestSet {
        TestSet::with_capacity(self.len())
    }

    pub fn set_of(&self, tests: impl IntoIterator<Item = usize>) -> TestSet {
        let mut set = self.empty_set();
        set.extend(tests);
        set
    }

    /// The tests of `set` for which `keep` holds.
    pub fn subset(&self, set: &TestSet, keep: impl Fn(usize) -> bool) -> TestSet {
        self.set_of(set.ones().filter(|&test| keep(test)))
    }

    /// Rows are sorted, so the tests of a scope are neighbours.
    pub fn range_of(&self, scope: &Scope) -> Range<usize> {
        let (first, is_prefix) = match scope {
            Scope::Test(id) => (id.name.to_string(), false),
            Scope::Module { path, .. } if path.is_empty() => (String::new(), true),
            Scope::Module { path, .. } => (format!("{path}::"), true),
        };
        let rows = &self.ledger.tests;
        let start =
            rows.partition_point(|(id, _)| (&id.binary, &*id.name) < (scope.binary(), &*first));
        let inside = |id: &TestId| {
            id.binary == *scope.binary()
                && if is_prefix {
                    id.name.starts_with(&first)
                } else {
                    *id.name == *first
                }
        };
        start..start + rows[start..].partition_point(|(id, _)| inside(id))
    }

    pub fn target_of(&self, binary: &BinaryId) -> Option<&Target> {
        let at = self
            .binaries
            .binary_search_by(|(target, _)| target.id.cmp(binary))
            .ok()?;
        Some(&self.binaries[at].0)
    }

    /// The tests that carry `marker` on some platform and in some build.
    pub fn tests_with_marker(&self, marker: &str) -> TestSet {
        self.members
            .get(marker)
            .map_or_else(|| self.empty_set(), |members| members.somewhere.clone())
    }

    pub fn tests_with_marker_at(
        &self,
        marker: &MarkerName,
        platform: &Platform,
        build: &BuildName,
    ) -> TestSet {
        let mut set = self.tests_with_marker(marker);
        for &test in self
            .members
            .get(&**marker)
            .into_iter()
            .flat_map(|members| &members.partly)
        {
            set.set(test, self.row(test).has_marker(marker, platform, build));
        }
        set
    }

    /// The tests whose markers satisfy the `select` of `tier` on `platform`, built or not.
    pub fn matching_selection(&self, tier: &Tier, platform: &Platform) -> TestSet {
        let carrying =
            |marker: &MarkerName| self.tests_with_marker_at(marker, platform, &tier.build_name);
        tier.select.expr.evaluate(self.len(), &carrying)
    }

    /// Whether `tier` would run `test` on `platform` if it selected it.
    fn can_run(&self, test: usize, tier: &Tier, platform: &Platform) -> bool {
        self.row(test)
            .presence
            .at(platform, &tier.build_name)
            .is_run_by(tier.run_ignored)
    }

    /// The tests that `tier` would run on `platform`, but for the default filter of that platform.
    pub fn members_before_default_filter(&self, tier: &Tier, platform: &Platform) -> TestSet {
        self.subset(&self.matching_selection(tier, platform), |test| {
            self.can_run(test, tier, platform)
        })
    }

    /// The tests that `tier` runs on `platform`.
    pub fn members_on(&self, tier: &Tier, platform: &Platform) -> TestSet {
        let is_let_through = |test| !self.row(test).filtered_on.contains(platform);
        self.subset(
            &self.members_before_default_filter(tier, platform),
            is_let_through,
        )
    }

    /// The tests that `tier` runs here.
    pub fn members(&self, tier: &Tier) -> TestSet {
        self.members_on(tier, &self.platform)
    }

    /// The tests that `tier` would run here if it selected them.
    pub fn runnable_in(&self, tier: &Tier) -> TestSet {
        let runs =
            |&test: &usize| self.can_run(test, tier, &self.platform) && self.is_runnable(test);
        self.set_of((0..self.len()).filter(runs))
    }

    /// The tests that `tier` runs on some recorded platform. Generated files use this one, so
    /// that they come out the same on every machine.
    pub fn members_on_any_platform(&self, tier: &Tier) -> TestSet {
        let mut set = self.empty_set();
        self.ledger
            .platforms
            .iter()
            .for_each(|platform| set.union_with(&self.members_on(tier, platform)));
        set
    }

    /// The tests whose best state among the builds on `platform` passes `keep`.
    pub fn in_state_on(&self, platform: &Platform, keep: impl Fn(TestState) -> bool) -> TestSet {
        let builds = self.definitions.builds();
        let best = |test| {
            builds
                .iter()
                .map(|(build, _)| self.row(test).presence.at(platform, build))
                .min()
        };
        self.set_of((0..self.len()).filter(|&test| best(test).is_some_and(&keep)))
    }

    /// The tests that some build has here.
    pub fn built_tests(&self) -> TestSet {
        self.in_state_on(&self.platform, |state| state != TestState::NotBuilt)
    }
}

#[cfg(test)]
mod tests;
