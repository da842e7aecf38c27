//! A run of a whole tier whose report we read, as `measure` and `audit` make.

use tiers_core::{
    plan::{request::RunRequest, tier_planner::TierPlanner},
    render::{ProfileRenderer, StartOrder},
};

use super::project::Project;
use crate::{
    error::{Error, ErrorKind, Result},
    tools::nextest::run_config::RunConfig,
};

/// The config for running the tier of `request`. Fails if the tier has no test.
pub fn run_config(
    project: &Project,
    planner: TierPlanner<'_>,
    request: &RunRequest,
) -> Result<RunConfig> {
    let tier = &request.tier;
    let members = planner.inventory.members(tier);
    if members.is_clear() {
        return Err(Error::new(
            ErrorKind::Usage,
            format!(
                "tier `{}` has no test to run: none here matches `{}`",
                tier.name, tier.select
            ),
        ));
    }
    let profile = ProfileRenderer::new(planner).profile_for_run(
        tier,
        &request.package_filter(),
        &members,
        StartOrder::CostliestFirst,
    );
    Ok(RunConfig::new(project, &tier.profile, profile))
}
