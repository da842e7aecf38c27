//! Every test has a tier, and every tier has tests.

use super::Guard;
use crate::{
    TestSet,
    definitions::Tier,
    finding::{Code, Finding},
    ledger::State,
    text::count,
};

impl Guard<'_> {
    pub fn coverage(&self) -> Vec<Finding> {
        let inventory = self.inventory;
        let mut findings = Vec::new();
        let mut covered = inventory.nothing();
        for tier in &inventory.definitions.tiers {
            // What a per-platform default filter drops is excused in writing, in nextest's config.
            covered.union_with(&inventory.tier_on(tier, &inventory.platform));
            findings.extend(self.size(tier));
        }
        for marker in inventory.definitions.markers.iter().filter(|marker| marker.excuses) {
            covered.union_with(&inventory.carrying(&marker.name));
        }
        let uncovered = |state| -> TestSet {
            inventory
                .subset(&inventory.in_state_on(&inventory.platform, |own| own == state), |test| {
                    !covered.contains(test)
                })
        };
        let untiered = inventory.ids(&uncovered(State::Runs));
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
                .at(&(0..0))
                .naming(untiered),
            );
        }
        let ignored = inventory.ids(&uncovered(State::Ignored));
        if !ignored.is_empty() {
            let message = format!("no tier runs {}", count(ignored.len(), "ignored test"));
            findings.push(
                Finding::new(Code::UnrunIgnored, message, "set `run-ignored = \"all\"` on a tier")
                    .naming(ignored),
            );
        }
        findings
    }

    fn size(&self, tier: &Tier) -> Option<Finding> {
        let inventory = self.inventory;
        let here = inventory.tier(tier).count_ones(..);
        let mut elsewhere =
            inventory.ledger.platforms.iter().filter(|platform| **platform != inventory.platform);
        if here == 0 && elsewhere.all(|platform| inventory.tier_on(tier, platform).is_clear()) {
            let selected = inventory
                .subset(&inventory.selected(&tier.select), |test| inventory.is_runnable(test));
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
                .at(&tier.span),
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
            .at(&tier.span),
        )
    }
}
