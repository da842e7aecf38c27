//! Every known test with the markers that today's definitions give it.

use std::{collections::HashMap, ops::Range};

use nextest_filtering::NameMatcher;

use crate::{
    TestSet,
    definitions::{Definitions, Entry, Marker, Tier},
    expr::Expr,
    filter::{Filter, Predicate, Term},
    id::{BinaryId, Platform, Scope, TestId},
    ledger::{Ledger, Row, State},
    select::Select,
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
    members: HashMap<&'a str, TestSet>,
    entries: HashMap<&'a str, HashMap<&'a Scope, &'a Entry>>,
    /// What the user's per-platform default filter leaves here, if there is one.
    runnable: Option<TestSet>,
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
            let target = workspace.targets.get(id).cloned().unwrap_or_else(|| Target::from_id(id));
            binaries.push((target, start..start + rows.len()));
            start += rows.len();
        }
        let platform = ledger.stand_in(platform).clone();
        let mut inventory = Self {
            definitions,
            workspace,
            ledger,
            platform,
            binaries,
            members: HashMap::new(),
            entries: HashMap::new(),
            runnable: None,
        };
        inventory.assign_markers();
        inventory
    }

    fn assign_markers(&mut self) {
        self.ledger.tests.iter_mut().for_each(|(_, row)| row.markers.clear());
        let mut markers: Vec<&Marker> = self.definitions.markers.iter().collect();
        markers.sort_by_key(|marker| &marker.name);
        for marker in markers {
            let mut set = marker
                .filter
                .as_ref()
                .map_or_else(|| self.nothing(), |placed| self.matching(&placed.filter.expr));
            marker.entries.iter().for_each(|entry| set.insert_range(self.range_of(&entry.scope)));
            for (at, (_, row)) in self.ledger.tests.iter_mut().enumerate() {
                if set.contains(at) || row.marks.iter().any(|mark| mark.marker == marker.name) {
                    set.insert(at);
                    row.markers.push(marker.name.clone());
                }
            }
            self.members.insert(&marker.name, set);
            self.entries.insert(
                &marker.name,
                marker.entries.iter().map(|entry| (&entry.scope, entry)).collect(),
            );
        }
    }

    /// Narrows every tier here by the user's per-platform default filter.
    pub fn narrow_by(&mut self, filter: &Filter) {
        self.runnable = Some(self.matching(&filter.expr));
    }

    pub fn is_runnable(&self, test: usize) -> bool {
        self.runnable.as_ref().is_none_or(|runnable| runnable.contains(test))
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

    pub fn nothing(&self) -> TestSet {
        TestSet::with_capacity(self.len())
    }

    pub fn set_of(&self, tests: impl IntoIterator<Item = usize>) -> TestSet {
        let mut set = self.nothing();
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
                && if is_prefix { id.name.starts_with(&first) } else { *id.name == *first }
        };
        start..start + rows[start..].partition_point(|(id, _)| inside(id))
    }

    pub fn target_of(&self, binary: &BinaryId) -> Option<&Target> {
        let at = self.binaries.binary_search_by(|(target, _)| target.id.cmp(binary)).ok()?;
        Some(&self.binaries[at].0)
    }

    pub fn matching(&self, expr: &Expr<Term>) -> TestSet {
        expr.members(self.len(), &|term| self.matching_term(term))
    }

    fn matching_term(&self, term: &Term) -> TestSet {
        let mut set = self.nothing();
        for (target, tests) in &self.binaries {
            match &term.predicate {
                Predicate::Test(NameMatcher::Equal { value, .. }) => {
                    set.extend(self.index_of(&TestId::new(&target.id, value)))
                }
                Predicate::Test(matcher) => {
                    set.extend(tests.clone().filter(|&test| matcher.is_match(&self.id(test).name)))
                }
                other => set.set_range(
                    tests.clone(),
                    other.on_target(target, self.workspace) == Some(true),
                ),
            }
        }
        set
    }

    /// The tests that carry `marker`, wherever they are built.
    pub fn carrying(&self, marker: &str) -> TestSet {
        self.members.get(marker).cloned().unwrap_or_else(|| self.nothing())
    }

    /// The tests whose markers satisfy `select`, wherever they are built, ignored or not.
    pub fn selected(&self, select: &Select) -> TestSet {
        select.expr.members(self.len(), &|marker| self.carrying(marker))
    }

    fn is_run_by(&self, test: usize, tier: &Tier, platform: &Platform) -> bool {
        self.row(test).presence.at(platform, &tier.build_name).is_run_by(tier.run_ignored)
    }

    /// The tests that `tier` runs on `platform`, before any per-platform default filter.
    pub fn tier_on(&self, tier: &Tier, platform: &Platform) -> TestSet {
        self.subset(&self.selected(&tier.select), |test| self.is_run_by(test, tier, platform))
    }

    /// The tests that `tier` runs here.
    pub fn tier(&self, tier: &Tier) -> TestSet {
        self.narrowed(self.tier_on(tier, &self.platform))
    }

    /// The tests that `tier` would run here if it selected them.
    pub fn runnable_in(&self, tier: &Tier) -> TestSet {
        let runs = |&test: &usize| self.is_run_by(test, tier, &self.platform);
        self.narrowed(self.set_of((0..self.len()).filter(runs)))
    }

    fn narrowed(&self, mut set: TestSet) -> TestSet {
        self.runnable.iter().for_each(|runnable| set.intersect_with(runnable));
        set
    }

    /// The tests that `tier` runs on some recorded platform. Generated files use this one, so
    /// that they come out the same on every machine.
    pub fn tier_anywhere(&self, tier: &Tier) -> TestSet {
        let mut set = self.nothing();
        self.ledger
            .platforms
            .iter()
            .for_each(|platform| set.union_with(&self.tier_on(tier, platform)));
        set
    }

    /// The tests whose best state among the builds on `platform` passes `keep`.
    pub fn in_state_on(&self, platform: &Platform, keep: impl Fn(State) -> bool) -> TestSet {
        let builds = self.definitions.builds();
        let best = |test| {
            builds.iter().map(|(build, _)| self.row(test).presence.at(platform, build)).min()
        };
        self.set_of((0..self.len()).filter(|&test| best(test).is_some_and(&keep)))
    }

    /// The tests that some build has here.
    pub fn built(&self) -> TestSet {
        self.in_state_on(&self.platform, |state| state != State::NotBuilt)
    }

    /// Each selector of `marker` that matches `test`, in words.
    pub fn selectors(&self, marker: &Marker, test: usize) -> Vec<String> {
        let id = self.id(test);
        let mut selectors = Vec::new();
        if let Some(placed) = &marker.filter {
            let branches = match &placed.filter.expr {
                Expr::Or(parts) => parts.as_slice(),
                whole => std::slice::from_ref(whole),
            };
            let matching = branches.iter().filter(|branch| self.expr_matches(branch, id));
            selectors.extend(matching.map(|branch| {
                format!("`{}`", crate::spell::quote_part(branch, &placed.filter.text))
            }));
        }
        let listed = self.entries.get(&*marker.name);
        for entry in
            id.modules().chain([Scope::Test(id.clone())]).filter_map(|scope| listed?.get(&scope))
        {
            let mut words = match &entry.scope {
                Scope::Test(_) => "listed by id".to_owned(),
                module => format!("module `{module}`"),
            };
            words.extend(entry.reason.iter().map(|reason| format!(": {reason}")));
            words.extend(entry.until.iter().map(|until| format!(", until {until}")));
            selectors.push(words);
        }
        let marks = self.row(test).marks.iter().filter(|mark| mark.marker == marker.name);
        selectors.extend(marks.map(|mark| format!("#[mark] on `{}`", mark.scope(id))));
        selectors
    }

    fn expr_matches(&self, expr: &Expr<Term>, id: &TestId) -> bool {
        let verdict = expr.decide(&|term| match &term.predicate {
            Predicate::Test(matcher) => Some(matcher.is_match(&id.name)),
            other => other.on_target(self.target_of(&id.binary)?, self.workspace),
        });
        verdict == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixture, ledger::Mark, text::join};

    #[test]
    fn a_platform_filter_narrows_a_tier_here_but_not_what_is_rendered() {
        let (definitions, workspace) =
            (fixture::definitions(&[], &[("full", "all")]), fixture::workspace(["a"]));
        let mut inventory = fixture::inventory(&definitions, &workspace, &["a x", "a y"]);
        assert!(inventory.is_runnable(0) && !inventory.is_empty());
        inventory.narrow_by(&Filter::parse("test(y)").unwrap());
        let tier = &definitions.tiers[0];
        assert_eq!(
            [inventory.tier(tier), inventory.tier_anywhere(tier)]
                .map(|set| join(inventory.ids(&set), ", ")),
            ["a y", "a x, a y"]
        );
        assert_eq!([0, 1].map(|test| inventory.is_runnable(test)), [false, true]);
    }

    #[test]
    fn every_selector_that_gave_a_marker_is_named() {
        let mut definitions =
            fixture::definitions(&[("m", "test(=io::t) | test(other) | kind(lib)")], &[]);
        let entry = |scope| Entry {
            scope,
            reason: Some("why".into()),
            until: "2030-01-01".parse().ok(),
            span: 0..0,
        };
        definitions.markers[0].entries =
            vec![entry(Scope::module("a io")), entry(Scope::module("a i"))];
        let workspace = fixture::workspace(["a"]);
        let mut inventory = fixture::inventory(&definitions, &workspace, &["a io::t"]);
        inventory.ledger.tests[0].1.marks = ["m", "n"]
            .map(|marker| Mark { marker: marker.into(), module: Some(String::new()) })
            .into();
        assert_eq!(
            inventory.selectors(&definitions.markers[0], 0),
            [
                "`test(=io::t)`",
                "`kind(lib)`",
                "module `a io`: why, until 2030-01-01",
                "#[mark] on `a`"
            ]
        );
    }

    #[test]
    fn a_mark_gives_its_own_marker_and_no_other() {
        let definitions = fixture::definitions(&[("m", ""), ("n", "")], &[]);
        let workspace = fixture::workspace(["a"]);
        let mut ledger = fixture::inventory(&definitions, &workspace, &["a t"]).ledger;
        ledger.tests[0].1.marks.push(Mark { marker: "m".into(), module: None });
        let new = |ledger| Inventory::new(&definitions, &workspace, ledger, &"linux".into());
        let inventory = new(ledger);
        assert_eq!(inventory.row(0).markers, ["m".into()]);
        let selectors =
            definitions.markers.iter().map(|marker| inventory.selectors(marker, 0).concat());
        assert_eq!(Vec::from_iter(selectors), ["#[mark] on `a t`", ""]);
        assert!(new(Ledger::default()).is_empty());
    }
}
