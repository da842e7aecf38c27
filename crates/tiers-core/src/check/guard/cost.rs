//! Recorded times against ages, budgets and thresholds. No test is run for this.

use std::time::Duration;

use super::Guard;
use crate::{
    config::{Marker, Tier},
    cost::{Measurement, Timings},
    finding::{Code, Finding},
    util::text::{count, format_time},
};

impl Guard<'_> {
    /// `timings` are the unlabelled ones: budgets judge no others.
    pub fn costs(&self, timings: &Timings) -> Vec<Finding> {
        let definitions = self.inventory.definitions;
        let tiers = definitions
            .tiers
            .iter()
            .flat_map(|tier| self.measurement(tier, timings));
        tiers
            .chain(
                definitions
                    .markers
                    .iter()
                    .filter_map(|marker| self.unmarked(marker, timings)),
            )
            .collect()
    }

    fn measurement(&self, tier: &Tier, timings: &Timings) -> Vec<Finding> {
        let name = &tier.name;
        let findings = match timings.tiers.get(name) {
            None => vec![Finding::new(
                Code::Unmeasured,
                format!("tier `{name}` has never been timed"),
                format!("run `{} measure {name}`", self.program),
            )],
            Some(measured) if !measured.describes(tier) => vec![Finding::new(
                Code::StaleMeasurement,
                format!("tier `{name}` was timed with another selection or build"),
                self.renew(measured),
            )],
            Some(measured) => self
                .age(tier, measured)
                .into_iter()
                .chain(self.budget(tier, measured, timings))
                .collect(),
        };
        findings
            .into_iter()
            .map(|finding| finding.at_tier(tier.span.as_ref()))
            .collect()
    }

    fn renew(&self, measured: &Measurement) -> String {
        let report = if measured.conditions.imported {
            ", or import a newer report with `--from`"
        } else {
            ""
        };
        format!("run `{} {}`{report}", self.program, measured.command)
    }

    fn age(&self, tier: &Tier, measured: &Measurement) -> Option<Finding> {
        let max_age = self.inventory.definitions.settings.max_age;
        let age = (self.now - measured.date)
            .to_std()
            .ok()
            .filter(|age| *age > max_age)?;
        let message = format!(
            "tier `{}` was timed on {}, {} ago, which is past `max-age`",
            tier.name,
            measured.date.date_naive(),
            count((age.as_secs() / 86_400) as usize, "day")
        );
        Some(Finding::new(
            Code::StaleMeasurement,
            message,
            self.renew(measured),
        ))
    }

    fn budget(&self, tier: &Tier, measured: &Measurement, timings: &Timings) -> Option<Finding> {
        let (name, budget, renew) = (&tier.name, tier.budget?, self.renew(measured));
        let over = |took| {
            format!(
                "{}, over its budget of {}",
                format_time(took),
                format_time(budget)
            )
        };
        if measured.run > budget {
            let fix = if timings.costs.costly_total(self.inventory, tier) < measured.costly {
                format!("costly tests have left it since; {renew}")
            } else {
                format!("run `{} suggest --apply`, then {renew}", self.program)
            };
            let message = format!("tier `{name}` took {}", over(measured.run));
            return Some(Finding::new(Code::OverBudget, message, fix));
        }
        let forecast = self
            .forecast(tier, measured, timings)
            .filter(|time| *time > budget)?;
        let message = format!(
            "costly tests have joined tier `{name}` since it was timed; expect {}",
            over(forecast)
        );
        Some(Finding::new(Code::OverBudget, message, renew).advisory())
    }

    /// The tier's likely time, if its members' known costs have grown since it was measured.
    fn forecast(&self, tier: &Tier, measured: &Measurement, timings: &Timings) -> Option<Duration> {
        let members = self.inventory.members_on_any_platform(tier);
        let known: Vec<Duration> = timings
            .costs
            .of_members(self.inventory, &members)
            .map(|(_, cost)| cost)
            .collect();
        let grown = known
            .iter()
            .sum::<Duration>()
            .checked_sub(measured.costly)
            .filter(|grown| !grown.is_zero())?;
        let lanes = measured.conditions.total_workers();
        // A test longer than the whole measured run must be a newcomer, and is a floor by itself.
        Some((measured.run + grown / lanes as u32).max(known.into_iter().max()?))
    }

    fn unmarked(&self, marker: &Marker, timings: &Timings) -> Option<Finding> {
        let over = marker.over?;
        let is_unmarked = |id| {
            self.inventory
                .index_of(id)
                .is_some_and(|test| !self.inventory.row(test).markers.contains(&marker.name))
        };
        let mut slow: Vec<_> = timings
            .costs
            .tests
            .iter()
            .filter(|(id, cost)| **cost > over && is_unmarked(id))
            .collect();
        slow.sort_by_key(|(_, cost)| std::cmp::Reverse(**cost));
        let message = format!(
            "{} took over {} without the marker `{}`",
            count(slow.len(), "test"),
            format_time(over),
            marker.name
        );
        let finding = Finding::new(
            Code::UnmarkedSlow,
            message,
            format!("run `{} suggest --apply`", self.program),
        )
        .at(&marker.span);
        (!slow.is_empty()).then(|| {
            finding.with_evidence(
                slow.into_iter()
                    .map(|(id, cost)| (id.clone(), format_time(*cost))),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{finding::Level, fixture};

    /// The findings for a tier with a budget of 10 s, measured at `ms`, and then changed by
    /// `change`.
    fn found(ms: u64, change: impl Fn(&mut Timings)) -> Vec<String> {
        let mut definitions =
            fixture::definitions(&[("slow", "test(=marked)")], &[("fast", "not slow")]);
        definitions.tiers[0].budget = Some(Duration::from_secs(10));
        definitions.markers[0].over = Some(Duration::from_secs(20));
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a marked", "a plain"]);
        let mut timings = fixture::timings(&definitions.tiers[0], ms, 1);
        change(&mut timings);
        let findings = crate::finding::apply_levels(
            fixture::guard(&inventory).costs(&timings),
            &Default::default(),
        );
        findings
            .iter()
            .map(|finding| {
                format!(
                    "{}{}",
                    if finding.level == Level::Warn {
                        "warning: "
                    } else {
                        ""
                    },
                    finding.message
                )
            })
            .collect()
    }

    fn measured(timings: &mut Timings) -> &mut Measurement {
        timings.tiers.get_mut("fast").unwrap()
    }

    #[test]
    fn a_budget_and_an_age_may_be_reached_but_not_passed() {
        assert!(
            found(10_000, |timings| measured(timings).date -=
                chrono::TimeDelta::days(30))
            .is_empty()
        );
        assert_eq!(
            found(10_100, |timings| measured(timings).date -=
                chrono::TimeDelta::days(31)),
            [
                "tier `fast` was timed on 2030-05-15, 31 days ago, which is past `max-age`",
                "tier `fast` took 10.1s, over its budget of 10s"
            ]
        );
    }

    #[test]
    fn a_time_for_another_selection_is_not_judged() {
        let redefined = |timings: &mut Timings| measured(timings).definition.select = "all".into();
        assert_eq!(
            found(99_000, redefined),
            ["tier `fast` was timed with another selection or build"]
        );
        assert_eq!(
            found(1, |timings| timings.tiers.clear()),
            ["tier `fast` has never been timed"]
        );
    }

    #[test]
    fn costs_that_joined_are_spread_over_the_workers() {
        let joined = |ms: u64| {
            found(8_000, |timings| {
                timings.costs = fixture::costs(&[("a plain", ms), ("a marked", 90_000)]);
                (
                    measured(timings).conditions.workers,
                    measured(timings).costly,
                ) = (2, Duration::from_secs(1));
            })
        };
        let warning = |expected| {
            format!(
                "warning: costly tests have joined tier `fast` since it was timed; expect {expected}, over its budget of 10s"
            )
        };
        assert!(joined(5_000).is_empty());
        assert_eq!(joined(7_000), [warning("11s")]);
        assert_eq!(joined(20_000), [warning("20s")]);
        assert_eq!(
            joined(21_000),
            [
                warning("21s"),
                "1 test took over 20s without the marker `slow`".into()
            ]
        );
    }

    #[test]
    fn a_stale_import_may_be_renewed_by_a_report() {
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("t", "all")]),
            fixture::workspace(["a"]),
        );
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        let mut measured = fixture::timings(&definitions.tiers[0], 1, 1)
            .tiers
            .remove("t")
            .unwrap();
        assert_eq!(
            fixture::guard(&inventory).renew(&measured),
            "run `cargo tiers measure t`"
        );
        measured.conditions.imported = true;
        assert!(
            fixture::guard(&inventory)
                .renew(&measured)
                .ends_with("a newer report with `--from`")
        );
    }

    #[test]
    fn a_tier_that_has_lost_costly_tests_needs_only_a_new_measurement() {
        let (mut definitions, workspace) = (
            fixture::definitions(&[], &[("t", "all")]),
            fixture::workspace(["a"]),
        );
        definitions.tiers[0].budget = Some(Duration::from_secs(1));
        let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
        let suggests = |costly| {
            let mut timings = fixture::timings(&definitions.tiers[0], 2_000, 1);
            timings.costs = fixture::costs(&[("a t", 2_000)]);
            timings.tiers.get_mut("t").unwrap().costly = Duration::from_secs(costly);
            fixture::guard(&inventory).costs(&timings)[0]
                .fix
                .contains("suggest")
        };
        assert_eq!([1, 2, 3].map(suggests), [true, true, false]);
    }
}
