//! `cargo xtask batch`, which runs scenarios without the test harness, so that one can look into
//! their workspaces.

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

use regex::Regex;
use tiers_scenario::{Sandbox, Scenario};

use crate::{Result, tools};

#[derive(clap::Args)]
pub struct Args {
    /// Scenario files [default: all of this repository's]
    files: Vec<PathBuf>,
    /// Only scenarios whose names match
    #[arg(long, value_name = "REGEX")]
    only: Option<Regex>,
    /// Write the workspace and keep it, but run none of the scenario's commands
    #[arg(long)]
    prepare: bool,
    /// Keep each workspace, and print where it is
    #[arg(long)]
    keep: bool,
    /// Open a shell in each workspace afterwards, with the tool on its path
    #[arg(long)]
    shell: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let scenarios = selected_scenarios(&args)?;
    tools::install_all()?;
    let cargo_tiers = tools::build_cargo_tiers(tools::Profile::Dev)?;

    let mut exit_code = ExitCode::SUCCESS;
    for scenario in scenarios {
        let sandbox = Sandbox::new(&cargo_tiers)?;
        match carry_out(&scenario, &sandbox, &args) {
            Ok(verdict) => println!("{verdict} {}", scenario.name),
            Err(error) => {
                println!("FAIL {}\n{error}", scenario.name);
                exit_code = ExitCode::FAILURE;
            }
        }
        if args.shell {
            let shell = env::var_os("SHELL").unwrap_or("sh".into());
            sandbox.command(shell).status()?;
        }
        if args.keep || args.prepare {
            println!("  kept in {}", sandbox.keep().display());
        }
    }
    Ok(exit_code)
}

fn selected_scenarios(args: &Args) -> Result<Vec<Scenario>> {
    let mut scenarios = Vec::new();
    if args.files.is_empty() {
        scenarios = tiers_scenario::all()?;
    }
    for path in &args.files {
        scenarios.push(read_scenario(path)?);
    }

    if let Some(pattern) = &args.only {
        scenarios.retain(|scenario| pattern.is_match(&scenario.name));
    }
    if scenarios.is_empty() {
        return Err("no scenario matches".into());
    }
    Ok(scenarios)
}

fn read_scenario(path: &Path) -> Result<Scenario> {
    match Scenario::read(path)? {
        Some(scenario) => Ok(scenario),
        None => Err(format!("{} holds no scenario", path.display()).into()),
    }
}

/// Runs `scenario`, or only prepares it, and returns the word to print for that.
fn carry_out(scenario: &Scenario, sandbox: &Sandbox, args: &Args) -> Result<&'static str> {
    if args.prepare {
        sandbox.prepare(scenario)?;
        Ok("READY")
    } else {
        sandbox.run(scenario)?;
        Ok("PASS")
    }
}
