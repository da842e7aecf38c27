//! Lays out an explanation for people, as sections that each have a title and a list.

use tiers_core::{
    check::audit::Observation,
    config::nextest::toml,
    id::{TestId, TierName},
    ledger::TestState,
    util::text::{format_time, list_or},
};

use super::{Explanation, NotBuilt, Setting};
use crate::output::Document;

const MAX_LINES_PER_SECTION: usize = 30;
const KIB_PER_MIB: u64 = 1024;

/// `cost` is the test's cost in words.
pub(super) fn describe(explanation: &Explanation, cost: &str) -> Document {
    let mut document = Document::default();
    document
        .heading(&explanation.test)
        .line(format!("Cost: {cost}"));
    if explanation.state != TestState::Runs.to_string() {
        document.line(format!("State: {}", explanation.state));
    }

    if let Some(reason) = &explanation.ignore_reason {
        document.line(format!("Reason for #[ignore]: {reason}"));
    }
    add_membership(&mut document, explanation);
    if !explanation.nextest.is_empty() {
        let settings = explanation
            .nextest
            .iter()
            .map(|(key, setting)| setting_line(key, setting));
        add_section(&mut document, "nextest settings", settings);
    }
    if let Some(observation) = &explanation.observed {
        add_observation(&mut document, observation);
    }
    document
}

pub(super) fn describe_unbuilt(id: &TestId, not_built: &NotBuilt) -> Document {
    let NotBuilt {
        file, cause, fix, ..
    } = not_built;
    let mut document = Document::default();
    document.heading(id).line(format!(
        "It is in {file}, but nextest does not list it, because of {cause}."
    ));
    if let Some(condition) = &not_built.condition {
        document.line(format!("It needs: {condition}"));
    }
    if let Some(reason) = &not_built.excuse {
        document.line(format!("Excused: {reason}"));
    }
    document.line(format!("To run it: {fix}"));
    document
}

/// Adds the test's markers, the tiers that run it, and those that do not.
fn add_membership(document: &mut Document, explanation: &Explanation) {
    let markers = explanation
        .markers
        .iter()
        .map(|(marker, selectors)| format!("{marker}: {}", selectors.join("; ")));
    add_section(document, "Markers", markers);

    let tiers = explanation
        .tiers
        .iter()
        .map(|tier| tier_line(explanation, tier));
    add_section(document, "Tiers", tiers);

    if !explanation.left_out_of.is_empty() {
        let other_tiers = explanation
            .left_out_of
            .iter()
            .map(|(tier, reason)| format!("{tier}: {reason}"));
        add_section(document, "Left out of", other_tiers);
    }
}

fn tier_line(explanation: &Explanation, tier: &TierName) -> String {
    match explanation.shards.get(tier) {
        Some(shard) => format!("{tier}, in shard {shard}"),
        None => tier.to_string(),
    }
}

fn setting_line(key: &str, setting: &Setting) -> String {
    let mut line = format!(
        "{key} = {} from {}",
        toml::value(&setting.value),
        setting.from
    );
    if !setting.beats.is_empty() {
        line += &format!(", which wins over {}", setting.beats.join(" and "));
    }
    line
}

fn add_observation(document: &mut Document, observation: &Observation) {
    if observation.opted_out {
        let reason = "not observed: a marker has `observe = false`".to_owned();
        add_section(document, "Effects", std::iter::once(reason));
        return;
    }
    let effects = observation.effects.iter().map(ToString::to_string);
    add_section(document, "Effects in the last audit", effects);

    let blind_spots = list_or(&observation.blind_spots, "none");
    let cpu_time = format_time(observation.cpu);
    let memory_mib = observation.peak_memory_kib.div_ceil(KIB_PER_MIB);
    document
        .line(format!("Blind spots: {blind_spots}"))
        .line(format!(
            "CPU time: {cpu_time}; peak memory: {memory_mib} MiB"
        ));
}

fn add_section(document: &mut Document, title: &str, lines: impl ExactSizeIterator<Item = String>) {
    let suffix = if lines.len() == 0 { " none" } else { "" };
    document
        .line(format!("{title}:{suffix}"))
        .names(lines, MAX_LINES_PER_SECTION);
}
