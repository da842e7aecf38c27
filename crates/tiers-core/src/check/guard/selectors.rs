//! Selectors that match nothing, and entries past their date.

use super::{Guard, corrections};
use crate::{
    config::{Entry, Marker},
    filterset,
    filterset::Term,
    finding::{Code, Finding},
    id::{Scope, TestId},
    inventory::Inventory,
    util::{
        expr::Expr,
        text::{count, suggest_name},
    },
};

/// More dead selectors than this in one marker become a single finding, without suggestions.
const MAX_SEPARATE: usize = 5;

impl Guard<'_> {
    pub fn selectors(&self) -> Vec<Finding> {
        let markers = self.inventory.definitions.markers.iter();
        markers
            .flat_map(|marker| {
                [
                    self.dead_terms(marker),
                    self.dead_entries(marker),
                    self.expired(marker),
                ]
            })
            .flatten()
            .collect()
    }

    fn dead_terms(&self, marker: &Marker) -> Vec<Finding> {
        let Some(placed) = &marker.filter else {
            return Vec::new();
        };
        let mut dead = Vec::new();
        self.collect_dead(&placed.filter.expr, &mut dead);
        let quote = |part: &&Expr<Term>| filterset::quote_part(part, &placed.filter.text);
        if dead.len() > MAX_SEPARATE {
            return vec![self.many_dead(marker, dead.iter().map(quote).collect())];
        }
        let finding = |part: &&Expr<Term>| {
            let terms = part.leaves();
            let span = match (terms.first(), terms.last()) {
                (Some(first), Some(last)) => placed.place.of(&(first.span.start..last.span.end)),
                _ => placed.place.whole.clone(),
            };
            self.one_dead(
                marker,
                &quote(part),
                corrections::for_filter_part(self.inventory, marker, part),
            )
            .at(&span)
        };
        dead.iter().map(finding).collect()
    }

    /// Gathers the smallest parts that match nothing. Two live terms can still make a dead `&`.
    fn collect_dead<'e>(&self, part: &'e Expr<Term>, dead: &mut Vec<&'e Expr<Term>>) {
        let before = dead.len();
        part.children()
            .iter()
            .for_each(|child| self.collect_dead(child, dead));
        // A union is dead only through its parts, and `none()` is meant to match nothing.
        let can_die = !matches!(part, Expr::Or(_)) && part.evaluate_partially(&|_| None).is_none();
        // What `default()` matches is the business of the user's nextest config.
        if dead.len() == before && can_die && !part.uses_default() && !self.matches_something(part)
        {
            dead.push(part);
        }
    }

    fn matches_something(&self, part: &Expr<Term>) -> bool {
        let Inventory {
            definitions,
            workspace,
            ..
        } = self.inventory;
        let mut unlisted = definitions
            .settings
            .unlisted
            .iter()
            .filter_map(|id| workspace.targets.get(id));
        let mut platforms = self.inventory.ledger.platforms.iter();
        platforms.any(|platform| !self.inventory.matching_on(part, platform).is_clear())
            || unlisted.any(|target| part.on_target(target, workspace) == Some(true))
    }

    fn dead_entries(&self, marker: &Marker) -> Vec<Finding> {
        let dead: Vec<&Entry> = marker
            .entries
            .iter()
            .filter(|entry| self.inventory.range_of(&entry.scope).is_empty())
            .collect();
        if dead.len() > MAX_SEPARATE {
            let finding = self.many_dead(
                marker,
                dead.iter().map(|entry| entry.scope.to_string()).collect(),
            );
            return vec![
                finding.with_tests(dead.iter().filter_map(|entry| listed_id(entry)).collect()),
            ];
        }
        let finding = |entry: &&Entry| {
            let near = corrections::for_entry(self.inventory, marker, &entry.scope)
                .map(|scope| scope.to_string());
            self.one_dead(marker, &entry.scope.to_string(), near)
                .at(&entry.span)
                .with_tests(listed_id(entry).into_iter().collect())
        };
        dead.iter().map(finding).collect()
    }

    fn one_dead(&self, marker: &Marker, selector: &str, near: Option<String>) -> Finding {
        let suggestion = near
            .map(|near| suggest_name(near) + " ")
            .unwrap_or_default();
        let message = format!("`{selector}` in marker `{}` matches no test", marker.name);
        Finding::new(
            Code::DeadSelector,
            message,
            format!(
                "{suggestion}correct or remove it, then run {}",
                self.update_command()
            ),
        )
    }

    fn many_dead(&self, marker: &Marker, selectors: Vec<String>) -> Finding {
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

    fn expired(&self, marker: &Marker) -> Vec<Finding> {
        let today = self.now.date_naive();
        let expired: Vec<_> = marker
            .entries
            .iter()
            .filter_map(|entry| Some((entry, entry.until.filter(|until| *until < today)?)))
            .collect();
        let Some((first, _)) = expired.first() else {
            return Vec::new();
        };
        let line = |(entry, until): &(&Entry, _)| {
            format!(
                "{}: until {until}{}",
                entry.scope,
                entry
                    .reason
                    .as_ref()
                    .map(|reason| format!(" ({reason})"))
                    .unwrap_or_default()
            )
        };
        let message = format!(
            "{} of marker `{}` expired",
            count(expired.len(), "entry"),
            marker.name
        );
        let fix = format!(
            "fix the test and remove its entry, or set a later `until`; then run {}",
            self.update_command()
        );
        let finding = Finding::new(Code::ExpiredEntry, message, fix)
            .at(&first.span)
            .with_details(expired.iter().map(line).collect());
        vec![
            finding.with_tests(
                expired
                    .iter()
                    .filter_map(|(entry, _)| listed_id(entry))
                    .collect(),
            ),
        ]
    }
}

