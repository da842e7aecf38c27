//! Finds the test binaries that nextest cannot list, by trying each one that is in doubt.

use tiers_core::{id::BinaryId, workspace::Target};

use super::project::Project;
use crate::{error::Result, formats::nextest_config, sys::progress::progress};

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
        for target in in_doubt.extract_if(.., |target| built.contains(&target.id)) {
            progress(
                "Checking",
                format!("whether nextest can list {}", target.id),
            );
            let tests = nextest.count_tests_in(build, &target.id)?;
            if tests.is_none() || (tests == Some(0) && target.has_custom_harness) {
                unlistable.push(target.id.clone());
            }
        }
    }
    Ok(unlistable)
}
