//! Takes whole runs into the ledger: their times, their costs, and new shard plans.

use std::time::Duration;

use tiers_core::{
    cost::{COLD_LABEL, DEFAULT_LABEL, Times, Timings},
    inventory::Inventory,
    shard,
};

use super::Timed;
use crate::{
    edit::{self, Edit},
    error::Result,
    nextest::config::passing_timeout,
    project::Project,
    render,
    store::{self, Stored, recent},
};

pub(super) fn record(
    project: &Project,
    inventory: &Inventory<'_>,
    stored: &mut Stored,
    label: &str,
    timed: &mut [Timed<'_>],
) -> Result<Vec<Edit>> {
    let timings = stored.timings.entry(label.to_owned()).or_default();
    let mut exact = recent::exact_times(project, label, timings);
    let mut fresh = Times::new();
    timed.iter_mut().for_each(|one| fresh.append(&mut one.times));
    drop_passing_timeouts(project, &mut fresh);
    timings.costs.absorb(&fresh, inventory);
    timings.tiers.retain(|name, _| project.definitions.tier(name).is_some());
    let mut displaced = Timings::default();
    for one in timed.iter_mut() {
        one.measurement.costly = timings.costs.costly_in(inventory, one.tier);
        let old = timings.tiers.insert(one.tier.name.clone(), one.measurement.clone());
        // `no-headroom` goes by it, and a warm run says nothing about that.
        let cold = old.filter(|old| old.was_cold() && !one.measurement.was_cold());
        displaced.tiers.extend(cold.map(|cold| (one.tier.name.clone(), cold)));
    }
    exact.append(&mut fresh);

    // The times go first: they took long, and the user may have edited a generated file meanwhile.
    let mut edits = Vec::from_iter(store::timings_edit(project, label, timings)?);
    if label != COLD_LABEL && !displaced.tiers.is_empty() {
        let cold = stored.timings.remove(COLD_LABEL).unwrap_or_default().merged(displaced);
        edits.extend(store::timings_edit(project, COLD_LABEL, &cold)?);
        stored.timings.insert(COLD_LABEL.to_owned(), cold);
    }
    edit::apply(&project.root, &edits)?;
    recent::save_exact_times(project, label, &stored.timings[label], &exact)?;

    let recorded = project.recorded(&stored.ledger);
    if label == DEFAULT_LABEL {
        replan(project, &recorded, stored, exact);
    }
    let rendered = render::edits(project, &recorded, stored)
        .and_then(|rendered| edit::apply(&project.root, &rendered).map(|()| rendered));
    let help = format!("the times are recorded; `{} render` does the rest", project.program);
    edits.extend(rendered.map_err(|error| error.help(help))?);
    Ok(edits)
}

/// A test that was stopped and called a pass shows the limit as its time, which is not its cost.
fn drop_passing_timeouts(project: &Project, times: &mut Times) {
    let theirs =
        project.nextest.profile_names().into_iter().map(|name| project.nextest.profile(name));
    let theirs: Vec<_> = theirs
        .flat_map(|profile| profile.overrides.into_iter().chain([profile.settings]))
        .collect();
    let ours = project
        .definitions
        .tiers
        .iter()
        .map(|tier| &tier.nextest)
        .chain(project.definitions.markers.iter().map(|marker| &marker.nextest));
    let limits: Vec<Duration> = theirs.iter().chain(ours).filter_map(passing_timeout).collect();
    times.retain(|_, time| {
        !limits.iter().any(|limit| {
            time.checked_sub(*limit).is_some_and(|over| over < Duration::from_millis(100))
        })
    });
}

fn replan(project: &Project, inventory: &Inventory<'_>, stored: &mut Stored, exact: Times) {
    let recorded = &stored.timings[DEFAULT_LABEL].costs;
    let costs = recorded.sharpened(exact).per_test(inventory);
    for tier in &project.definitions.tiers {
        let Some(sharding) = tier.shards else { continue };
        let model = render::model(project, inventory, tier, recorded, &costs);
        let fresh = shard::plan(inventory, tier, sharding, &model);
        let members = inventory.tier_anywhere(tier);
        let old = stored.plans.get(&tier.name).filter(|old| old.fits(tier));
        if old.is_none_or(|old| fresh.is_clearly_better_than(old, inventory, &members, &model)) {
            stored.plans.insert(tier.name.clone(), fresh);
        }
    }
}
