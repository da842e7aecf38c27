//! `cargo xtask ci`, which runs every check on this repository and stops at the first that fails.

use std::process::ExitCode;

use crate::{Result, tools};

/// The arguments of each cargo command, in order.
const STEPS: [&str; 7] = [
    "fmt --all --check",
    "check --locked --workspace --all-targets",
    "clippy --locked --workspace --all-targets -- -D warnings",
    "doc --locked --workspace --lib --no-deps --document-private-items",
    "nextest run --locked --workspace --profile full --no-fail-fast",
    "test --locked --workspace --doc",
    // This must pass on any date. The nightly workflow is what fails on the calendar.
    "xtask ledger-check --locked -W stale-measurement -W expired-entry",
];

/// The audit needs Linux.
const LINUX_STEP: &str = "xtask audit fast --locked";

pub fn run() -> Result<ExitCode> {
    tools::install_all()?;
    let mut steps = STEPS.to_vec();
    if cfg!(target_os = "linux") {
        steps.push(LINUX_STEP);
    }

    for step in steps {
        eprintln!("\n$ cargo {step}");
        let status = tools::command("cargo")
            .args(step.split(' '))
            .env("RUSTDOCFLAGS", "-D warnings")
            .status()?;
        if !status.success() {
            eprintln!("error: `cargo {step}` failed");
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
