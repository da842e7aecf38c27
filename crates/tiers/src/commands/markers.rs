use std::time::Duration;

use chrono::Utc;
use serde::Serialize;
use tiers_core::{
    config::Tier,
    cost::{Measurement, Timings},
    id::{MarkerName, TierName},
    inventory::Inventory,
    util::text::{count, format_time},
};

use super::options::InventoryArgs;
use crate::{
    error::Result,
    output::{
        Column::{Name, Number, Text},
        Document, Outcome,
    },
    session::invocation::Invocation,
};

/// Show the markers and tiers, with descriptions and counts
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  markers\n  markers --recorded")]
pub struct Args {
    #[command(flatten)]
    source: InventoryArgs,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MarkersResult {
    markers: Vec<MarkerSummary>,
    tiers: Vec<TierSummary>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct MarkerSummary {
    name: MarkerName,
    description: String,
    /// How many of the tests that are built on this platform have the marker.
    tests: usize,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
struct TierSummary {
    name: TierName,
    description: String,
    select: String,
    /// How many tests the tier runs on this platform.
    tests: usize,
    /// The plain nextest command that runs the tier.
    command: String,
    budget_seconds: Option<f64>,
    /// The recorded measurement, unless the tier has been redefined since.
    measurement: Option<Measurement>,
    /// The age of that measurement.
    age_days: Option<i64>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.open()?;
    let (contents, inventory) = args.source.read(&project)?;
    let definitions = inventory.definitions;
    let built = inventory.built_tests();

    let mut result = MarkersResult {
        markers: Vec::new(),
        tiers: Vec::new(),
    };
    for marker in &definitions.markers {
        result.markers.push(MarkerSummary {
            name: marker.name.clone(),
            description: marker.description.clone(),
            tests: inventory
                .tests_with_marker(&marker.name)
                .intersection_count(&built),
        });
    }
    for tier in &definitions.tiers {
        result.tiers.push(TierSummary::new(
            tier,
            &inventory,
            contents.default_timings(),
        ));
    }

    let mut document = describe(&result);
    let filtered_out = built
        .ones()
        .filter(|&test| !inventory.passes_default_filter(test))
        .count();
    if filtered_out > 0 {
        document.line(format!(
            "Your default filter for this platform keeps {} out of every tier.",
            count(filtered_out, "test")
        ));
    }
    Ok(Outcome::new(document, result))
}

fn describe(result: &MarkersResult) -> Document {
    let mut document = Document::default();
    document.heading("Markers").table(
        [Name("Marker"), Number("Tests"), Text("Description")],
        result.markers.iter().map(MarkerSummary::to_row),
    );
    let columns = [
        Name("Tier"),
        Number("Tests"),
        Number("Budget"),
        Number("Time"),
        Name("Selection"),
        Text("Description"),
    ];
    document
        .heading("Tiers")
        .table(columns, result.tiers.iter().map(TierSummary::to_row));
    document
}

impl MarkerSummary {
    fn to_row(&self) -> [String; 3] {
        [
            self.name.to_string(),
            self.tests.to_string(),
            self.description.clone(),
        ]
    }
}

impl TierSummary {
    fn new(tier: &Tier, inventory: &Inventory<'_>, timings: &Timings) -> Self {
        let measurement = timings.current(tier);
        Self {
            name: tier.name.clone(),
            description: tier.description.clone(),
            select: tier.select.to_string(),
            tests: inventory.members(tier).count_ones(..),
            command: tier.command(&tier.profile, &[]),
            budget_seconds: tier.budget.map(|budget| budget.as_secs_f64()),
            measurement: measurement.cloned(),
            age_days: measurement.map(|measurement| (Utc::now() - measurement.date).num_days()),
        }
    }

    fn to_row(&self) -> [String; 6] {
        let budget = self.budget_seconds.map(Duration::from_secs_f64);
        let time = self.measurement.as_ref().map(|measurement| measurement.run);
        [
            self.name.to_string(),
            self.tests.to_string(),
            budget.map_or("-".to_owned(), format_time),
            time.map_or("-".to_owned(), format_time),
            self.select.clone(),
            self.description.clone(),
        ]
    }
}
