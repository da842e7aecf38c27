//! Finds the terms, overrides and profiles in the user's own nextest config that match no test.
//!
//! That config also serves platforms and builds that the ledger does not record. So a term is dead
//! only if it matches neither a recorded test nor one that the source has or may generate.

use std::cell::LazyCell;

use super::{
    Guard, corrections,
    dead_parts::{self, MAX_SEPARATE_FINDINGS, Part, span_in_file},
};
use crate::{
    config::UsersFilter,
    filterset::{self, Predicate, Term},
    finding::{Code, Finding},
    id::TestId,
    inventory::{Inventory, source::SourceTests},
    ledger::{Ledger, Row},
    util::{
        expr::Expr,
        text::{count, suggest_name},
    },
    workspace::Target,
};

impl<'a> Guard<'a> {
    pub fn check_users_filters(
        &self,
        filters: &[UsersFilter],
        source: &SourceTests,
    ) -> Vec<Finding> {
        let in_source = LazyCell::new(|| self.inventory_of_source(source));
        let mut findings = Vec::new();
        for filter in filters {
            let dead = dead_parts::find(&filter.located.filter.expr, &|part| {
                has_match(self.inventory, part.expr)
                    || self.is_about_other_binaries(part)
                    || has_match(&in_source, part.expr)
            });
            if dead.len() > MAX_SEPARATE_FINDINGS {
                findings.push(dead_filter_summary(filter, &dead));
            } else {
                findings.extend(dead.iter().map(|part| self.dead_filter(filter, part)));
            }
        }
        findings
    }

    /// An inventory of every name that the source has as a test, or may make one from.
    fn inventory_of_source(&self, source: &SourceTests) -> Inventory<'a> {
        let mut ids: Vec<TestId> = source
            .in_targets
            .iter()
            .map(|test| test.id.clone())
            .collect();
        ids.extend(source.possible_tests.iter().cloned());
        ids.sort();
        ids.dedup();

        let Inventory {
            definitions,
            workspace,
            ledger,
            platform,
            ..
        } = self.inventory;
        let ledger = Ledger {
            platforms: ledger.platforms.clone(),
            tiers: ledger.tiers.clone(),
            tests: ids.into_iter().map(|id| (id, Row::default())).collect(),
        };
        Inventory::new(definitions, workspace, ledger, platform)
    }

    /// True if `part` has a use although it matches no test that we know. It may select a binary
    /// that was not listed, or keep nextest from one that has no tests.
    fn is_about_other_binaries(&self, part: Part<'_>) -> bool {
        let workspace = self.inventory.workspace;
        // `not kind(bench)` is a fair precaution in a workspace without benches.
        let is_precaution = matches!(
            part.expr,
            Expr::Leaf(Term {
                predicate: Predicate::Kind(_) | Predicate::Platform { .. },
                ..
            })
        );
        if part.is_negated && is_precaution {
            return true;
        }
        let mut targets = workspace.targets.values();
        targets.any(|target| {
            part.expr.on_target(target, workspace) == Some(true)
                && (part.is_negated || !self.was_listed(target))
        })
    }

    fn was_listed(&self, target: &Target) -> bool {
        let Inventory {
            definitions,
            workspace,
            ..
        } = self.inventory;
        let builds = definitions.builds();
        builds
            .iter()
            .any(|(_, build)| workspace.is_certainly_built(target, build))
            && !definitions.settings.unlisted.contains(&target.id)
    }

    fn dead_filter(&self, filter: &UsersFilter, part: &Expr<Term>) -> Finding {
        let whole = &filter.located.filter;
        let owner = filter.owner_in_words();
        let message = if std::ptr::eq(part, &whole.expr) {
            format!(
                "{owner} matches no test: `{}`",
                filterset::quote_part(part, &whole.text)
            )
        } else {
            format!(
                "`{}` in {owner} matches no test",
                filterset::quote_part(part, &whole.text)
            )
        };

        let tests: Vec<&TestId> = self
            .inventory
            .ledger
            .tests
            .iter()
            .map(|(id, _)| id)
            .collect();
        let fix = match corrections::for_filter_part(self.inventory, &tests, part) {
            Some(correction) => format!("{} correct or remove it", suggest_name(correction)),
            None => "correct or remove it".to_owned(),
        };
        Finding::new(Code::DeadFilter, message, fix)
            .in_nextest_config(span_in_file(part, &filter.located))
    }
}

/// True if `expr` matches one of the tests of `inventory` on some recorded platform.
fn has_match(inventory: &Inventory<'_>, expr: &Expr<Term>) -> bool {
    let mut platforms = inventory.ledger.platforms.iter();
    platforms.any(|platform| !inventory.matching_on(expr, platform).is_clear())
}

fn dead_filter_summary(filter: &UsersFilter, dead: &[&Expr<Term>]) -> Finding {
    let message = format!(
        "{} in {} match no test",
        count(dead.len(), "term"),
        filter.owner_in_words()
    );
    let text = &filter.located.filter.text;
    Finding::new(Code::DeadFilter, message, "correct or remove them")
        .in_nextest_config(span_in_file(dead[0], &filter.located))
        .with_details(
            dead.iter()
                .map(|part| filterset::quote_part(part, text))
                .collect(),
        )
}
