//! The generated files. They follow from the definitions, the ledger, cargo's metadata and the
//! user's own config: no build, no clock and nothing of this machine goes into them.

pub mod demands;
pub mod profile;
mod recipe_checks;
pub mod recipes;
pub mod renderer;
mod table;
pub mod toml;

use std::time::Duration;

use profile::Profile;
use recipes::Justfile;
use renderer::Renderer;
use tiers_core::{
    config::Tier,
    cost::Costs,
    inventory::Inventory,
    plan::{schedule::ScheduleModel, shard},
};

use crate::{
    error::{Error, Result},
    formats::{
        ledger,
        ledger::{LedgerContents, Plans},
        nextest_config,
    },
    session::project::Project,
    sys::{edit::Edit, files::WRITTEN_BY_HAND},
};

/// What must change for every generated file to be current.
pub fn edits(
    project: &Project,
    inventory: &Inventory<'_>,
    contents: &LedgerContents,
) -> Result<Vec<Edit>> {
    let (timings, plans) = (
        contents.default_timings(),
        current_plans(project, inventory, contents),
    );
    let config = config_edit(
        project,
        &Renderer::new(project, inventory, &timings.costs),
        &plans,
    )?;
    let justfile = Justfile::read(project)?;
    let blocks = [
        config,
        justfile
            .as_ref()
            .map_or(Ok(None), |justfile| justfile.edit(inventory))?,
        table::edit(project, inventory, timings, justfile.as_ref())?,
    ];
    Ok(ledger::plan_edits(project, &plans)?
        .into_iter()
        .chain(blocks.into_iter().flatten())
        .collect())
}

/// We must be able to read again what we write.
fn config_edit(project: &Project, renderer: &Renderer<'_>, plans: &Plans) -> Result<Option<Edit>> {
    check_size(renderer.least_bytes())?;
    let body = renderer
        .all(plans)
        .iter()
        .map(Profile::to_toml)
        .collect::<String>()
        + "\n";
    let edit = project.nextest.file.edit(&body)?;
    if let Some(text) = edit.as_ref().and_then(|edit| edit.after.as_deref()) {
        check_size(text.len())?;
        // Both parts are valid TOML, but `profile = { … }` is closed to further profiles.
        toml_edit::Document::parse(text).map_err(|error| {
            Error::new(format!(
                "{} cannot take more profiles: {}",
                nextest_config::PATH,
                error.message()
            ))
            .help("write each of yours under a `[profile.NAME]` header".to_owned())
        })?;
    }
    Ok(edit)
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes as u64 <= WRITTEN_BY_HAND {
        return Ok(());
    }
    let message = format!(
        "{} would be over the limit of {} MiB",
        nextest_config::PATH,
        WRITTEN_BY_HAND >> 20
    );
    let help = "every profile repeats the ids that it lists; use `filter` or `modules` for most";
    Err(Error::new(message).help(help.to_owned()))
}

/// The stored plans, with a new one for each sharded tier that has been redefined or has none.
pub fn current_plans(
    project: &Project,
    inventory: &Inventory<'_>,
    contents: &LedgerContents,
) -> Plans {
    let recorded = &contents.default_timings().costs;
    let plan = |tier: &Tier| {
        let sharding = tier.shards?;
        let kept = contents
            .plans
            .get(&tier.name)
            .filter(|plan| plan.fits(tier))
            .cloned();
        let fresh = || {
            shard::plan(
                inventory,
                tier,
                sharding,
                &model(
                    project,
                    inventory,
                    tier,
                    recorded,
                    &recorded.per_test(inventory),
                ),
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
) -> ScheduleModel<'a> {
    let priorities = demands::priorities(
        project,
        inventory,
        &inventory.members_on_any_platform(tier),
        recorded,
    );
    ScheduleModel::new(
        inventory,
        costs,
        demands::demands(project, inventory, tier),
        &priorities,
    )
}
