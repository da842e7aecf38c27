//! Checks that every test is in a tier, and that every tier has some tests but not too many.

use super::Guard;
use crate::{
    TestSet,
    config::Tier,
    finding::{Code, Finding},
    id::{MarkerName, TestId},
    ledger::TestState,
    util::text::count,
};

impl Guard<'_> {
    /// Checks the size of each tier, and looks for tests that no tier runs on this platform.
    pub fn check_coverage(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for tier in &self.inventory.definitions.tiers {
            match self.inventory.members(tier).count_ones(..) {
                0 => findings.extend(self.empty_tier(tier)),
                size => findings.extend(too_many_tests(tier, size)),
            }
        }

        let covered = self.run_or_excused_tests();
        findings.extend(self.untiered_test(&covered));
        findings.extend(self.unrun_ignored(&covered));
        findings
    }

    /// Reports a tier that has no tests on this platform, unless it has some on another one.
    fn empty_tier(&self, tier: &Tier) -> Option<Finding> {
        let inventory = self.inventory;
        for platform in &inventory.ledger.platforms {
            if *platform != inventory.platform && !inventory.members_on(tier, platform).is_clear() {
                return None;
            }
        }

        let select = &tier.select;
        let selected = inventory
            .matching_selection(tier, &inventory.platform)
            .ones()
            .filter(|&test| inventory.passes_default_filter(test))
            .count();
        let fix = if selected == 0 {
            format!("no test matches `{select}`: correct the selection, or remove the tier")
        } else {
            let tests = count(selected, "test");
            format!(
                "`{select}` matches {tests}, but none can run with this tier's `run-ignored` and \
                 `build`"
            )
        };
        let message = format!("tier `{}` has no tests to run", tier.name);
        Some(Finding::new(Code::EmptyTier, message, fix).at_if_known(tier.span.as_ref()))
    }

    fn untiered_test(&self, covered: &TestSet) -> Option<Finding> {
        let tests = self.uncovered_tests(covered, TestState::Runs);
        if tests.is_empty() {
            return None;
        }
        let message = format!("{} in no tier", count(tests.len(), "test"));
        let fix = format!(
            "change a tier's `select` to include them, or give them a marker that has `excuses = \
             true`; then run {}",
            self.update_command()
        );
        let finding = Finding::new(Code::UntieredTest, message, fix);
        Some(finding.in_definitions_file().with_tests(tests))
    }

    fn unrun_ignored(&self, covered: &TestSet) -> Option<Finding> {
        let tests = self.uncovered_tests(covered, TestState::Ignored);
        if tests.is_empty() {
            return None;
        }
        let message = format!("no tier runs {}", count(tests.len(), "ignored test"));
        let fix = "set `run-ignored = \"all\"` on a tier, or set `unrun-ignored = \"allow\"` in \
            `[guard]`";
        Some(Finding::new(Code::UnrunIgnored, message, fix).with_tests(tests))
    }

    /// The tests that some tier runs on this platform, or that are excused from running.
    fn run_or_excused_tests(&self) -> TestSet {
        let inventory = self.inventory;
        let mut covered = inventory.empty_set();
        for tier in &inventory.definitions.tiers {
            // A test that only a per-platform `default-filter` drops counts as covered, since the
            // user has excused it in nextest's config.
            covered.union_with(&inventory.members_before_default_filter(tier, &inventory.platform));
        }
        for marker in &inventory.definitions.markers {
            if marker.excuses {
                covered.union_with(&self.excused_by(&marker.name));
            }
        }
        covered
    }

    /// The tests that have `marker` on this platform, in every build that contains them.
    fn excused_by(&self, marker: &MarkerName) -> TestSet {
        let inventory = self.inventory;
        let builds = inventory.definitions.builds();
        inventory.subset(&inventory.tests_with_marker(marker), |test| {
            let row = inventory.row(test);
            builds.iter().all(|(build, _)| {
                row.has_marker(marker, &inventory.platform, build)
                    || row.presence.state_on(&inventory.platform, build) == TestState::NotBuilt
            })
        })
    }

    /// The tests outside `covered` that are in the `wanted` state on this platform.
    fn uncovered_tests(&self, covered: &TestSet, wanted: TestState) -> Vec<TestId> {
        let inventory = self.inventory;
        let mut tests = inventory.tests_by_best_state(&inventory.platform, |state| state == wanted);
        tests.difference_with(covered);
        inventory.ids(&tests)
    }
}

fn too_many_tests(tier: &Tier, size: usize) -> Option<Finding> {
    let max_tests = tier.max_tests?;
    if size <= max_tests {
        return None;
    }
    let message = format!(
        "tier `{}` has {}, over its `max-tests` of {max_tests}",
        tier.name,
        count(size, "test")
    );
    let fix = "give some tests a marker that the tier leaves out, or raise `max-tests`";
    Some(Finding::new(Code::TooManyTests, message, fix).at_if_known(tier.span.as_ref()))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::{config::Definitions, fixture, ledger::Site};

    /// Definitions with one tier, and a marker each for the tests `one`, `idle` and `far`.
    fn tier_selecting(select: &str) -> Definitions {
        let markers = [
            ("one", "test(=one)"),
            ("idle", "test(=idle)"),
            ("far", "test(=far)"),
        ];
        fixture::definitions(&markers, &[("t", select)])
    }

    /// The code and the tests of each finding on Linux. The tests `one` and `two` are ordinary,
    /// `idle` is ignored, and `far` is built only on another platform.
    fn check(definitions: &Definitions) -> Vec<String> {
        let workspace = fixture::workspace(["a"]);
        let tests = ["a far", "a idle", "a one", "a two"];
        let mut inventory = fixture::inventory(definitions, &workspace, &tests);
        inventory.ledger.platforms.insert("mac".into());

        let (_, far) = &mut inventory.ledger.tests[0];
        let linux = Site::from("linux".to_owned());
        far.presence.exceptions.push((linux, TestState::NotBuilt));
        let (_, idle) = &mut inventory.ledger.tests[1];
        idle.presence.usual = TestState::Ignored;

        fixture::guard(&inventory)
            .check_coverage()
            .iter()
            .map(|finding| format!("{} {}", finding.code, finding.tests.iter().join(", ")))
            .collect()
    }

    #[test]
    fn a_test_is_in_a_tier_or_excused_or_named() {
        let mut definitions = tier_selecting("not one");
        assert_eq!(
            check(&definitions),
            ["untiered-test a one", "unrun-ignored a idle"]
        );

        for marker in &mut definitions.markers {
            marker.excuses = true;
        }
        assert!(check(&definitions).is_empty());
    }

    #[test]
    fn a_tier_is_empty_only_if_no_platform_runs_anything() {
        assert_eq!(check(&tier_selecting("idle"))[0], "empty-tier ");
        assert_eq!(
            check(&tier_selecting("far"))[0],
            "untiered-test a one, a two"
        );
    }

    #[test]
    fn max_tests_may_be_reached() {
        let mut definitions = tier_selecting("all");
        definitions.tiers[0].max_tests = Some(2);
        assert_eq!(check(&definitions), ["unrun-ignored a idle"]);

        definitions.tiers[0].max_tests = Some(1);
        assert_eq!(check(&definitions)[0], "too-many-tests ");
    }
}
