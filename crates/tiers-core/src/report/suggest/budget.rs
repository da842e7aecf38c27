//! Decides which tests must leave a tier for it to meet its budget, and which could come back.
//!
//! The header of the parent module works through an example.

use std::{cmp::Reverse, time::Duration};

use itertools::Itertools;

use super::{Projection, draft::Draft};
use crate::{
    TestSet,
    config::{Marker, Tier},
    cost::{COSTLY, Costs, Measurement, Timings},
    inventory::Inventory,
    plan::schedule::ScheduleModel,
    util::text::{count, format_time},
};

const WHOLE_BUDGET: f64 = 1.0;
/// A tier is planned to this share of its budget, so that the next run fits as well.
const TARGET_SHARE: f64 = 0.9;
/// A test is offered back only if the tier would stay within this share of its budget.
const RETURN_SHARE: f64 = 0.7;
/// The most by which a measured run may scale predictions up. That run may have had no priorities
/// yet, so a longer time says little about the model. Scaling down has no limit.
const MAX_CORRECTION: f64 = 1.05;
/// The number of cost limits. The highest is then over two hours.
const COST_LIMITS: u32 = 16;

/// The costs at which a tier may be cut, highest first: …, 1 s, 500 ms, 250 ms. They are far apart,
/// so that noise seldom changes which one is chosen, or which tests pass it.
fn cost_limits() -> impl Iterator<Item = Duration> {
    (0..COST_LIMITS)
        .rev()
        .map(|doublings| COSTLY * 2u32.pow(doublings))
}

/// A tier's budget, with the means to predict its time.
pub struct Budget<'a> {
    tier: &'a Tier,
    allowed: Duration,
    inventory: &'a Inventory<'a>,
    recorded_costs: &'a Costs,
    model: ScheduleModel<'a>,
    workers: usize,
    /// The factor that turns the model's time into a prediction. See [`correction`].
    correction: f64,
    was_met_when_measured: bool,
}

impl<'a> Budget<'a> {
    /// `None` for a tier without a budget, and while nothing has been measured.
    pub fn of(
        tier: &'a Tier,
        inventory: &'a Inventory<'a>,
        timings: &'a Timings,
        model_of: &dyn Fn(&Tier) -> ScheduleModel<'a>,
    ) -> Option<Self> {
        let allowed = tier.budget?;
        let workers = timings.workers_of(tier)?;
        let model = model_of(tier);
        let measured = timings.current(tier);
        let correction = match measured {
            Some(measured) => correction(measured, &model, &inventory.members(tier), workers),
            None => 1.0,
        };
        Some(Self {
            tier,
            allowed,
            inventory,
            recorded_costs: &timings.costs,
            model,
            workers,
            correction,
            was_met_when_measured: measured.is_some_and(|measured| measured.run <= allowed),
        })
    }

    /// True if no test needs to leave. A tier that was measured within its budget may use all of
    /// it, while any other has to reach [`TARGET_SHARE`].
    pub fn is_met(&self, draft: &Draft<'_>) -> bool {
        let share = if self.was_met_when_measured {
            WHOLE_BUDGET
        } else {
            TARGET_SHARE
        };
        self.fits(&draft.members(self.tier), share)
    }

    /// Marks tests out of the tier until it fits, or says why that cannot be done.
    pub fn meet(&self, draft: &mut Draft<'a>) -> Result<(), String> {
        let tier = self.tier;
        let Some(marker) = self.marker_for_slow_tests() else {
            let reason = format!(
                "`{}` does not leave out any marker that slow tests could be given",
                tier.select
            );
            return Err(self.cannot_be_met(&reason));
        };

        let ranked = RankedMembers::new(draft.members(tier), self.inventory, self.recorded_costs);
        let leaving = self.how_many_must_leave(&ranked)?;
        let reason = format!(
            "the budget of `{}` is {}",
            tier.name,
            format_time(self.allowed)
        );
        draft.mark_slow(&marker.name, ranked.costliest(leaving), &reason);
        Ok(())
    }

    /// The number of the costliest tests that must leave the tier.
    fn how_many_must_leave(&self, ranked: &RankedMembers) -> Result<usize, String> {
        let leaving = self.cut_at_a_limit(ranked)?;
        if !ranked.without_costliest(leaving).is_clear() {
            return Ok(leaving);
        }

        // That would empty the tier: its tests are so alike that no limit divides them. So keep as
        // many as fit. Of four tests of 1 s, with a budget of 2.5 s and one worker, two stay.
        let smaller_cuts = (0..leaving).collect_vec();
        let fewest = smaller_cuts
            .partition_point(|&cut| !self.fits(&ranked.without_costliest(cut), TARGET_SHARE));
        if fewest == leaving {
            return Err(self.cannot_be_met("each of its tests is over the budget by itself"));
        }
        Ok(fewest)
    }

    /// The number of tests that reach the highest cost limit at which the rest of the tier fits.
    fn cut_at_a_limit(&self, ranked: &RankedMembers) -> Result<usize, String> {
        let cuts = cost_limits().map(|limit| ranked.count_costing_at_least(limit));
        for cut in cuts.dedup() {
            if self.fits(&ranked.without_costliest(cut), TARGET_SHARE) {
                return Ok(cut);
            }
        }

        // No limit reaches the target, so settle for the budget itself.
        let all_costly = ranked.count_costing_at_least(COSTLY);
        let cheap_tests = ranked.without_costliest(all_costly);
        if self.fits(&cheap_tests, WHOLE_BUDGET) {
            return Ok(all_costly);
        }
        Err(self.cannot_be_met(&format!(
            "its {} under {} alone take about {}",
            count(cheap_tests.count_ones(..), "test"),
            format_time(COSTLY),
            format_time(self.predict(&cheap_tests))
        )))
    }

