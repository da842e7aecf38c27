use std::collections::BTreeMap;

use serde::Serialize;
use tiers_core::{
    cost::{COSTLY, DEFAULT_LABEL},
    definitions::Tier,
    effects::Observation,
    id::{MarkerName, TestId, TierName},
    inventory::Inventory,
    ledger::State,
    text::{join, list_or, nearest, time},
};

use super::InventoryArgs;
use crate::{
    error::{Error, Result},
    output::{Document, Outcome},
    project::{Invocation, Project},
    render::{self, demands, toml},
    store::{Plans, Stored, recent},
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
#[serde(rename_all = "kebab-case")]
struct Explanation {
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
struct Setting {
    value: serde_json::Value,
    from: String,
    beats: Vec<String>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.project()?;
    let stored = Stored::read(&project)?;
    let inventory = args.source.inventory(&project, &stored.ledger)?;
    let test = find(&inventory, &args.words.join(" "))?;
    let (id, timings) = (inventory.id(test), stored.default_timings());
    let costs =
        recent::sharpened(&timings.costs, recent::exact_times(&project, DEFAULT_LABEL, timings));
    let plans = render::current_plans(&project, &inventory, &timings.costs, &stored.plans);
    let explanation = Explanation {
        seconds: costs.tests.get(id).map(|cost| cost.as_secs_f64()),
        observed: recent::audit(&project).and_then(|mut audit| audit.tests.remove(id)),
        ..explain(&project, &inventory, &plans, test)
    };
    let cost = match costs.tests.get(id) {
        Some(cost) => time(*cost),
        None if costs.cheap.contains_key(&id.binary) => {
            format!("under {}, or new since it was measured", time(COSTLY))
        }
        None => "not measured".to_owned(),
    };
    Ok(Outcome::new(describe(&explanation, &cost), explanation))
}

fn find(inventory: &Inventory<'_>, wanted: &str) -> Result<usize> {
    let ids: Vec<String> = inventory.ledger.tests.iter().map(|(id, _)| id.to_string()).collect();
    let ways: [&dyn Fn(usize) -> bool; 4] = [
        &|test| ids[test] == wanted,
        &|test| *inventory.id(test).name == *wanted,
        &|test| inventory.id(test).leaf() == wanted,
        &|test| ids[test].contains(wanted),
    ];
    let found = ways
        .iter()
        .map(|matches| (0..ids.len()).filter(|&test| matches(test)).collect::<Vec<_>>())
        .find(|found| !found.is_empty());
    match found.as_deref() {
        Some([test]) => Ok(*test),
        Some(several) => Err(Error::new(format!("`{wanted}` could be {} tests", several.len()))
            .details(several.iter().map(|&test| &ids[test]))),
        None => {
            let leaves = inventory.ledger.tests.iter().flat_map(|(id, _)| [id.leaf(), &id.name]);
            let near = nearest(wanted, ids.iter().map(String::as_str).chain(leaves));
            Err(Error::new(format!("no test is called `{wanted}`"))
                .help(near.map(|near| format!("did you mean `{near}`?"))))
        }
    }
}

fn explain(
    project: &Project,
    inventory: &Inventory<'_>,
    plans: &Plans,
    test: usize,
) -> Explanation {
    let (id, row, definitions) = (inventory.id(test), inventory.row(test), &project.definitions);
    let why_not = |tier: &Tier| match row.presence.at(&inventory.platform, &tier.build_name) {
        _ if !tier.select.matches(&row.markers) => {
            Some(format!("it does not match `{}`", tier.select))
        }
        State::NotBuilt => Some("the tier's build does not have it here".to_owned()),
        State::Ignored if !tier.run_ignored.runs(true) => Some("it is ignored".to_owned()),
        State::Runs if !tier.run_ignored.runs(false) => {
            Some("the tier runs only ignored tests".to_owned())
        }
        _ => (!inventory.is_runnable(test))
            .then(|| "your default filter for this platform leaves it out".to_owned()),
    };
    let own_tiers = || definitions.tiers.iter().filter(|tier| why_not(tier).is_none());
    let mut nextest: BTreeMap<String, Setting> = BTreeMap::new();
    for rule in demands::rules(project, inventory, &["default"], &inventory.platform)
        .into_iter()
        .filter(|rule| rule.tests.contains(test))
    {
        for (key, value) in rule.settings {
            let first = Setting { value, from: rule.owner.clone(), beats: Vec::new() };
            nextest
                .entry(key)
                .and_modify(|winner| winner.beats.push(rule.owner.clone()))
                .or_insert(first);
        }
    }
    let carried = definitions.markers.iter().filter(|marker| row.markers.contains(&marker.name));
    Explanation {
        test: id.clone(),
        state: row.presence.to_string(),
        markers: carried
            .map(|marker| (marker.name.clone(), inventory.selectors(marker, test)))
            .collect(),
        tiers: own_tiers().map(|tier| tier.name.clone()).collect(),
        shards: own_tiers()
            .filter_map(|tier| {
                Some((
                    tier.name.clone(),
                    tier.shard_profiles().into_iter().nth(plans.get(&tier.name)?.shard_of(id))?,
                ))
            })
            .collect(),
        left_out_of: definitions
            .tiers
            .iter()
            .filter_map(|tier| Some((tier.name.clone(), why_not(tier)?)))
            .collect(),
        nextest,
        seconds: None,
        observed: None,
    }
}

fn describe(explanation: &Explanation, cost: &str) -> Document {
    let mut document = Document::default();
    document.heading(&explanation.test).line(format!("Cost: {cost}"));
    if explanation.state != State::Runs.to_string() {
        document.line(format!("State: {}", explanation.state));
    }
    let mut section = |title: &str, lines: Vec<String>| {
        document
            .line(format!("{title}:{}", if lines.is_empty() { " none" } else { "" }))
            .names(lines, 30);
    };
    section(
        "Markers",
        explanation
            .markers
            .iter()
            .map(|(marker, selectors)| format!("{marker}: {}", selectors.join("; ")))
            .collect(),
    );
    let tier = |name: &TierName| {
        explanation
            .shards
            .get(name)
            .map_or(name.to_string(), |shard| format!("{name}, in shard {shard}"))
    };
    section("Tiers", explanation.tiers.iter().map(tier).collect());
    if !explanation.left_out_of.is_empty() {
        section(
            "Left out of",
            explanation.left_out_of.iter().map(|(tier, why)| format!("{tier}: {why}")).collect(),
        );
    }
    let setting = |(key, setting): (&String, &Setting)| {
        let beaten = if setting.beats.is_empty() {
            String::new()
        } else {
            format!(", which wins over {}", join(&setting.beats, " and "))
        };
        format!("{key} = {} from {}{beaten}", toml::value(&setting.value), setting.from)
    };
    if !explanation.nextest.is_empty() {
        section("nextest settings", explanation.nextest.iter().map(setting).collect());
    }
    match &explanation.observed {
        Some(seen) if seen.opted_out => {
            section("Effects", vec!["not observed: a marker has `observe = false`".to_owned()])
        }
        Some(seen) => {
            section(
                "Effects in the last audit",
                seen.effects.iter().map(ToString::to_string).collect(),
            );
            document.line(format!("Blind spots: {}", list_or(&seen.blind_spots, "none")));
            document.line(format!(
                "CPU time: {}; peak memory: {} MiB",
                time(seen.cpu),
                seen.peak_memory_kib.div_ceil(1024)
            ));
        }
        None => {}
    }
    document
}
