//! Today's tests: from listings to an inventory, and from an inventory to findings.

use std::{collections::BTreeMap, path::PathBuf};

use tiers_core::{
    ci,
    cost::{DEFAULT_LABEL, Timings},
    definitions::{Build, Tier},
    finding::{Code, Finding},
    guard::Guard,
    id::BuildName,
    inventory::Inventory,
    ledger::Ledger,
    reconcile::{Listing, SourceHints, reconcile},
};

use crate::{
    cargo,
    error::Result,
    files::{self, WRITTEN_BY_HAND},
    marks,
    nextest::{Nextest, listing::RawListing},
    project::Project,
    render::recipes::Justfile,
    source::Sources,
    workflow,
};

#[derive(Default)]
pub struct Listed {
    pub listings: Vec<Listing>,
    /// nextest's own output, for each build that was listed here.
    pub json: Vec<(BuildName, String)>,
}

impl Listed {
    /// Lists each distinct build once.
    pub fn here(project: &Project, nextest: &Nextest<'_>) -> Result<Self> {
        let mut listed = Self::default();
        project
            .definitions
            .builds()
            .iter()
            .try_for_each(|(name, build)| listed.add(project, nextest, name, build))?;
        Ok(listed)
    }

    pub fn of_tier(project: &Project, nextest: &Nextest<'_>, tier: &Tier) -> Result<Self> {
        let mut listed = Self::default();
        listed.add(project, nextest, &tier.build_name, &tier.build)?;
        Ok(listed)
    }

    pub fn add(
        &mut self,
        project: &Project,
        nextest: &Nextest<'_>,
        name: &BuildName,
        build: &Build,
    ) -> Result<()> {
        let json = nextest.list(build, &[])?;
        let raw = RawListing::parse(&json, "what nextest printed")?;
        let mut listing = raw.to_listing(name);
        marks::attach(project, &raw, &mut listing)?;
        self.listings.push(listing);
        self.json.push((name.clone(), json));
        Ok(())
    }

    /// Listings saved elsewhere. They stand for the build of `tier`, or for the default one.
    pub fn saved(project: &Project, paths: &[PathBuf], tier: Option<&str>) -> Result<Self> {
        let tier = tier.map(|name| project.tier(name)).transpose()?;
        let (name, build) = tier
            .map_or((BuildName::default_build(), &project.definitions.build), |tier| {
                (tier.build_name.clone(), &tier.build)
            });
        let read = |path: &PathBuf| {
            let origin = path.display().to_string();
            let raw = RawListing::parse(&files::read_required(path)?, &origin)?;
            raw.check_whole(&origin, &project.workspace, build)?;
            Ok(raw.to_listing(&name))
        };
        Ok(Self { listings: paths.iter().map(read).collect::<Result<_>>()?, json: Vec::new() })
    }

    /// The inventory as `ledger-update` would record it.
    pub fn inventory<'a>(&self, project: &'a Project, recorded: &Ledger) -> Inventory<'a> {
        self.inventory_with(project, recorded, &Sources::new(&project.workspace, &self.listings))
    }

    pub fn inventory_with<'a>(
        &self,
        project: &'a Project,
        recorded: &Ledger,
        hints: &dyn SourceHints,
    ) -> Inventory<'a> {
        let ledger =
            reconcile(recorded, &self.listings, &project.definitions, &project.workspace, hints);
        project.inventory(
            ledger,
            &self.listings.first().map_or_else(cargo::host, |listing| listing.platform.clone()),
        )
    }
}

/// The inventory as the ledger has it. It needs no build.
pub fn recorded<'a>(project: &'a Project, ledger: &Ledger) -> Inventory<'a> {
    let host = cargo::host();
    // On a platform that nobody has recorded, a recorded one is a better guess than none at all.
    let platform = Some(ledger.stand_in(&host))
        .filter(|platform| ledger.platforms.contains(*platform))
        .or(ledger.platforms.first());
    project.inventory(ledger.clone(), platform.unwrap_or(&host))
}

pub fn guard<'a>(project: &'a Project, inventory: &'a Inventory<'a>) -> Guard<'a> {
    Guard { inventory, program: &project.program, now: chrono::Utc::now() }
}

/// The findings that recording cannot cure.
pub fn standing_findings(
    project: &Project,
    inventory: &Inventory<'_>,
    listings: &[Listing],
    timings: &BTreeMap<String, Timings>,
) -> Result<Vec<Finding>> {
    let guard = guard(project, inventory);
    let of_ledger = [
        guard.selectors(),
        guard.undeclared_marks(listings),
        guard.coverage(),
        guard.costs(&timings[DEFAULT_LABEL]),
    ];
    Ok(of_ledger.into_iter().flatten().chain(ci_findings(project, inventory, timings)?).collect())
}

fn ci_findings(
    project: &Project,
    inventory: &Inventory<'_>,
    timings: &BTreeMap<String, Timings>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (tier, claim) in
        project.definitions.tiers.iter().filter_map(|tier| Some((tier, tier.ci.as_ref()?)))
    {
        let gone = |what: String, fix: String| {
            Finding::new(Code::CiDrift, format!("tier `{}` names {what}", tier.name), fix)
                .at(&claim.span)
        };
        // Workflows live at the top of the repository, and the workspace may be further down.
        let path = project
            .root
            .ancestors()
            .map(|folder| folder.join(&claim.workflow))
            .find(|path| path.exists());
        let Some(text) =
            path.map(|path| files::read(&path, WRITTEN_BY_HAND)).transpose()?.flatten()
        else {
            findings.push(gone(
                format!("the workflow {}, which does not exist", claim.workflow),
                "restore the workflow, or correct `ci`".to_owned(),
            ));
            continue;
        };
        match workflow::job(&claim.workflow, &text, &claim.job)? {
            Err(help) => findings.push(gone(
                format!("the job `{}`, which {} does not have", claim.job, claim.workflow),
                help,
            )),
            Ok(job) => {
                let recipes = Justfile::read(project)?
                    .map(|justfile| justfile.generated(project))
                    .unwrap_or_default();
                findings.extend(ci::drift(inventory, tier, claim, &job, &recipes));
                findings.extend(ci::headroom(tier, claim, &job, timings));
            }
        }
    }
    Ok(findings)
}
