//! The generated files. They follow from the definitions, the ledger, cargo's metadata and the
//! user's own config: no build, no clock and nothing of this machine goes into them.

pub mod demands;
mod profile;
pub mod recipes;
pub mod renderer;
pub mod run_config;
mod table;
pub mod toml;

use std::time::Duration;

use profile::Profile;
use recipes::Justfile;
use renderer::Renderer;
use tiers_core::{cost::Costs, definitions::Tier, inventory::Inventory, schedule::Model, shard};

use crate::{
    edit::Edit,
    error::{Error, Result},
    nextest::config,
    project::Project,
    store::{self, Plans, Stored},
};

/// What must change for every generated file to be current.
pub fn edits(project: &Project, inventory: &Inventory<'_>, stored: &Stored) -> Result<Vec<Edit>> {
    let (timings, plans) = (stored.default_timings(), current_plans(project, inventory, stored));
    let profiles = Renderer::new(project, inventory, &timings.costs).all(&plans);
    let body = profiles.iter().map(Profile::to_toml).collect::<String>() + "\n";
    let justfile = Justfile::read(project)?;
    let config = project.nextest.file.edit(&body);
    if let Some(text) = config.as_ref().and_then(|edit| edit.after.as_deref()) {
        check_joins(text)?;
    }
    let blocks = [
        config,
        justfile.as_ref().and_then(|justfile| justfile.edit(inventory)),
        table::edit(project, inventory, timings, justfile.as_ref())?,
    ];
    Ok(store::plan_edits(project, &plans)?
        .into_iter()
        .chain(blocks.into_iter().flatten())
        .collect())
}

/// Both parts are valid TOML, but `profile = { … }` is closed to further profiles.
fn check_joins(text: &str) -> Result<()> {
    toml_edit::Document::parse(text).map(drop).map_err(|error| {
        Error::new(format!("{} cannot take more profiles: {}", config::PATH, error.message()))
            .help("write each of yours under a `[profile.NAME]` header".to_owned())
    })
}

/// The stored plans, with a new one for each sharded tier that has been redefined or has none.
pub fn current_plans(project: &Project, inventory: &Inventory<'_>, stored: &Stored) -> Plans {
    let recorded = &stored.default_timings().costs;
    let plan = |tier: &Tier| {
        let sharding = tier.shards?;
        let kept = stored.plans.get(&tier.name).filter(|plan| plan.fits(tier)).cloned();
        let fresh = || {
            shard::plan(
                inventory,
                tier,
                sharding,
                &model(project, inventory, tier, recorded, &recorded.per_test(inventory)),
            )
        };
        Some((tier.name.clone(), kept.unwrap_or_else(fresh)))
    };
    project.definitions.tiers.iter().filter_map(plan).collect()
}

/// How nextest runs `tier` as rendered from the `recorded` costs, if its tests take `costs`.
pub fn model<'a>(
    project: &Project,
    inventory: &Inventory<'_>,
    tier: &Tier,
    recorded: &Costs,
    costs: &'a [Duration],
) -> Model<'a> {
    let priorities =
        demands::priorities(project, inventory, &inventory.tier_anywhere(tier), recorded);
    Model::new(inventory, costs, demands::demands(project, inventory, tier), &priorities)
}
