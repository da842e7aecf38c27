//! Gets nextest's listings of today's tests, and combines them with the ledger into an inventory.

use std::path::PathBuf;

use tiers_core::{
    config::Tier,
    id::{BuildName, Platform},
    inventory::{
        Inventory,
        hints::SourceHints,
        reconcile::{Listing, reconcile},
    },
    ledger::Ledger,
};

use crate::{
    error::Result,
    formats::{config::Config, listing::RawListing, marks, source::WorkspaceSource},
    session::{change::lockfile, project::Project, stale_build},
    sys::{environment::host_platform, files},
    tools::nextest::Nextest,
};

/// The listings that one command works with. They are made here, or read from saved files.
#[derive(Default)]
pub struct Listings {
    pub listings: Vec<Listing>,
    /// nextest's own output for each of `listings`, in the same order. It is empty for saved ones.
    pub json: Vec<(BuildName, String)>,
}

impl Listings {
    /// Lists each distinct build once, on this machine.
    pub fn here(project: &Project) -> Result<Self> {
        let nextest = project.nextest()?;
        let mut listings = Self::default();
        for (name, build) in project.config.definitions.builds() {
            let json = nextest.list(build, &[])?;
            listings.add(project, &name, json)?;
        }
        lockfile::save_hash(&project.paths, None)?;
        Ok(listings)
    }

    /// As [`Self::here`], for listings that are going to be recorded. The tests that a stale binary
    /// lacks would be removed from the ledger, so such a binary is built and listed again.
    pub fn here_to_record(project: &Project, recorded: &Ledger) -> Result<Self> {
        let first_try = Self::here(project)?;
        let nextest = project.nextest()?;
        let builds = project.config.definitions.builds();

        let mut was_stale = false;
        for (listing, (_, build)) in first_try.listings.iter().zip(builds) {
            let missing = listing.missing_tests(recorded);
            if stale_build::clean_stale_packages(&project.config, &nextest, build, missing)? {
                was_stale = true;
            }
        }
        if was_stale {
            return Self::here(project);
        }
        Ok(first_try)
    }

    /// Lists the build of `tier`. With `target_flags`, only those targets are built and listed.
    pub fn of_tier(
        project: &Project,
        nextest: &Nextest<'_>,
        tier: &Tier,
        target_flags: &[String],
    ) -> Result<Self> {
        let json = nextest.list(&tier.build, target_flags)?;
        let mut listings = Self::default();
        listings.add(project, &tier.build_name, json)?;
        Ok(listings)
    }

    /// Adds the listing that nextest has just printed for a build, with the tests' `#[mark]`s.
    pub fn add(&mut self, project: &Project, build_name: &BuildName, json: String) -> Result<()> {
        let raw = RawListing::parse_nextest_output(&json)?;
        let mut listing = Listing {
            is_of_this_checkout: true,
            ..raw.to_listing(build_name)
        };
        let workspace = &project.config.workspace;
        marks::attach(&project.paths, workspace, &raw, &mut listing)?;

        self.listings.push(listing);
        self.json.push((build_name.clone(), json));
        Ok(())
    }

    /// Reads listings that were saved earlier, perhaps on other platforms. They are taken to be of
    /// the build of the named tier, or else of the default build.
    pub fn saved(config: &Config, paths: &[PathBuf], tier_name: Option<&str>) -> Result<Self> {
        let (build_name, build) = match tier_name {
            Some(name) => {
                let tier = config.tier(name)?;
                (tier.build_name.clone(), &tier.build)
            }
            None => (BuildName::default_build(), &config.definitions.build),
        };

        let mut saved = Self::default();
        for path in paths {
            let origin = path.display().to_string();
            let json = files::read_required(path)?;
            let raw = RawListing::parse(&json, &origin)?;
            raw.check_complete(&origin, config, build)?;
            saved.listings.push(raw.to_listing(&build_name));
        }
        Ok(saved)
    }

    /// The inventory as `ledger-update` would record it.
    pub fn inventory<'a>(&self, config: &'a Config, recorded: &Ledger) -> Inventory<'a> {
        self.inventory_with(config, recorded, &WorkspaceSource::new(&config.workspace))
    }

    /// As [`Self::inventory`], with `hints` in place of the workspace's source.
    pub fn inventory_with<'a>(
        &self,
        config: &'a Config,
        recorded: &Ledger,
        hints: &dyn SourceHints,
    ) -> Inventory<'a> {
        config.inventory(self.ledger(config, recorded, hints), &self.platform())
    }

    /// The `recorded` ledger, brought up to date with these listings.
    pub fn ledger(&self, config: &Config, recorded: &Ledger, hints: &dyn SourceHints) -> Ledger {
        reconcile(
            recorded,
            &self.listings,
            &config.definitions,
            &config.workspace,
            hints,
        )
    }

    /// False for saved listings, which may have been made from other source than we have here.
    pub fn are_of_this_checkout(&self) -> bool {
        self.listings
            .iter()
            .all(|listing| listing.is_of_this_checkout)
    }

    /// The platform of the first listing, or this machine's if there is none.
    pub fn platform(&self) -> Platform {
        match self.listings.first() {
            Some(listing) => listing.platform.clone(),
            None => host_platform(),
        }
    }
}
