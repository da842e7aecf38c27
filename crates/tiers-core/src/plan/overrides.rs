//! Which per-test nextest settings apply to which test.
//!
//! For each setting, nextest takes the first override that matches the test and has that key. Our
//! profiles are rendered so that the order is:
//!
//! 1. the overrides of the user's CI profile, in the CI variants only;
//! 2. the overrides of the user's `default` profile;
//! 3. the `nextest` tables of the markers, in the order of tiers.toml.
//!
//! For example, take a marker with `retries = 2` and `test-group = "db"`, and an override of the
//! user's with `retries = 5`. A test that matches both runs in group `db`, with five retries.
//!
//! [`crate::render`] writes that order into the profiles. This module works out the result.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;

use crate::{
    TestSet,
    config::nextest::{DEFAULT_PROFILE, NextestConfig, NextestSettings, Override},
    filterset::Filter,
    id::{MarkerName, Platform},
    inventory::Inventory,
};

/// An override or a marker, with the tests that its settings apply to.
pub struct MatchedOverride {
    pub source: SettingSource,
    pub tests: TestSet,
    pub settings: NextestSettings,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingSource {
    /// An override in the user's profile of this name.
    UserOverride(String),
    Marker(MarkerName),
}

/// The value that one setting has for one test.
#[derive(Debug, PartialEq)]
pub struct EffectiveSetting {
    pub value: Value,
    pub source: SettingSource,
    /// The later sources that also match the test and set this key.
    pub overridden: Vec<SettingSource>,
}

impl fmt::Display for SettingSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UserOverride(profile) => write!(f, "your override on profile `{profile}`"),
            Self::Marker(name) => write!(f, "marker `{name}`"),
        }
    }
}

/// The overrides of `user_profiles` that apply on `platform`, and then the markers that have
/// settings. Earlier ones win.
pub fn in_order_of_precedence(
    inventory: &Inventory<'_>,
    nextest: &NextestConfig,
    user_profiles: &[&str],
    platform: &Platform,
) -> Vec<MatchedOverride> {
    let mut matched = Vec::new();
    for &profile in user_profiles {
        for rule in nextest.resolved_profile(profile).overrides {
            if let Some(tests) = matching_tests(inventory, &rule, platform) {
                let source = SettingSource::UserOverride(profile.to_owned());
                matched.push(MatchedOverride {
                    source,
                    tests,
                    settings: rule.settings,
                });
            }
        }
    }
    for marker in &inventory.definitions.markers {
        if !marker.nextest.is_empty() {
            matched.push(MatchedOverride {
                source: SettingSource::Marker(marker.name.clone()),
                tests: inventory.tests_with_marker(&marker.name),
                settings: marker.nextest.clone(),
            });
        }
    }
    matched
}

/// `None` if the override is for another platform, or if its filter does not parse.
fn matching_tests(
    inventory: &Inventory<'_>,
    rule: &Override,
    platform: &Platform,
) -> Option<TestSet> {
    if !rule.applies_on(platform) {
        return None;
    }
    // In one of our profiles, `default()` is the tier, so it matches every test that runs.
    let text = rule
        .filter
        .as_deref()
        .unwrap_or("all()")
        .replace("default()", "all()");
    let filter = Filter::parse(&text).ok()?;
    Some(inventory.matching_on(&filter.expr, platform))
}

/// The settings that overrides and markers give `test` on this platform, by key.
pub fn effective_settings(
    inventory: &Inventory<'_>,
    nextest: &NextestConfig,
    test: usize,
) -> BTreeMap<String, EffectiveSetting> {
    let mut effective: BTreeMap<String, EffectiveSetting> = BTreeMap::new();
    for rule in in_order_of_precedence(inventory, nextest, &[DEFAULT_PROFILE], &inventory.platform)
    {
        if !rule.tests.contains(test) {
            continue;
        }
        for (key, value) in rule.settings.as_table() {
            let source = rule.source.clone();
            if let Some(winner) = effective.get_mut(key) {
                winner.overridden.push(source);
            } else {
                let setting = EffectiveSetting {
                    value: value.clone(),
                    source,
                    overridden: Vec::new(),
                };
                effective.insert(key.clone(), setting);
            }
        }
    }
    effective
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    /// The settings of the test `name`, as `key = value` with the sources that set it, winner
    /// first.
    fn settings_of(name: &str, users_config: &str) -> Vec<String> {
        let mut definitions = fixture::definitions(&[("db", "test(db)"), ("any", "all()")], &[]);
        definitions.markers[0].nextest =
            fixture::nextest_settings("retries = 2\ntest-group = 'db'");
        definitions.markers[1].nextest = fixture::nextest_settings("retries = 1");
        let workspace = fixture::workspace(["app"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["app db", "app plain"]);
        let nextest = NextestConfig::parse(users_config).unwrap();
        let test = inventory
            .index_of(&format!("app {name}").parse().unwrap())
            .unwrap();

        let mut lines = Vec::new();
        for (key, setting) in effective_settings(&inventory, &nextest, test) {
            let mut line = format!("{key} = {}: {}", setting.value, setting.source);
            for source in &setting.overridden {
                line += &format!(" > {source}");
            }
            lines.push(line);
        }
        lines
    }

    #[test]
    fn the_users_override_wins_for_its_own_keys_and_then_the_first_marker() {
        let config =
            "profile.default.overrides = [{ filter = 'test(db) & default()', retries = 5 }]";
        assert_eq!(
            settings_of("db", config),
            [
                "retries = 5: your override on profile `default` > marker `db` > marker `any`",
                "test-group = \"db\": marker `db`",
            ]
        );
        assert_eq!(settings_of("plain", config), ["retries = 1: marker `any`"]);
    }

    #[test]
    fn overrides_that_nextest_would_not_apply_are_skipped() {
        let cases = [
            "profile.default.overrides = [{ platform = 'cfg(any())', retries = 5 }]",
            "profile.default.overrides = [{ filter = 'test(', retries = 5 }]",
            "profile.other.overrides = [{ filter = 'all()', retries = 5 }]",
        ];
        for config in cases {
            assert_eq!(
                settings_of("plain", config),
                ["retries = 1: marker `any`"],
                "{config}"
            );
        }
    }
}
