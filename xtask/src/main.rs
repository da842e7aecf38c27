//! This repository's chores, beside the commands of `tiers`, embedded as any workspace would.

mod batch;
mod bench;
mod ci;
mod tools;

use std::process::ExitCode;

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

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
    let done = match Xtask::parse() {
        Xtask::Tiers(command) => tools::with_nextest(|| command.run()),
        Xtask::Ci => ci::run(),
        Xtask::Setup => tools::setup(),
        Xtask::Batch(args) => batch::run(args),
        Xtask::Bench(args) => bench::run(args),
    };
    done.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}
