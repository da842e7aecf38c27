//! A workspace with its definitions and its nextest config: what every command starts from.

use std::path::PathBuf;

use tiers_core::{
    config::{Definitions, Select, Tier, nextest::NextestConfig},
    cost::Costs,
    id::Platform,
    inventory::Inventory,
    ledger::Ledger,
    plan::tier_planner::TierPlanner,
    util::text::did_you_mean,
    workspace::Workspace,
};

use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    formats::{definitions, fence::Fenced},
    sys::temp,
    tools::{cargo, cargo::Cargo, nextest::Version},
};

/// The tier and profile name under which a marker expression runs.
pub const EXPRESSION_PROFILE: &str = "tiers-run";

pub struct Project {
    pub program: String,
    pub cargo: Cargo,
    pub root: PathBuf,
    pub target_folder: PathBuf,
    pub build_folder: PathBuf,
    pub workspace: Workspace,
    pub metadata_json: String,
    pub source: SourceFile,
    pub definitions: Definitions,
    pub nextest: NextestConfig,
    pub nextest_file: Fenced,
    /// If it has been asked for already, and will do.
    pub nextest_version: Option<Version>,
}

impl Project {
    /// Swaps in definitions that are about to be written.
    pub fn redefine(&mut self, text: &str) -> Result<()> {
        self.source = SourceFile::new(&self.source.path, text);
        self.definitions = definitions::parse(
            &self.source,
            &self.workspace,
            &self.nextest_file,
            &self.nextest,
        )?;
        Ok(())
    }

    /// Where results that outlast a command are kept. Workspaces may share a target folder.
    pub fn state_folder(&self) -> PathBuf {
        let shared = temp::folder(&self.target_folder);
        if self.target_folder.starts_with(&self.root) {
            return shared;
        }
        shared.join(format!(
            "{:016x}",
            xxhash_rust::xxh64::xxh64(self.root.as_os_str().as_encoded_bytes(), 0)
        ))
    }

    pub fn scratch_folder(&self) -> PathBuf {
        temp::folder(&self.target_folder).join("tmp")
    }

    pub fn inventory(&self, ledger: Ledger, platform: &Platform) -> Inventory<'_> {
        Inventory::new(&self.definitions, &self.workspace, ledger, platform)
    }

    /// The inventory as the ledger has it. It needs no build.
    pub fn recorded(&self, ledger: &Ledger) -> Inventory<'_> {
        self.inventory(ledger.clone(), ledger.nearest_platform(&cargo::host()))
    }

    pub fn planner<'a>(
        &'a self,
        inventory: &'a Inventory<'a>,
        recorded_costs: &'a Costs,
    ) -> TierPlanner<'a> {
        TierPlanner {
            inventory,
            nextest: &self.nextest,
            recorded_costs,
        }
    }

    pub fn tier(&self, name: &str) -> Result<&Tier> {
        let known = || self.definitions.tiers.iter().map(|tier| &*tier.name);
        self.definitions.tier(name).ok_or_else(|| {
            Error::new(ErrorKind::Usage, format!("no tier is called `{name}`"))
                .help(did_you_mean(name, known()))
        })
    }

    /// A marker expression typed on the command line.
    pub fn expression(&self, text: &str) -> Result<Select> {
        let markers = self.definitions.marker_names();
        Select::parse(text, &markers).map_err(|error| {
            let names = markers
                .iter()
                .copied()
                .chain(self.definitions.tiers.iter().map(|tier| &*tier.name));
            match text.chars().all(tiers_core::config::select::is_name_char) {
                true => Error::new(
                    ErrorKind::Usage,
                    format!("`{text}` is neither a tier nor a marker"),
                )
                .help(did_you_mean(text, names)),
                false => SourceFile::new("the command line", text)
                    .error(error.span, error.message)
                    .maybe_help(error.help),
            }
        })
    }

    /// The tier of this name, or else one that stands for the expression.
    pub fn tier_or_expression(&self, text: &str) -> Result<Tier> {
        match self.definitions.tier(text) {
            Some(tier) => Ok(tier.clone()),
            None => Ok(self
                .definitions
                .tier_for(EXPRESSION_PROFILE, self.expression(text)?)),
        }
    }
}
