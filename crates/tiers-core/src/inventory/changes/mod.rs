//! Compares a recorded ledger with the current inventory, test by test.
//!
//! A test is *added* if only the inventory has it, and *removed* if only the ledger has it. It has
//! *moved* if both have it, but with other tiers, markers, marks or presence. A renamed test is
//! both removed and added, and the two halves are then paired by a guess.

mod comparison;
pub(crate) mod renames;
mod tier_membership;

use comparison::Comparison;
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use crate::{
    id::{TestId, TierName},
    inventory::{
        Inventory,
        hints::{InSource, SourceHints},
    },
    ledger::{Ledger, Row},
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
    /// True if a recorded test has joined or left a tier that exists both before and after.
    #[serde(skip)]
    pub crosses_tiers: bool,
}

impl TestChange {
    /// The test's id, with its old one if it was renamed.
    pub fn title(&self) -> String {
        match &self.paired_with {
            Some(old_id) => format!("{} (was {old_id})", self.test),
            None => self.test.to_string(),
        }
    }
}

/// An added or a removed test that may be one half of a rename.
struct RenameCandidate<'a> {
    /// Where its change is in [`TestChanges::added`] or [`TestChanges::removed`].
    change_index: usize,
    id: &'a TestId,
    row: &'a Row,
}

impl<'a> RenameCandidate<'a> {
    fn new(change_index: usize, id: &'a TestId, row: &'a Row) -> Self {
        Self {
            change_index,
            id,
            row,
        }
    }
}

impl TestChanges {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.moved.is_empty()
    }

    /// The changes from `recorded` to `current`. The `hints` are asked about removed tests only.
    pub fn between(recorded: &Ledger, current: &Inventory<'_>, hints: &dyn SourceHints) -> Self {
        let comparison = Comparison::new(recorded, current);
        let has_same_tiers = recorded.tiers == current.ledger.tiers;
        let mut changes = Self::default();
        let mut removed_candidates = Vec::new();
        let mut added_candidates = Vec::new();

        let rows_by_id = recorded
            .tests
            .iter()
            .merge_join_by(&current.ledger.tests, |(a, _), (b, _)| a.cmp(b));
        for rows in rows_by_id {
            match rows {
                EitherOrBoth::Both((id, old), (_, new)) => {
                    // Nearly every row is unchanged, and needs no closer look.
                    if has_same_tiers && old == new {
                        continue;
                    }
                    changes.moved.extend(comparison.moved(id, old, new));
                }
                EitherOrBoth::Left((id, row)) => {
                    let source = hints.find(id);
                    // A function that is still there under its name has not been renamed.
                    if !matches!(source, InSource::Test(_) | InSource::PlainFunction) {
                        removed_candidates.push(RenameCandidate::new(
                            changes.removed.len(),
                            id,
                            row,
                        ));
                    }
                    changes.removed.push(comparison.removed(id, row, source));
                }
                EitherOrBoth::Right((id, row)) => {
                    added_candidates.push(RenameCandidate::new(changes.added.len(), id, row));
                    changes.added.push(comparison.added(id, row));
                }
            }
        }

        changes.find_renames(&comparison, &removed_candidates, &added_candidates);
        changes
    }

    fn find_renames(
        &mut self,
        comparison: &Comparison<'_>,
        removed: &[RenameCandidate<'_>],
        added: &[RenameCandidate<'_>],
    ) {
        let removed_ids = removed.iter().map(|test| test.id).collect_vec();
        let added_ids = added.iter().map(|test| test.id).collect_vec();
        for rename in renames::find(&removed_ids, &added_ids) {
            let old = &removed[rename.removed];
            let new = &added[rename.added];
            link_as_rename(
                &mut self.removed[old.change_index],
                &mut self.added[new.change_index],
            );
            self.renamed
                .push(comparison.renamed(old.id, old.row, new.id, new.row));
        }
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

/// Makes the two halves of a likely rename refer to each other.
fn link_as_rename(removed: &mut TestChange, added: &mut TestChange) {
    removed.paired_with = Some(added.test.clone());
    removed.detail += &format!("; likely renamed to `{}`", added.test);

    added.paired_with = Some(removed.test.clone());
    added.detail += &format!(
        "; likely renamed from `{}`, which was in {}",
        removed.test,
        tier_list(&removed.tiers_before)
    );
}

fn tier_list(names: &[TierName]) -> String {
    list_or(names, "no tier")
}

#[cfg(test)]
mod tests;
