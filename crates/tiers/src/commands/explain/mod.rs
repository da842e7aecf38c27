//! `explain` says all that is known about one test.
//!
//! 1. It lists today's tests with nextest, or takes the ledger's with `--recorded`.
//! 2. It finds the test that the user means, in `find`. If that is only in the source, it says why
//!    it is not built, and is done.
//! 3. It works out why the test has each marker, which tiers and shards run it, why the other tiers
//!    do not, and which nextest settings apply to it.
//! 4. It adds the test's cost, and what the last audit saw it do.
//! 5. It prints that, as laid out in `sections`.

mod find;
mod sections;

use std::collections::BTreeMap;

use serde::Serialize;
use tiers_core::{
    check::audit::Observation,
    config::Tier,
    cost::{COSTLY, Costs, DEFAULT_LABEL},
    id::{MarkerName, TestId, TierName},
    inventory::{
        Inventory,
        source::{
            advice,
            unbuilt::{self, UnbuiltTest},
        },
    },
    ledger::TestState,
    plan::{overrides, tier_planner::ShardPlans},
    util::{expr::Expr, text::format_time},
};

use super::options::InventoryArgs;
use crate::{
    error::Result,
    formats::config::Config,
    output::Outcome,
    session::{invocation::Invocation, recent, source},
};

/// Show why a test has its markers and tiers, and how long it takes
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
    /// Whether the test runs, is ignored or is not built, and where that differs.
    state: String,
    /// Each marker that the test has, with the selectors that match it.
    markers: BTreeMap<MarkerName, Vec<String>>,
    /// The tiers that run the test on this platform.
    tiers: Vec<TierName>,
    /// For each of those tiers that has shards, the profile of the shard that runs the test.
    shards: BTreeMap<TierName, String>,
    /// Each tier that does not run the test, with the reason.
    left_out_of: BTreeMap<TierName, String>,
    /// The nextest settings that apply to the test, by key.
    nextest: BTreeMap<String, Setting>,
    /// The test's measured time, if it has one of its own. A cheap test may not.
    seconds: Option<f64>,
    /// What the last audit saw the test do.
    observed: Option<Observation>,
    /// The text of the test's `#[ignore = "…"]`.
    ignore_reason: Option<String>,
    /// Set if the test is in the source, but no tier builds it.
    not_built: Option<NotBuilt>,
}

impl Explanation {
    fn new(test: &TestId, state: String) -> Self {
        Self {
            test: test.clone(),
            state,
            markers: BTreeMap::new(),
            tiers: Vec::new(),
            shards: BTreeMap::new(),
            left_out_of: BTreeMap::new(),
            nextest: BTreeMap::new(),
            seconds: None,
            observed: None,
            ignore_reason: None,
            not_built: None,
        }
    }
}

/// Why no tier builds a test.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct NotBuilt {
    /// The file that has the test, relative to the workspace root.
    file: String,
    cause: String,
    /// The `cfg` that does not hold, if that is the cause.
    condition: Option<String>,
    /// What would build it.
    fix: String,
    /// The reason that `[unbuilt]` gives for it.
    excuse: Option<String>,
}

/// The value that one nextest setting has for the test.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Setting {
    value: serde_json::Value,
    /// Where the value is set.
    from: String,
    /// The other places that set this key for the test, and are overridden.
    beats: Vec<String>,
}

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let project = invocation.open()?;
    let (ledger_contents, inventory) = args.source.read(&project)?;
    let source = source::tests(&project);
    let unbuilt = unbuilt::find(&inventory, &source);

    let listed = inventory.ledger.tests.iter().map(|(id, _)| id);
    let ids: Vec<&TestId> = listed.chain(unbuilt.iter().map(|test| &test.id)).collect();
    let test = find::find_test(&ids, inventory.len(), &args.words.join(" "))?;
    if let Some(index) = test.checked_sub(inventory.len()) {
        return Ok(explain_unbuilt(&project.config, &unbuilt[index]));
    }
    let id = inventory.id(test);

    let timings = ledger_contents.default_timings();
    let plans = project
        .config
        .planner(&inventory, &timings.costs)
        .shard_plans(&ledger_contents.plans);
    let mut explanation = explain(&project.config, &inventory, &plans, test);

    let mut in_source = source.in_targets.iter().filter(|test| test.id == *id);
    explanation.ignore_reason = in_source.find_map(|test| test.ignore_reason.clone());

    let costs = recent::best_costs(&project.paths, DEFAULT_LABEL, timings);
    explanation.seconds = costs.tests.get(id).map(|cost| cost.as_secs_f64());
    if let Some(mut audit) = recent::load_audit(&project.paths) {
        explanation.observed = audit.tests.remove(id);
    }

    let document = sections::describe(&explanation, &cost_in_words(&costs, id));
    Ok(Outcome::new(document, explanation))
}

