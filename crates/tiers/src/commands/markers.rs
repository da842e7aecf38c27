use serde_json::{Value, json};
use tiers_core::{
    config::{Marker, Tier},
    cost::Measurement,
    util::text::{count, format_time},
};

use super::InventoryArgs;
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

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    let project = call.open()?;
    let (contents, inventory) = args.source.read(&project)?;
    let built = inventory.built_tests();
    let markers: Vec<(&Marker, usize)> = project
        .config
        .definitions
        .markers
        .iter()
        .map(|marker| {
            (
                marker,
                inventory
                    .tests_with_marker(&marker.name)
                    .intersection_count(&built),
            )
        })
        .collect();
    let tiers: Vec<(&Tier, usize)> = project
        .config
        .definitions
        .tiers
        .iter()
        .map(|tier| (tier, inventory.members(tier).count_ones(..)))
        .collect();
    let measured = |tier: &Tier| contents.default_timings().current(tier);

    let mut document = Document::default();
    let marker_row = |(marker, tests): &(&Marker, usize)| {
        [
            marker.name.to_string(),
            tests.to_string(),
            marker.description.clone(),
        ]
    };
    document.heading("Markers").table(
        [Name("Marker"), Number("Tests"), Text("Description")],
        markers.iter().map(marker_row),
    );
    let tier_row = |&(tier, tests): &(&Tier, usize)| {
        let Tier {
            name,
            select,
            budget,
            description,
            ..
        } = tier;
        let [budget, took] = [*budget, measured(tier).map(|measured| measured.run)]
            .map(|figure| figure.map_or("-".to_owned(), format_time));
        [
            name.to_string(),
            tests.to_string(),
            budget,
            took,
            select.to_string(),
            description.clone(),
        ]
    };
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
        .table(columns, tiers.iter().map(tier_row));
    let unrunnable = built
        .ones()
        .filter(|&test| !inventory.is_runnable(test))
        .count();
    if unrunnable > 0 {
        document.line(format!(
            "Your default filter for this platform keeps {} out of every tier.",
            count(unrunnable, "test")
        ));
    }

    let markers: Vec<Value> = markers.iter().map(marker_data).collect();
    let tiers: Vec<Value> = tiers
        .iter()
        .map(|own| tier_data(own, measured(own.0)))
        .collect();
    Ok(Outcome::new(
        document,
        json!({ "markers": markers, "tiers": tiers }),
    ))
}

fn marker_data((marker, tests): &(&Marker, usize)) -> Value {
    json!({ "name": marker.name, "description": marker.description, "tests": tests })
}

fn tier_data((tier, tests): &(&Tier, usize), measured: Option<&Measurement>) -> Value {
    json!({
        "name": tier.name,
        "description": tier.description,
        "select": tier.select.to_string(),
        "tests": tests,
        "command": tier.command(&tier.profile, &[]),
        "budget-seconds": tier.budget.map(|budget| budget.as_secs_f64()),
        "measurement": measured,
        "age-days": measured.map(|measured| (chrono::Utc::now() - measured.date).num_days()),
    })
}
