//! The only command that writes times.

mod acceptance;
mod conditions;
mod import;
mod local;
mod machine_load;
mod record;

use std::{collections::BTreeSet, path::PathBuf};

use acceptance::Refusal;
use serde::Serialize;
use tiers_core::{
    config::Tier,
    cost::{DEFAULT_LABEL, Measurement, TestTimes},
    id::{TestId, TierName},
    util::text::{count, format_time},
};

use super::{options::with_levels, written_files};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::definitions::{PLAIN_NAME_HELP, is_plain_name},
    output,
    output::{Document, Outcome},
    session::{checks, invocation::Invocation, listings::Listings},
};

/// Time tiers, or import CI's reports, and record the result with its conditions
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  measure\n  measure fast --runs 3\n  \
        measure full --label serial -- --test-threads 1\n  \
        measure full --label ci --from shard-1.xml shard-2.xml")]
pub struct Args {
    /// [default: all of them; with --from, those that the reports are a run of]
    #[arg(value_name = "TIER")]
    tiers: Vec<String>,
    /// Import nextest's JUnit report of one run: one file, or one a shard
    #[arg(long, value_name = "JUNIT", num_args = 1..)]
    #[arg(conflicts_with_all = ["runs", "cold", "passed"])]
    from: Vec<PathBuf>,
    /// Run this many times, and record the median
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Keep the figures beside the default ones, which alone are judged against budgets
    #[arg(long, default_value = DEFAULT_LABEL, hide_default_value = true)]
    label: String,
    /// Build from nothing, in a scratch target folder
    #[arg(long)]
    cold: bool,
    /// Replace a quiet measurement with one taken under load, or a newer one with an older report
    #[arg(long)]
    force: bool,
    /// Passed on to `cargo nextest run`
    #[arg(last = true, value_name = "NEXTEST_ARGS")]
    passed: Vec<String>,
}

impl Args {
    /// What to type to measure `tier` this way again. A report's path is of one machine, and is
    /// left out.
    fn command(&self, tier: &Tier) -> String {
        let mut words = vec![format!("measure {}", tier.name)];
        words.extend((self.runs > 1).then(|| format!("--runs {}", self.runs)));
        words.extend((self.label != DEFAULT_LABEL).then(|| format!("--label {}", self.label)));
        words.extend(self.cold.then(|| "--cold".to_owned()));
        words.extend(
            shlex::try_join(self.passed.iter().map(String::as_str))
                .ok()
                .filter(|passed| !passed.is_empty())
                .map(|passed| format!("-- {passed}")),
        );
        words.join(" ")
    }
}

/// A whole and successful run of one tier.
struct Timed<'a> {
    tier: &'a Tier,
    measurement: Measurement,
    times: TestTimes,
    flaky: BTreeSet<TestId>,
}

type Attempt<'a> = Result<Timed<'a>, Refusal>;

#[derive(Serialize)]
struct MeasureResult {
    measured: Vec<MeasuredTier>,
    failed: Vec<TestId>,
}

#[derive(Serialize)]
struct MeasuredTier {
    tier: TierName,
    measurement: Measurement,
    /// The tests that passed only on a retry.
    flaky: BTreeSet<TestId>,
}

