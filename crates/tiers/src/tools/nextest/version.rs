//! Which nextest is installed.

use std::process::Stdio;

use crate::{
    error::{Error, ErrorKind, Result},
    sys::process,
    tools::cargo::Cargo,
};

const OLDEST: Version = Version(0, 9, 100);
const INSTALL: &str = "install it with `cargo install --locked cargo-nextest`, \
    or see https://nexte.st/docs/installation/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Fails if nextest is missing or too old.
    pub fn installed(cargo: &Cargo) -> Result<Self> {
        let banner = process::stdout(
            cargo
                .command(["nextest", "--version"])
                .stderr(Stdio::null()),
        )?;
        let version = banner.as_deref().and_then(Self::from_banner);
        let version = version.ok_or_else(|| {
            Error::new(ErrorKind::Tool, "cargo-nextest is not installed").help(INSTALL)
        })?;
        version.require(OLDEST, "this tool").map(|()| version)
    }

    pub fn require(self, least: Self, purpose: &str) -> Result<()> {
        if self < least {
            let message =
                format!("cargo-nextest {self} is too old: {purpose} needs {least} or newer");
            return Err(Error::new(ErrorKind::Tool, message).help(INSTALL));
        }
        Ok(())
    }

    fn from_banner(banner: &str) -> Option<Self> {
        let mut numbers = banner
            .split_whitespace()
            .nth(1)?
            .split(['.', '-'])
            .map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
