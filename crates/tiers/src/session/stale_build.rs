//! Notices test binaries that cargo takes for fresh, though they were built from other source.
//!
//! cargo goes by file times. Two checkouts that share a target folder, or a restored cache, can
//! therefore leave a binary that lacks tests which the source plainly has.

use std::collections::BTreeSet;

use itertools::Itertools;
use tiers_core::{id::TestId, workspace::Build};

use crate::{
    error::Result,
    formats::{config::Config, source::WorkspaceSource},
    sys::progress::progress,
    tools::nextest::Nextest,
};

/// Runs `cargo clean` on each package whose source shows that `build` must have one of the
/// `missing` tests. Returns true if there was such a package, so that it is worth building again.
pub fn clean_stale_packages<'a>(
    config: &Config,
    nextest: &Nextest<'_>,
    build: &Build,
    missing: impl IntoIterator<Item = &'a TestId>,
) -> Result<bool> {
    let workspace = &config.workspace;
    let sources = WorkspaceSource::new(workspace);
    let mut stale_packages = BTreeSet::new();
    for test in missing {
        let Some(target) = workspace.targets.get(&test.binary) else {
            continue;
        };
        if stale_packages.contains(target.package.as_str()) {
            continue;
        }
        let is_binary_listed = workspace.is_certainly_built(target, build)
            && !config.definitions.settings.unlisted.contains(&target.id);
        if is_binary_listed && sources.is_always_built(test) {
            let message = format!("the source has `{test}`, but its binary does not");
            progress("Stale", message);
            stale_packages.insert(target.package.as_str());
        }
    }
    if stale_packages.is_empty() {
        return Ok(false);
    }

    progress("Rebuilding", stale_packages.iter().join(", "));
    nextest.clean(build, &stale_packages)?;
    Ok(true)
}
