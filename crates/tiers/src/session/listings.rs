//! Today's tests: from nextest's listings to an inventory.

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
    formats::{config::Config, listing::RawListing, marks, source::Sources},
    session::{change::lockfile, project::Project, stale_build},
    sys::{environment::host_platform, files},
    tools::nextest::Nextest,
};

#[derive(Default)]
pub struct Listings {
    pub listings: Vec<Listing>,
    /// nextest's own output, for each build that was listed here.
    pub json: Vec<(BuildName, String)>,
}

impl Listings {
    /// Lists each distinct build once.
    pub fn here(project: &Project) -> Result<Self> {
        let (nextest, mut listed) = (project.nextest()?, Self::default());
        for (name, build) in project.config.definitions.builds() {
            listed.add(project, &name, nextest.list(build, &[])?)?;
        }
        lockfile::remember(&project.paths, None)?;
        Ok(listed)
    }

    /// As [`Self::here`], for a listing that is going to be recorded. A stale binary would cost the
    /// ledger its rows, so such a one is built again.
    pub fn here_to_record(project: &Project, recorded: &Ledger) -> Result<Self> {
        let listed = Self::here(project)?;
        let nextest = project.nextest()?;
        let mut was_stale = false;
        for (listing, (_, build)) in listed
            .listings
            .iter()
            .zip(project.config.definitions.builds())
        {
            was_stale |= stale_build::discard(
                &project.config,
                &nextest,
                build,
                listing.missing_tests(recorded),
            )?;
        }
        if was_stale {
            Self::here(project)
        } else {
            Ok(listed)
        }
    }

    /// Lists the build of `tier`, or only the `targets` in it unless that is empty.
    pub fn of_tier(
        project: &Project,
        nextest: &Nextest<'_>,
        tier: &Tier,
        targets: &[String],
    ) -> Result<Self> {
        let mut listed = Self::default();
        listed.add(
            project,
            &tier.build_name,
            nextest.list(&tier.build, targets)?,
        )?;
        Ok(listed)
    }

    /// Takes in what nextest has just printed for the build `name`.
    pub fn add(&mut self, project: &Project, name: &BuildName, json: String) -> Result<()> {
        let raw = RawListing::of_nextest(&json)?;
        let mut listing = Listing {
            is_of_this_checkout: true,
            ..raw.to_listing(name)
        };
        marks::attach(
            &project.paths,
            &project.config.workspace,
            &raw,
            &mut listing,
        )?;
        self.listings.push(listing);
        self.json.push((name.clone(), json));
        Ok(())
    }

    /// Listings saved elsewhere. They stand for the build of `tier`, or for the default one.
    pub fn saved(config: &Config, paths: &[PathBuf], tier: Option<&str>) -> Result<Self> {
        let (name, build) = match tier.map(|name| config.tier(name)).transpose()? {
            Some(tier) => (tier.build_name.clone(), &tier.build),
            None => (BuildName::default_build(), &config.definitions.build),
        };
        let read = |path: &PathBuf| {
            let (origin, json) = (path.display().to_string(), files::read_required(path)?);
            let raw = RawListing::parse(&json, &origin)?;
            raw.check_whole(&origin, config, build)?;
            Ok(raw.to_listing(&name))
        };
        Ok(Self {
            listings: paths.iter().map(read).collect::<Result<_>>()?,
            json: Vec::new(),
        })
    }

    /// The inventory as `ledger-update` would record it.
    pub fn inventory<'a>(&self, config: &'a Config, recorded: &Ledger) -> Inventory<'a> {
        self.inventory_with(config, recorded, &Sources::new(&config.workspace))
    }

    pub fn inventory_with<'a>(
        &self,
        config: &'a Config,
        recorded: &Ledger,
        hints: &dyn SourceHints,
    ) -> Inventory<'a> {
        config.inventory(self.ledger(config, recorded, hints), &self.platform())
    }

    pub fn ledger(&self, config: &Config, recorded: &Ledger, hints: &dyn SourceHints) -> Ledger {
        reconcile(
            recorded,
            &self.listings,
            &config.definitions,
            &config.workspace,
            hints,
        )
    }

    pub fn platform(&self) -> Platform {
        self.listings
            .first()
            .map_or_else(host_platform, |listing| listing.platform.clone())
    }
}
