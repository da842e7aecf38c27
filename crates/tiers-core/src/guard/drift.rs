//! The listing against the ledger.

use std::collections::BTreeMap;

use super::Guard;
use crate::{
    changes::{Change, Changes},
    finding::{Code, Finding},
    id::{MarkerName, TestId},
    ledger::Ledger,
    reconcile::Listing,
    text::{count, did_you_mean},
};

impl Guard<'_> {
    pub fn drift(&self, changes: &Changes, recorded: &Ledger) -> Vec<Finding> {
        let here = &self.inventory.platform;
        let has_others = recorded.platforms.iter().any(|platform| platform != here);
        let kinds = [
            (Code::NewTest, &changes.added, "not in the ledger"),
            (Code::MissingTest, &changes.removed, "in the ledger but not listed"),
            (Code::MovedTest, &changes.moved, "moved since the ledger was written"),
        ];
        let finding = |(code, changes, what): (Code, &Vec<Change>, &str)| {
            let mut fix =
                format!("if that is intended, run {} and commit the result", self.update_command());
            if code == Code::MissingTest && has_others {
                fix += &format!("; a test that is merely not built on {here} keeps its row");
            }
            Finding::new(code, format!("{} {what}", count(changes.len(), "test")), fix)
                .with_evidence(
                    changes.iter().map(|change| (change.test.clone(), change.detail.clone())),
                )
                .in_file(&format!("{}/tests", self.inventory.definitions.settings.ledger))
        };
        kinds.into_iter().filter(|(_, changes, _)| !changes.is_empty()).map(finding).collect()
    }

    pub fn undeclared_marks(&self, listings: &[Listing]) -> Vec<Finding> {
        let definitions = self.inventory.definitions;
        let mut undeclared: BTreeMap<&MarkerName, Vec<TestId>> = BTreeMap::new();
        for test in listings.iter().flat_map(|listing| &listing.tests) {
            for mark in test
                .marks
                .iter()
                .flatten()
                .filter(|mark| definitions.marker(&mark.marker).is_none())
            {
                undeclared.entry(&mark.marker).or_default().push(test.id.clone());
            }
        }
        let finding = |(marker, mut tests): (&MarkerName, Vec<TestId>)| {
            tests.sort();
            tests.dedup();
            let fix = format!(
                "add `[markers.{marker}]` to the definitions, or correct the mark; {}",
                did_you_mean(marker, definitions.marker_names())
            );
            Finding::new(
                Code::UndeclaredMark,
                format!("`#[mark({marker})]` names an undeclared marker"),
                fix,
            )
            .naming(tests)
        };
        undeclared.into_iter().map(finding).collect()
    }
}