pub fn run(call: &Invocation, args: Args) -> Result<Outcome> {
    if !is_plain_name(&args.label) {
        return Err(Error::new(
            ErrorKind::Usage,
            format!("`{}` cannot be a label", args.label),
        )
        .help(PLAIN_NAME_HELP));
    }
    let (project, _lock) = call.open_and_lock_if(true)?;
    let named = args
        .tiers
        .iter()
        .map(|name| project.config.tier(name))
        .collect::<Result<Vec<_>>>()?;
    let mut contents = project.read_ledger()?;
    let mut listed = Listings::default();
    let mut errors = Vec::new();
    let mut can_record = true;
    let (inventory, attempts) = if args.from.is_empty() {
        let tiers = if named.is_empty() {
            project.config.definitions.tiers.iter().collect()
        } else {
            named
        };
        let measured = local::measure(&project, &contents, &tiers, &args, &mut listed)?;
        // That took long enough for a pull to bring somebody else's measurements.
        match project.ledger_folder().read() {
            Ok(now) => contents = now,
            Err(error) => {
                errors.push(error);
                can_record = false;
            }
        }
        measured
    } else {
        let inventory = project.config.recorded_inventory(&contents.ledger);
        let attempts =
            import::measure(&project.config, &project.program, &inventory, &named, &args)?;
        (inventory, attempts)
    };

    let timings = contents.timings.get(&args.label);
    let (mut timed, mut refusals) = (Vec::new(), Vec::new());
    for attempt in attempts {
        match attempt.and_then(|timed| {
            if args.force {
                Ok(timed)
            } else {
                acceptance::check_against(timed, timings, &inventory)
            }
        }) {
            Ok(one) => timed.push(one),
            Err(refusal) => refusals.push(refusal),
        }
    }
    let mut document = Document::default();
    timed.iter().for_each(|one| describe(&mut document, one));
    let loaded = timed
        .iter()
        .map(|one| &one.measurement)
        .filter(|own| own.was_under_load());
    if let Some(worst) = loaded.max_by(|a, b| a.load().total_cmp(&b.load())) {
        document.line(format!(
            "Warning: this was measured under load: {}. Measure again on a quiet machine.",
            acceptance::load_in_words(worst)
        ));
    }
    let mut findings = Vec::new();
    if !timed.is_empty() {
        let recording = record::Recording {
            project: &project,
            inventory: &inventory,
            label: &args.label,
            can_record,
            is_forced: args.force,
        };
        // The figures above are printed whatever becomes of this.
        match recording.record(&mut contents, &mut timed) {
            Ok(edits) => {
                document.line(written_files::describe(
                    "Wrote",
                    &edits,
                    project.ledger_folder(),
                ));
            }
            Err(error) => errors.push(error),
        }
    }
    if !timed.is_empty() && errors.is_empty() {
        // With the user's build flags, the listing is not of the tests that the definitions mean.
        let is_own_build = timed
            .iter()
            .all(|one| one.measurement.conditions.build_flags.is_empty());
        let inventory = if is_own_build {
            inventory
        } else {
            project.config.recorded_inventory(&contents.ledger)
        };
        match checks::remaining_findings(&project, &inventory, &listed.listings, &contents.timings)
        {
            Ok(found) => findings = found,
            Err(error) => errors.push(error),
        }
    }
    let failed =
        acceptance::offer_quarantine(&mut document, &project.config, &project.program, &refusals);
    let measured: Vec<_> = timed.into_iter().map(MeasuredTier::from).collect();
    let outcome = Outcome::new(document, MeasureResult { measured, failed })
        .with_findings(with_levels(&project, findings, &Default::default()));
    errors.extend(refusals.into_iter().map(|refusal| *refusal.error));
    let exit = if errors.is_empty() {
        output::CLEAN
    } else {
        output::FAILED
    };
    Ok(outcome.with_errors(errors).with_exit(exit))
}

fn describe(
    document: &mut Document,
    Timed {
        tier,
        measurement,
        flaky,
        ..
    }: &Timed<'_>,
) {
    let conditions = &measurement.conditions;
    let mut line = format!(
        "Tier `{}`: {} in {} on {}",
        tier.name,
        count(measurement.tests, "test"),
        format_time(measurement.run),
        count(conditions.workers, "worker")
    );
    line.extend(
        conditions
            .shards
            .map(|shards| format!(" (the slowest of {shards} shards)")),
    );
    line.extend(
        tier.budget
            .map(|budget| format!(", against a budget of {}", format_time(budget))),
    );
    line.extend((!conditions.imported).then(|| {
        format!(
            "; build {}, list {}",
            format_time(measurement.build),
            format_time(measurement.list)
        )
    }));
    document.line(line + ".");
    if !flaky.is_empty() {
        document
            .line(format!(
                "{} flaky, passing only on a retry:",
                count(flaky.len(), "test")
            ))
            .names(flaky, 50);
    }
}

impl From<Timed<'_>> for MeasuredTier {
    fn from(timed: Timed<'_>) -> Self {
        Self {
            tier: timed.tier.name.clone(),
            measurement: timed.measurement,
            flaky: timed.flaky,
        }
    }
}
