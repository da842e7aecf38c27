use std::process::ExitCode;

use crate::{Result, tools};

const STEPS: [&str; 7] = [
    "fmt --all --check",
    "check --locked --workspace --all-targets",
    "clippy --locked --workspace --all-targets -- -D warnings",
    "doc --locked --workspace --lib --no-deps",
    "nextest run --locked --workspace --profile full --no-fail-fast",
    "test --locked --workspace --doc",
    // This must pass on any date. The nightly workflow is what fails on the calendar.
    "xtask ledger-check --locked -W stale-measurement -W expired-entry",
];

pub fn run() -> Result<ExitCode> {
    tools::install_all()?;
    for step in STEPS
        .into_iter()
        .chain(cfg!(target_os = "linux").then_some("xtask audit fast --locked"))
    {
        eprintln!("\n$ cargo {step}");
        if !tools::command("cargo")
            .args(step.split(' '))
            .env("RUSTDOCFLAGS", "-D warnings")
            .status()?
            .success()
        {
            eprintln!("error: `cargo {step}` failed");
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
