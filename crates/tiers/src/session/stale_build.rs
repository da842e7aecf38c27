//! Notices test binaries that cargo takes for fresh, though they were built from other source.
//!
//! cargo goes by file times. Two checkouts that share a target folder, or a restored cache, can
//! therefore leave a binary that lacks tests which the source plainly has.

use std::collections::BTreeSet;

use tiers_core::{id::TestId, util::text::join, workspace::Build};

use crate::{
    error::Result,
    formats::{config::Config, source::Sources},
    sys::progress::progress,
    tools::nextest::Nextest,
};

/// Discards the binaries that should have had one of `missing`. True if there were any, and so it
/// is worth building again.
pub fn discard<'a>(
    config: &Config,
    nextest: &Nextest<'_>,
    build: &Build,
    missing: impl IntoIterator<Item = &'a TestId>,
) -> Result<bool> {
    let workspace = &config.workspace;
    let sources = Sources::new(workspace);
    let mut packages = BTreeSet::new();
    for test in missing {
        let Some(target) = workspace.targets.get(&test.binary) else {
            continue;
        };
        if !packages.contains(target.package.as_str())
            && workspace.is_certainly_built(target, build)
            && !config.definitions.settings.unlisted.contains(&target.id)
            && sources.is_always_built(test)
        {
            progress(
                "Stale",
                format!("the source has `{test}`, but its binary does not"),
            );
            packages.insert(target.package.as_str());
        }
    }
    if packages.is_empty() {
        return Ok(false);
    }
    progress("Rebuilding", join(&packages, ", "));
    nextest.clean(build, &packages)?;
    Ok(true)
}
