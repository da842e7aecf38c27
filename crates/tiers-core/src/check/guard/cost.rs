//! Checks the recorded times against `max-age`, each tier's `budget` and each marker's `over`.
//!
//! No test is run for this, so a busy machine cannot change the findings.

use std::{cmp::Reverse, time::Duration};

use super::Guard;
use crate::{
    config::{Marker, Tier},
    cost::{Measurement, Timings},
    finding::{Code, Finding},
    util::text::{count, format_time},
};

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

impl Guard<'_> {
    /// Checks `timings`, which must be those of the default label. Budgets apply to no others.
    pub fn check_costs(&self, timings: &Timings) -> Vec<Finding> {
        let definitions = self.inventory.definitions;
        let mut findings = Vec::new();
        for tier in &definitions.tiers {
            for finding in self.check_measurement(tier, timings) {
                findings.push(finding.at_if_known(tier.span.as_ref()));
            }
        }
        for marker in &definitions.markers {
            findings.extend(self.unmarked_slow(marker, timings));
        }
        findings
    }

    fn check_measurement(&self, tier: &Tier, timings: &Timings) -> Vec<Finding> {
        let Some(measured) = timings.tiers.get(&tier.name) else {
            return vec![self.unmeasured(tier)];
        };
        if !measured.matches_definition_of(tier) {
            return vec![self.stale_measurement_redefined(tier, measured)];
        }

        let mut findings = Vec::new();
        findings.extend(self.stale_measurement(tier, measured));
        if let Some(finding) = self.over_budget(tier, measured, timings) {
            findings.push(finding);
        } else {
            findings.extend(self.over_budget_forecast(tier, measured, timings));
        }
        findings
    }

    fn unmeasured(&self, tier: &Tier) -> Finding {
        let message = format!("tier `{}` has never been measured", tier.name);
        let fix = format!("run `{} measure {}`", self.program, tier.name);
        Finding::new(Code::Unmeasured, message, fix)
    }

    fn stale_measurement(&self, tier: &Tier, measured: &Measurement) -> Option<Finding> {
        // The conversion fails for a date in the future, which is not stale.
        let age = (self.now - measured.date).to_std().ok()?;
        if age <= self.inventory.definitions.settings.max_age {
            return None;
        }
        let message = format!(
            "tier `{}` was measured on {}, {} ago, which is longer than `max-age`",
            tier.name,
            measured.date.date_naive(),
            count((age.as_secs() / SECONDS_PER_DAY) as usize, "day")
        );
        let fix = self.how_to_measure_again(measured);
        Some(Finding::new(Code::StaleMeasurement, message, fix))
    }

    fn stale_measurement_redefined(&self, tier: &Tier, measured: &Measurement) -> Finding {
        let name = &tier.name;
        let message =
            format!("tier `{name}` has a different selection or build than when it was measured");
        let fix = self.how_to_measure_again(measured);
        Finding::new(Code::StaleMeasurement, message, fix)
    }

    fn over_budget(
        &self,
        tier: &Tier,
        measured: &Measurement,
        timings: &Timings,
    ) -> Option<Finding> {
        let budget = tier.budget?;
        if measured.run <= budget {
            return None;
        }
        let message = format!(
            "tier `{}` took {}, over its budget of {}",
            tier.name,
            format_time(measured.run),
            format_time(budget)
        );

        let measure_again = self.how_to_measure_again(measured);
        let program = self.program;
        let fix = if timings.costs.costly_total(self.inventory, tier) < measured.costly_total {
            format!("slow tests have left the tier since it was measured, so {measure_again}")
        } else {
            format!("run `{program} suggest --apply`, then {measure_again}")
        };
        Some(Finding::new(Code::OverBudget, message, fix))
    }

    /// Warns of a tier that met its budget when it was measured, but probably does not any more.
    fn over_budget_forecast(
        &self,
        tier: &Tier,
        measured: &Measurement,
        timings: &Timings,
    ) -> Option<Finding> {
        let budget = tier.budget?;
        let forecast = self.forecast(tier, measured, timings)?;
        if forecast <= budget {
            return None;
        }
        let message = format!(
            "slow tests have joined tier `{}` since it was measured; it may now take {}, over its \
             budget of {}",
            tier.name,
            format_time(forecast),
            format_time(budget)
        );
        let fix = self.how_to_measure_again(measured);
        Some(Finding::new(Code::OverBudget, message, fix).advisory())
    }

    /// The tier's likely time, if the recorded costs of its members add up to more than they did
    /// when it was measured.
    ///
    /// The growth is spread over the workers. If a tier took 8 s on two workers, and its costs have
    /// grown from 1 s to 7 s, the forecast is 8 + 6 / 2 = 11 s. It is never less than the longest
    /// test, since a test that has joined may take longer than the whole measured run.
    fn forecast(&self, tier: &Tier, measured: &Measurement, timings: &Timings) -> Option<Duration> {
        let members = self.inventory.members_on_any_platform(tier);
        let mut total = Duration::ZERO;
        let mut longest = Duration::ZERO;
        for (_, cost) in timings.costs.of_members(self.inventory, &members) {
            total += cost;
            longest = longest.max(cost);
        }
        if total <= measured.costly_total {
            return None;
        }

        let growth = total - measured.costly_total;
        let workers = measured.conditions.total_workers() as u32;
        Some(longest.max(measured.run + growth / workers))
    }

    fn unmarked_slow(&self, marker: &Marker, timings: &Timings) -> Option<Finding> {
        let over = marker.over?;
        let mut slow_tests = Vec::new();
        for (id, &cost) in &timings.costs.tests {
            if cost > over
                && let Some(test) = self.inventory.index_of(id)
                && !self.inventory.row(test).markers.contains(&marker.name)
            {
                slow_tests.push((id, cost));
            }
        }
        if slow_tests.is_empty() {
            return None;
        }
        slow_tests.sort_by_key(|&(_, cost)| Reverse(cost));

        let message = format!(
            "{} took over {} without having the marker `{}`",
            count(slow_tests.len(), "test"),
            format_time(over),
            marker.name
        );
        let fix = format!("run `{} suggest --apply` to add the marker", self.program);
        let evidence = slow_tests
            .into_iter()
            .map(|(id, cost)| (id.clone(), format_time(cost)));
        let finding = Finding::new(Code::UnmarkedSlow, message, fix);
        Some(finding.at(&marker.span).with_evidence(evidence))
    }

    fn how_to_measure_again(&self, measured: &Measurement) -> String {
        let mut advice = format!("run `{} {}`", self.program, measured.command);
        if measured.conditions.imported {
            advice += ", or import a newer report with `--from`";
        }
        advice
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::{
        config::Definitions,
        finding::{Level, apply_levels},
        fixture,
    };

    /// The tier `fast`, with a budget of 10 s, leaves out `slow`, whose `over` is 20 s.
    fn definitions() -> Definitions {
        let mut definitions =
            fixture::definitions(&[("slow", "test(=marked)")], &[("fast", "not slow")]);
        definitions.tiers[0].budget = Some(Duration::from_secs(10));
        definitions.markers[0].over = Some(Duration::from_secs(20));
        definitions
    }

    /// Timings in which `fast` was measured today at `run_ms`.
    fn timings(run_ms: u64) -> Timings {
        fixture::timings(&definitions().tiers[0], run_ms, 1)
    }

    fn measurement(timings: &mut Timings) -> &mut Measurement {
        timings.tiers.get_mut("fast").unwrap()
    }

    /// The messages of the findings for `timings`.
    fn messages(timings: &Timings) -> Vec<String> {
        let definitions = definitions();
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a marked", "a plain"]);
        let findings = fixture::guard(&inventory).check_costs(timings);
        apply_levels(findings, &Default::default())
            .into_iter()
            .map(|finding| match finding.level {
                Level::Warn => format!("warning: {}", finding.message),
                _ => finding.message,
            })
            .collect()
    }

    #[test]
    fn a_budget_and_an_age_may_be_reached_but_not_passed() {
        let mut at_limits = timings(10_000);
        measurement(&mut at_limits).date -= TimeDelta::days(30);
        assert!(messages(&at_limits).is_empty());

        let mut past_limits = timings(10_100);
        measurement(&mut past_limits).date -= TimeDelta::days(31);
        assert_eq!(
            messages(&past_limits),
            [
                "tier `fast` was measured on 2030-05-15, 31 days ago, which is longer than \
                 `max-age`",
                "tier `fast` took 10.1s, over its budget of 10s"
            ]
        );
    }

    #[test]
    fn a_time_for_another_selection_is_not_held_to_the_budget() {
        let mut redefined = timings(99_000);
        measurement(&mut redefined).definition.select = "all".into();
        assert_eq!(
            messages(&redefined),
            ["tier `fast` has a different selection or build than when it was measured"]
        );
        assert_eq!(
            messages(&Timings::default()),
            ["tier `fast` has never been measured"]
        );
    }

    #[test]
    fn costs_that_joined_are_spread_over_the_workers() {
        fn warning(forecast: &str) -> String {
            format!(
                "warning: slow tests have joined tier `fast` since it was measured; it may now \
                 take {forecast}, over its budget of 10s"
            )
        }

        let unmarked_slow = "1 test took over 20s without having the marker `slow`".to_owned();
        let cases = [
            (5_000, vec![]),
            (7_000, vec![warning("11s")]),
            (20_000, vec![warning("20s")]),
            (21_000, vec![warning("21s"), unmarked_slow]),
        ];
        for (cost_ms, expected) in cases {
            let mut timings = timings(8_000);
            timings.costs = fixture::costs(&[("a plain", cost_ms), ("a marked", 90_000)]);
            let measured = measurement(&mut timings);
            measured.conditions.workers = 2;
            measured.costly_total = Duration::from_secs(1);
            assert_eq!(messages(&timings), expected, "a test of {cost_ms} ms");
        }
    }

    #[test]
    fn a_stale_import_may_be_renewed_by_a_report() {
        let definitions = fixture::definitions(&[], &[("t", "all")]);
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        let guard = fixture::guard(&inventory);
        let mut timings = fixture::timings(&definitions.tiers[0], 1, 1);
        let measured = timings.tiers.get_mut("t").unwrap();

        let advice = guard.how_to_measure_again(measured);
        assert_eq!(advice, "run `cargo tiers measure t`");

        measured.conditions.imported = true;
        let advice = guard.how_to_measure_again(measured);
        assert!(advice.ends_with("a newer report with `--from`"));
    }

    #[test]
    fn a_tier_that_has_lost_costly_tests_needs_only_a_new_measurement() {
        let mut definitions = fixture::definitions(&[], &[("t", "all")]);
        definitions.tiers[0].budget = Some(Duration::from_secs(1));
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        let mut timings = fixture::timings(&definitions.tiers[0], 2_000, 1);
        timings.costs = fixture::costs(&[("a t", 2_000)]);

        let cases = [
            ("costs have grown", 1, true),
            ("costs are the same", 2, true),
            ("costs have shrunk", 3, false),
        ];
        for (case, seconds_when_measured, needs_suggest) in cases {
            timings.tiers.get_mut("t").unwrap().costly_total =
                Duration::from_secs(seconds_when_measured);
            let findings = fixture::guard(&inventory).check_costs(&timings);
            assert_eq!(findings[0].fix.contains("suggest"), needs_suggest, "{case}");
        }
    }
}
