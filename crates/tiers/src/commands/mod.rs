//! One module a command. Each reads, decides, writes through [`crate::session::writing::write`], and
//! returns an outcome for the caller to print.

pub mod audit;
pub mod explain;
pub mod init;
pub mod ledger_check;
pub mod ledger_update;
pub mod list;
pub mod markers;
pub mod measure;
pub mod pick;
pub mod render;
pub mod report;
pub mod run;
pub mod suggest;

use std::{collections::BTreeMap, path::PathBuf};

use tiers_core::{
    finding::{Code, Finding, Level, apply_levels},
    inventory::Inventory,
    util::text::count,
};

use crate::{
    error::Result,
    formats::ledger::LedgerContents,
    output::{Document, Findings},
    session::{listings::Listings, project::Project},
    sys::{edit::Edit, process},
};

#[derive(Debug, clap::Args)]
pub struct ListingArgs {
    /// Use nextest's JSON listing, saved on another machine, instead of building here
    #[arg(long, value_name = "LISTING", num_args = 1..)]
    from: Vec<PathBuf>,
    /// The tier whose build the saved listing shows [default: the `[build]` table's]
    #[arg(long, requires = "from")]
    tier: Option<String>,
}

impl ListingArgs {
    fn list(&self, project: &Project) -> Result<Listings> {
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
    fn read<'a>(&self, project: &'a Project) -> Result<(LedgerContents, Inventory<'a>)> {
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
    fn levels(&self) -> BTreeMap<Code, Level> {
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

fn paths(edits: &[Edit]) -> Vec<String> {
    edits.iter().map(|edit| edit.path.clone()).collect()
}

/// Says which files were written, with the ledger's many files counted rather than named.
fn say_written(document: &mut Document, project: &Project, edits: &[Edit], verb: &str) {
    let rows = project.ledger_folder().rows_folder();
    let (of_rows, others): (Vec<&Edit>, Vec<&Edit>) =
        edits.iter().partition(|edit| edit.path.starts_with(&rows));
    let name = |edit: &&Edit| {
        if edit.after.is_some() {
            edit.path.clone()
        } else {
            format!("{} (deleted)", edit.path)
        }
    };
    let mut named: Vec<String> = others.iter().map(name).collect();
    named.extend(if of_rows.len() > 2 {
        vec![format!("{} in {rows}", count(of_rows.len(), "file"))]
    } else {
        of_rows.iter().map(name).collect()
    });
    match named.is_empty() {
        true => document.line("Every file is up to date."),
        false => document.line(format!("{verb} {}.", named.join(", "))),
    };
}
