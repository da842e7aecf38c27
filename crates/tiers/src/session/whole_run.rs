//! Runs a tier to its end and reads the JUnit report, for `measure` and `audit`.

use tiers_core::{
    inventory::Inventory,
    plan::{request::RunRequest, tier_planner::TierPlanner},
    render::{ProfileRenderer, StartOrder},
};

use super::{failures::Failures, project::Project};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::junit::JunitReport,
    sys::{paths::Paths, temp},
    tools::nextest::{Nextest, RunConfig},
};

/// The config for running the tier of `request`. Fails if the tier has no test.
pub fn run_config(
    paths: &Paths,
    planner: TierPlanner<'_>,
    request: &RunRequest,
) -> Result<RunConfig> {
    let tier = &request.tier;
    let members = planner.inventory.members(tier);
    if members.is_clear() {
        let message = format!(
            "tier `{}` has no tests to run: no test on this platform matches `{}`",
            tier.name, tier.select
        );
        return Err(Error::new(ErrorKind::Usage, message));
    }

    let profile = ProfileRenderer::new(planner).profile_for_run(
        tier,
        &request.package_filter(),
        &members,
        StartOrder::CostliestFirst,
    );
    Ok(RunConfig::new(
        paths,
        planner.nextest,
        &tier.profile,
        profile,
    ))
}

/// A run that left a report, whether or not its tests passed.
pub struct FinishedRun {
    /// True if nextest exited with success.
    pub succeeded: bool,
    pub report: JunitReport,
}

/// Runs what `request` asks for, without stopping at a failure, and reads the report. The failures
/// are remembered for `run --last-failed`.
pub fn run(
    project: &Project,
    nextest: &Nextest<'_>,
    inventory: &Inventory<'_>,
    request: &RunRequest,
    mut config: RunConfig,
) -> Result<FinishedRun> {
    let paths = &project.paths;
    // A build of only some targets would leave out programs that the tests may start.
    let builds_only_some_targets = !request.target_flags().is_empty();
    if builds_only_some_targets && !nextest.build_programs(&request.tier.build)? {
        return Err(Error::new(
            ErrorKind::Tool,
            "the workspace's binaries and examples could not be built; the cause is above",
        ));
    }

    // In a new folder, no report of an earlier run can be mistaken for this one's.
    let report_folder = temp::folder(&paths.temp_folder(), "report")?;
    let report_path = report_folder.path().join("junit.xml");
    config.report_every_test_to(&report_path.to_string_lossy());
    let succeeded = nextest.run(request, &config.write(paths)?)?;
    if !report_path.exists() {
        let message = format!(
            "nextest did not run tier `{}`; its own message is above",
            request.tier.name
        );
        return Err(Error::new(ErrorKind::Tool, message));
    }
    let report = JunitReport::read(&report_path, inventory)?;

    let mut failures = Failures::load(paths, &project.config.nextest, inventory);
    failures.add_finished_run(request, &report);
    failures.save(paths)?;
    Ok(FinishedRun { succeeded, report })
}
