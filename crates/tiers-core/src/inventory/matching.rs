//! Which tests a filterset matches, and which selectors gave a test its marker.

use nextest_filtering::NameMatcher;

use super::Inventory;
use crate::{
    TestSet,
    config::Marker,
    filterset::{Predicate, Term},
    id::{Platform, Scope, TestId},
    util::expr::Expr,
};

impl Inventory<'_> {
    /// The tests that `expr` matches here, whether they are built here or not.
    pub fn matching(&self, expr: &Expr<Term>) -> TestSet {
        self.matching_on(expr, &self.platform)
    }

    pub fn matching_on(&self, expr: &Expr<Term>, platform: &Platform) -> TestSet {
        expr.evaluate(self.len(), &|term| self.matching_term(term, platform))
    }

    fn matching_term(&self, term: &Term, platform: &Platform) -> TestSet {
        if let Predicate::Default = term.predicate {
            return self.matching_on(self.default_on(platform), platform);
        }
        let mut set = self.empty_set();
        for (target, tests) in &self.binaries {
            match &term.predicate {
                Predicate::Test(NameMatcher::Equal { value, .. }) => {
                    set.extend(self.index_of(&TestId::new(&target.id, value)))
                }
                Predicate::Test(matcher) => set.extend(
                    tests
                        .clone()
                        .filter(|&test| matcher.is_match(&self.id(test).name)),
                ),
                other => set.set_range(
                    tests.clone(),
                    other.on_target(target, self.workspace, Some(platform)) == Some(true),
                ),
            }
        }
        set
    }

    fn default_on(&self, platform: &Platform) -> &Expr<Term> {
        match self.definitions.default_filters.default_on(platform) {
            Some(filter) => &filter.expr,
            None => &Expr::Const(true),
        }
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
            let matching = branches
                .iter()
                .filter(|branch| self.matches_somewhere(branch, id));
            selectors.extend(matching.map(|branch| {
                format!(
                    "`{}`",
                    crate::filterset::quote_part(branch, &placed.filter.text)
                )
            }));
        }
        let listed = self.entries.get(&*marker.name);
        for entry in id
            .modules()
            .chain([Scope::Test(id.clone())])
            .filter_map(|scope| listed?.get(&scope))
        {
            let mut words = match &entry.scope {
                Scope::Test(_) => "listed by id".to_owned(),
                module => format!("module `{module}`"),
            };
            words.extend(entry.reason.iter().map(|reason| format!(": {reason}")));
            words.extend(entry.until.iter().map(|until| format!(", until {until}")));
            selectors.push(words);
        }
        let marks = self
            .row(test)
            .marks
            .iter()
            .filter(|mark| mark.marker == marker.name);
        selectors.extend(marks.map(|mark| format!("#[mark] on `{}`", mark.scope(id))));
        selectors
    }

    fn matches_somewhere(&self, expr: &Expr<Term>, id: &TestId) -> bool {
        self.ledger
            .platforms
            .iter()
            .any(|platform| self.matches_on(expr, id, platform))
    }

    fn matches_on(&self, expr: &Expr<Term>, id: &TestId, platform: &Platform) -> bool {
        let verdict = expr.evaluate_partially(&|term| match &term.predicate {
            Predicate::Test(matcher) => Some(matcher.is_match(&id.name)),
            Predicate::Default => Some(self.matches_on(self.default_on(platform), id, platform)),
            other => other.on_target(self.target_of(&id.binary)?, self.workspace, Some(platform)),
        });
        verdict == Some(true)
    }
}
