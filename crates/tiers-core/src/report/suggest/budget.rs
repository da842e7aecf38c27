//! Which tests must leave a tier for it to meet its budget, and which could come back.

use std::{cmp::Reverse, time::Duration};

use super::{Projection, draft::Draft};
use crate::{
    TestSet,
    config::{Marker, Tier},
    cost::{COSTLY, Costs, Timings},
    id::TestId,
    inventory::Inventory,
    plan::schedule::ScheduleModel,
    util::text::{count, format_time},
};

/// A tier is planned to this share of its budget, so that the next run fits as well.
const FILL: f64 = 0.9;
/// A test is offered back only if the tier would stay under this share.
const RETURN_FILL: f64 = 0.7;
/// The measured run may have had no priorities yet, so it can only show that the model is too slow
/// or, by this little, too fast.
const MAX_CORRECTION: f64 = 1.05;

/// The costs at which a tier may be cut, highest first. They are far apart, so that noise seldom
/// changes which one is chosen, or which tests pass it.
fn limits() -> impl Iterator<Item = Duration> {
    (0..16).rev().map(|doublings| COSTLY * (1 << doublings))
}

/// A tier's budget, with the means to predict its time.
pub struct Budget<'a> {
    tier: &'a Tier,
    allowed: Duration,
    inventory: &'a Inventory<'a>,
    recorded: &'a Costs,
    model: ScheduleModel<'a>,
    workers: usize,
    /// How far the model is off for the run that was measured.
    correction: f64,
    was_met: bool,
}

impl<'a> Budget<'a> {
    /// `None` for a tier without a budget, and while nothing has been measured.
    pub fn of(
        tier: &'a Tier,
        inventory: &'a Inventory<'a>,
        timings: &'a Timings,
        model_of: &dyn Fn(&Tier) -> ScheduleModel<'a>,
    ) -> Option<Self> {
        let (allowed, workers) = (tier.budget?, timings.workers_of(tier)?);
        let (model, members, measured) = (
            model_of(tier),
            inventory.members(tier),
            timings.current(tier),
        );
        let modelled = model.wall_time(members.ones(), workers);
        let correction = measured
            .filter(|measured| measured.tests == members.count_ones(..) && !modelled.is_zero())
            .map_or(1.0, |measured| {
                measured.run.div_duration_f64(modelled).min(MAX_CORRECTION)
            });
        let was_met = measured.is_some_and(|measured| measured.run <= allowed);
        let recorded = &timings.costs;
        Some(Self {
            tier,
            allowed,
            inventory,
            recorded,
            model,
            workers,
            correction,
            was_met,
        })
    }

    fn predict(&self, tests: &TestSet) -> Duration {
        self.model
            .wall_time(tests.ones(), self.workers)
            .mul_f64(self.correction)
    }

    fn fits(&self, tests: &TestSet, share: f64) -> bool {
        self.predict(tests) <= self.allowed.mul_f64(share)
    }

    pub fn is_met(&self, draft: &Draft<'_>) -> bool {
        self.fits(
            &draft.members(self.tier),
            if self.was_met { 1.0 } else { FILL },
        )
    }

    /// The marker that takes a test out of the tier and claims nothing about it but its cost.
    fn exit_marker(&self) -> Option<&'a Marker> {
        let markers = self.inventory.definitions.markers.iter();
        let fitting =
            markers.filter(|marker| self.tier.select.excludes(&marker.name) && !marker.excuses);
        let for_cost = fitting.filter(|marker| {
            *marker.name == *"slow" || marker.over.is_some() || marker.effects.is_empty()
        });
        for_cost.min_by_key(|marker| (*marker.name != *"slow", marker.over.is_none()))
    }

    /// Marks tests out of the tier until it fits, or says why that cannot be done.
    pub fn meet(&self, draft: &mut Draft<'a>) -> Result<(), String> {
        let (Tier { name, select, .. }, allowed) = (self.tier, format_time(self.allowed));
        let cannot = |why| format!("the {allowed} budget of tier `{name}` cannot be met: {why}");
        let marker = self
            .exit_marker()
            .ok_or_else(|| cannot(format!("`{select}` leaves out no marker for slow tests")))?;
        let leaving = self.leaving(&draft.members(self.tier)).map_err(cannot)?;
        draft.mark_slow(marker, leaving, &format!("`{name}` has {allowed}"));
        Ok(())
    }

    fn own_cost(&self, test: usize) -> Duration {
        self.recorded
            .tests
            .get(self.inventory.id(test))
            .copied()
            .unwrap_or_default()
    }

    fn leaving(&self, members: &TestSet) -> Result<Vec<usize>, String> {
        let mut costly: Vec<(usize, Duration)> = members
            .ones()
            .map(|test| (test, self.own_cost(test)))
            .collect();
        costly.retain(|(_, cost)| *cost >= COSTLY);
        costly.sort_by_key(|(_, cost)| Reverse(*cost));
        let costliest = |gone: usize| costly[..gone].iter().map(|(test, _)| *test);
        let staying = |gone| {
            let mut staying = members.clone();
            costliest(gone).for_each(|test| staying.remove(test));
            staying
        };
        let mut cuts: Vec<usize> = limits()
            .map(|limit| costly.partition_point(|(_, cost)| *cost >= limit))
            .collect();
        cuts.dedup();
        let cheap = staying(costly.len());
        let gone = cuts
            .into_iter()
            .find(|&gone| self.fits(&staying(gone), FILL));
        let gone = gone
            .or(self.fits(&cheap, 1.0).then_some(costly.len()))
            .ok_or_else(|| {
                let (tests, floor) = (count(cheap.count_ones(..), "test"), self.predict(&cheap));
                format!(
                    "its {tests} under {} alone take about {}",
                    format_time(COSTLY),
                    format_time(floor)
                )
            })?;
        if !staying(gone).is_clear() {
            return Ok(costliest(gone).collect());
        }
        // The tests are all alike, so no limit divides them: keep as many as fit.
        match Vec::from_iter(0..gone).partition_point(|&gone| !self.fits(&staying(gone), FILL)) {
            all if all == gone => Err("none of its tests fits by itself".to_owned()),
            fewer => Ok(costliest(fewer).collect()),
        }
    }

    /// Listed tests that the tier has room for, but not those whose entry gives a reason.
    pub fn could_return(&self, draft: &Draft<'_>) -> Vec<TestId> {
        let Some(marker) = self.exit_marker() else {
            return Vec::new();
        };
        let (inventory, costs) = (self.inventory, &draft.costs);
        let would_return = |&test: &usize| {
            let mut others = inventory.row(test).markers.clone();
            others.retain(|name| *name != marker.name);
            !costs[test].is_zero()
                && marker.over.is_none_or(|over| costs[test] < over / 2)
                && self.tier.select.matches(|marker| others.contains(marker))
        };
        let entries = marker.entries.iter().filter(|entry| entry.reason.is_none());
        let listed = entries.flat_map(|entry| inventory.range_of(&entry.scope));
        let candidates = inventory.set_of(listed.filter(would_return));
        let mut choices: Vec<TestSet> = limits()
            .map(|limit| inventory.subset(&candidates, |test| costs[test] < limit))
            .collect();
        choices.dedup();
        let members = draft.members(self.tier);
        let returning = choices
            .iter()
            .find(|&tests| self.fits(&(tests | &members), RETURN_FILL));
        returning
            .map(|tests| inventory.ids(tests))
            .unwrap_or_default()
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
}
