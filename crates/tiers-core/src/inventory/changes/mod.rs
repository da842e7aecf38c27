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
mod tests;
