//! Everything that configures a workspace's tiers, parsed and checked. Nothing here does any I/O.

use tiers_core::{
    config::{Definitions, Select, Tier, nextest::NextestConfig, select::is_name_char},
    cost::Costs,
    id::Platform,
    inventory::Inventory,
    ledger::Ledger,
    plan::tier_planner::TierPlanner,
    util::text::did_you_mean,
    workspace::Workspace,
};

use super::{definitions, fence::FencedFile, nextest_config};
use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    sys::environment::host_platform,
};

/// The name of the tier, and of the profile, that stands for a marker expression.
pub const EXPRESSION_PROFILE: &str = "tiers-run";

pub struct Config {
    pub workspace: Workspace,
    pub definitions: Definitions,
    /// tiers.toml, which the spans in `definitions` point into.
    pub definitions_file: SourceFile,
    /// The user's part of the nextest config.
    pub nextest: NextestConfig,
    /// `.config/nextest.toml`, with our block.
    pub nextest_file: FencedFile,
}

impl Config {
    pub fn parse(
        workspace: Workspace,
        definitions_file: SourceFile,
        nextest_file: FencedFile,
    ) -> Result<Self> {
        let nextest = nextest_config::parse(&nextest_file)?;
        let definitions =
            definitions::parse(&definitions_file, &workspace, &nextest_file, &nextest)?;
        Ok(Self {
            workspace,
            definitions,
            definitions_file,
            nextest,
            nextest_file,
        })
    }

    /// Takes `text`, which is about to be written to tiers.toml, in place of what that holds now.
    pub fn replace_definitions(&mut self, text: &str) -> Result<()> {
        let file = SourceFile::new(&self.definitions_file.path, text);
        self.definitions =
            definitions::parse(&file, &self.workspace, &self.nextest_file, &self.nextest)?;
        self.definitions_file = file;
        Ok(())
    }

    pub fn inventory(&self, ledger: Ledger, platform: &Platform) -> Inventory<'_> {
        Inventory::new(&self.definitions, &self.workspace, ledger, platform)
    }

    /// The inventory of the tests that `ledger` has recorded. It needs no build.
    pub fn recorded_inventory(&self, ledger: &Ledger) -> Inventory<'_> {
        self.inventory(ledger.clone(), ledger.nearest_platform(&host_platform()))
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
        self.definitions.tier(name).ok_or_else(|| {
            Error::new(ErrorKind::Usage, format!("no tier is called `{name}`"))
                .help(did_you_mean(name, self.tier_names()))
        })
    }

    /// The tier called `text`, or else a tier that stands for the marker expression `text`.
    pub fn tier_or_expression(&self, text: &str) -> Result<Tier> {
        match self.definitions.tier(text) {
            Some(tier) => Ok(tier.clone()),
            None => self.tier_for_expression(text),
        }
    }

    /// A tier that stands for a marker expression from the command line.
    pub fn tier_for_expression(&self, text: &str) -> Result<Tier> {
        let markers = self.definitions.marker_names();
        match Select::parse(text, &markers) {
            Ok(select) => Ok(self.definitions.ad_hoc_tier(EXPRESSION_PROFILE, select)),
            // A single word may as well have been meant as a tier.
            Err(_) if text.chars().all(is_name_char) => {
                let names = markers.into_iter().chain(self.tier_names());
                Err(Error::new(
                    ErrorKind::Usage,
                    format!("`{text}` is neither a tier nor a marker"),
                )
                .help(did_you_mean(text, names)))
            }
            Err(error) => Err(Error::new(ErrorKind::Usage, error.message)
                .at(&SourceFile::new("the command line", text), error.span)
                .maybe_help(error.help)),
        }
    }

    fn tier_names(&self) -> impl Iterator<Item = &str> {
        self.definitions.tiers.iter().map(|tier| &*tier.name)
    }
}
