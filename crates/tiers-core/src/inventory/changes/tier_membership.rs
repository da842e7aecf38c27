//! Works out which tiers run a test, from its row and the tiers that a ledger records.
//!
//! A row does not name its tiers, and the inventory knows only the tiers as they are defined at
//! present. To say where a test was before, the recorded `select` expressions are evaluated again.

use crate::{
    config::{Definitions, RunIgnored, Select},
    id::{BuildName, Platform, TierName},
    inventory::Inventory,
    ledger::{Ledger, Row},
    workspace::Build,
};

/// The tiers of one ledger, ready to be evaluated for a row of that ledger.
pub struct TierMembership<'a> {
    ledger: &'a Ledger,
    current: &'a Inventory<'a>,
    tiers: Vec<ParsedTier<'a>>,
}

/// A recorded tier, with its `select` expression parsed.
struct ParsedTier<'a> {
    name: &'a TierName,
    select: Select,
    build: BuildName,
    run_ignored: RunIgnored,
}

impl<'a> TierMembership<'a> {
    /// A recorded tier whose `select` does not parse is left out.
    pub fn new(ledger: &'a Ledger, current: &'a Inventory<'a>) -> Self {
        let mut tiers = Vec::new();
        for (name, recorded_tier) in &ledger.tiers {
            let Ok(select) = Select::parse_recorded(&recorded_tier.select) else {
                continue;
            };
            // The ledger has the flags of a tier's build, but not its name.
            let build = match current.definitions.tier(name) {
                Some(tier) => tier.build_name.clone(),
                None => build_of_deleted_tier(name, &recorded_tier.build, current.definitions),
            };
            tiers.push(ParsedTier {
                name,
                select,
                build,
                run_ignored: recorded_tier.run_ignored,
            });
        }
        Self {
            ledger,
            current,
            tiers,
        }
    }

    /// The tiers that run `row` on any platform that the current inventory knows.
    ///
    /// If `recorded` is given, a platform that it lacks goes by the markers and the default filter
    /// of the nearest platform that it has.
    pub fn tiers_running(&self, row: &Row, recorded: Option<&Ledger>) -> Vec<TierName> {
        self.tiers
            .iter()
            .filter(|tier| {
                self.known_platforms()
                    .any(|platform| self.runs_on(tier, row, platform, recorded))
            })
            .map(|tier| tier.name.clone())
            .collect()
    }

    fn known_platforms(&self) -> impl Iterator<Item = &Platform> {
        let platforms = self.current.ledger.platforms.iter();
        platforms.chain([&self.current.platform])
    }

    fn runs_on(
        &self,
        tier: &ParsedTier<'_>,
        row: &Row,
        platform: &Platform,
        recorded: Option<&Ledger>,
    ) -> bool {
        let state = row
            .presence
            .state_on(self.ledger.representative(platform), &tier.build);
        let selection_platform = match recorded {
            Some(ledger) => ledger.nearest_platform(platform),
            None => platform,
        };
        state.is_run_by(tier.run_ignored)
            && !row.filtered_on.contains(selection_platform)
            && tier
                .select
                .matches(|marker| row.has_marker(marker, selection_platform, &tier.build))
    }
}

/// The name of today's build with these `flags`. If there is none, the build has gone with its
/// tier, after which it was named.
fn build_of_deleted_tier(tier: &TierName, flags: &Build, definitions: &Definitions) -> BuildName {
    match definitions
        .builds()
        .into_iter()
        .find(|(_, build)| *build == flags)
    {
        Some((name, _)) => name,
        None => BuildName::from(&**tier),
    }
}
