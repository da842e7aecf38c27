//! Every test has a tier, and every tier has tests.

use super::Guard;
use crate::{
    TestSet,
    config::Tier,
    finding::{Code, Finding},
    id::MarkerName,
    ledger::TestState,
    util::text::count,
};

impl Guard<'_> {
    pub fn coverage(&self) -> Vec<Finding> {
        let inventory = self.inventory;
        let mut findings = Vec::new();
        let mut covered = inventory.empty_set();
        for tier in &inventory.definitions.tiers {
            // What a per-platform default filter drops is excused in writing, in nextest's config.
            covered.union_with(&inventory.members_before_default_filter(tier, &inventory.platform));
            findings.extend(self.size(tier));
        }
        for marker in inventory
            .definitions
            .markers
            .iter()
            .filter(|marker| marker.excuses)
        {
            covered.union_with(&self.excused_by(&marker.name));
        }
        let uncovered = |state| -> TestSet {
            inventory.subset(
                &inventory.in_state_on(&inventory.platform, |own| own == state),
                |test| !covered.contains(test),
            )
        };
        let untiered = inventory.ids(&uncovered(TestState::Runs));
        if !untiered.is_empty() {
            let fix = format!(
                "widen a tier's `select`, or add a marker that has `excuses = true`; then run {}",
                self.update_command()
            );
            findings.push(
                Finding::new(
                    Code::UntieredTest,
                    format!("{} in no tier", count(untiered.len(), "test")),
                    fix,
                )
                .in_definitions_file()
                .with_tests(untiered),
            );
        }
        let ignored = inventory.ids(&uncovered(TestState::Ignored));
        if !ignored.is_empty() {
            let message = format!("no tier runs {}", count(ignored.len(), "ignored test"));
            findings.push(
                Finding::new(
                    Code::UnrunIgnored,
                    message,
                    "set `run-ignored = \"all\"` on a tier, or allow this in `[guard]`",
                )
                .with_tests(ignored),
            );
        }
        findings
    }

    /// The tests that carry `marker` here, in every build that has them.
    fn excused_by(&self, marker: &MarkerName) -> TestSet {
        let inventory = self.inventory;
        let builds = inventory.definitions.builds();
        inventory.subset(&inventory.tests_with_marker(marker), |test| {
            let row = inventory.row(test);
            builds.iter().all(|(build, _)| {
                row.has_marker(marker, &inventory.platform, build)
                    || row.presence.at(&inventory.platform, build) == TestState::NotBuilt
            })
        })
    }

    fn size(&self, tier: &Tier) -> Option<Finding> {
        let inventory = self.inventory;
        let here = inventory.members(tier).count_ones(..);
        let mut elsewhere = inventory
            .ledger
            .platforms
            .iter()
            .filter(|platform| **platform != inventory.platform);
        if here == 0 && elsewhere.all(|platform| inventory.members_on(tier, platform).is_clear()) {
            let selected = inventory.subset(
                &inventory.matching_selection(tier, &inventory.platform),
                |test| inventory.is_runnable(test),
            );
            let fix = match selected.count_ones(..) {
                0 => format!(
                    "no test matches `{}`: correct the selection, or remove the tier",
                    tier.select
                ),
                n => format!(
                    "`{}` matches {}, but its `run-ignored` or its build leaves none",
                    tier.select,
                    count(n, "test")
                ),
            };
            return Some(
                Finding::new(
                    Code::EmptyTier,
                    format!("tier `{}` would run nothing", tier.name),
                    fix,
                )
                .at_tier(tier.span.as_ref()),
            );
        }
        let max = tier.max_tests.filter(|&max| here > max)?;
        let message = format!(
            "tier `{}` has {}, over its `max-tests` of {max}",
            tier.name,
            count(here, "test")
        );
        Some(
            Finding::new(
                Code::TooManyTests,
                message,
                "mark some tests out of the tier, or raise `max-tests`",
            )
            .at_tier(tier.span.as_ref()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{config::Definitions, fixture, ledger::Site, util::text::join};

    fn found(select: &str, change: impl Fn(&mut Definitions)) -> Vec<String> {
        let markers = [
            ("one", "test(=one)"),
            ("idle", "test(=idle)"),
            ("far", "test(=far)"),
        ];
        let mut definitions = fixture::definitions(&markers, &[("t", select)]);
        change(&mut definitions);
        let workspace = fixture::workspace(["a"]);
        let mut inventory = fixture::inventory(
            &definitions,
            &workspace,
            &["a far", "a idle", "a one", "a two"],
        );
        inventory.ledger.platforms.insert("mac".into());
        inventory.ledger.tests[0]
            .1
            .presence
            .exceptions
            .push((Site::from("linux".to_owned()), TestState::NotBuilt));
        inventory.ledger.tests[1].1.presence.usual = TestState::Ignored;
        fixture::guard(&inventory)
            .coverage()
            .iter()
            .map(|finding| format!("{} {}", finding.code, join(&finding.tests, ", ")))
            .collect()
    }

    #[test]
    fn a_test_is_in_a_tier_or_excused_or_named() {
        assert_eq!(
            found("not one", |_| {}),
            ["untiered-test a one", "unrun-ignored a idle"]
        );
        assert!(
            found("not one", |definitions| definitions
                .markers
                .iter_mut()
                .for_each(|marker| marker.excuses = true))
            .is_empty()
        );
    }

    #[test]
    fn a_tier_is_empty_only_if_no_platform_runs_anything() {
        assert_eq!(found("idle", |_| {})[0], "empty-tier ");
        assert_eq!(found("far", |_| {})[0], "untiered-test a one, a two");
    }

    #[test]
    fn max_tests_may_be_reached() {
        assert_eq!(
            found("all", |definitions| definitions.tiers[0].max_tests =
                Some(2))
            .len(),
            1
        );
        assert_eq!(
            found("all", |definitions| definitions.tiers[0].max_tests =
                Some(1))[0],
            "too-many-tests "
        );
    }
}
