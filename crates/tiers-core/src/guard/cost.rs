//! Recorded times against ages, budgets and thresholds. No test is run for this.

use std::time::Duration;

use super::Guard;
use crate::{
    cost::{Measurement, Timings},
    definitions::{Marker, Tier},
    finding::{Code, Finding},
    text::{count, time},
};

impl Guard<'_> {
    /// `timings` are the unlabelled ones: budgets judge no others.
    pub fn costs(&self, timings: &Timings) -> Vec<Finding> {
        let definitions = self.inventory.definitions;
        let tiers = definitions.tiers.iter().flat_map(|tier| self.measurement(tier, timings));
        tiers
            .chain(definitions.markers.iter().filter_map(|marker| self.unmarked(marker, timings)))
            .collect()
    }

    fn measurement(&self, tier: &Tier, timings: &Timings) -> Vec<Finding> {
        let name = &tier.name;
        let finding =
            |code, message: String, fix: String| Finding::new(code, message, fix).at(&tier.span);
        let Some(measured) = timings.tiers.get(name) else {
            return vec![finding(
                Code::Unmeasured,
                format!("tier `{name}` has never been timed"),
                format!("run `{} measure {name}`", self.program),
            )];
        };
        let renew = format!("run `{}`", measured.repeat_command(self.program));
        if !measured.describes(tier) {
            let message = format!("tier `{name}` was timed with another selection or build");
            return vec![finding(Code::StaleMeasurement, message, renew)];
        }
        let mut findings = Vec::new();
        let max_age = self.inventory.definitions.settings.max_age;
        let age = (self.now - measured.date).to_std().unwrap_or_default();
        if age > max_age {
            let days = count((age.as_secs() / 86_400) as usize, "day");
            let message = format!(
                "tier `{name}` was timed on {}, {days} ago, which is past `max-age`",
                measured.date.date_naive()
            );
            findings.push(finding(Code::StaleMeasurement, message, renew.clone()));
        }
        match tier.budget {
            Some(budget) if measured.run > budget => {
                let message = format!(
                    "tier `{name}` took {}, over its budget of {}",
                    time(measured.run),
                    time(budget)
                );
                findings.push(finding(
                    Code::OverBudget,
                    message,
                    format!("run `{} suggest --apply`, then {renew}", self.program),
                ));
            }
            Some(budget) => {
                if let Some(forecast) =
                    self.forecast(tier, measured, timings).filter(|forecast| *forecast > budget)
                {
                    let message = format!(
                        "costly tests have joined tier `{name}` since it was timed; expect {}, over its budget of {}",
                        time(forecast),
                        time(budget)
                    );
                    findings.push(finding(Code::OverBudget, message, renew).advisory());
                }
            }
            None => {}
        }
        findings
    }

    /// The tier's likely time, if its members' known costs have grown since it was measured.
    fn forecast(&self, tier: &Tier, measured: &Measurement, timings: &Timings) -> Option<Duration> {
        let members = self.inventory.tier_anywhere(tier);
        let known: Vec<Duration> = timings.costs.of_members(self.inventory, &members).collect();
        let grown = known
            .iter()
            .sum::<Duration>()
            .checked_sub(measured.costly)
            .filter(|grown| !grown.is_zero())?;
        let lanes = measured.conditions.lanes();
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
            time(over),
            marker.name
        );
        let finding = Finding::new(
            Code::UnmarkedSlow,
            message,
            format!("run `{} suggest --apply`", self.program),
        )
        .at(&marker.span);
        (!slow.is_empty()).then(|| {
            finding.with_evidence(slow.into_iter().map(|(id, cost)| (id.clone(), time(*cost))))
        })
    }
}
