//! The Markdown table of tiers for the user's docs.

use super::recipes::UserJustfile;
use crate::{
    config::Tier, cost::Timings, inventory::Inventory, plan::build_targets, util::text::format_time,
};

const HEADER: &str = "\
| Tier | Command | Selection | Tests | Budget | Time | Date |
|---|---|---|--:|--:|--:|---|
";

/// The text of our block in the docs. `justfile` is `None` if we generate no recipes.
pub fn block(
    inventory: &Inventory<'_>,
    timings: &Timings,
    justfile: Option<&UserJustfile>,
) -> String {
    let mut text = format!("\n{HEADER}");
    for tier in &inventory.definitions.tiers {
        text += &row(inventory, tier, timings, justfile);
    }
    text + "\n"
}

/// Names, selections and flags are all checked to be plain words, so nothing here needs escaping.
fn row(
    inventory: &Inventory<'_>,
    tier: &Tier,
    timings: &Timings,
    justfile: Option<&UserJustfile>,
) -> String {
    let command = if justfile.is_some_and(|justfile| justfile.gets_recipe_for(tier)) {
        format!("just {}", tier.recipe())
    } else {
        tier.command(
            &tier.profile,
            &build_targets::flags_for_recipes(inventory, tier),
        )
    };
    let budget = tier.budget.map_or("-".to_owned(), format_time);

    let mut tests = "-".to_owned();
    let mut time = "not measured".to_owned();
    let mut date = "-".to_owned();
    if let Some(measurement) = timings.current(tier) {
        tests = measurement.tests.to_string();
        time = format_time(measurement.run);
        date = measurement.date.date_naive().to_string();
    }
    if inventory.definitions.settings.live_counts {
        tests = inventory
            .members_on_any_platform(tier)
            .count_ones(..)
            .to_string();
    }

    let Tier { name, select, .. } = tier;
    format!("| {name} | `{command}` | `{select}` | {tests} | {budget} | {time} | {date} |\n")
}
