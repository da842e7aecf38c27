//! What differs between a recorded ledger and today's inventory.

mod comparison;
pub(crate) mod renames;

use comparison::Comparison;
use serde::Serialize;

use crate::{
    id::{TestId, TierName},
    inventory::{
        Inventory,
        cursor::Cursor,
        hints::{InSource, SourceHints},
    },
    ledger::Ledger,
    util::text::list_or,
};

/// Each list is sorted by id.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TestChanges {
    pub added: Vec<TestChange>,
    pub removed: Vec<TestChange>,
    pub moved: Vec<TestChange>,
    /// Each likely rename among the added and the removed, as one change under its new name.
    #[serde(skip)]
    renamed: Vec<TestChange>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct TestChange {
    pub test: TestId,
    pub tiers_before: Vec<TierName>,
    pub tiers_after: Vec<TierName>,
    /// The other half of a likely rename.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paired_with: Option<TestId>,
    /// The change in words.
    pub detail: String,
    /// Whether a recorded test has joined or left a tier that there was before and still is.
    #[serde(skip)]
    pub crosses_tiers: bool,
}

impl TestChange {
    /// The test's id, with its old one if it was renamed.
    pub fn title(&self) -> String {
        let old = self.paired_with.as_ref().map(|old| format!(" (was {old})"));
        format!("{}{}", self.test, old.unwrap_or_default())
    }
}

impl TestChanges {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.moved.is_empty()
    }

    pub fn between(recorded: &Ledger, now: &Inventory<'_>, hints: &dyn SourceHints) -> Self {
        let comparison = Comparison::new(recorded, now);
        let same_tiers = recorded.tiers == now.ledger.tiers;
        let [mut old, mut new] =
            [recorded, &now.ledger].map(|ledger| Cursor::new(&ledger.tests, |(id, _)| id));
        // Candidates for a rename: where each stands among the changes, its id and its row.
        let (mut changes, mut gone, mut fresh) = (Self::default(), Vec::new(), Vec::new());
        while let Some(id) = old.peek().into_iter().chain(new.peek()).min() {
            match [old.take(id), new.take(id)].map(|found| found.map(|(_, row)| row)) {
                [old, new] if same_tiers && old == new => {}
                [Some(old), Some(new)] => changes.moved.extend(comparison.moved(id, old, new)),
                [Some(old), None] => {
                    let source = hints.find(id);
                    // A function that is still there under its name has not been renamed.
                    if !matches!(source, InSource::Test(_) | InSource::PlainFunction) {
                        gone.push((changes.removed.len(), id, old));
                    }
                    changes.removed.push(comparison.removed(id, old, source));
                }
                [None, Some(new)] => {
                    fresh.push((changes.added.len(), id, new));
                    changes.added.push(comparison.added(id, new));
                }
                [None, None] => {}
            }
        }
        let [old_ids, new_ids] =
            [&gone, &fresh].map(|own| Vec::from_iter(own.iter().map(|own| own.1)));
        for (old, new) in renames::pair(&old_ids, &new_ids) {
            let ((removed, old_id, old), (added, new_id, new)) = (gone[old], fresh[new]);
            changes.pair(removed, added);
            changes
                .renamed
                .push(comparison.renamed((old_id, old), (new_id, new)));
        }
        changes
    }

    fn pair(&mut self, gone: usize, new: usize) {
        let (gone, new) = (&mut self.removed[gone], &mut self.added[new]);
        gone.detail += &format!("; likely renamed to `{}`", new.test);
        new.detail += &format!(
            "; likely renamed from `{}`, which was in {}",
            gone.test,
            tiers(&gone.tiers_before)
        );
        (gone.paired_with, new.paired_with) = (Some(new.test.clone()), Some(gone.test.clone()));
    }

    /// These changes with each likely rename as one move, under its new name.
    pub fn with_renames_as_moves(mut self) -> Self {
        self.added.retain(|change| change.paired_with.is_none());
        self.removed.retain(|change| change.paired_with.is_none());
        self.moved.append(&mut self.renamed);
        self.moved.sort_by(|a, b| a.test.cmp(&b.test));
        self
    }
}

