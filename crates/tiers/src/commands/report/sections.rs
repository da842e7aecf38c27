//! Lays out a report's figures for people, as sections of sentences and tables.
//!
//! The terminal and the HTML page show the same sections. Most are left out if they have nothing to
//! say.

use std::time::Duration;

use itertools::Itertools;
use tiers_core::{
    report::{
        breakdown::{RepeatedSetUp, Share},
        gaps::{PlatformGap, Unreached},
    },
    util::text::{count, format_time},
};

use super::figures::{Figures, LeftOut, Shard, TierFigures};
use crate::output::{
    Column::{Name, Number, Text},
    Document,
};

/// How many items are shown of a list that the figures hold in full.
const MAX_ITEMS: usize = 10;

pub fn describe(figures: &Figures, program: &str) -> Document {
    let mut document = Document::default();
    let is_timed = !figures.suite.seconds.is_zero();
    add_overview(&mut document, figures);
    if !is_timed {
        document.line(format!(
            "Nothing has been measured yet: run `{program} measure`."
        ));
    }

    add_shares(
        &mut document,
        "Selections",
        "Expression",
        figures.requested_selections(),
    );
    add_markers(&mut document, figures);
    if let Some(left_out) = &figures.left_out {
        add_left_out(&mut document, left_out);
    }
    if is_timed {
        add_slowest(&mut document, figures);
        add_set_ups(&mut document, &figures.set_ups);
    }
    for tier in &figures.tiers {
        add_shards(&mut document, tier);
    }

    add_measurements(&mut document, figures);
    add_platforms(&mut document, &figures.platforms);
    add_unreached(&mut document, &figures.unreached);
    if let Some(effects) = &figures.effects {
        document.heading("The last audit").line(effects);
    }
    document
}

/// A fraction from 0 to 1 as a percentage, such as `12.5%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// Adds the size of the suite, and the table of tiers.
fn add_overview(document: &mut Document, figures: &Figures) {
    document.heading(format!(
        "{}, which take {} if run one after another",
        count(figures.suite.tests, "test"),
        format_time(figures.suite.seconds)
    ));
    let columns = [
        Name("Tier"),
        Number("Tests"),
        Number("Serial"),
        Number("Share"),
        Number("Threads"),
        Number("Projected"),
        Number("Measured"),
        Number("Budget"),
        Number("Floor"),
    ];
    document
        .table(columns, figures.tiers.iter().map(tier_row))
        .line(
            "Serial is the sum of the tests' times, Projected is a simulated run, and Floor is \
             the longest test.",
        );

    for tier in &figures.tiers {
        let is_partly_timed = tier.unmeasured_tests > 0 && !tier.serial.seconds.is_zero();
        if is_partly_timed {
            let unmeasured = count(tier.unmeasured_tests, "unmeasured test");
            document.line(format!("Tier `{}` has {unmeasured}.", tier.serial.name));
        }
    }
}

fn tier_row(tier: &TierFigures) -> [String; 9] {
    [
        tier.serial.name.clone(),
        tier.serial.tests.to_string(),
        format_time(tier.serial.seconds),
        percent(tier.serial.share),
        tier.workers.to_string(),
        format_time(tier.projected),
        time_or_dash(tier.measured_seconds),
        time_or_dash(tier.budget_seconds),
        format_time(tier.floor),
    ]
}

fn time_or_dash(seconds: Option<f64>) -> String {
    match seconds {
        Some(seconds) => format_time(Duration::from_secs_f64(seconds)),
        None => "-".to_owned(),
    }
}

/// Adds a table with a row for each of `shares`. `name_column` is the title above their names.
fn add_shares(document: &mut Document, title: &str, name_column: &'static str, shares: &[Share]) {
    if shares.is_empty() {
        return;
    }
    let columns = [
        Number("Time"),
        Number("Share"),
        Number("Tests"),
        Name(name_column),
    ];
    let rows = shares.iter().map(|share| {
        [
            format_time(share.seconds),
            percent(share.share),
            share.tests.to_string(),
            share.name.clone(),
        ]
    });
    document.heading(title).table(columns, rows);
}

fn add_markers(document: &mut Document, figures: &Figures) {
    let mut shares = figures.markers.clone();
    shares.push(figures.unmarked.clone());
    add_shares(document, "Markers", "Marker", &shares);

    let unused_markers = figures
        .markers
        .iter()
        .filter(|marker| marker.tests == 0)
        .map(|marker| format!("`{}`", marker.name))
        .join(", ");
    if !unused_markers.is_empty() {
        document.line(format!("Markers with no tests: {unused_markers}."));
    }
}

