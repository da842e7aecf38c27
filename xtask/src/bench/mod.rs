//! Benchmarks. Each figure is the median ratio of runs that alternate, so a drifting machine
//! affects both sides alike.

mod shards;
mod timer;
mod workspace;

use std::{path::PathBuf, process::ExitCode};

use tiers_scenario::{Sandbox, suite::Suite};
use timer::Timer;

use crate::{Result, tools};

#[derive(clap::Args)]
pub struct Args {
    /// An adopted workspace to measure [default: a generated one]
    #[arg(long, value_name = "FOLDER")]
    on: Option<PathBuf>,
    /// The size of the generated workspace
    #[arg(long, default_value_t = 10_000, conflicts_with = "on")]
    tests: usize,
    /// Also time edit to result: touch this file, then run each --selection
    #[arg(long, value_name = "FILE", requires = "on", requires = "selection")]
    touch: Option<String>,
    /// A tier, for --touch and --observer
    #[arg(long, value_name = "TIER")]
    selection: Vec<String>,
    /// Also time the audit's observer against no observer and strace, on each --selection
    #[arg(long, requires = "selection")]
    observer: bool,
    /// Instead, score shard plans on tables of binary id, test, and milliseconds in two runs
    #[arg(long, value_name = "TSV", num_args = 1.., exclusive = true)]
    shards: Vec<PathBuf>,
    /// Pairs of runs for each figure
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u8).range(1..))]
    pairs: u8,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if !args.shards.is_empty() {
        return shards::score(&args.shards).map(|()| ExitCode::SUCCESS);
    }
    tools::install_all()?;
    let sandbox = Sandbox::new(&tools::build_cargo_tiers(true)?)?;
    let folder = match &args.on {
        Some(folder) => std::path::absolute(folder)?,
        None => generate(&sandbox, args.tests)?,
    };
    let timer = Timer { sandbox: &sandbox, folder, pairs: args.pairs };
    workspace::guard_and_recipes(&timer)?;
    workspace::commands(&timer, args.on.is_none())?;
    for selection in &args.selection {
        args.touch.iter().try_for_each(|file| workspace::edit_loop(&timer, file, selection))?;
        if args.observer {
            workspace::observer(&timer, selection)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn generate(sandbox: &Sandbox, tests: usize) -> Result<PathBuf> {
    let suite = Suite::of_size(tests);
    suite.write(sandbox)?;
    sandbox.write(
        ".config/tiers.toml",
        &format!("settings.justfile = 'Justfile'\n{}", suite.large_definitions()),
    )?;
    sandbox.write("junit.xml", &suite.junit())?;
    sandbox.ok("cargo tiers ledger-update && cargo tiers measure full --from junit.xml")?;
    Ok(sandbox.path().to_owned())
}
