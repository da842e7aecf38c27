//! The default filters in the user's own nextest config. They are read where they stand, each time.

use super::nextest::PlatformSpec;
use crate::{filterset::Filter, id::Platform};

#[derive(Clone, Debug, Default)]
pub struct DefaultFilters {
    /// That of `profile.default`. It is read only if a marker uses `default()`.
    pub general: Option<Filter>,
    /// Those of the overrides, in the order in which nextest tries them.
    pub by_platform: Vec<PlatformFilter>,
    /// Those of the `ci-profile`'s overrides, which hold in the CI twins alone.
    pub of_ci_profile: Vec<PlatformFilter>,
}

#[derive(Clone, Debug)]
pub struct PlatformFilter {
    /// The override's `platform`, as it is written.
    pub platform: PlatformSpec,
    pub filter: Filter,
}

impl DefaultFilters {
    pub fn for_ci_variants(&self) -> Self {
        let by_platform = [&self.of_ci_profile[..], &self.by_platform].concat();
        Self {
            general: self.general.clone(),
            by_platform,
            of_ci_profile: Vec::new(),
        }
    }

    /// The filter that says what can run on `platform`. It narrows every tier there.
    pub fn platform_filter_on(&self, platform: &Platform) -> Option<&Filter> {
        let rule = self
            .by_platform
            .iter()
            .find(|rule| rule.platform.matches(platform))?;
        Some(&rule.filter)
    }

    /// What `default()` stands for on `platform`; `None` for all tests.
    pub fn default_on(&self, platform: &Platform) -> Option<&Filter> {
        self.platform_filter_on(platform).or(self.general.as_ref())
    }
}
