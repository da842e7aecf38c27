//! Groups of command-line options that several commands share.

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

#[derive(Debug, clap::Args)]
pub struct ListingArgs {
    /// Use nextest's JSON listing, saved on another machine, instead of building here
    #[arg(long, value_name = "LISTING", num_args = 1..)]
    pub from: Vec<PathBuf>,
    /// The tier whose build the saved listing shows [default: the `[build]` table's]
    #[arg(long, requires = "from")]
    tier: Option<String>,
}

impl ListingArgs {
    pub fn list(&self, project: &Project) -> Result<Listings> {
        if self.from.is_empty() {
            Listings::here(project)
        } else {
            Listings::saved(&project.config, &self.from, self.tier.as_deref())
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct InventoryArgs {
    /// Answer from the ledger, without building or listing
    #[arg(long)]
    recorded: bool,
}

impl InventoryArgs {
    pub fn read<'a>(&self, project: &'a Project) -> Result<(LedgerContents, Inventory<'a>)> {
        let list = || {
            (!self.recorded)
                .then(|| Listings::here(project))
                .transpose()
        };
        let (contents, listed) = process::together(|| project.read_ledger(), list);
        let contents = contents?;
        let inventory = match listed? {
            Some(listed) => listed.inventory(&project.config, &contents.ledger),
            None => project.config.recorded_inventory(&contents.ledger),
        };
        Ok((contents, inventory))
    }
}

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
    /// Of two flags for one code, the stricter wins.
    pub fn levels(&self) -> BTreeMap<Code, Level> {
        let flags = [
            (&self.allow, Level::Allow),
            (&self.warn, Level::Warn),
            (&self.deny, Level::Deny),
        ];
        flags
            .into_iter()
            .flat_map(|(codes, level)| codes.iter().map(move |code| (*code, level)))
            .collect()
    }
}

/// Gives `findings` their levels: those of the flags, or else those of `[guard]` in tiers.toml.
pub fn with_levels(
    project: &Project,
    findings: Vec<Finding>,
    flags: &BTreeMap<Code, Level>,
) -> Findings {
    let mut levels = project.config.definitions.levels.clone();
    levels.extend(flags);
    Findings {
        list: apply_levels(findings, &levels),
        definitions_file: project.config.definitions_file.clone(),
        path_prefix: project.paths.prefix_in_github_checkout(),
    }
}
