//! Finds the test binaries that nextest cannot list, by trying those that are in doubt.

use tiers_core::{
    id::BinaryId,
    util::text::count,
    workspace::{Build, Target},
};

use super::project::Project;
use crate::{
    error::Result, formats::nextest_config, sys::progress::progress, tools::nextest::Nextest,
};

/// The binaries that belong under `unlisted` and are not there yet.
///
/// A harness of its own may refuse `--list`, print something else, or ignore the flag and run. A
/// binary that the user's default filter leaves out is tried too, since that is how nextest's users
/// keep it from a binary that cannot start.
pub fn find_unlistable(project: &Project) -> Result<Vec<BinaryId>> {
    let config = &project.config;
    let default_filter = nextest_config::general_filter(&config.nextest_file, &config.nextest)?;
    let mut in_doubt: Vec<&Target> = Vec::new();
    for target in config.workspace.targets.values() {
        let verdict = default_filter
            .as_ref()
            .and_then(|filter| filter.expr.on_target(target, &config.workspace));
        let is_named = config.definitions.settings.unlisted.contains(&target.id);
        if (target.has_custom_harness || verdict == Some(false)) && !is_named {
            in_doubt.push(target);
        }
    }

    let nextest = project.nextest()?;
    let mut unlistable = Vec::new();
    for (_, build) in config.definitions.builds() {
        if !in_doubt.iter().any(|target| target.is_in(build)) {
            continue;
        }
        let built = nextest.build(build)?;
        let targets: Vec<&Target> = in_doubt
            .extract_if(.., |target| built.contains(&target.id))
            .collect();
        if !targets.is_empty() {
            progress(
                "Checking",
                format!(
                    "whether nextest can list {}",
                    count(targets.len(), "binary")
                ),
            );
            unlistable.extend(unlistable_among(&nextest, build, &targets)?);
        }
    }
    Ok(unlistable)
}

/// nextest fails as a whole if one binary cannot be listed, so a group that fails is tried again in
/// halves.
fn unlistable_among(
    nextest: &Nextest<'_>,
    build: &Build,
    targets: &[&Target],
) -> Result<Vec<BinaryId>> {
    let ids: Vec<&BinaryId> = targets.iter().map(|target| &target.id).collect();
    if let Some(with_tests) = nextest.binaries_with_tests(build, &ids)? {
        let silent = targets
            .iter()
            .filter(|target| target.has_custom_harness && !with_tests.contains(&target.id));
        return Ok(silent.map(|target| target.id.clone()).collect());
    }
    if let [only] = targets {
        return Ok(vec![only.id.clone()]);
    }
    let (first_half, second_half) = targets.split_at(targets.len() / 2);
    let mut unlistable = unlistable_among(nextest, build, first_half)?;
    unlistable.extend(unlistable_among(nextest, build, second_half)?);
    Ok(unlistable)
}
