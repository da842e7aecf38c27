//! Which runs may be recorded as a tier's time. Nothing in a report says that it is partial, so
//! it is held against the tier's members.

use std::collections::{BTreeMap, BTreeSet};

use tiers_core::{
    TestSet,
    config::Tier,
    cost::{Measurement, Timings},
    id::TestId,
    inventory::Inventory,
    util::text::{count, format_time},
};

use super::Timed;
use crate::{
    error::{Error, ErrorKind},
    formats::{config::Config, definitions::amend::quarantine_entry, junit::Run},
    output::Document,
};

const QUARANTINE: chrono::Days = chrono::Days::new(30);

pub struct Refusal {
    pub error: Box<Error>,
    /// Each failed test, with nextest's word for the failure.
    failed: BTreeMap<TestId, String>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self {
            error: Box::new(error),
            failed: BTreeMap::new(),
        }
    }
}

pub fn check_whole(
    tier: &Tier,
    runs: &[Run],
    inventory: &Inventory<'_>,
    members: &TestSet,
    succeeded: bool,
) -> Result<(), Refusal> {
    let cases = || runs.iter().flat_map(|run| &run.cases);
    let failed: BTreeMap<TestId, String> = cases()
        .filter_map(|case| Some((case.id.clone(), case.failure.clone()?)))
        .collect();
    let ran = inventory.set_of(cases().filter_map(|case| inventory.index_of(&case.id)));
    let mut seen = BTreeSet::new();
    let named = |tests: TestSet| {
        tests
            .ones()
            .map(|test| inventory.id(test).to_string())
            .collect::<Vec<_>>()
    };
    let faults = [
        (
            "failed",
            failed
                .iter()
                .map(|(id, how)| format!("{id} ({how})"))
                .collect(),
        ),
        (
            "set-up script failed",
            runs.iter()
                .flat_map(|run| run.failed_scripts.clone())
                .collect(),
        ),
        (
            "missing",
            named(inventory.subset(members, |test| !ran.contains(test))),
        ),
        (
            "not in the tier",
            named(inventory.subset(&ran, |test| !members.contains(test))),
        ),
        (
            "reported twice",
            cases()
                .filter(|case| !seen.insert(&case.id))
                .map(|case| case.id.to_string())
                .collect(),
        ),
    ];
    let found: Vec<_> = faults
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .collect();
    if found.is_empty() && succeeded {
        return Ok(());
    }
    let summary = tiers_core::util::text::list_or(
        found
            .iter()
            .map(|(fault, names)| format!("{} {fault}", names.len())),
        "nextest failed",
    );
    let details = found
        .iter()
        .flat_map(|(fault, names)| names.iter().map(move |name| format!("{fault}: {name}")));
    let error = Error::new(
        ErrorKind::RejectedRun,
        format!(
            "tier `{}` was not recorded, as this is no whole and passing run of it: {summary}",
            tier.name
        ),
    )
    .details(details);
    Err(Refusal {
        error: Box::new(error),
        failed,
    })
}

/// Keeps `timed` from replacing better figures in `recorded`.
pub fn check_against<'a>(
    mut timed: Timed<'a>,
    recorded: Option<&Timings>,
    inventory: &Inventory<'_>,
) -> Result<Timed<'a>, Refusal> {
    let Some(recorded) = recorded else {
        return Ok(timed);
    };
    if timed.measurement.conditions.imported {
        check_age(&timed, recorded)?;
        // Tiers share tests, so another tier's newer run may have timed some of these.
        for tier in &inventory.definitions.tiers {
            if recorded
                .tiers
                .get(&tier.name)
                .is_some_and(|other| other.date > timed.measurement.date)
            {
                let members = inventory.members_on_any_platform(tier);
                timed.times.retain(|id, _| {
                    inventory
                        .index_of(id)
                        .is_none_or(|test| !members.contains(test))
                });
            }
        }
    }
    check_load(timed, recorded)
}

fn check_age(timed: &Timed<'_>, recorded: &Timings) -> Result<(), Error> {
    let (name, report) = (&timed.tier.name, &timed.measurement);
    match recorded.tiers.get(name) {
        Some(newer) if newer.date > report.date => {
            let message = format!(
                "the report is from {}, so the newer measurement of tier `{name}`, from {}, stays",
                report.date, newer.date
            );
            let help =
                "import a newer report, keep this one apart with `--label`, or pass `--force`";
            Err(Error::new(ErrorKind::RejectedRun, message).help(help))
        }
        _ => Ok(()),
    }
}

/// A first figure is better than none, but a loaded one does not push out a quiet one unasked.
fn check_load<'a>(timed: Timed<'a>, recorded: &Timings) -> Result<Timed<'a>, Refusal> {
    match recorded.current(timed.tier) {
        Some(quiet) if timed.measurement.was_under_load() && !quiet.was_under_load() => {
            let (name, now) = (&timed.tier.name, &timed.measurement);
            let message = format!(
                "tier `{name}` took {} under load ({}), so its quiet measurement of {} stays",
                format_time(now.run),
                load_in_words(now),
                format_time(quiet.run)
            );
            let help = "measure on a quiet machine, keep this figure apart with `--label`, \
                or pass `--force`";
            Err(Error::new(ErrorKind::RejectedRun, message)
                .help(help)
                .into())
        }
        _ => Ok(timed),
    }
}

pub fn load_in_words(measurement: &Measurement) -> String {
    format!(
        "other processes used {:.0}% of the machine",
        measurement.load() * 100.0
    )
}

/// Offers quarantine entries for the failed tests, which it returns.
pub fn offer_quarantine(
    document: &mut Document,
    config: &Config,
    program: &str,
    refusals: &[Refusal],
) -> Vec<TestId> {
    let failed: BTreeMap<&TestId, &String> = refusals
        .iter()
        .flat_map(|refusal| &refusal.failed)
        .collect();
    if !failed.is_empty() {
        let markers = config
            .definitions
            .markers
            .iter()
            .filter(|marker| marker.excuses);
        let place = match markers.min_by_key(|marker| *marker.name != *"quarantine") {
            Some(marker) => format!("`tests` of `[markers.{}]`", marker.name),
            None => "`tests` of a marker that has `excuses = true` and that the tiers leave out"
                .to_owned(),
        };
        let until = chrono::Utc::now().date_naive() + QUARANTINE;
        document.heading(format!(
            "To quarantine {}, paste this into {place} in {}:",
            count(failed.len(), "failed test"),
            config.definitions_file.path
        ));
        document.names(
            failed
                .iter()
                .map(|(id, how)| quarantine_entry(&id.to_string(), how, until)),
            usize::MAX,
        );
        document.line(format!(
            "If other tests fail each time, they may share files, which `{} audit` shows.",
            program
        ));
    }
    failed.into_keys().cloned().collect()
}
