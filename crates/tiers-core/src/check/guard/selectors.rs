//! Finds selectors that match no test, and entries that are past their `until` date.
//!
//! A selector is a part of a marker's `filter`, or an entry of its `tests` or `modules`. One that
//! matches no test is called dead. It has nothing to do with a tier's `select`.

use super::{
    Guard, corrections,
    dead_parts::{self, MAX_SEPARATE_FINDINGS, span_in_file},
};
use crate::{
    config::{Entry, LocatedFilter, Marker},
    filterset,
    filterset::Term,
    finding::{Code, Finding},
    id::{Scope, TestId},
    util::{
        expr::Expr,
        text::{count, suggest_name},
    },
};

impl Guard<'_> {
    /// Checks the filter and the entries of every marker.
    pub fn check_selectors(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for marker in &self.inventory.definitions.markers {
            // The filter of a profile's marker is in the nextest config, and is checked there.
            if let Some(filter) = &marker.filter
                && marker.profile.is_none()
            {
                findings.extend(self.check_filter(marker, filter));
            }
            findings.extend(self.check_entries(marker));
            findings.extend(self.expired_entry(marker));
        }
        findings
    }

    fn check_filter(&self, marker: &Marker, marker_filter: &LocatedFilter) -> Vec<Finding> {
        let filter = &marker_filter.filter;
        let dead_parts = dead_parts::find(&filter.expr, &|part| self.matches_something(part.expr));
        if dead_parts.len() > MAX_SEPARATE_FINDINGS {
            let selectors = dead_parts
                .iter()
                .map(|part| filterset::quote_part(part, &filter.text))
                .collect();
            return vec![self.dead_selector_summary(marker, selectors)];
        }

        let mut findings = Vec::new();
        for part in dead_parts {
            let selector = filterset::quote_part(part, &filter.text);
            let correction = corrections::for_filter_part(
                self.inventory,
                &corrections::unmarked_tests(self.inventory, marker),
                part,
            );
            let finding = self.dead_selector(marker, &selector, correction);
            findings.push(finding.at(&span_in_file(part, marker_filter)));
        }
        findings
    }

    /// True if `expr` matches a test on some recorded platform, or the whole of a binary that
    /// nextest cannot list.
    fn matches_something(&self, expr: &Expr<Term>) -> bool {
        let inventory = self.inventory;
        for platform in &inventory.ledger.platforms {
            if !inventory.matching_on(expr, platform).is_clear() {
                return true;
            }
        }

        let workspace = inventory.workspace;
        let unlisted = &inventory.definitions.settings.unlisted;
        unlisted
            .iter()
            .filter_map(|binary| workspace.targets.get(binary))
            .any(|target| expr.on_target(target, workspace) == Some(true))
    }

    fn check_entries(&self, marker: &Marker) -> Vec<Finding> {
        let dead_entries: Vec<&Entry> = marker
            .entries
            .iter()
            .filter(|entry| self.inventory.range_of(&entry.scope).is_empty())
            .collect();
        if dead_entries.len() > MAX_SEPARATE_FINDINGS {
            let selectors = dead_entries.iter().map(|entry| entry.scope.to_string());
            let finding = self.dead_selector_summary(marker, selectors.collect());
            return vec![finding.with_tests(test_ids(&dead_entries))];
        }

        let mut findings = Vec::new();
        for entry in dead_entries {
            let correction = corrections::for_entry(self.inventory, marker, &entry.scope)
                .map(|scope| scope.to_string());
            let finding = self.dead_selector(marker, &entry.scope.to_string(), correction);
            findings.push(finding.at(&entry.span).with_tests(test_ids(&[entry])));
        }
        findings
    }

    fn dead_selector(
        &self,
        marker: &Marker,
        selector: &str,
        correction: Option<String>,
    ) -> Finding {
        let message = format!("`{selector}` in marker `{}` matches no test", marker.name);
        let mut fix = format!("correct or remove it, then run {}", self.update_command());
        if let Some(correction) = correction {
            fix = format!("{} {fix}", suggest_name(correction));
        }
        Finding::new(Code::DeadSelector, message, fix)
    }

    fn dead_selector_summary(&self, marker: &Marker, selectors: Vec<String>) -> Finding {
        let message = format!(
            "{} in marker `{}` match no test",
            count(selectors.len(), "selector"),
            marker.name
        );
        let fix = format!("correct or remove them, then run {}", self.update_command());
        Finding::new(Code::DeadSelector, message, fix)
            .at(&marker.span)
            .with_details(selectors)
    }

    /// An entry still holds on the day of its `until`.
    fn expired_entry(&self, marker: &Marker) -> Option<Finding> {
        let today = self.now.date_naive();
        let mut expired = Vec::new();
        let mut details = Vec::new();
        for entry in &marker.entries {
            if let Some(until) = entry.until
                && until < today
            {
                expired.push(entry);
                details.push(match &entry.reason {
                    Some(reason) => format!("{}: until {until} ({reason})", entry.scope),
                    None => format!("{}: until {until}", entry.scope),
                });
            }
        }
        let first = expired.first()?;

        let entries = count(expired.len(), "entry");
        let message = format!("{entries} of marker `{}` expired", marker.name);
        let fix = format!(
            "fix the test and remove its entry, or set a later `until`; then run {}",
            self.update_command()
        );
        let finding = Finding::new(Code::ExpiredEntry, message, fix)
            .at(&first.span)
            .with_details(details)
            .with_tests(test_ids(&expired));
        Some(finding)
    }
}

