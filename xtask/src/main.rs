//! This repository's chores. It also has the commands of `tiers`, which it embeds as the xtask of
//! any workspace would.

mod batch;
mod bench;
mod ci;
mod tools;

use std::process::ExitCode;

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The exit code of a chore that could not do its job.
const FAILED: u8 = 2;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Xtask {
    /// Check everything: format, types, clippy, docs, every test, doctests, the guard and an audit
    Ci,
    /// Install `just` and cargo-nextest under `target/`, if they are missing
    Setup,
    /// Run scenarios without the test harness, to look into one
    Batch(batch::Args),
    /// Time this tool against today's best way, in paired runs
    Bench(bench::Args),
    #[command(flatten)]
    Tiers(tiers::Command),
}

fn main() -> ExitCode {
    let result = match Xtask::parse() {
        Xtask::Tiers(command) => tools::with_nextest(|| command.run()),
        Xtask::Ci => ci::run(),
        Xtask::Setup => tools::setup(),
        Xtask::Batch(args) => batch::run(args),
        Xtask::Bench(args) => bench::run(args),
    };
    match result {
        Ok(exit_code) => exit_code,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(FAILED)
        }
    }
}
