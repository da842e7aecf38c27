//! Measuring by running the tiers here.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use tiers_core::{
    config::Tier,
    cost::{Cache, Conditions, DEFAULT_LABEL, Measurement, median},
    id::TestId,
    inventory::Inventory,
    plan::{
        nextest_flags::{NextestFlags, Role},
        request::RunRequest,
    },
};

use super::{Args, Attempt, Timed, acceptance, conditions, machine_load::Meter};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{config::Config, junit::Run, ledger::LedgerContents},
    session::{generated, listings::Listings, project::Project, whole_run, whole_run::FinishedRun},
    sys::{edit, process, progress::progress},
    tools::nextest::Nextest,
};

/// Runs each of `tiers`. Whatever goes wrong once the first has been run, the runs that have
/// finished are returned.
pub fn measure<'a>(
    project: &'a Project,
    contents: &LedgerContents,
    tiers: &[&'a Tier],
    args: &Args,
    listed: &mut Listings,
) -> Result<(Inventory<'a>, Vec<Attempt<'a>>)> {
    // What would stop the command is found before the first long run, not after the last.
    let requests = tiers
        .iter()
        .map(|tier| request(&project.config, tier, args))
        .collect::<Result<Vec<_>>>()?;
    generated::edits(
        project,
        &project.config.recorded_inventory(&contents.ledger),
        contents,
    )?;
    edit::check_writable(
        &project.paths.root,
        &project.ledger_folder().timings_path(&args.label),
    )?;

    let build_folder = requests[0]
        .flags
        .value("--target-dir")
        .map(|folder| project.paths.root.join(folder));
    let build_folder = build_folder.unwrap_or_else(|| project.paths.build_folder.clone());
    let mut built = BTreeMap::new();
    for request in &requests {
        let Tier {
            build, build_name, ..
        } = &request.tier;
        if built.contains_key(build_name) {
            continue;
        }
        let mut nextest = project.nextest()?.with_flags_of(request);
        if args.cold {
            nextest.use_empty_target_folder(build_name)?;
        }
        let is_cold = args.cold || conditions::is_cold(build_folder.as_std_path(), build);
        let overheads = Overheads {
            build: timed(|| nextest.build(build))?,
            list: timed(|| listed.add(project, build_name, nextest.list(build, &[])?))?,
            cache: if is_cold { Cache::Cold } else { Cache::Warm },
        };
        built.insert(build_name.clone(), (nextest, overheads));
    }
    let inventory = listed.inventory(&project.config, &contents.ledger);
    let mut attempts: Vec<Attempt<'a>> = Vec::new();
    // Right after `init`, `fast` and `full` are the same run, and a slow one.
    let run_of = |tier: &'a Tier| (&tier.build_name, &tier.nextest, inventory.members(tier));
    for (tier, request) in tiers.iter().zip(&requests) {
        let (nextest, overheads) = &built[&tier.build_name];
        let same_run = attempts
            .iter()
            .flatten()
            .find(|earlier| run_of(earlier.tier) == run_of(tier));
        attempts.push(match same_run {
            Some(Timed {
                measurement, times, ..
            }) => {
                let measurement = Measurement {
                    command: args.command(tier),
                    definition: (*tier).into(),
                    ..measurement.clone()
                };
                Ok(Timed {
                    tier,
                    measurement,
                    times: times.clone(),
                    flaky: Default::default(),
                })
            }
            None => Bench {
                project,
                nextest,
                inventory: &inventory,
                contents,
                args,
                request,
            }
            .measure(tier, *overheads),
        });
        if process::check_interrupt().is_err() {
            break;
        }
    }
    Ok((inventory, attempts))
}

/// Refuses flags with which the run would not be one of the whole tier, as it is defined.
fn request(config: &Config, tier: &Tier, args: &Args) -> Result<RunRequest> {
    let request = RunRequest::new(tier, NextestFlags::parse(&args.passed), &config.workspace)?;
    let selects = [Role::Package, Role::Targets, Role::RunIgnored];
    // A word after a flag that we do not know may be its value. The report will tell.
    let narrowing = request
        .narrowing_flag()
        .filter(|_| request.flags.first_with(&[Role::Unknown]).is_none());
    if let Some(flag) = narrowing.or(request.flags.first_with(&selects)) {
        let message = format!(
            "`{}` changes which tests run, and only a whole tier is measured",
            flag.as_written
        );
        return Err(Error::new(ErrorKind::Usage, message).help("define a tier for that selection"));
    }
    if request.changes_build && args.label == DEFAULT_LABEL {
        let flags = request
            .flags
            .arguments_with(&[Role::Build, Role::Compile])
            .join(" ");
        let message = format!(
            "with `{flags}`, this is not the build of tier `{}`",
            tier.name
        );
        let help = "keep the figures apart with `--label NAME`, or change the tier's `build`";
        return Err(Error::new(ErrorKind::Usage, message).help(help));
    }
    if args.cold && request.flags.has("--target-dir") {
        return Err(Error::new(
            ErrorKind::Usage,
            "`--cold` builds in a scratch folder, so it takes no `--target-dir`",
        ));
    }
    Ok(request)
}

/// What came before the runs of one build.
#[derive(Clone, Copy)]
struct Overheads {
    build: Duration,
    list: Duration,
    cache: Cache,
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work().map(|()| Duration::from_millis(started.elapsed().as_millis() as u64))
}

struct Bench<'a> {
    project: &'a Project,
    nextest: &'a Nextest<'a>,
    inventory: &'a Inventory<'a>,
    contents: &'a LedgerContents,
    args: &'a Args,
    request: &'a RunRequest,
}

impl Bench<'_> {
    fn measure<'t>(
        &self,
        tier: &'t Tier,
        Overheads { build, list, cache }: Overheads,
    ) -> Attempt<'t> {
        let planner = self
            .project
            .config
            .planner(self.inventory, &self.contents.default_timings().costs);
        let config = whole_run::run_config(&self.project.paths, planner, self.request)?;
        let members = self.inventory.members(tier);
        let mut runs: Vec<(Run, Option<f64>)> = Vec::new();
        for number in 1..=self.args.runs {
            progress(
                "Measuring",
                format!("tier `{}`, run {number} of {}", tier.name, self.args.runs),
            );
            let meter = Meter::start();
            let FinishedRun {
                succeeded,
                report: run,
            } = whole_run::run(
                self.project,
                self.nextest,
                self.inventory,
                self.request,
                config.clone(),
            )?;
            acceptance::check_whole(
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
            workers: conditions::workers(&self.request.flags, &config, cores),
            shards: None,
            load: *load,
            nextest: Some(self.nextest.version.to_string()),
            cargo_profile: Some(self.request.tier.build.profile().to_owned()),
            build_flags: if self.request.changes_build {
                self.request
                    .flags
                    .arguments_with(&[Role::Build, Role::Compile])
            } else {
                Vec::new()
            },
            rust_backtrace: Some(conditions::rust_backtrace(&self.project.paths.root)),
            compiler_options: conditions::compiler_options(),
            cache: Some(cache),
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
            flaky: cases()
                .filter(|case| case.flaky)
                .map(|case| case.id.clone())
                .collect(),
        })
    }
}
