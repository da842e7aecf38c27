//! Benchmarks. Each figure is the median ratio of runs that alternate, so a drifting machine
//! affects both sides alike.

mod baselines;
mod interfaces;
mod shards;
mod timer;

use std::{num::NonZeroUsize, path::PathBuf, process::ExitCode};

use tiers_scenario::{Sandbox, suite::Suite};
use timer::Timer;

use crate::{Result, tools};

#[derive(clap::Args)]
pub struct Args {
    /// An adopted workspace to measure [default: a generated one]
    #[arg(long, value_name = "FOLDER")]
    on: Option<PathBuf>,
    /// The sizes of the generated workspaces. Each is also set against the one before it
    #[arg(long, num_args = 1.., default_value = "10000", conflicts_with = "on")]
    tests: Vec<NonZeroUsize>,
    /// Time only this part [default: both]
    #[arg(long)]
    only: Option<Part>,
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The guard, the recipes and `run`, against plain nextest
    Baselines,
    /// Every command, through `cargo tiers`, `cargo xtask` and MCP
    Interfaces,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if !args.shards.is_empty() {
        return shards::score(&args.shards).map(|()| ExitCode::SUCCESS);
    }
    tools::install_all()?;
    let cargo_tiers = tools::build_cargo_tiers(true)?;
    let sandboxes = args.tests.iter().map(|_| Sandbox::new(&cargo_tiers));
    let sandboxes = sandboxes.collect::<std::result::Result<Vec<_>, _>>()?;
    let mut workspaces = Vec::new();
    for (sandbox, tests) in sandboxes.iter().zip(&args.tests) {
        let (name, folder) = match &args.on {
            Some(folder) => (folder.display().to_string(), std::path::absolute(folder)?),
            None => (format!("{tests} tests"), generate(sandbox, tests.get())?),
        };
        workspaces.push((
            name,
            Timer {
                sandbox,
                folder,
                pairs: args.pairs,
            },
        ));
    }
    if args.only != Some(Part::Interfaces) {
        for (name, timer) in &workspaces {
            println!("\n{name}");
            against_baselines(timer, &args)?;
        }
    }
    if args.only != Some(Part::Baselines) {
        interfaces::tables(&workspaces, args.on.is_none())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn against_baselines(timer: &Timer<'_>, args: &Args) -> Result {
    baselines::guard_and_recipes(timer)?;
    for selection in &args.selection {
        args.touch
            .iter()
            .try_for_each(|file| baselines::edit_loop(timer, file, selection))?;
        if args.observer {
            baselines::observer(timer, selection)?;
        }
    }
    Ok(())
}

fn generate(sandbox: &Sandbox, tests: usize) -> Result<PathBuf> {
    let suite = Suite::of_size(tests);
    suite.write(sandbox)?;
    let (large, one) = (
        suite.large_definitions(),
        interfaces::tier_of_one(&suite.0[0].id()),
    );
    sandbox.write(
        ".config/tiers.toml",
        &format!("settings.justfile = 'Justfile'\n{large}{one}"),
    )?;
    sandbox.write(".gitignore", "target\n.log\n")?;
    sandbox.write("junit.xml", &suite.junit())?;
    sandbox.ok("cargo tiers ledger-update && cargo tiers measure full --from junit.xml")?;
    sandbox.ok("git init -q -b main && git add -A && git commit -q -m start")?;
    Ok(sandbox.path().to_owned())
}