    fn cannot_be_met(&self, reason: &str) -> String {
        let allowed = format_time(self.allowed);
        let name = &self.tier.name;
        format!("the {allowed} budget of tier `{name}` cannot be met: {reason}")
    }

    /// The marker that takes a test out of the tier and says nothing about it but that it is slow.
    ///
    /// Of the markers that the tier leaves out, that is the one named `slow`, or else the first
    /// with an `over`, or else the first without `effects`. It is never one that `excuses` tests.
    fn marker_for_slow_tests(&self) -> Option<&'a Marker> {
        let markers = &self.inventory.definitions.markers;
        let left_out = markers
            .iter()
            .filter(|marker| self.tier.select.excludes(&marker.name) && !marker.excuses);
        let named_slow = left_out.clone().find(|marker| &*marker.name == "slow");
        let with_over = left_out.clone().find(|marker| marker.over.is_some());
        let without_effects = left_out.clone().find(|marker| marker.effects.is_empty());
        named_slow.or(with_over).or(without_effects)
    }

    /// The tests that are listed as slow, but that the tier has room for.
    ///
    /// This mirrors the way out: the candidates under one cost limit come back, and the limit is
    /// the highest that keeps the tier within [`RETURN_SHARE`].
    pub fn could_return(&self, draft: &Draft<'_>) -> TestSet {
        let candidates = self.would_return(draft);
        let members = draft.members(self.tier);

        let choices = cost_limits().map(|limit| {
            self.inventory
                .subset(&candidates, |test| draft.costs[test] < limit)
        });
        for returning in choices.dedup() {
            if self.fits(&(&members | &returning), RETURN_SHARE) {
                return returning;
            }
        }
        self.inventory.empty_set()
    }

    /// The tests that may be offered back, and would then join this tier, whether it has room or
    /// not.
    pub fn would_return(&self, draft: &Draft<'_>) -> TestSet {
        match self.marker_for_slow_tests() {
            Some(marker) => self.candidates_to_return(marker, &draft.costs),
            None => self.inventory.empty_set(),
        }
    }

    /// The tests in the entries of `marker` that have a known cost, well under its `over`, and that
    /// no other marker keeps out of the tier. An entry that gives a `reason` is left alone.
    fn candidates_to_return(&self, marker: &Marker, costs: &[Duration]) -> TestSet {
        let mut candidates = self.inventory.empty_set();
        for entry in marker.entries.iter().filter(|entry| entry.reason.is_none()) {
            for test in self.inventory.range_of(&entry.scope) {
                let cost = costs[test];
                let is_well_under = marker.over.is_none_or(|over| cost < over / 2);
                if !cost.is_zero() && is_well_under && self.selects_without(marker, test) {
                    candidates.insert(test);
                }
            }
        }
        candidates
    }

    /// True if the tier would select `test` if that lost `marker`.
    fn selects_without(&self, marker: &Marker, test: usize) -> bool {
        let test_markers = &self.inventory.row(test).markers;
        self.tier
            .select
            .matches(|name| *name != marker.name && test_markers.contains(name))
    }

    pub fn projection(&self, draft: &Draft<'_>) -> Projection {
        let members = draft.members(self.tier);
        Projection {
            tier: self.tier.name.clone(),
            tests: members.count_ones(..),
            seconds: self.predict(&members),
            budget: self.allowed,
            workers: self.workers,
        }
    }

    /// True if `tests` are predicted to run within `share` of the budget.
    fn fits(&self, tests: &TestSet, share: f64) -> bool {
        self.predict(tests) <= self.allowed.mul_f64(share)
    }

    fn predict(&self, tests: &TestSet) -> Duration {
        self.model
            .wall_time(tests.ones(), self.workers)
            .mul_f64(self.correction)
    }
}

/// The measured time of a tier over the modelled one. If the model gives 10 s for a run that took
/// 8 s, every prediction is scaled by 0.8.
///
/// A run of another number of tests than the tier has today corrects nothing.
fn correction(
    measured: &Measurement,
    model: &ScheduleModel<'_>,
    members: &TestSet,
    workers: usize,
) -> f64 {
    let modelled = model.wall_time(members.ones(), workers);
    if measured.tests != members.count_ones(..) || modelled.is_zero() {
        return 1.0;
    }
    measured.run.div_duration_f64(modelled).min(MAX_CORRECTION)
}

/// A tier's members, with the costly ones in the order in which they would leave.
struct RankedMembers {
    members: TestSet,
    /// The index and recorded cost of each member that reaches [`COSTLY`], costliest first.
    costly: Vec<(usize, Duration)>,
}

impl RankedMembers {
    fn new(members: TestSet, inventory: &Inventory<'_>, recorded_costs: &Costs) -> Self {
        let mut costly = Vec::new();
        for test in members.ones() {
            if let Some(&cost) = recorded_costs.tests.get(inventory.id(test))
                && cost >= COSTLY
            {
                costly.push((test, cost));
            }
        }
        costly.sort_by_key(|&(_, cost)| Reverse(cost));
        Self { members, costly }
    }

    fn count_costing_at_least(&self, limit: Duration) -> usize {
        self.costly.partition_point(|&(_, cost)| cost >= limit)
    }

    fn costliest(&self, how_many: usize) -> impl Iterator<Item = usize> {
        self.costly[..how_many].iter().map(|&(test, _)| test)
    }

    fn without_costliest(&self, how_many: usize) -> TestSet {
        let mut staying = self.members.clone();
        for test in self.costliest(how_many) {
            staying.remove(test);
        }
        staying
    }
}
