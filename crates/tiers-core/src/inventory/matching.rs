//! Evaluates filtersets over the inventory, and says which selectors give a test its marker.

use nextest_filtering::NameMatcher;

use super::Inventory;
use crate::{
    TestSet,
    config::{Entry, Marker},
    filterset,
    filterset::{Predicate, Term},
    id::{Platform, Scope, TestId},
    util::expr::Expr,
};

impl Inventory<'_> {
    /// The tests that `expr` matches here, whether they are built here or not.
    pub fn matching(&self, expr: &Expr<Term>) -> TestSet {
        self.matching_on(expr, &self.platform)
    }

    /// The tests that `expr` matches on `platform`, whether they are built there or not.
    pub fn matching_on(&self, expr: &Expr<Term>, platform: &Platform) -> TestSet {
        expr.evaluate(self.len(), &|term| self.matching_term(term, platform))
    }

    fn matching_term(&self, term: &Term, platform: &Platform) -> TestSet {
        if let Predicate::Default = term.predicate {
            return self.matching_on(self.default_on(platform), platform);
        }

        let mut matches = self.empty_set();
        for (target, tests) in &self.binaries {
            match &term.predicate {
                // An exact name takes one binary search, and no look at the other tests.
                Predicate::Test(NameMatcher::Equal { value, .. }) => {
                    if let Some(test) = self.index_of(&TestId::new(&target.id, value)) {
                        matches.insert(test);
                    }
                }
                Predicate::Test(matcher) => {
                    let tests = tests.clone();
                    matches.extend(tests.filter(|&test| matcher.is_match(&self.id(test).name)));
                }
                // Every other predicate matches a binary as a whole.
                predicate => {
                    let verdict = predicate.on_target(target, self.workspace, Some(platform));
                    matches.set_range(tests.clone(), verdict == Some(true));
                }
            }
        }
        matches
    }

    /// The expression that `default()` stands for on `platform`.
    fn default_on(&self, platform: &Platform) -> &Expr<Term> {
        match self.definitions.default_filters.default_on(platform) {
            Some(filter) => &filter.expr,
            None => &Expr::Const(true),
        }
    }

    /// Describes each selector that gives `test` the `marker`: first the parts of the marker's
    /// filter, then the modules and tests that it lists, then the `#[mark]` attributes.
    pub fn selectors(&self, marker: &Marker, test: usize) -> Vec<String> {
        if marker.profile.is_some() {
            return vec!["your profile's default filter".to_owned()];
        }
        let id = self.id(test);
        let mut selectors = self.matching_filter_parts(marker, id);

        if let Some(entries) = self.entries.get(&*marker.name) {
            for scope in id.modules().chain([Scope::Test(id.clone())]) {
                if let Some(entry) = entries.get(&scope) {
                    selectors.push(describe_entry(entry));
                }
            }
        }

        for mark in &self.row(test).marks {
            if mark.marker == marker.name {
                selectors.push(format!("#[mark] on `{}`", mark.scope(id)));
            }
        }
        selectors
    }

    /// Quotes each alternative of the marker's filter that matches `id`. For the test `io::reads`
    /// and the filter `test(io) | test(net) | test(read)`, these are the first and the last.
    fn matching_filter_parts(&self, marker: &Marker, id: &TestId) -> Vec<String> {
        let Some(marker_filter) = &marker.filter else {
            return Vec::new();
        };
        let filter = &marker_filter.filter;
        let alternatives = match &filter.expr {
            Expr::Or(alternatives) => alternatives.as_slice(),
            whole => std::slice::from_ref(whole),
        };
        alternatives
            .iter()
            .filter(|part| self.matches_on_any_platform(part, id))
            .map(|part| format!("`{}`", filterset::quote_part(part, &filter.text)))
            .collect()
    }

    fn matches_on_any_platform(&self, expr: &Expr<Term>, id: &TestId) -> bool {
        self.ledger
            .platforms
            .iter()
            .any(|platform| self.matches_on(expr, id, platform))
    }

    /// True if `expr` matches the one test `id`. This is [`Self::matching_on`] without the cost of
    /// evaluating every other test.
    fn matches_on(&self, expr: &Expr<Term>, id: &TestId, platform: &Platform) -> bool {
        let verdict = expr.evaluate_partially(&|term| match &term.predicate {
            Predicate::Test(matcher) => Some(matcher.is_match(&id.name)),
            Predicate::Default => Some(self.matches_on(self.default_on(platform), id, platform)),
            predicate => {
                predicate.on_target(self.target_of(&id.binary)?, self.workspace, Some(platform))
            }
        });
        verdict == Some(true)
    }
}

/// Describes a module or test that a marker lists, with its reason and end date if it has them.
fn describe_entry(entry: &Entry) -> String {
    let mut description = match &entry.scope {
        Scope::Test(_) => "listed by id".to_owned(),
        module => format!("module `{module}`"),
    };
    if let Some(reason) = &entry.reason {
        description += &format!(": {reason}");
    }
    if let Some(until) = &entry.until {
        description += &format!(", until {until}");
    }
    description
}
