//! Groups of command-line options that several commands share.
//!
//! clap takes a doc comment on one of these structs as help text for the command that flattens
//! it, so they have plain comments.

use std::{collections::BTreeMap, path::PathBuf};

use tiers_core::{
    finding::{Code, Finding, Level, apply_levels},
    inventory::Inventory,
};

use crate::{
    error::Result,
    formats::ledger::LedgerContents,
    output::Findings,
    session::{listings::Listings, project::Project},
    sys::process,
};

// Chooses between listing the tests here and reading saved listings.
#[derive(Debug, clap::Args)]
pub struct ListingArgs {
    /// Use nextest's JSON list of tests from another machine, instead of building here
    #[arg(long, value_name = "LISTING", num_args = 1..)]
    pub from: Vec<PathBuf>,
    /// The tier whose build flags that list was made with [default: those of `[build]`]
    #[arg(long, requires = "from")]
    tier: Option<String>,
}

impl ListingArgs {
    /// Reads the listings that `--from` names, or else has nextest build and list the tests.
    pub fn list(&self, project: &Project) -> Result<Listings> {
        if self.from.is_empty() {
            Listings::here(project)
        } else {
            Listings::saved(&project.config, &self.from, self.tier.as_deref())
        }
    }
}

// Chooses between today's tests and the recorded ones.
#[derive(Debug, clap::Args)]
pub struct InventoryArgs {
    /// Answer from the ledger, without building or listing
    #[arg(long)]
    recorded: bool,
}

impl InventoryArgs {
    /// Reads the ledger, and makes the inventory that the command answers from.
    pub fn read<'a>(&self, project: &'a Project) -> Result<(LedgerContents, Inventory<'a>)> {
        if self.recorded {
            let ledger_contents = project.read_ledger()?;
            let inventory = project.config.recorded_inventory(&ledger_contents.ledger);
            return Ok((ledger_contents, inventory));
        }

        let (ledger_contents, listings) =
            process::in_parallel(|| project.read_ledger(), || Listings::here(project));
        let ledger_contents = ledger_contents?;
        let inventory = listings?.inventory(&project.config, &ledger_contents.ledger);
        Ok((ledger_contents, inventory))
    }
}

// How to build the tests of a workspace that has no tiers.toml yet.
#[derive(Debug, clap::Args)]
pub struct BuildArgs {
    /// Features that the tests need, for the `[build]` table
    #[arg(long, short = 'F', value_delimiter = ',')]
    pub features: Vec<String>,
    /// Build the tests with all features
    #[arg(long, conflicts_with = "features")]
    pub all_features: bool,
    /// Leave out this member of the workspace
    #[arg(long, value_name = "PACKAGE", value_delimiter = ',')]
    pub exclude: Vec<String>,
    /// Do not even try to list these test binaries, by id
    #[arg(long, value_name = "BINARY", value_delimiter = ',')]
    pub unlisted: Vec<String>,
}

impl BuildArgs {
    /// The flags as the user would type them again, each with a space in front.
    pub fn to_flags(&self) -> String {
        let mut flags = String::new();
        if self.all_features {
            flags += " --all-features";
        }
        for (flag, values) in [
            ("features", &self.features),
            ("exclude", &self.exclude),
            ("unlisted", &self.unlisted),
        ] {
            if !values.is_empty() {
                flags += &format!(" --{flag} {}", values.join(","));
            }
        }
        flags
    }
}

// Changes the levels of findings for one call.
#[derive(Debug, clap::Args)]
pub struct LevelArgs {
    /// Do not report this finding
    #[arg(short = 'A', long, value_name = "CODE")]
    allow: Vec<Code>,
    /// Report this finding without failing
    #[arg(short = 'W', long, value_name = "CODE")]
    warn: Vec<Code>,
    /// Fail on this finding
    #[arg(short = 'D', long, value_name = "CODE")]
    deny: Vec<Code>,
}

impl LevelArgs {
    /// The level of each code that a flag names. Of two flags for one code, the stricter wins.
    pub fn by_code(&self) -> BTreeMap<Code, Level> {
        let mut levels = BTreeMap::new();
        for (codes, level) in [
            (&self.allow, Level::Allow),
            (&self.warn, Level::Warn),
            (&self.deny, Level::Deny),
        ] {
            for code in codes {
                levels.insert(*code, level);
            }
        }
        levels
    }
}

/// Makes `findings` ready to print, and drops those that are allowed. A finding's level comes from
/// `flags`, or else from `[guard]` in tiers.toml, or else from its code.
pub fn findings_to_print(
    project: &Project,
    findings: Vec<Finding>,
    flags: &BTreeMap<Code, Level>,
) -> Findings {
    let mut levels = project.config.definitions.levels.clone();
    levels.extend(flags);
    Findings {
        list: apply_levels(findings, &levels),
        definitions_file: project.config.definitions_file.clone(),
        nextest_file: project.config.nextest_file.users_source(),
        path_prefix: project.paths.prefix_in_github_checkout(),
    }
}
