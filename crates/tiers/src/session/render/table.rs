//! The tier table in the user's docs.

use tiers_core::{
    config::Tier, cost::Timings, inventory::Inventory, plan::build_targets, util::text::format_time,
};

use super::recipes::Justfile;
use crate::{
    error::Result,
    formats::fence::{Fence, Fenced},
    session::project::Project,
    sys::edit::Edit,
};

pub fn edit(
    project: &Project,
    inventory: &Inventory<'_>,
    timings: &Timings,
    justfile: Option<&Justfile>,
) -> Result<Option<Edit>> {
    let settings = &project.definitions.settings;
    let Some(path) = &settings.docs else {
        return Ok(None);
    };
    let recipes = justfile
        .map(|justfile| justfile.generated(project))
        .unwrap_or_default();
    // Names, expressions and flags are all plain words, so nothing here needs escaping.
    let row = |tier: &Tier| {
        let recipe = recipes
            .get(&tier.recipe())
            .map(|name| format!("just {name}"));
        let command = recipe.unwrap_or_else(|| {
            tier.command(
                &tier.profile,
                &build_targets::flags_for_recipes(inventory, tier),
            )
        });
        let measured = timings.current(tier);
        let tests = if settings.live_counts {
            Some(inventory.members_on_any_platform(tier).count_ones(..))
        } else {
            measured.map(|measured| measured.tests)
        };
        let figures = [
            tests.map(|tests| tests.to_string()),
            tier.budget.map(format_time),
            Some(measured.map_or("not measured".to_owned(), |measured| {
                format_time(measured.run)
            })),
            measured.map(|measured| measured.date.date_naive().to_string()),
        ];
        format!(
            "| {} | `{command}` | `{}` | {} |\n",
            tier.name,
            tier.select,
            figures
                .map(|cell| cell.unwrap_or("-".to_owned()))
                .join(" | ")
        )
    };
    let header = "| Tier | Command | Selection | Tests | Budget | Time | Date |\n|---|---|---|--:|--:|--:|---|\n";
    let rows: String = project.definitions.tiers.iter().map(row).collect();
    Fenced::read(&project.root, path, Fence::MARKDOWN)?.edit(&format!("\n{header}{rows}\n"))
}
