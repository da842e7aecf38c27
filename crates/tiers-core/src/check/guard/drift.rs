//! The listing against the ledger.

use std::collections::BTreeMap;

use super::Guard;
use crate::{
    finding::{Code, Finding},
    id::{MarkerName, TestId},
    inventory::{
        changes::{TestChange, TestChanges},
        reconcile::Listing,
    },
    ledger::Ledger,
    util::text::{count, did_you_mean},
};

impl Guard<'_> {
    pub fn drift(&self, changes: &TestChanges, recorded: &Ledger) -> Vec<Finding> {
        let here = &self.inventory.platform;
        let has_others = recorded.platforms.iter().any(|platform| platform != here);
        let kinds = [
            (Code::NewTest, &changes.added, "not in the ledger"),
            (
                Code::MissingTest,
                &changes.removed,
                "in the ledger but not listed",
            ),
            (
                Code::MovedTest,
                &changes.moved,
                "moved since the ledger was written",
            ),
        ];
        let finding = |(code, changes, what): (Code, &Vec<TestChange>, &str)| {
            let mut fix = format!(
                "if that is intended, run {} and commit the result",
                self.update_command()
            );
            if code == Code::MissingTest && has_others {
                fix += &format!("; a test that is merely not built on {here} keeps its row");
            }
            Finding::new(
                code,
                format!("{} {what}", count(changes.len(), "test")),
                fix,
            )
            .with_evidence(
                changes
                    .iter()
                    .map(|change| (change.test.clone(), change.detail.clone())),
            )
            .in_file(&format!(
                "{}/tests",
                self.inventory.definitions.settings.ledger
            ))
        };
        kinds
            .into_iter()
            .filter(|(_, changes, _)| !changes.is_empty())
            .map(finding)
            .collect()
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
                undeclared
                    .entry(&mark.marker)
                    .or_default()
                    .push(test.id.clone());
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
            .with_tests(tests)
        };
        undeclared.into_iter().map(finding).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixture,
        inventory::{hints::NoHints, reconcile::ListedTest},
        ledger::Mark,
    };

    #[test]
    fn only_a_missing_test_among_platforms_gets_a_word_on_them() {
        let (definitions, workspace) = (
            fixture::definitions(&[], &[]),
            fixture::workspace(["a", "b"]),
        );
        let now = fixture::inventory(&definitions, &workspace, &["b new"]);
        let mentions = |platforms: &[&str]| {
            let mut recorded = fixture::inventory(&definitions, &workspace, &["a old"]).ledger;
            recorded.platforms = platforms.iter().map(|own| (*own).into()).collect();
            let findings = fixture::guard(&now)
                .drift(&TestChanges::between(&recorded, &now, &NoHints), &recorded);
            Vec::from_iter(
                findings
                    .iter()
                    .map(|own| own.fix.contains("not built on linux")),
            )
        };
        assert_eq!(
            [mentions(&["linux"]), mentions(&["linux", "mac"])],
            [[false, false], [false, true]]
        );
    }

    #[test]
    fn a_mark_must_name_a_declared_marker() {
        let (definitions, workspace) = (
            fixture::definitions(&[("slow", "")], &[]),
            fixture::workspace(["a"]),
        );
        let marks = ["slow", "slwo"].map(|own| Mark::new(own, None));
        let test = ListedTest {
            id: "a t".parse().unwrap(),
            ignored: false,
            marks: Some(marks.into()),
        };
        let listing = Listing {
            platform: "linux".into(),
            build: "default".into(),
            is_of_this_checkout: true,
            tests: vec![test],
        };
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        let findings = fixture::guard(&inventory).undeclared_marks(&[listing.clone(), listing]);
        assert_eq!(
            Vec::from_iter(findings.iter().map(|own| (&*own.message, own.tests.len()))),
            [("`#[mark(slwo)]` names an undeclared marker", 1)]
        );
    }
}
