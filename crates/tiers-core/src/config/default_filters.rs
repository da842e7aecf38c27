//! The `default-filter` settings in the user's own nextest config.
//!
//! They are never copied into tiers.toml, but read from that config on every run. The general one
//! matters only to a marker that uses `default()`. One for a platform says what can run there at
//! all, so it narrows every tier on that platform.

use super::nextest::PlatformSpec;
use crate::{filterset::Filter, id::Platform};

#[derive(Clone, Debug, Default)]
pub struct DefaultFilters {
    /// The filter of `profile.default`. It is read only if a marker uses `default()`.
    pub general: Option<Filter>,
    /// The filters in the overrides of `profile.default`, in the order in which nextest tries them.
    pub by_platform: Vec<PlatformFilter>,
    /// The filters in the overrides of the `ci-profile`. They apply only in CI variants.
    pub of_ci_profile: Vec<PlatformFilter>,
}

/// An override that sets `default-filter` for some platforms.
#[derive(Clone, Debug)]
pub struct PlatformFilter {
    /// The override's `platform`, as it is written.
    pub platform: PlatformSpec,
    pub filter: Filter,
}

impl DefaultFilters {
    /// The filters as they apply in a CI variant, where those of the `ci-profile` are tried first.
    pub fn for_ci_variants(&self) -> Self {
        let mut by_platform = self.of_ci_profile.clone();
        by_platform.extend_from_slice(&self.by_platform);
        Self {
            general: self.general.clone(),
            by_platform,
            of_ci_profile: Vec::new(),
        }
    }

    /// The filter of the first override that matches `platform`, if one does.
    pub fn platform_filter_on(&self, platform: &Platform) -> Option<&Filter> {
        let rule = self
            .by_platform
            .iter()
            .find(|rule| rule.platform.matches(platform))?;
        Some(&rule.filter)
    }

    /// The filter that `default()` stands for on `platform`. `None` means all tests.
    pub fn default_on(&self, platform: &Platform) -> Option<&Filter> {
        self.platform_filter_on(platform).or(self.general.as_ref())
    }
}
