//! Checks the tests that nextest lists: that the ledger has the same ones in the same tiers, and
//! that each `#[mark]` on them names a marker.

use std::collections::{BTreeMap, BTreeSet};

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
    /// Reports `changes`, which are the differences between the `recorded` ledger and the listing.
    pub fn check_drift(&self, changes: &TestChanges, recorded: &Ledger) -> Vec<Finding> {
        let mut findings = Vec::new();
        findings.extend(self.new_test(&changes.added));
        findings.extend(self.missing_test(&changes.removed, recorded));
        findings.extend(self.moved_test(&changes.moved));
        findings
    }

    fn new_test(&self, added: &[TestChange]) -> Option<Finding> {
        self.report_changes(Code::NewTest, added, "not in the ledger")
    }

    fn missing_test(&self, removed: &[TestChange], recorded: &Ledger) -> Option<Finding> {
        let mut finding = self.report_changes(
            Code::MissingTest,
            removed,
            "in the ledger that nextest no longer lists",
        )?;

        let here = &self.inventory.platform;
        let has_other_platforms = recorded.platforms.iter().any(|platform| platform != here);
        if has_other_platforms {
            finding.fix +=
                &format!("; a test that is only not built on {here} stays in the ledger");
        }
        Some(finding)
    }

    fn moved_test(&self, moved: &[TestChange]) -> Option<Finding> {
        self.report_changes(
            Code::MovedTest,
            moved,
            "with other tiers, markers or `#[ignore]` than the ledger records",
        )
    }

    /// One finding for all of `changes`, if there are any. In its message, `description` follows
    /// the number of tests.
    fn report_changes(
        &self,
        code: Code,
        changes: &[TestChange],
        description: &str,
    ) -> Option<Finding> {
        if changes.is_empty() {
            return None;
        }
        let message = format!("{} {description}", count(changes.len(), "test"));
        let fix = format!(
            "if that is intended, run {} and commit the result",
            self.update_command()
        );
        let evidence = changes
            .iter()
            .map(|change| (change.test.clone(), change.detail.clone()));
        let ledger_folder = &self.inventory.definitions.settings.ledger;
        let finding = Finding::new(code, message, fix)
            .with_evidence(evidence)
            .in_file(&format!("{ledger_folder}/tests"));
        Some(finding)
    }

    /// One finding for each name in a `#[mark]` that tiers.toml does not define as a marker.
    pub fn check_marks(&self, listings: &[Listing]) -> Vec<Finding> {
        // A test is in the listing of every build that has it, so its id is kept in a set.
        let mut tests_by_name: BTreeMap<&MarkerName, BTreeSet<TestId>> = BTreeMap::new();
        for test in listings.iter().flat_map(|listing| &listing.tests) {
            for mark in test.marks.iter().flatten() {
                if self.inventory.definitions.marker(&mark.marker).is_none() {
                    let tests = tests_by_name.entry(&mark.marker).or_default();
                    tests.insert(test.id.clone());
                }
            }
        }

        tests_by_name
            .into_iter()
            .map(|(name, tests)| self.undeclared_mark(name, tests))
            .collect()
    }

    fn undeclared_mark(&self, name: &MarkerName, tests: BTreeSet<TestId>) -> Finding {
        let message = format!("`#[mark({name})]` names an undeclared marker");
        let fix = format!(
            "add `[markers.{name}]` to tiers.toml, or correct the mark; {}",
            did_you_mean(name, self.inventory.definitions.marker_names())
        );
        Finding::new(Code::UndeclaredMark, message, fix).with_tests(tests.into_iter().collect())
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
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(["a", "b"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["b new"]);
        let note = "not built on linux";

        for (platforms, has_note) in [(vec!["linux"], false), (vec!["linux", "mac"], true)] {
            let mut recorded = fixture::inventory(&definitions, &workspace, &["a old"]).ledger;
            recorded.platforms = platforms.iter().map(|&name| name.into()).collect();
            let changes = TestChanges::between(&recorded, &inventory, &NoHints);

            let findings = fixture::guard(&inventory).check_drift(&changes, &recorded);
            let [new_test, missing_test] = &findings[..] else {
                panic!("{platforms:?}: {findings:?}");
            };
            assert!(!new_test.fix.contains(note), "{platforms:?}");
            assert_eq!(missing_test.fix.contains(note), has_note, "{platforms:?}");
        }
    }

    #[test]
    fn a_mark_must_name_a_declared_marker() {
        let definitions = fixture::definitions(&[("slow", "")], &[]);
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        let test = ListedTest {
            id: "a t".parse().unwrap(),
            ignored: false,
            marks: Some([Mark::new("slow", None), Mark::new("slwo", None)].into()),
        };
        let listing = Listing {
            platform: "linux".into(),
            build: "default".into(),
            is_of_this_checkout: true,
            tests: vec![test],
        };

        let findings = fixture::guard(&inventory).check_marks(&[listing.clone(), listing]);
        assert_eq!(findings.len(), 1);
        assert_eq!(
            findings[0].message,
            "`#[mark(slwo)]` names an undeclared marker"
        );
        assert_eq!(findings[0].tests.len(), 1);
    }
}
