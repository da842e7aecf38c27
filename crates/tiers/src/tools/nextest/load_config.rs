//! Asks the installed nextest whether it accepts a config.

use std::process::Stdio;

use nextest_metadata::NextestExitCode;
use serde_json::json;
use tiers_core::config::nextest::NEXTEST_CONFIG_PATH;

use crate::{
    error::Result,
    sys::{process, temp},
    tools::cargo::Cargo,
};

pub enum ConfigVerdict {
    Accepted,
    /// With the lines of nextest's message.
    Rejected(Vec<String>),
    /// nextest is not installed, or it failed for a reason other than the config.
    Unknown,
}

/// nextest has no command that only loads its config. Listing the binaries of a build that has none
/// comes close, and builds nothing.
pub fn load_config(cargo: &Cargo, config_text: &str) -> Result<ConfigVerdict> {
    let paths = cargo.paths();
    let no_binaries = json!({
        "rust-build-meta": {
            "target-directory": paths.target_folder,
            "base-output-directories": [],
            "non-test-binaries": {},
            "linked-paths": [],
            "target-platform": null,
        },
        "rust-binaries": {},
    });
    let folder = paths.temp_folder();
    let config = temp::file_with_text(&folder, "nextest.toml", config_text)?;
    let metadata = temp::file_with_text(&folder, "metadata.json", &cargo.members_json)?;
    let binaries = temp::file_with_text(&folder, "binaries.json", &no_binaries.to_string())?;

    let mut command = cargo.command(["nextest", "list", "--list-type=binaries-only"]);
    command.args([
        "--profile=default",
        "--message-format=json",
        "--color=never",
    ]);
    command.arg("--config-file").arg(&config);
    command.arg("--cargo-metadata").arg(&metadata);
    command.arg("--binaries-metadata").arg(&binaries);
    let output = process::output(command.env("NEXTEST_LOG", "error").stderr(Stdio::piped()))?;

    match output.status.code() {
        Some(NextestExitCode::OK) => Ok(ConfigVerdict::Accepted),
        Some(NextestExitCode::SETUP_ERROR) => {
            let message = String::from_utf8_lossy(&output.stderr)
                .replace(&*config.to_string_lossy(), NEXTEST_CONFIG_PATH);
            let lines = message.lines().filter(|line| !line.trim().is_empty());
            Ok(ConfigVerdict::Rejected(lines.map(str::to_owned).collect()))
        }
        _ => Ok(ConfigVerdict::Unknown),
    }
}
