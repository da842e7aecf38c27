mod find;
mod sections;

use std::collections::BTreeMap;

use serde::Serialize;
use tiers_core::{
    check::audit::Observation,
    config::{Marker, Tier},
    cost::{COSTLY, DEFAULT_LABEL},
    id::{MarkerName, TestId, TierName},
    inventory::Inventory,
    ledger::TestState,
    plan::{overrides, tier_planner::ShardPlans},
    util::text::format_time,
};

use super::options::InventoryArgs;
use crate::{
    error::Result,
    formats::config::Config,
    output::Outcome,
    session::{invocation::Invocation, recent},
};

/// Say why a test has its markers, which tiers and shards follow, and what it costs
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  explain 'engine index::rebuilds'\n  explain rebuilds")]
pub struct Args {
    /// A test id, a test name, or any part of one that no other test has
    #[arg(value_name = "TEST", required = true, num_args = 1..)]
    words: Vec<String>,
    #[command(flatten)]
    source: InventoryArgs,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Explanation {
    test: TestId,
    state: String,
    /// Each marker with the selectors that gave it.
    markers: BTreeMap<MarkerName, Vec<String>>,
    tiers: Vec<TierName>,
    /// The profile of its shard, in each sharded tier.
    shards: BTreeMap<TierName, String>,
    /// Each tier that does not run it, with the reason.
    left_out_of: BTreeMap<TierName, String>,
    nextest: BTreeMap<String, Setting>,
    seconds: Option<f64>,
    observed: Option<Observation>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Setting {
    value: serde_json::Value,
    from: String,
    beats: Vec<String>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.open()?;
    let (contents, inventory) = args.source.read(&project)?;
    let test = find::find(&inventory, &args.words.join(" "))?;
    let (id, timings) = (inventory.id(test), contents.default_timings());
    let costs = recent::best_costs(&project.paths, DEFAULT_LABEL, timings);
    let plans = project
        .config
        .planner(&inventory, &contents.default_timings().costs)
        .shard_plans(&contents.plans);
    let explanation = Explanation {
        seconds: costs.tests.get(id).map(|cost| cost.as_secs_f64()),
        observed: recent::audit(&project.paths).and_then(|mut audit| audit.tests.remove(id)),
        ..explain(&project.config, &inventory, &plans, test)
    };
    let cost = match costs.tests.get(id) {
        Some(cost) => format_time(*cost),
        None if costs.cheap.contains_key(&id.binary) => {
            format!(
                "under {}, or new since it was measured",
                format_time(COSTLY)
            )
        }
        None => "not measured".to_owned(),
    };
    Ok(Outcome::new(
        sections::describe(&explanation, &cost),
        explanation,
    ))
}

fn explain(
    config: &Config,
    inventory: &Inventory<'_>,
    plans: &ShardPlans,
    test: usize,
) -> Explanation {
    let (id, row, definitions) = (inventory.id(test), inventory.row(test), &config.definitions);
    let reason = |tier: &Tier| Some((tier.name.clone(), why_not(inventory, tier, test)?));
    let left_out_of: BTreeMap<_, _> = definitions.tiers.iter().filter_map(reason).collect();
    let tiers = definitions
        .tiers
        .iter()
        .filter(|tier| !left_out_of.contains_key(&tier.name));
    let shard = |tier: &Tier| {
        let shard = plans.get(&tier.name)?.shard_of(id);
        Some((
            tier.name.clone(),
            tier.shard_profiles().into_iter().nth(shard)?,
        ))
    };
    let carried = definitions
        .markers
        .iter()
        .filter(|marker| row.markers.contains(&marker.name));
    Explanation {
        test: id.clone(),
        state: row.presence.to_string(),
        markers: carried
            .map(|marker| (marker.name.clone(), reasons(inventory, marker, test)))
            .collect(),
        tiers: tiers.clone().map(|tier| tier.name.clone()).collect(),
        shards: tiers.filter_map(shard).collect(),
        left_out_of,
        nextest: settings(config, inventory, test),
        seconds: None,
        observed: None,
    }
}

/// The selectors that give `test` the marker, and where they do if that is not everywhere.
fn reasons(inventory: &Inventory<'_>, marker: &Marker, test: usize) -> Vec<String> {
    let sites = inventory.row(test).marked_only_on.get(&marker.name);
    let mut reasons = inventory.selectors(marker, test);
    reasons.extend(sites.map(|sites| sites.to_string().trim_start().to_owned()));
    reasons
}

/// Why `tier` does not run `test` here; `None` if it does.
fn why_not(inventory: &Inventory<'_>, tier: &Tier, test: usize) -> Option<String> {
    let row = inventory.row(test);
    if !tier
        .select
        .matches(|marker| row.has_marker(marker, &inventory.platform, &tier.build_name))
    {
        return Some(format!("it does not match `{}`", tier.select));
    }
    let reason = match row.presence.state_on(&inventory.platform, &tier.build_name) {
        TestState::NotBuilt => "the tier's build does not have it here",
        TestState::Ignored if !tier.run_ignored.runs(true) => "it is ignored",
        TestState::Runs if !tier.run_ignored.runs(false) => "the tier runs only ignored tests",
        _ if !inventory.passes_default_filter(test) => {
            "your default filter for this platform leaves it out"
        }
        _ => return None,
    };
    Some(reason.to_owned())
}

fn settings(config: &Config, inventory: &Inventory<'_>, test: usize) -> BTreeMap<String, Setting> {
    let mut settings = BTreeMap::new();
    for (key, setting) in overrides::effective_settings(inventory, &config.nextest, test) {
        let beats = setting.overridden.iter().map(ToString::to_string).collect();
        settings.insert(
            key,
            Setting {
                value: setting.value,
                from: setting.source.to_string(),
                beats,
            },
        );
    }
    settings
}
