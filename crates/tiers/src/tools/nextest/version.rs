//! Which version of nextest is installed.

use std::process::Stdio;

use semver::Version;

use crate::{
    error::{Error, ErrorKind, Result},
    sys::process,
    tools::cargo::CargoLauncher,
};

const OLDEST_SUPPORTED: Version = Version::new(0, 9, 100);

const INSTALL_HELP: &str = "install it with `cargo install --locked cargo-nextest`, \
     or see https://nexte.st/docs/installation/";

/// Fails if nextest is missing or too old.
pub fn installed_version(cargo: &CargoLauncher) -> Result<Version> {
    let mut command = cargo.command(["nextest", "--version"]);
    let output = process::stdout(command.stderr(Stdio::null()))?.unwrap_or_default();
    // The output starts with the program's name and its version.
    let version = output.split_whitespace().nth(1).unwrap_or_default();
    let Ok(version) = Version::parse(version) else {
        return Err(
            Error::new(ErrorKind::Tool, "cargo-nextest is not installed").help(INSTALL_HELP),
        );
    };
    require_version(&version, &OLDEST_SUPPORTED, "this tool")?;
    Ok(version)
}

/// Fails if `installed` is older than the version that is `needed` for `purpose`.
pub fn require_version(installed: &Version, needed: &Version, purpose: &str) -> Result<()> {
    if installed < needed {
        let message =
            format!("cargo-nextest {installed} is too old: {purpose} needs {needed} or newer");
        return Err(Error::new(ErrorKind::Tool, message).help(INSTALL_HELP));
    }
    Ok(())
}