fn add_left_out(document: &mut Document, left_out: &LeftOut) {
    let title = format!(
        "Tier `{}` leaves out {}, with {} of the suite's time",
        left_out.total.name,
        count(left_out.total.tests, "test"),
        percent(left_out.total.share)
    );
    add_shares(
        document,
        &format!("{title}. By marker:"),
        "Marker",
        &left_out.by_marker,
    );
    add_shares(
        document,
        &format!("{title}. By binary:"),
        "Binary",
        &left_out.by_binary,
    );
}

fn add_slowest(document: &mut Document, figures: &Figures) {
    let rows = figures.slowest_tests.iter().map(|test| {
        [
            format_time(test.seconds),
            percent(test.share),
            test.name.clone(),
        ]
    });
    document
        .heading("Slowest tests")
        .table([Number("Time"), Number("Share"), Name("Test")], rows);
    add_shares(
        document,
        "Slowest modules",
        "Module",
        &figures.slowest_modules,
    );
    add_shares(
        document,
        "Slowest binaries",
        "Binary",
        &figures.slowest_binaries,
    );
}

fn add_set_ups(document: &mut Document, set_ups: &[RepeatedSetUp]) {
    if set_ups.is_empty() {
        return;
    }
    let rows = set_ups.iter().take(MAX_ITEMS).map(|set_up| {
        [
            format_time(set_up.each),
            set_up.tests.to_string(),
            set_up.module.clone(),
        ]
    });
    document
        .heading("Modules whose tests all take about the same time, and may repeat one slow setup")
        .table([Number("Each"), Number("Tests"), Name("Module")], rows);
}

fn add_shards(document: &mut Document, tier: &TierFigures) {
    let Some(plan) = &tier.shards else {
        return;
    };
    document.heading(format!(
        "Shards of tier `{}`, {} each",
        tier.serial.name,
        count(plan.workers, "thread")
    ));
    let columns = [
        Name("Profile"),
        Number("Tests"),
        Number("Predicted"),
        Number("With nextest's slice"),
        Number("With nextest's hash"),
    ];
    document.table(columns, plan.shards.iter().map(shard_row));

    if plan.measured {
        document.line(format!(
            "No split can finish sooner than {}. More than {} would not help.",
            format_time(plan.lower_bound),
            count(plan.useful_shards, "shard")
        ));
    } else {
        document.line("Nothing has been measured, so each shard gets the same number of tests.");
    }
}

fn shard_row(shard: &Shard) -> [String; 5] {
    [
        shard.profile.clone(),
        shard.tests.to_string(),
        format_time(shard.planned),
        format_time(shard.slice),
        format_time(shard.hash),
    ]
}

fn add_measurements(document: &mut Document, figures: &Figures) {
    let mut rows = Vec::new();
    for (tier, by_label) in &figures.measurements {
        for (label, measurement) in by_label {
            rows.push([
                tier.to_string(),
                label.clone(),
                format_time(measurement.run),
                measurement.date.date_naive().to_string(),
                measurement.conditions.to_string(),
            ]);
        }
    }
    if rows.is_empty() {
        return;
    }
    let columns = [
        Name("Tier"),
        Name("Label"),
        Number("Time"),
        Text("Date"),
        Text("Conditions"),
    ];
    document.heading("Measurements").table(columns, rows);
}

fn add_platforms(document: &mut Document, gaps: &[PlatformGap]) {
    if gaps.is_empty() {
        return;
    }
    document.heading("Platforms");
    let all_agree = gaps
        .iter()
        .all(|gap| gap.not_built.is_empty() && gap.ignored.is_empty());
    if all_agree {
        let platforms = gaps.iter().map(|gap| &gap.platform).join(" and ");
        document.line(format!("No test differs between {platforms}."));
    }

    for gap in gaps {
        for (tests, state) in [(&gap.not_built, "not built"), (&gap.ignored, "ignored")] {
            if !tests.is_empty() {
                let title = format!(
                    "{} {state} on {}:",
                    count(tests.len(), "test"),
                    gap.platform
                );
                document.line(title).names(tests, MAX_ITEMS);
            }
        }
    }
}

fn add_unreached(document: &mut Document, unreached: &Unreached) {
    for (title, names) in [
        ("Features that no tier builds", &unreached.features),
        ("Empty test binaries", &unreached.empty_binaries),
        (
            "Test binaries that nextest cannot list, and no tier runs",
            &unreached.unlisted_binaries,
        ),
        (
            "No tier runs the doctests of these packages; set `doctests = true` on a tier",
            &unreached.doctests,
        ),
    ] {
        if !names.is_empty() {
            document.heading(title).names(names, MAX_ITEMS);
        }
    }
}
