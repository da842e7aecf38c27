//! Finds what the tiers do not reach, either on some platform or at all.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    id::{Platform, TestId},
    inventory::Inventory,
    ledger::TestState,
    plan::harnesses,
    workspace::Target,
};

/// How one platform differs from the others.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct PlatformGap {
    pub platform: Platform,
    pub not_built: Vec<TestId>,
    /// The tests that are ignored on this platform, but not everywhere.
    pub ignored: Vec<TestId>,
}

/// The gap of each recorded platform. There are none until the ledger has two to compare.
pub fn platform_gaps(inventory: &Inventory<'_>) -> Vec<PlatformGap> {
    let platforms = &inventory.ledger.platforms;
    if platforms.len() < 2 {
        return Vec::new();
    }
    platforms
        .iter()
        .map(|platform| platform_gap(inventory, platform))
        .collect()
}

fn platform_gap(inventory: &Inventory<'_>, platform: &Platform) -> PlatformGap {
    let not_built = inventory.tests_by_best_state(platform, |state| state == TestState::NotBuilt);
    let ignored = inventory.tests_by_best_state(platform, |state| state == TestState::Ignored);
    let usually_run = inventory.subset(&ignored, |test| {
        inventory.row(test).presence.usual == TestState::Runs
    });
    PlatformGap {
        platform: platform.clone(),
        not_built: inventory.ids(&not_built),
        ignored: inventory.ids(&usually_run),
    }
}

/// Code that no tier can reach.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Unreached {
    /// Features that no tier turns on, as `package/feature`.
    pub features: Vec<String>,
    /// Test binaries that have no tests.
    pub empty_binaries: Vec<String>,
    /// Test binaries whose harness nextest cannot list, and that no tier runs.
    pub unlisted_binaries: Vec<String>,
    /// Packages with doctests that no tier runs.
    pub doctests: Vec<String>,
}

impl Unreached {
    /// `has_doctests` says whether a target's source holds any. It is asked only about targets
    /// whose doctests no tier would run.
    pub fn find(inventory: &Inventory<'_>, has_doctests: impl Fn(&Target) -> bool) -> Self {
        let unlisted = harnesses::unrun(inventory.workspace, inventory.definitions);
        Self {
            features: unbuilt_features(inventory),
            empty_binaries: empty_binaries(inventory),
            unlisted_binaries: unlisted
                .iter()
                .map(|target| target.id.to_string())
                .collect(),
            doctests: packages_with_unrun_doctests(inventory, has_doctests),
        }
    }
}

fn unbuilt_features(inventory: &Inventory<'_>) -> Vec<String> {
    let workspace = inventory.workspace;
    let mut enabled: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for tier in &inventory.definitions.tiers {
        for (package, features) in workspace.likely_features(&tier.build) {
            enabled.entry(package).or_default().extend(features);
        }
    }

    let mut unbuilt = Vec::new();
    for (name, package) in &workspace.packages {
        let enabled = enabled.remove(name.as_str()).unwrap_or_default();
        for feature in package.features.keys() {
            if !enabled.contains(feature.as_str()) {
                unbuilt.push(format!("{name}/{feature}"));
            }
        }
    }
    unbuilt
}

fn empty_binaries(inventory: &Inventory<'_>) -> Vec<String> {
    let unlisted = &inventory.definitions.settings.unlisted;
    let mut binaries = Vec::new();
    for target in inventory.workspace.targets.values() {
        let is_listed = target.tested && !unlisted.contains(&target.id);
        let has_tests = inventory.target_of(&target.id).is_some();
        if is_listed && !has_tests {
            binaries.push(target.id.to_string());
        }
    }
    binaries
}

fn packages_with_unrun_doctests(
    inventory: &Inventory<'_>,
    has_doctests: impl Fn(&Target) -> bool,
) -> Vec<String> {
    let mut packages = Vec::new();
    for target in inventory.workspace.targets.values() {
        let is_run = inventory.definitions.runs_doctests_of(&target.package);
        if target.doctested && !is_run && has_doctests(target) {
            packages.push(target.package.clone());
        }
    }
    packages
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::{fixture, ledger::Site};

    fn on_mac(state: TestState) -> (Site, TestState) {
        (Site::from("mac".to_owned()), state)
    }

    #[test]
    fn platforms_are_compared_once_there_are_two() {
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(["a"]);
        let mut inventory =
            fixture::inventory(&definitions, &workspace, &["a absent", "a idle", "a shy"]);
        assert!(platform_gaps(&inventory).is_empty());

        inventory.ledger.platforms.insert("mac".into());
        let [(_, absent), (_, idle), (_, shy)] = &mut inventory.ledger.tests[..] else {
            panic!("there are three tests");
        };
        absent.presence.exceptions.push(on_mac(TestState::NotBuilt));
        idle.presence.usual = TestState::Ignored;
        shy.presence.exceptions.push(on_mac(TestState::Ignored));

        let [linux, mac] = &platform_gaps(&inventory)[..] else {
            panic!("there are two platforms");
        };
        assert!(linux.not_built.is_empty());
        assert!(linux.ignored.is_empty());
        assert_eq!(mac.not_built.iter().join(", "), "a absent");
        assert_eq!(mac.ignored.iter().join(", "), "a shy");
    }

    #[test]
    fn what_no_tier_reaches_is_named() {
        let mut definitions = fixture::definitions(&[], &[("t", "all")]);
        let tier = &mut definitions.tiers[0];
        tier.doctests = true;
        tier.build.exclude = vec!["b".into()];
        tier.build.features = vec!["a/asked".into(), "b/off".into()];

        let mut workspace = fixture::workspace(["a", "a::empty", "a::bench/b", "b"]);
        for target in workspace.targets.values_mut() {
            target.doctested = target.kind.is_library();
        }
        workspace.packages.get_mut("a").unwrap().features = [
            ("default".into(), vec!["usual".into()]),
            ("usual".into(), vec![]),
            ("asked".into(), vec!["dep/x".into()]),
            ("dep".into(), vec![]),
            ("off".into(), vec![]),
        ]
        .into();
        let inventory = fixture::inventory(&definitions, &workspace, &["a t", "b t"]);

        let unreached = Unreached::find(&inventory, |_| true);
        assert_eq!(unreached.features, ["a/off"]);
        assert_eq!(unreached.empty_binaries, ["a::empty"]);
        assert_eq!(unreached.doctests, ["b"]);
    }
}
