//! Every known test, with the markers that it has under the current tiers.toml.
//!
//! An [`Inventory`] takes the rows of a ledger, evaluates each marker over them, and then answers
//! questions such as "which tests does tier `fast` run on Windows?". A test is known by the index
//! of its row, and a [`TestSet`] is a bit set of such indices.
//!
//! [`reconcile`] comes before that, and brings the rows up to date with nextest's listings.
//! [`changes`] comes after it, and says how the inventory differs from the recorded ledger.

mod assign;
pub mod changes;
pub mod hints;
mod matching;
pub mod reconcile;
pub mod source;

use std::{collections::HashMap, ops::Range};

use crate::{
    TestSet,
    config::{Definitions, Entry, Tier},
    id::{BinaryId, BuildName, MarkerName, Platform, Scope, TestId},
    ledger::{Ledger, Row, TestState},
    workspace::{Target, Workspace},
};

/// The rows of a ledger, with every marker evaluated on every recorded platform.
pub struct Inventory<'a> {
    pub definitions: &'a Definitions,
    pub workspace: &'a Workspace,
    /// The rows, with their markers brought up to date.
    pub ledger: Ledger,
    /// The platform that "here" means in the methods below. It is the recorded platform that
    /// represents the current one, if there is such a platform.
    pub platform: Platform,
    /// Each binary that has tests, with the indices of those tests. Sorted by binary id.
    pub binaries: Vec<(Target, Range<usize>)>,
    /// The tests that have each marker, by the marker's name.
    marked_tests: HashMap<&'a str, MarkedTests>,
    /// The tests and modules that tiers.toml lists for each marker, by the marker's name.
    entries: HashMap<&'a str, HashMap<&'a Scope, &'a Entry>>,
}

/// The tests that have one marker.
struct MarkedTests {
    /// The tests that have it on at least one platform and in at least one build.
    somewhere: TestSet,
    /// Those of them that do not have it on every platform and in every build. Only these need a
    /// look at their row to answer for one platform and build.
    not_everywhere: Vec<usize>,
}