fn explain_unbuilt(config: &Config, test: &UnbuiltTest) -> Outcome {
    let mut excuses = config.definitions.unbuilt.iter();
    let not_built = NotBuilt {
        file: test.file.clone(),
        cause: test.cause.in_words().to_owned(),
        condition: (test.unmet != Expr::Const(true)).then(|| test.unmet.to_attribute()),
        fix: advice::fix(&[test]),
        excuse: excuses
            .find(|excuse| test.is_excused_by(excuse))
            .map(|excuse| excuse.reason.clone()),
    };
    let document = sections::describe_unbuilt(&test.id, &not_built);
    let explanation = Explanation {
        not_built: Some(not_built),
        ..Explanation::new(&test.id, TestState::NotBuilt.to_string())
    };
    Outcome::new(document, explanation)
}

/// The explanation of `test`, without its cost and the audit's observation.
fn explain(
    config: &Config,
    inventory: &Inventory<'_>,
    plans: &ShardPlans,
    test: usize,
) -> Explanation {
    let id = inventory.id(test);
    let mut tiers = Vec::new();
    let mut shards = BTreeMap::new();
    let mut left_out_of = BTreeMap::new();
    for tier in &config.definitions.tiers {
        if let Some(reason) = why_left_out(inventory, tier, test) {
            left_out_of.insert(tier.name.clone(), reason);
            continue;
        }
        tiers.push(tier.name.clone());
        if let Some(profile) = shard_profile(plans, tier, id) {
            shards.insert(tier.name.clone(), profile);
        }
    }

    Explanation {
        markers: markers_with_reasons(inventory, test),
        tiers,
        shards,
        left_out_of,
        nextest: nextest_settings(config, inventory, test),
        ..Explanation::new(id, inventory.row(test).presence.to_string())
    }
}

/// Why `tier` does not run `test` on this platform, or `None` if it does.
fn why_left_out(inventory: &Inventory<'_>, tier: &Tier, test: usize) -> Option<String> {
    let row = inventory.row(test);
    let is_selected = tier
        .select
        .matches(|marker| row.has_marker(marker, &inventory.platform, &tier.build_name));
    if !is_selected {
        return Some(format!("it does not match `{}`", tier.select));
    }

    let runs_ignored_tests = tier.run_ignored.runs(true);
    let runs_other_tests = tier.run_ignored.runs(false);
    let reason = match row.presence.state_on(&inventory.platform, &tier.build_name) {
        TestState::NotBuilt => "the tier's build does not compile it on this platform",
        TestState::Ignored if !runs_ignored_tests => "it is ignored",
        TestState::Runs if !runs_other_tests => "the tier runs only ignored tests",
        _ if !tier.is_from_profile && !inventory.passes_default_filter(test) => {
            "your default filter for this platform leaves it out"
        }
        _ => return None,
    };
    Some(reason.to_owned())
}

/// The profile of the shard that runs the test `id`, if `tier` has shards.
fn shard_profile(plans: &ShardPlans, tier: &Tier, id: &TestId) -> Option<String> {
    let shard = plans.get(&tier.name)?.shard_of(id);
    tier.shard_profiles().into_iter().nth(shard)
}

/// Each marker of `test`, with the selectors that match the test. If the test has the marker only
/// on some platforms or in some builds, a last item says where.
fn markers_with_reasons(
    inventory: &Inventory<'_>,
    test: usize,
) -> BTreeMap<MarkerName, Vec<String>> {
    let row = inventory.row(test);
    let mut markers = BTreeMap::new();
    for marker in &inventory.definitions.markers {
        if !row.markers.contains(&marker.name) {
            continue;
        }
        let mut reasons = inventory.selectors(marker, test);
        if let Some(sites) = row.marked_only_on.get(&marker.name) {
            reasons.push(sites.to_string().trim_start().to_owned());
        }
        markers.insert(marker.name.clone(), reasons);
    }
    markers
}

fn nextest_settings(
    config: &Config,
    inventory: &Inventory<'_>,
    test: usize,
) -> BTreeMap<String, Setting> {
    let mut settings = BTreeMap::new();
    for (key, effective) in overrides::effective_settings(inventory, &config.nextest, test) {
        let setting = Setting {
            value: effective.value,
            from: effective.source.to_string(),
            beats: effective
                .overridden
                .iter()
                .map(ToString::to_string)
                .collect(),
        };
        settings.insert(key, setting);
    }
    settings
}

/// The ledger does not name the cheap tests of a binary, so it cannot tell one from a new test.
fn cost_in_words(costs: &Costs, id: &TestId) -> String {
    if let Some(cost) = costs.tests.get(id) {
        format_time(*cost)
    } else if costs.cheap.contains_key(&id.binary) {
        format!(
            "none of its own: it took under {}, or was not in a measured run",
            format_time(COSTLY)
        )
    } else {
        "not measured".to_owned()
    }
}
