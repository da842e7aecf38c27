//! The JUnit report that each of our profiles writes.
//!
//! `run --last-failed` and `measure --from` read these reports, so every profile has one. Where the
//! user has chosen a path or a report name, theirs is kept.

use std::path::{Path, PathBuf};

use crate::config::{
    Definitions, Tier,
    nextest::{DEFAULT_PROFILE, NextestConfig, NextestSettings},
};

const DEFAULT_FILE_NAME: &str = "junit.xml";

/// Gives the `settings` of our profile `name` a report, as far as they do not describe one yet.
/// `defaults` are the settings of the user's `default` profile.
pub(super) fn add_junit_report(
    settings: &mut NextestSettings,
    name: &str,
    defaults: &NextestSettings,
) {
    let mut report = NextestSettings::default();
    // The path is repeated because, before nextest 0.9.115, it is not inherited from `default`.
    report.set_junit("path", defaults.junit_path().unwrap_or(DEFAULT_FILE_NAME));
    if defaults.junit_report_name().is_none() {
        // The name tells `measure --from` which tier a report is of.
        report.set_junit("report-name", name);
    }
    settings.inherit_from(&report);
}

/// Where `profile`, which is one of `tier`'s, writes its report. The path starts at the workspace
/// root, unless the user has configured an absolute one.
pub fn junit_report_path(
    definitions: &Definitions,
    nextest: &NextestConfig,
    tier: &Tier,
    profile: &str,
) -> PathBuf {
    let mut settings = tier.nextest.clone();
    let is_ci_variant = !tier.plain_profiles().iter().any(|plain| plain == profile);
    if is_ci_variant && let Some(ci_profile) = &definitions.settings.ci_profile {
        settings.inherit_from(&nextest.resolved_profile(&ci_profile.name).settings);
    }
    settings.inherit_from(&nextest.resolved_profile(DEFAULT_PROFILE).settings);
    let file = settings.junit_path().unwrap_or(DEFAULT_FILE_NAME);
    Path::new(nextest.store_folder()).join(profile).join(file)
}
