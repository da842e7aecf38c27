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
    formats::{listing::RawListing, marks, source::Sources},
    session::{change::lockfile, project::Project, stale_build},
    sys::files,
    tools::{cargo, nextest::Nextest},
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
        let (nextest, mut listed) = (Nextest::find(project)?, Self::default());
        for (name, build) in project.definitions.builds() {
            listed.add(project, &name, nextest.list(build, &[])?)?;
        }
        lockfile::remember(project, None)?;
        Ok(listed)
    }

    /// As [`Self::here`], for a listing that is going to be recorded. A stale binary would cost the
    /// ledger its rows, so such a one is built again.
    pub fn here_to_record(project: &Project, recorded: &Ledger) -> Result<Self> {
        let listed = Self::here(project)?;
        let nextest = Nextest::find(project)?;
        let mut was_stale = false;
        for (listing, (_, build)) in listed.listings.iter().zip(project.definitions.builds()) {
            was_stale |= stale_build::discard(project, &nextest, build, listing.lacks(recorded))?;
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
        marks::attach(project, &raw, &mut listing)?;
        self.listings.push(listing);
        self.json.push((name.clone(), json));
        Ok(())
    }

    /// Listings saved elsewhere. They stand for the build of `tier`, or for the default one.
    pub fn saved(project: &Project, paths: &[PathBuf], tier: Option<&str>) -> Result<Self> {
        let (name, build) = match tier.map(|name| project.tier(name)).transpose()? {
            Some(tier) => (tier.build_name.clone(), &tier.build),
            None => (BuildName::default_build(), &project.definitions.build),
        };
        let read = |path: &PathBuf| {
            let (origin, json) = (path.display().to_string(), files::read_required(path)?);
            let raw = RawListing::parse(&json, &origin)?;
            raw.check_whole(&origin, project, build)?;
            Ok(raw.to_listing(&name))
        };
        Ok(Self {
            listings: paths.iter().map(read).collect::<Result<_>>()?,
            json: Vec::new(),
        })
    }

    /// The inventory as `ledger-update` would record it.
    pub fn inventory<'a>(&self, project: &'a Project, recorded: &Ledger) -> Inventory<'a> {
        self.inventory_with(project, recorded, &Sources::new(&project.workspace))
    }

    pub fn inventory_with<'a>(
        &self,
        project: &'a Project,
        recorded: &Ledger,
        hints: &dyn SourceHints,
    ) -> Inventory<'a> {
        project.inventory(self.ledger(project, recorded, hints), &self.platform())
    }

    pub fn ledger(&self, project: &Project, recorded: &Ledger, hints: &dyn SourceHints) -> Ledger {
        reconcile(
            recorded,
            &self.listings,
            &project.definitions,
            &project.workspace,
            hints,
        )
    }

    pub fn platform(&self) -> Platform {
        self.listings
            .first()
            .map_or_else(cargo::host, |listing| listing.platform.clone())
    }
}