fn tiers(names: &[TierName]) -> String {
    list_or(names, "no tier")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        fixture,
        inventory::hints::{CfgConditions, NoHints},
        ledger::{Row, TestState},
    };

    /// What the guard says when the tests `before` become `after`, and `fast` comes to select
    /// `select`.
    fn drift(
        before: &[&str],
        after: &[&str],
        select: &str,
        change: impl Fn(&mut Row),
    ) -> Vec<String> {
        let workspace = fixture::workspace(["a", "b"]);
        let defined = |select| {
            fixture::definitions(
                &[("slow", "test(soak)")],
                &[("fast", select), ("full", "all")],
            )
        };
        let (old, new) = (defined("not slow"), defined(select));
        let mut recorded = fixture::inventory(&old, &workspace, before).ledger;
        recorded.tests.iter_mut().for_each(|(_, row)| change(row));
        let now = fixture::inventory(&new, &workspace, after);
        let changes = TestChanges::between(&recorded, &now, &NoHints);
        let findings = fixture::guard(&now).drift(&changes, &recorded);
        assert_eq!(changes.is_empty(), findings.is_empty());
        findings
            .iter()
            .flat_map(|finding| {
                finding
                    .details
                    .iter()
                    .map(|line| format!("{} {line}", finding.code))
            })
            .collect()
    }

    #[test]
    fn renames_are_paired_by_name_then_by_likeness() {
        let found = drift(
            &["a m::kept_name", "a parses_header", "a gone"],
            &["b kept_name", "a parses_headers", "a soak"],
            "not slow",
            |_| {},
        );
        assert_eq!(
            found,
            [
                "new-test a parses_headers: in fast, full; likely renamed from `a parses_header`, which was in fast, full",
                "new-test a soak: in full; marked slow (`test(soak)`)",
                "new-test b kept_name: in fast, full; likely renamed from `a m::kept_name`, which was in fast, full",
                "missing-test a gone: was in fast, full",
                "missing-test a m::kept_name: was in fast, full; likely renamed to `b kept_name`",
                "missing-test a parses_header: was in fast, full; likely renamed to `a parses_headers`",
            ]
        );
    }

    #[test]
    fn a_move_names_its_cause() {
        let tests = ["a soak", "a t"];
        assert!(drift(&tests, &tests, "not slow", |_| {}).is_empty());
        assert_eq!(
            drift(&tests, &tests, "all", |_| {}),
            ["moved-test a soak: full -> fast, full"]
        );
        assert_eq!(
            drift(&tests, &tests, "not slow", |row| row.markers =
                vec!["old".into()]),
            [
                "moved-test a soak: fast, full -> full; now slow (`test(soak)`); no longer old",
                "moved-test a t: no longer old"
            ]
        );
        assert_eq!(
            drift(&["a t"], &["a t"], "not slow", |row| row.presence.usual =
                TestState::Ignored),
            ["moved-test a t: no tier -> fast, full; now runs (before: ignored)"]
        );
    }

    struct Gated;

    impl SourceHints for Gated {
        fn find(&self, test: &TestId) -> InSource {
            match test.leaf() {
                "gated" => InSource::Test(CfgConditions::UNKNOWN),
                "demoted" => InSource::PlainFunction,
                _ => InSource::Nothing,
            }
        }
    }

    #[test]
    fn a_rename_is_one_move_unless_the_old_test_is_still_in_the_source() {
        let tiers = [("fast", "not slow"), ("full", "all")];
        let definitions = fixture::definitions(&[("slow", "test(soak::)")], &tiers);
        let workspace = fixture::workspace(["a"]);
        let inventory = |ids| fixture::inventory(&definitions, &workspace, ids);
        let before = inventory(&["a demoted", "a gated", "a m::x", "a soak::y"]).ledger;
        let now = inventory(&["a demoted_too", "a gated_too", "a n::x", "a m::y"]);
        let TestChanges {
            added,
            removed,
            moved,
            ..
        } = TestChanges::between(&before, &now, &Gated).with_renames_as_moves();
        let costs = fixture::costs(&[("a soak::y", 900)]);
        assert_eq!(costs.of_change(&moved[0]), Some(Duration::from_millis(900)));
        let line =
            |own: &TestChange| format!("{}: {} {}", own.title(), own.detail, own.crosses_tiers);
        assert_eq!(
            Vec::from_iter([added, removed, moved].iter().flatten().map(line)),
            [
                "a demoted_too: in fast, full false",
                "a gated_too: in fast, full false",
                "a demoted: was in fast, full; its function is still there, but has lost its \
                 `#[test]` false",
                "a gated: was in fast, full; still in the source, but no recorded platform builds \
                 it with any tier's features false",
                "a m::y (was a soak::y): full -> fast, full; no longer slow true",
                "a n::x (was a m::x): still in fast, full false",
            ]
        );
    }
}
