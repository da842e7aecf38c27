//! Measuring by running the tiers here.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use tiers_core::{
    cost::{Cache, Conditions, Measurement, median},
    definitions::Tier,
    id::TestId,
    inventory::Inventory,
};

use super::{Args, Attempt, Timed, load::Meter, verdict};
use crate::{
    error::Result,
    listed::Listed,
    nextest::{Nextest, junit::Run},
    output::progress,
    process,
    project::Project,
    render::{self, run_config::RunConfig},
    store::Stored,
};

pub fn measure<'a>(
    project: &'a Project,
    stored: &Stored,
    tiers: &[&'a Tier],
    args: &Args,
    listed: &mut Listed,
) -> Result<(Inventory<'a>, Vec<Attempt<'a>>)> {
    // What would stop the command is found before the first long run, not after the last.
    render::edits(project, &project.recorded(&stored.ledger), stored)?;
    let mut built = BTreeMap::new();
    for (name, build) in project
        .definitions
        .builds()
        .into_iter()
        .filter(|(name, _)| tiers.iter().any(|tier| tier.build_name == *name))
    {
        let mut nextest = Nextest::find(project)?;
        if args.cold {
            nextest.go_cold(&name);
        }
        let overheads = [
            timed(|| nextest.build(build))?,
            timed(|| listed.add(project, &name, nextest.list(build, &[])?))?,
        ];
        built.insert(name, (nextest, overheads));
    }
    let inventory = listed.inventory(project, &stored.ledger);
    let mut attempts: Vec<Attempt<'a>> = Vec::new();
    // Right after `init`, `fast` and `full` are the same run, and a slow one.
    let run_of = |tier: &'a Tier| (&tier.build_name, &tier.nextest, inventory.tier(tier));
    for tier in tiers {
        let (nextest, overheads) = &built[&tier.build_name];
        attempts.push(
            match attempts.iter().flatten().find(|earlier| run_of(earlier.tier) == run_of(tier)) {
                Some(Timed { measurement, times, .. }) => {
                    let measurement = Measurement {
                        command: args.command(tier),
                        definition: (*tier).into(),
                        ..measurement.clone()
                    };
                    Ok(Timed { tier, measurement, times: times.clone(), flaky: Default::default() })
                }
                None => Bench { project, nextest, inventory: &inventory, stored, args }
                    .measure(tier, *overheads),
            },
        );
        process::check_interrupt()?;
    }
    Ok((inventory, attempts))
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work().map(|()| Duration::from_millis(started.elapsed().as_millis() as u64))
}

struct Bench<'a> {
    project: &'a Project,
    nextest: &'a Nextest<'a>,
    inventory: &'a Inventory<'a>,
    stored: &'a Stored,
    args: &'a Args,
}

impl Bench<'_> {
    fn measure<'t>(&self, tier: &'t Tier, [build, list]: [Duration; 2]) -> Attempt<'t> {
        let config = RunConfig::of_tier(
            self.project,
            self.inventory,
            tier,
            &self.stored.default_timings().costs,
        )?;
        let members = self.inventory.tier(tier);
        let mut runs: Vec<(Run, Option<f64>)> = Vec::new();
        for number in 1..=self.args.runs {
            progress(
                "Measuring",
                format!("tier `{}`, run {number} of {}", tier.name, self.args.runs),
            );
            let meter = Meter::start();
            let (succeeded, run) = self.nextest.run_reported(
                tier,
                config.clone(),
                &self.args.passed,
                self.inventory,
            )?;
            verdict::check_whole(
                tier,
                std::slice::from_ref(&run),
                self.inventory,
                &members,
                succeeded,
            )?;
            runs.push((run, meter.stop()));
        }

        let cases = || runs.iter().flat_map(|(run, _)| &run.cases);
        let mut samples: BTreeMap<&TestId, Vec<Duration>> = BTreeMap::new();
        cases().for_each(|case| samples.entry(&case.id).or_default().push(case.time));
        let times = samples
            .into_iter()
            .filter_map(|(id, times)| Some((id.clone(), median(times, |time| *time)?)))
            .collect();
        let (run, load) = median(runs.iter().collect(), |(run, _)| run.wall).unwrap_or(&runs[0]);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let conditions = Conditions {
            platform: Some(self.inventory.platform.clone()),
            cores: Some(cores),
            workers: workers(&self.args.passed, &config, cores),
            shards: None,
            load: *load,
            nextest: Some(self.nextest.version.to_string()),
            cargo_profile: Some(tier.build.cargo_profile.clone().unwrap_or("test".to_owned())),
            rust_backtrace: Some(std::env::var("RUST_BACKTRACE").unwrap_or("unset".to_owned())),
            cache: Some(if self.args.cold { Cache::Cold } else { Cache::Warm }),
            runs: runs.len(),
            imported: false,
        };
        let measurement = Measurement {
            build,
            list,
            ..Measurement::new(
                tier,
                run.wall,
                run.date(),
                run.cases.len(),
                self.args.command(tier),
                conditions,
            )
        };
        Ok(Timed {
            tier,
            measurement,
            times,
            flaky: cases().filter(|case| case.flaky).map(|case| case.id.clone()).collect(),
        })
    }
}

/// nextest's number of test threads: from its flags, its environment or the profile, in that order.
fn workers(passed: &[String], config: &RunConfig, cores: usize) -> usize {
    if passed.iter().any(|word| word == "--no-capture" || word == "--nocapture") {
        return 1;
    }
    let from_flag = passed.iter().enumerate().find_map(|(at, word)| {
        let value = ["--test-threads", "--jobs", "-j"]
            .iter()
            .find_map(|flag| word.strip_prefix(flag))?
            .trim_start_matches('=');
        if value.is_empty() { passed.get(at + 1).cloned() } else { Some(value.to_owned()) }
    });
    let wanted = from_flag
        .or_else(|| std::env::var("NEXTEST_TEST_THREADS").ok())
        .or_else(|| config.setting("/test-threads").map(ToString::to_string));
    match wanted.and_then(|wanted| wanted.parse::<isize>().ok()) {
        Some(count @ 1..) => count.unsigned_abs(),
        Some(spare) => cores.saturating_add_signed(spare).max(1),
        None => cores,
    }
}
