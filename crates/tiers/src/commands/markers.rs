use serde_json::json;
use tiers_core::{
    definitions::{Marker, Tier},
    text::{count, time},
};

use super::InventoryArgs;
use crate::{
    error::Result,
    output::{
        Column::{Name, Number, Text},
        Document, Outcome,
    },
    project::Invocation,
    store::Stored,
};

/// Show the markers and tiers, with descriptions and counts
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  markers\n  markers --recorded")]
pub struct Args {
    #[command(flatten)]
    source: InventoryArgs,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.project()?;
    let stored = Stored::read(&project)?;
    let inventory = args.source.inventory(&project, &stored.ledger)?;
    let built = inventory.built();
    let markers: Vec<(&Marker, usize)> = project
        .definitions
        .markers
        .iter()
        .map(|marker| (marker, inventory.carrying(&marker.name).intersection_count(&built)))
        .collect();
    let tiers: Vec<(&Tier, usize)> = project
        .definitions
        .tiers
        .iter()
        .map(|tier| (tier, inventory.tier(tier).count_ones(..)))
        .collect();
    let measured = |tier: &Tier| stored.default_timings().current(tier);

    let mut document = Document::default();
    let marker_row = |(marker, tests): &(&Marker, usize)| {
        [marker.name.to_string(), tests.to_string(), marker.description.clone()]
    };
    document.heading("Markers").table(
        [Name("Marker"), Number("Tests"), Text("Description")],
        markers.iter().map(marker_row),
    );
    let tier_row = |&(tier, tests): &(&Tier, usize)| {
        let Tier { name, select, budget, description, .. } = tier;
        let [budget, took] = [*budget, measured(tier).map(|measured| measured.run)]
            .map(|figure| figure.map_or("-".to_owned(), time));
        [name.to_string(), tests.to_string(), budget, took, select.to_string(), description.clone()]
    };
    let columns = [
        Name("Tier"),
        Number("Tests"),
        Number("Budget"),
        Number("Time"),
        Name("Selection"),
        Text("Description"),
    ];
    document.heading("Tiers").table(columns, tiers.iter().map(tier_row));
    let unrunnable = built.ones().filter(|&test| !inventory.is_runnable(test)).count();
    if unrunnable > 0 {
        document.line(format!(
            "Your default filter for this platform keeps {} out of every tier.",
            count(unrunnable, "test")
        ));
    }

    let marker_data = |(marker, tests): &(&Marker, usize)| json!({ "name": marker.name, "description": marker.description, "tests": tests });
    let tier_data = |&(tier, tests): &(&Tier, usize)| {
        let Tier { name, select, budget, description, profile, .. } = tier;
        let age = measured(tier).map(|measured| (chrono::Utc::now() - measured.date).num_days());
        json!({
            "name": name, "description": description, "select": select.to_string(), "tests": tests, "command": tier.command(profile, &[]),
            "budget-seconds": budget.map(|budget| budget.as_secs_f64()), "measurement": measured(tier), "age-days": age,
        })
    };
    Ok(Outcome::new(
        document,
        json!({ "markers": Vec::from_iter(markers.iter().map(marker_data)), "tiers": Vec::from_iter(tiers.iter().map(tier_data)) }),
    ))
}