fn listed_id(entry: &Entry) -> Option<TestId> {
    match &entry.scope {
        Scope::Test(id) => Some(id.clone()),
        Scope::Module { .. } => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture;

    fn dead(filter: &str) -> Vec<String> {
        let definitions = fixture::definitions(&[("m", filter)], &[]);
        let workspace = fixture::workspace(["a", "b"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a one", "b m::two"]);
        let findings = fixture::guard(&inventory).selectors();
        findings
            .iter()
            .map(|finding| {
                finding
                    .message
                    .split('`')
                    .nth(1)
                    .unwrap_or_default()
                    .to_owned()
            })
            .collect()
    }

    #[test]
    fn the_smallest_dead_part_is_named() {
        assert_eq!(dead("test(=one) | test(=gone)"), ["test(=gone)"]);
        assert_eq!(dead("package(a) & test(m::)"), ["package(a) & test(m::)"]);
        assert_eq!(dead("package(a) & test(gone)"), ["test(gone)"]);
        assert_eq!(dead("package(a) - test(gone)"), ["test(gone)"]);
        assert_eq!(dead("not kind(lib)"), ["not kind(lib)"]);
    }

    #[test]
    fn live_terms_and_a_deliberate_none_pass() {
        assert!(dead("none() | package(b) & not test(one)").is_empty());
    }

    #[test]
    fn a_dead_term_gets_the_near_name_and_many_become_one_finding() {
        let workspace = fixture::workspace(["engine", "engine::soak"]);
        let fixes = |filter: &str| {
            let definitions = fixture::definitions(&[("m", filter)], &[]);
            let inventory = fixture::inventory(
                &definitions,
                &workspace,
                &["engine index::rebuilds", "engine::soak t"],
            );
            Vec::from_iter(
                fixture::guard(&inventory)
                    .selectors()
                    .iter()
                    .map(|finding| finding.fix.split('`').nth(1).unwrap().to_owned()),
            )
        };
        assert_eq!(
            fixes(
                "test(=rebuilds) | binary(saok) | binary_id(engine::saok) | package(engin) | kind(x)"
            ),
            [
                "test(=index::rebuilds)",
                "binary(soak)",
                "binary_id(engine::soak)",
                "package(engine)",
                "cargo tiers ledger-update"
            ]
        );
        assert_eq!(fixes(&["test(=gone)"; 6].join("|")).len(), 1);
    }

    #[test]
    fn an_entry_holds_through_its_last_day_and_dies_with_its_test() {
        let mut definitions = fixture::definitions(&[("m", "")], &[]);
        let entry = |id, until: &str| super::Entry {
            until: until.parse().ok(),
            ..fixture::entry(id)
        };
        definitions.markers[0].entries = vec![
            entry("a old", "2030-06-14"),
            entry("a today", "2030-06-15"),
            entry("a moved", ""),
            entry("a saok_lnog", ""),
        ];
        let workspace = fixture::workspace(["a", "b"]);
        let inventory = fixture::inventory(
            &definitions,
            &workspace,
            &["a old", "a today", "b m::moved", "a soak_long"],
        );
        let findings = fixture::guard(&inventory).selectors();
        let found = findings.iter().map(|finding| {
            format!(
                "{} {}: {}",
                finding.code,
                crate::util::text::join(&finding.tests, ", "),
                finding.fix.split('`').nth(1).unwrap()
            )
        });
        assert_eq!(
            Vec::from_iter(found),
            [
                "dead-selector a moved: b m::moved",
                "dead-selector a saok_lnog: a soak_long",
                "expired-entry a old: until"
            ]
        );
    }

    #[test]
    fn up_to_five_dead_entries_are_named_apart_with_the_closest_namesake() {
        let fixes = |dead: usize| {
            let mut definitions = fixture::definitions(&[("m", "")], &[]);
            definitions.markers[0].entries = vec![fixture::entry("gone m::t"); dead];
            let workspace = fixture::workspace(["a", "b"]);
            let inventory = fixture::inventory(&definitions, &workspace, &["a m::t", "b n::t"]);
            Vec::from_iter(
                fixture::guard(&inventory)
                    .selectors()
                    .into_iter()
                    .map(|own| own.fix),
            )
        };
        assert_eq!([5, 6, 7].map(|dead| fixes(dead).len()), [5, 1, 1]);
        assert!(fixes(1)[0].starts_with("did you mean `a m::t`? "));
    }

    #[test]
    fn a_term_for_an_unlisted_binary_is_alive() {
        let mut definitions = fixture::definitions(&[("m", "binary(odd) | binary(empty)")], &[]);
        definitions.settings.unlisted.push("a::odd".into());
        let workspace = fixture::workspace(["a", "a::empty", "a::odd"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        let findings = fixture::guard(&inventory).selectors();
        assert!(matches!(&findings[..], [only] if only.message.starts_with("`binary(empty)`")));
    }
}
