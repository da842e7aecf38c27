//! An explanation as sections of lines.

use tiers_core::{
    check::audit::Observation,
    id::TierName,
    ledger::TestState,
    render::toml,
    util::text::{format_time, join, list_or},
};

use super::{Explanation, Setting};
use crate::output::Document;

const SHOWN: usize = 30;

pub(super) fn describe(explanation: &Explanation, cost: &str) -> Document {
    let Explanation {
        test,
        state,
        markers,
        tiers,
        shards,
        left_out_of,
        nextest,
        ..
    } = explanation;
    let mut document = Document::default();
    document.heading(test).line(format!("Cost: {cost}"));
    if *state != TestState::Runs.to_string() {
        document.line(format!("State: {state}"));
    }
    let markers = markers
        .iter()
        .map(|(name, selectors)| format!("{name}: {}", selectors.join("; ")));
    section(&mut document, "Markers", markers);
    let tier = |name: &TierName| {
        shards.get(name).map_or(name.to_string(), |shard| {
            format!("{name}, in shard {shard}")
        })
    };
    section(&mut document, "Tiers", tiers.iter().map(tier));
    if !left_out_of.is_empty() {
        let lines = left_out_of
            .iter()
            .map(|(tier, why)| format!("{tier}: {why}"));
        section(&mut document, "Left out of", lines);
    }
    if !nextest.is_empty() {
        section(
            &mut document,
            "nextest settings",
            nextest.iter().map(setting),
        );
    }
    explanation
        .observed
        .iter()
        .for_each(|seen| observed(&mut document, seen));
    document
}

fn section(document: &mut Document, title: &str, lines: impl ExactSizeIterator<Item = String>) {
    let none = if lines.len() == 0 { " none" } else { "" };
    document.line(format!("{title}:{none}")).names(lines, SHOWN);
}

fn setting((key, Setting { value, from, beats }): (&String, &Setting)) -> String {
    let line = format!("{key} = {} from {from}", toml::value(value));
    if beats.is_empty() {
        line
    } else {
        format!("{line}, which wins over {}", join(beats, " and "))
    }
}

fn observed(document: &mut Document, seen: &Observation) {
    if seen.opted_out {
        document
            .line("Effects:")
            .names(["not observed: a marker has `observe = false`"], 1);
        return;
    }
    section(
        document,
        "Effects in the last audit",
        seen.effects.iter().map(ToString::to_string),
    );
    let (cpu, memory) = (format_time(seen.cpu), seen.peak_memory_kib.div_ceil(1024));
    document
        .line(format!(
            "Blind spots: {}",
            list_or(&seen.blind_spots, "none")
        ))
        .line(format!("CPU time: {cpu}; peak memory: {memory} MiB"));
}
