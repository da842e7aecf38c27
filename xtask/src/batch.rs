use std::{path::PathBuf, process::ExitCode};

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
    let named = args.files.iter().map(|path| {
        Ok(Scenario::read(path)?.ok_or_else(|| format!("{} holds no scenario", path.display()))?)
    });
    let mut scenarios = if args.files.is_empty() {
        tiers_scenario::all()?
    } else {
        named.collect::<Result<_>>()?
    };
    scenarios.retain(|scenario| {
        args.only
            .as_ref()
            .is_none_or(|only| only.is_match(&scenario.name))
    });
    if scenarios.is_empty() {
        return Err("no scenario matches".into());
    }
    tools::install_all()?;
    let cargo_tiers = tools::build_cargo_tiers(false)?;
    let mut exit = ExitCode::SUCCESS;
    for scenario in scenarios {
        let sandbox = Sandbox::new(&cargo_tiers)?;
        match if args.prepare {
            sandbox.prepare(&scenario)
        } else {
            sandbox.run(&scenario)
        } {
            Ok(()) => println!(
                "{} {}",
                if args.prepare { "READY" } else { "PASS" },
                scenario.name
            ),
            Err(error) => {
                println!("FAIL {}\n{error}", scenario.name);
                exit = ExitCode::FAILURE;
            }
        }
        if args.shell {
            sandbox
                .command(std::env::var_os("SHELL").unwrap_or("sh".into()))
                .status()?;
        }
        if args.keep || args.prepare {
            println!("  kept in {}", sandbox.keep().display());
        }
    }
    Ok(exit)
}
