//! `markers` gives an overview of the definitions.
//!
//! 1. It lists today's tests with nextest, or takes the ledger's with `--recorded`.
//! 2. It counts the tests of each marker and each tier, and looks up each tier's recorded time.
//! 3. It prints a table of markers and a table of tiers, and says how many tests the user's default
//!    filter keeps out of all tiers.

use std::time::Duration;

use chrono::Utc;
use serde::Serialize;
use tiers_core::{
    TestSet,
    config::{Marker, Tier},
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

/// Show each marker and tier, with its description and number of tests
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
    /// The marker expression that selects the tier's tests.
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

pub fn run(invocation: &Invocation, args: Args) -> Result<Outcome> {
    let project = invocation.open()?;
    let (ledger_contents, inventory) = args.source.read(&project)?;
    let definitions = inventory.definitions;
    let timings = ledger_contents.default_timings();
    let built = inventory.built_tests();

    let result = MarkersResult {
        markers: definitions
            .markers
            .iter()
            .map(|marker| MarkerSummary::new(marker, &inventory, &built))
            .collect(),
        tiers: definitions
            .tiers
            .iter()
            .map(|tier| TierSummary::new(tier, &inventory, timings))
            .collect(),
    };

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
    fn new(marker: &Marker, inventory: &Inventory<'_>, built: &TestSet) -> Self {
        Self {
            name: marker.name.clone(),
            description: marker.description.clone(),
            tests: inventory
                .tests_with_marker(&marker.name)
                .intersection_count(built),
        }
    }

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