/// The ids in those of `entries` that name a single test.
fn test_ids(entries: &[&Entry]) -> Vec<TestId> {
    let mut ids = Vec::new();
    for entry in entries {
        if let Scope::Test(id) = &entry.scope {
            ids.push(id.clone());
        }
    }
    ids
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::{config::Definitions, fixture};

    fn check(definitions: &Definitions, binaries: &[&str], tests: &[&str]) -> Vec<Finding> {
        let workspace = fixture::workspace(binaries.iter().copied());
        let inventory = fixture::inventory(definitions, &workspace, tests);
        fixture::guard(&inventory).check_selectors()
    }

    fn marker_with_filter(filter: &str) -> Definitions {
        fixture::definitions(&[("m", filter)], &[])
    }

    fn marker_with_entries(entries: Vec<Entry>) -> Definitions {
        let mut definitions = fixture::definitions(&[("m", "")], &[]);
        definitions.markers[0].entries = entries;
        definitions
    }

    fn entry_until(id: &str, date: &str) -> Entry {
        Entry {
            until: Some(date.parse().unwrap()),
            ..fixture::entry(id)
        }
    }

    /// The first thing in backticks.
    fn first_quote(text: &str) -> &str {
        text.split('`').nth(1).unwrap()
    }

    fn dead_parts_of(filter: &str) -> Vec<String> {
        let definitions = marker_with_filter(filter);
        check(&definitions, &["a", "b"], &["a one", "b m::two"])
            .iter()
            .map(|finding| first_quote(&finding.message).to_owned())
            .collect()
    }

    #[test]
    fn the_smallest_dead_part_is_named() {
        let cases = [
            ("test(=one) | test(=gone)", "test(=gone)"),
            ("package(a) & test(m::)", "package(a) & test(m::)"),
            ("package(a) & test(gone)", "test(gone)"),
            ("package(a) - test(gone)", "test(gone)"),
            ("not kind(lib)", "not kind(lib)"),
        ];
        for (filter, dead_part) in cases {
            assert_eq!(dead_parts_of(filter), [dead_part], "{filter}");
        }
    }

    #[test]
    fn live_terms_and_a_deliberate_none_pass() {
        assert!(dead_parts_of("none() | package(b) & not test(one)").is_empty());
    }

    #[test]
    fn a_dead_term_gets_the_near_name_and_many_become_one_finding() {
        let binaries = ["engine", "engine::soak"];
        let tests = ["engine index::rebuilds", "engine::soak t"];
        let cases = [
            ("test(=rebuilds)", "test(=index::rebuilds)"),
            ("binary(saok)", "binary(soak)"),
            ("binary_id(engine::saok)", "binary_id(engine::soak)"),
            ("package(engin)", "package(engine)"),
            // There is no correction, so the fix starts with the command.
            ("kind(x)", "cargo tiers ledger-update"),
        ];
        let five_terms = cases.iter().map(|(term, _)| term).join(" | ");
        let findings = check(&marker_with_filter(&five_terms), &binaries, &tests);
        assert_eq!(findings.len(), cases.len());
        for (finding, (term, expected)) in findings.iter().zip(cases) {
            assert_eq!(first_quote(&finding.fix), expected, "{term}");
        }

        let six_terms = ["test(=gone)"; 6].join("|");
        let findings = check(&marker_with_filter(&six_terms), &binaries, &tests);
        assert_eq!(findings.len(), 1);
    }

    #[test]
    fn an_entry_holds_through_its_last_day_and_dies_with_its_test() {
        let definitions = marker_with_entries(vec![
            entry_until("a old", "2030-06-14"),
            entry_until("a today", "2030-06-15"),
            fixture::entry("a moved"),
            fixture::entry("a saok_lnog"),
        ]);
        let tests = ["a old", "a today", "b m::moved", "a soak_long"];

        let mut lines = Vec::new();
        for finding in check(&definitions, &["a", "b"], &tests) {
            let ids = finding.tests.iter().join(", ");
            let advice = first_quote(&finding.fix);
            lines.push(format!("{} {ids}: {advice}", finding.code));
        }
        assert_eq!(
            lines,
            [
                "dead-selector a moved: b m::moved",
                "dead-selector a saok_lnog: a soak_long",
                "expired-entry a old: until"
            ]
        );
    }

    #[test]
    fn up_to_five_dead_entries_are_named_apart_with_the_closest_test_of_the_same_name() {
        fn check_dead_entries(entries: usize) -> Vec<Finding> {
            let definitions = marker_with_entries(vec![fixture::entry("gone m::t"); entries]);
            check(&definitions, &["a", "b"], &["a m::t", "b n::t"])
        }

        for (entries, expected) in [(5, 5), (6, 1), (7, 1)] {
            let findings = check_dead_entries(entries);
            assert_eq!(findings.len(), expected, "{entries} dead entries");
        }
        let findings = check_dead_entries(1);
        assert!(findings[0].fix.starts_with("did you mean `a m::t`? "));
    }

    #[test]
    fn a_term_for_an_unlisted_binary_is_alive() {
        let mut definitions = marker_with_filter("binary(odd) | binary(empty)");
        definitions.settings.unlisted.push("a::odd".into());

        let findings = check(&definitions, &["a", "a::empty", "a::odd"], &["a t"]);
        assert_eq!(findings.len(), 1);
        assert!(findings[0].message.starts_with("`binary(empty)`"));
    }
}
