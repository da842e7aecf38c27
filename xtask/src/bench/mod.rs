//! `cargo xtask bench`, which gives the figures in docs/performance.md.
//!
//! Each ratio is the median over runs that alternate, so a machine whose speed drifts affects both
//! sides alike.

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
        shards::score(&args.shards)?;
        return Ok(ExitCode::SUCCESS);
    }

    let timers = prepare_workspaces(&args)?;
    if args.only != Some(Part::Interfaces) {
        for timer in &timers {
            println!("\n{}", timer.workspace_name);
            compare_with_baselines(timer, &args)?;
        }
    }
    if args.only != Some(Part::Baselines) {
        interfaces::print_tables(&timers)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A timer for the workspace of `--on`, or else for a generated one of each size.
fn prepare_workspaces(args: &Args) -> Result<Vec<Timer>> {
    tools::install_all()?;
    let cargo_tiers = tools::build_cargo_tiers(tools::Profile::Release)?;

    if let Some(folder) = &args.on {
        return Ok(vec![Timer {
            sandbox: Sandbox::new(&cargo_tiers)?,
            workspace_name: folder.display().to_string(),
            folder: std::path::absolute(folder)?,
            is_generated: false,
            pairs: args.pairs,
        }]);
    }

    let mut timers = Vec::new();
    for test_count in &args.tests {
        let sandbox = Sandbox::new(&cargo_tiers)?;
        generate_workspace(&sandbox, test_count.get())?;
        timers.push(Timer {
            workspace_name: format!("{test_count} tests"),
            folder: sandbox.path().to_owned(),
            sandbox,
            is_generated: true,
            pairs: args.pairs,
        });
    }
    Ok(timers)
}

/// Writes a workspace with its ledger and measurements, and commits it.
fn generate_workspace(sandbox: &Sandbox, test_count: usize) -> Result {
    let suite = Suite::of_size(test_count);
    suite.write(sandbox)?;

    let large_definitions = suite.large_definitions();
    let tier_of_one = interfaces::tier_of_one(&suite.0[0].id());
    sandbox.write(
        ".config/tiers.toml",
        &format!("settings.justfile = 'Justfile'\n{large_definitions}{tier_of_one}"),
    )?;
    sandbox.write(".gitignore", "target\n.log\n")?;
    sandbox.write("junit.xml", &suite.junit())?;

    sandbox.ok("cargo tiers ledger-update && cargo tiers measure full --from junit.xml")?;
    sandbox.ok("git init -q -b main && git add -A && git commit -q -m start")?;
    Ok(())
}

fn compare_with_baselines(timer: &Timer, args: &Args) -> Result {
    baselines::guard_and_recipes(timer)?;
    for tier in &args.selection {
        if let Some(file) = &args.touch {
            baselines::edit_loop(timer, file, tier)?;
        }
        if args.observer {
            baselines::observer(timer, tier)?;
        }
    }
    Ok(())
}