impl<'a> Inventory<'a> {
    /// Evaluates the markers and default filters of `definitions` over the rows of `ledger`, and
    /// replaces whatever the rows said about them.
    pub fn new(
        definitions: &'a Definitions,
        workspace: &'a Workspace,
        ledger: Ledger,
        platform: &Platform,
    ) -> Self {
        let binaries = binaries_of(&ledger, workspace);
        let platform = ledger.representative(platform).clone();
        let mut inventory = Self {
            definitions,
            workspace,
            ledger,
            platform,
            binaries,
            marked_tests: HashMap::new(),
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
    pub fn passes_default_filter(&self, test: usize) -> bool {
        !self.row(test).filtered_on.contains(&self.platform)
    }

    /// The number of tests.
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

    /// A set with no test in it, and with room for all of them.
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

    /// The indices of the tests in `scope`. They form a range because the rows are sorted by id.
    pub fn range_of(&self, scope: &Scope) -> Range<usize> {
        match scope {
            Scope::Test(id) => self.range_from(&id.binary, &id.name, |name| name == &*id.name),
            Scope::Module { binary, path } if path.is_empty() => {
                self.range_from(binary, "", |_| true)
            }
            Scope::Module { binary, path } => {
                let prefix = format!("{path}::");
                self.range_from(binary, &prefix, |name| name.starts_with(&prefix))
            }
        }
    }

    /// The run of tests in `binary` that starts where `first_name` would be sorted, and lasts as
    /// long as `is_inside` holds for their names.
    fn range_from(
        &self,
        binary: &BinaryId,
        first_name: &str,
        is_inside: impl Fn(&str) -> bool,
    ) -> Range<usize> {
        let rows = &self.ledger.tests;
        let start = rows.partition_point(|(id, _)| (&id.binary, &*id.name) < (binary, first_name));
        let count =
            rows[start..].partition_point(|(id, _)| id.binary == *binary && is_inside(&id.name));
        start..start + count
    }

    /// The cargo target behind `binary`, or `None` if the binary has no tests.
    pub fn target_of(&self, binary: &BinaryId) -> Option<&Target> {
        let index = self
            .binaries
            .binary_search_by(|(target, _)| target.id.cmp(binary))
            .ok()?;
        let (target, _) = &self.binaries[index];
        Some(target)
    }

    /// The tests that have `marker` on at least one platform and in at least one build.
    pub fn tests_with_marker(&self, marker: &str) -> TestSet {
        match self.marked_tests.get(marker) {
            Some(marked) => marked.somewhere.clone(),
            None => self.empty_set(),
        }
    }

    /// The tests that have `marker` in `build` on `platform`.
    pub fn tests_with_marker_at(
        &self,
        marker: &MarkerName,
        platform: &Platform,
        build: &BuildName,
    ) -> TestSet {
        let Some(marked) = self.marked_tests.get(&**marker) else {
            return self.empty_set();
        };
        let mut tests = marked.somewhere.clone();
        for &test in &marked.not_everywhere {
            tests.set(test, self.row(test).has_marker(marker, platform, build));
        }
        tests
    }

    /// The tests whose markers satisfy the `select` of `tier` on `platform`, whether or not they
    /// are built there.
    pub fn matching_selection(&self, tier: &Tier, platform: &Platform) -> TestSet {
        tier.select.expr.evaluate(self.len(), &|marker| {
            self.tests_with_marker_at(marker, platform, &tier.build_name)
        })
    }

    /// True if the build of `tier` has `test` on `platform`, and the tier's `run-ignored` setting
    /// lets it run. Markers and default filters are not considered.
    fn can_run(&self, test: usize, tier: &Tier, platform: &Platform) -> bool {
        let state = self.row(test).presence.state_on(platform, &tier.build_name);
        state.is_run_by(tier.run_ignored)
    }

    /// The tests that `tier` would run on `platform` if that platform had no default filter.
    pub fn members_before_default_filter(&self, tier: &Tier, platform: &Platform) -> TestSet {
        let selected = self.matching_selection(tier, platform);
        self.subset(&selected, |test| self.can_run(test, tier, platform))
    }

    /// The tests that `tier` runs on `platform`.
    pub fn members_on(&self, tier: &Tier, platform: &Platform) -> TestSet {
        let unfiltered = self.members_before_default_filter(tier, platform);
        // The marker of a profile already has the filter that nextest uses on each platform.
        if tier.is_from_profile {
            return unfiltered;
        }
        self.subset(&unfiltered, |test| {
            !self.row(test).filtered_on.contains(platform)
        })
    }

    /// The tests that `tier` runs here.
    pub fn members(&self, tier: &Tier) -> TestSet {
        self.members_on(tier, &self.platform)
    }

    /// The tests that `tier` would run here if it selected them.
    pub fn runnable_in(&self, tier: &Tier) -> TestSet {
        self.tests_where(|test| {
            self.can_run(test, tier, &self.platform) && self.passes_default_filter(test)
        })
    }

    /// The tests that `tier` runs on some recorded platform. Generated files use this one, so
    /// that they come out the same on every machine.
    pub fn members_on_any_platform(&self, tier: &Tier) -> TestSet {
        let mut members = self.empty_set();
        for platform in &self.ledger.platforms {
            members.union_with(&self.members_on(tier, platform));
        }
        members
    }

    /// The tests whose best state among the builds on `platform` passes `keep`.
    ///
    /// To run is better than to be ignored, which is better than not to be built. So a test that
    /// is ignored in one build and missing from the other counts as ignored.
    pub fn tests_by_best_state(
        &self,
        platform: &Platform,
        keep: impl Fn(TestState) -> bool,
    ) -> TestSet {
        let builds = build_names(self.definitions);
        self.tests_where(|test| {
            let presence = &self.row(test).presence;
            let states = builds
                .iter()
                .map(|build| presence.state_on(platform, build));
            states.min().is_some_and(&keep)
        })
    }

    /// The tests that some build has here.
    pub fn built_tests(&self) -> TestSet {
        self.tests_by_best_state(&self.platform, |state| state != TestState::NotBuilt)
    }

    fn tests_where(&self, keep: impl Fn(usize) -> bool) -> TestSet {
        self.set_of((0..self.len()).filter(|&test| keep(test)))
    }
}

/// Each binary that has rows in `ledger`, with the indices of those rows.
fn binaries_of(ledger: &Ledger, workspace: &Workspace) -> Vec<(Target, Range<usize>)> {
    let mut binaries = Vec::new();
    let mut start = 0;
    for rows in ledger.tests.chunk_by(|(a, _), (b, _)| a.binary == b.binary) {
        let (first_test, _) = &rows[0];
        let target = match workspace.targets.get(&first_test.binary) {
            Some(target) => target.clone(),
            // The ledger may still have the rows of a target that has been deleted.
            None => Target::from_id(&first_test.binary),
        };
        binaries.push((target, start..start + rows.len()));
        start += rows.len();
    }
    binaries
}

/// The name of each distinct build, with the default build first.
fn build_names(definitions: &Definitions) -> Vec<BuildName> {
    let builds = definitions.builds();
    builds.into_iter().map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests;
