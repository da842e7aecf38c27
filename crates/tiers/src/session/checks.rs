//! Applies the guard's rules to a project, and reads the files that those rules need.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use tiers_core::{
    check::{ci, guard::Guard},
    config::{CiJob, Tier},
    cost::{DEFAULT_LABEL, Timings},
    finding::{Code, Finding},
    id::BinaryId,
    inventory::{Inventory, reconcile::Listing, source::SourceTests},
    util::text::did_you_mean,
};

use super::project::Project;
use crate::{
    error::Result,
    formats::{justfile::Justfile, nextest_config, workflow, workflow::JobLookup},
    sys::files,
};

/// The guard's rules as of now. `program` is how the user calls us, for the commands that findings
/// recommend.
pub fn guard<'a>(program: &'a str, inventory: &'a Inventory<'a>) -> Guard<'a> {
    Guard {
        inventory,
        program,
        now: chrono::Utc::now(),
    }
}

/// The findings that follow from today's tests alone. `doctor` reports only these.
///
/// `only_assumed` are binaries that the definitions have as `unlisted`, but tiers.toml does not.
pub fn findings_without_ledger(
    project: &Project,
    inventory: &Inventory<'_>,
    listings: &[Listing],
    source: &SourceTests,
    only_assumed: &[BinaryId],
) -> Vec<Finding> {
    let guard = guard(&project.program, inventory);
    let users_filters = nextest_config::users_filters(&project.config.nextest_file);
    let mut findings = guard.check_selectors();
    findings.extend(guard.check_marks(listings));
    findings.extend(guard.check_coverage());
    findings.extend(guard.check_unbuilt(source));
    findings.extend(guard.check_harnesses(only_assumed));
    findings.extend(guard.check_users_filters(&users_filters, source));
    findings
}

/// The findings that `ledger-update` cannot fix. `ledger-check` reports them beside the differences
/// from the ledger, and the commands that write the ledger report them when they are done.
pub fn findings_beyond_drift(
    project: &Project,
    inventory: &Inventory<'_>,
    listings: &[Listing],
    source: &SourceTests,
    timings_by_label: &BTreeMap<String, Timings>,
) -> Result<Vec<Finding>> {
    let guard = guard(&project.program, inventory);
    let mut findings = findings_without_ledger(project, inventory, listings, source, &[]);
    findings.extend(guard.check_costs(&timings_by_label[DEFAULT_LABEL]));

    let root = &project.paths.root;
    for tier in &inventory.definitions.tiers {
        if let Some(ci_job) = &tier.ci {
            findings.extend(ci_job_findings(
                root,
                inventory,
                tier,
                ci_job,
                timings_by_label,
            )?);
        }
    }
    Ok(findings)
}

/// Checks the workflow job that `tier` names in its `ci` key.
fn ci_job_findings(
    root: &Utf8Path,
    inventory: &Inventory<'_>,
    tier: &Tier,
    ci_job: &CiJob,
    timings_by_label: &BTreeMap<String, Timings>,
) -> Result<Vec<Finding>> {
    let CiJob {
        workflow: path,
        job: job_name,
        span,
    } = ci_job;
    let Some(text) = read_workflow(root, path)? else {
        let message = format!(
            "tier `{}` names the workflow {path}, which does not exist",
            tier.name
        );
        let fix = "restore the workflow, or correct `ci`";
        return Ok(vec![Finding::new(Code::CiDrift, message, fix).at(span)]);
    };
    let job = match workflow::job(path, &text, job_name)? {
        JobLookup::Found(job) => job,
        JobLookup::Missing { job_names } => {
            let message = format!(
                "tier `{}` names the job `{job_name}`, which {path} does not have",
                tier.name
            );
            let fix = did_you_mean(job_name, job_names.iter().map(String::as_str));
            return Ok(vec![Finding::new(Code::CiDrift, message, fix).at(span)]);
        }
    };

    let recipes = match Justfile::read(root, &inventory.definitions.settings)? {
        Some(justfile) => justfile.users_part.generated_recipes(inventory.definitions),
        None => BTreeSet::new(),
    };
    let mut findings = Vec::new();
    findings.extend(ci::drift(inventory, tier, ci_job, &job, &recipes));
    findings.extend(ci::headroom(tier, ci_job, &job, timings_by_label));
    Ok(findings)
}

/// Workflows are at the top of the repository, and the workspace may be further down. So `path` is
/// tried from the workspace root and from each folder above it.
fn read_workflow(root: &Utf8Path, path: &str) -> Result<Option<String>> {
    for folder in root.ancestors() {
        let file = folder.join(path);
        if file.exists() {
            return files::read(&file, workflow::MAX_BYTES);
        }
    }
    Ok(None)
}
