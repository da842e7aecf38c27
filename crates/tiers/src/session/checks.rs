//! The guard's rules, applied to a project.

use std::collections::BTreeMap;

use tiers_core::{
    check::{ci, guard::Guard},
    config::{CiJob, Tier},
    cost::{DEFAULT_LABEL, Timings},
    finding::{Code, Finding},
    inventory::{Inventory, reconcile::Listing},
};

use crate::{
    error::Result,
    formats::{justfile::Justfile, workflow},
    session::project::Project,
    sys::files,
};

pub fn guard<'a>(project: &'a Project, inventory: &'a Inventory<'a>) -> Guard<'a> {
    Guard {
        inventory,
        program: &project.program,
        now: chrono::Utc::now(),
    }
}

/// The findings that recording cannot cure.
pub fn findings(
    project: &Project,
    inventory: &Inventory<'_>,
    listings: &[Listing],
    timings: &BTreeMap<String, Timings>,
) -> Result<Vec<Finding>> {
    let guard = guard(project, inventory);
    let mut findings = guard.selectors();
    findings.extend(guard.undeclared_marks(listings));
    findings.extend(guard.coverage());
    findings.extend(guard.costs(&timings[DEFAULT_LABEL]));
    for tier in &project.definitions.tiers {
        let Some(claim) = &tier.ci else { continue };
        match claimed_job(project, tier, claim)? {
            Err(gone) => findings.push(gone),
            Ok(job) => {
                let recipes = Justfile::read(&project.root, &project.definitions.settings)?
                    .map(|justfile| justfile.users_part.generated_recipes(&project.definitions));
                findings.extend(ci::drift(
                    inventory,
                    tier,
                    claim,
                    &job,
                    &recipes.unwrap_or_default(),
                ));
                findings.extend(ci::headroom(tier, claim, &job, timings));
            }
        }
    }
    Ok(findings)
}

/// The job that `tier` names, or the finding that it is gone.
fn claimed_job(
    project: &Project,
    tier: &Tier,
    CiJob {
        workflow,
        job,
        span,
    }: &CiJob,
) -> Result<std::result::Result<ci::Job, Finding>> {
    let gone = |what: String, fix: String| {
        Finding::new(
            Code::CiDrift,
            format!("tier `{}` names {what}", tier.name),
            fix,
        )
        .at(span)
    };
    // Workflows live at the top of the repository, and the workspace may be further down.
    let path = project
        .root
        .ancestors()
        .map(|top| top.join(workflow))
        .find(|path| path.exists());
    let Some(text) = path
        .map(|path| files::read(&path, workflow::MAX_BYTES))
        .transpose()?
        .flatten()
    else {
        let what = format!("the workflow {workflow}, which does not exist");
        return Ok(Err(gone(
            what,
            "restore the workflow, or correct `ci`".to_owned(),
        )));
    };
    let found = workflow::job(workflow, &text, job)?;
    Ok(found.map_err(|help| {
        gone(
            format!("the job `{job}`, which {workflow} does not have"),
            help,
        )
    }))
}
