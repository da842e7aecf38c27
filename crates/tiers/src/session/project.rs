//! Defines [`Project`], the opened workspace that every command starts from.

use semver::Version;

use crate::{
    error::{Error, ErrorKind, Result},
    formats::{
        config::Config,
        ledger::{LedgerContents, LedgerFolder},
    },
    sys::paths::Paths,
    tools::{cargo::Cargo, nextest, nextest::Nextest},
};

/// A workspace with its configuration.
///
/// Only commands, and the steps that need most of it, take a whole project. Any other function
/// takes the part that it needs.
pub struct Project {
    pub paths: Paths,
    pub config: Config,
    pub cargo: Cargo,
    /// What the user types before a command, such as `cargo xtask`. Our advice repeats it.
    pub program: String,
    /// Set if we have already found a nextest that is new enough.
    pub(super) nextest_version: Option<Version>,
}

impl Project {
    /// Fails if nextest is missing or too old.
    pub fn nextest(&self) -> Result<Nextest<'_>> {
        let version = match &self.nextest_version {
            Some(version) => version.clone(),
            None => nextest::installed_version(&self.cargo.launcher)?,
        };
        Ok(Nextest::new(&self.cargo, &self.config, version))
    }

    pub fn ledger_folder(&self) -> LedgerFolder<'_> {
        LedgerFolder {
            root: &self.paths.root,
            path: &self.config.definitions.settings.ledger,
        }
    }

    /// Reads the ledger, and fails if it holds a merge conflict.
    pub fn read_ledger(&self) -> Result<LedgerContents> {
        let ledger_contents = self.ledger_folder().read()?;
        if !ledger_contents.conflicts.is_empty() {
            let message = "the ledger holds a merge conflict";
            let help = format!("run `{} ledger-update`, which repairs it", self.program);
            return Err(Error::new(ErrorKind::InvalidData, message)
                .details(&ledger_contents.conflicts)
                .help(help));
        }
        Ok(ledger_contents)
    }
}
