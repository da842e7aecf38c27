//! A report's figures as sentences and tables.

use std::time::Duration;

use tiers_core::{
    report::breakdown::Share,
    util::text::{count, format_time, join},
};

use super::figures::{Figures, ShardFigures, TierFigures};
use crate::output::{
    Column::{Name, Number, Text},
    Document,
};

const SHOWN: usize = 10;

pub fn describe(figures: &Figures, program: &str) -> Document {
    let mut document = Document::default();
    let is_timed = !figures.suite.seconds.is_zero();
    document.heading(format!(
        "{}, {} one after another",
        count(figures.suite.tests, "test"),
        format_time(figures.suite.seconds)
    ));
    tiers(&mut document, &figures.tiers);
    if !is_timed {
        document.line(format!("Nothing has been timed: run `{program} measure`."));
    }
    shares(
        &mut document,
        "Selections",
        "Expression",
        &figures.selections[figures.tiers.len()..],
    );
    shares(
        &mut document,
        "Markers",
        "Marker",
        &[
            &figures.markers[..],
            std::slice::from_ref(&figures.unmarked),
        ]
        .concat(),
    );
    let empty: Vec<_> = figures
        .markers
        .iter()
        .filter(|marker| marker.tests == 0)
        .map(|marker| format!("`{}`", marker.name))
        .collect();
    if !empty.is_empty() {
        document.line(format!("Markers with no tests: {}.", empty.join(", ")));
    }
    if let Some(left_out) = &figures.left_out {
        let title = format!(
            "Tier `{}` leaves out {}, {} of the time",
            left_out.total.name,
            count(left_out.total.tests, "test"),
            percent(left_out.total.share)
        );
        shares(
            &mut document,
            &format!("{title}: by marker"),
            "Marker",
            &left_out.by_marker,
        );
        shares(
            &mut document,
            &format!("{title}: by binary"),
            "Binary",
            &left_out.by_binary,
        );
    }
    if is_timed {
        costliest(&mut document, figures);
    }
    for (tier, shards) in figures
        .tiers
        .iter()
        .filter_map(|tier| Some((tier, tier.shards.as_ref()?)))
    {
        sharding(&mut document, tier, shards);
    }
    measurements(&mut document, figures);
    platforms(&mut document, figures);
    unreached(&mut document, figures);
    if let Some(effects) = &figures.effects {
        document.heading("The last audit").line(effects);
    }
    document
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn tiers(document: &mut Document, tiers: &[TierFigures]) {
    let known = |seconds: Option<f64>| {
        seconds.map_or("-".to_owned(), |seconds| {
            format_time(Duration::from_secs_f64(seconds))
        })
    };
    let row = |tier: &TierFigures| {
        let Share {
            name,
            tests,
            seconds,
            share,
        } = &tier.serial;
        [
            name.clone(),
            tests.to_string(),
            format_time(*seconds),
            percent(*share),
            tier.workers.to_string(),
            format_time(tier.projected),
            known(tier.measured_seconds),
            known(tier.budget_seconds),
            format_time(tier.floor),
        ]
    };
    let columns = [
        Name("Tier"),
        Number("Tests"),
        Number("Serial"),
        Number("Share"),
        Number("Workers"),
        Number("Projected"),
        Number("Measured"),
        Number("Budget"),
        Number("Floor"),
    ];
    document
        .table(columns, tiers.iter().map(row))
        .line("The floor is the longest test, which no number of workers beats.");
    for tier in tiers
        .iter()
        .filter(|tier| tier.unmeasured_tests > 0 && !tier.serial.seconds.is_zero())
    {
        document.line(format!(
            "Tier `{}` has {}.",
            tier.serial.name,
            count(tier.unmeasured_tests, "unmeasured test")
        ));
    }
}

fn shares(document: &mut Document, title: &str, subject: &'static str, shares: &[Share]) {
    if !shares.is_empty() {
        let row = |share: &Share| {
            [
                format_time(share.seconds),
                percent(share.share),
                share.tests.to_string(),
                share.name.clone(),
            ]
        };
        document.heading(title).table(
            [
                Number("Time"),
                Number("Share"),
                Number("Tests"),
                Name(subject),
            ],
            shares.iter().map(row),
        );
    }
}

fn costliest(document: &mut Document, figures: &Figures) {
    let row = |test: &Share| {
        [
            format_time(test.seconds),
            percent(test.share),
            test.name.clone(),
        ]
    };
    document.heading("Slowest tests").table(
        [Number("Time"), Number("Share"), Name("Test")],
        figures.slowest_tests.iter().map(row),
    );
    shares(
        document,
        "Slowest modules",
        "Module",
        &figures.slowest_modules,
    );
    shares(
        document,
        "Slowest binaries",
        "Binary",
        &figures.slowest_binaries,
    );
    if !figures.set_ups.is_empty() {
        let rows = figures.set_ups.iter().take(SHOWN).map(|set_up| {
            [
                format_time(set_up.each),
                set_up.tests.to_string(),
                set_up.module.clone(),
            ]
        });
        document
            .heading("Modules whose tests all pay a similar cost, perhaps for one set-up")
            .table([Number("Each"), Number("Tests"), Name("Module")], rows);
    }
}

fn sharding(document: &mut Document, tier: &TierFigures, figures: &ShardFigures) {
    let rows = figures.shards.iter().map(|shard| {
        [
            shard.profile.clone(),
            shard.tests.to_string(),
            format_time(shard.planned),
            format_time(shard.slice),
            format_time(shard.hash),
        ]
    });
    document.heading(format!(
        "Shards of tier `{}`, {} each",
        tier.serial.name,
        count(figures.workers, "worker")
    ));
    document.table(
        [
            Name("Profile"),
            Number("Tests"),
            Number("Predicted"),
            Number("--partition slice:"),
            Number("--partition hash:"),
        ],
        rows,
    );
    match figures.measured {
        true => document.line(format!(
            "No plan beats {}. More than {} cannot help.",
            format_time(figures.lower_bound),
            count(figures.useful_shards, "shard")
        )),
        false => document.line("This plan is unmeasured: it splits the tests by count."),
    };
}

fn measurements(document: &mut Document, figures: &Figures) {
    let all = figures.measurements.iter().flat_map(|(tier, labels)| {
        labels
            .iter()
            .map(move |(label, measured)| (tier, label, measured))
    });
    let rows: Vec<_> = all
        .map(|(tier, label, measured)| {
            [
                tier.to_string(),
                label.clone(),
                format_time(measured.run),
                measured.date.date_naive().to_string(),
                measured.conditions.to_string(),
            ]
        })
        .collect();
    if !rows.is_empty() {
        document.heading("Measurements").table(
            [
                Name("Tier"),
                Name("Label"),
                Number("Time"),
                Text("Date"),
                Text("Conditions"),
            ],
            rows,
        );
    }
}

fn platforms(document: &mut Document, figures: &Figures) {
    if figures.platforms.is_empty() {
        return;
    }
    document.heading("Platforms");
    if figures
        .platforms
        .iter()
        .all(|gap| gap.not_built.is_empty() && gap.ignored.is_empty())
    {
        document.line(format!(
            "No test differs between {}.",
            join(figures.platforms.iter().map(|gap| &gap.platform), " and ")
        ));
    }
    for gap in &figures.platforms {
        for (tests, how) in [(&gap.not_built, "not built"), (&gap.ignored, "ignored")]
            .into_iter()
            .filter(|(tests, _)| !tests.is_empty())
        {
            document
                .line(format!(
                    "{} {how} on {}:",
                    count(tests.len(), "test"),
                    gap.platform
                ))
                .names(tests, SHOWN);
        }
    }
}

fn unreached(document: &mut Document, figures: &Figures) {
    let unreached = &figures.unreached;
    for (title, names) in [
        ("Features that no tier builds", &unreached.features),
        ("Empty test binaries", &unreached.empty_binaries),
        (
            "Test binaries that nextest cannot list, and no tier runs",
            &unreached.unlisted_binaries,
        ),
        (
            "No tier runs the doctests of these packages; set `doctests = true` on one",
            &unreached.doctests,
        ),
    ] {
        if !names.is_empty() {
            document.heading(title).names(names, SHOWN);
        }
    }
}
