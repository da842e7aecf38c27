//! What the tiers do not reach: on some platform, or at all.

use serde::Serialize;

use crate::{
    id::{Platform, TestId},
    inventory::Inventory,
    ledger::TestState,
    workspace::Target,
};

/// How one platform differs from the others.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct PlatformGap {
    pub platform: Platform,
    pub not_built: Vec<TestId>,
    /// Ignored here, but not everywhere.
    pub ignored: Vec<TestId>,
}

/// Empty while the ledger knows one platform only.
pub fn platform_gaps(inventory: &Inventory<'_>) -> Vec<PlatformGap> {
    let platforms = &inventory.ledger.platforms;
    let gap = |platform: &Platform| {
        let [not_built, ignored] = [TestState::NotBuilt, TestState::Ignored]
            .map(|wanted| inventory.in_state_on(platform, |state| state == wanted));
        let usually_runs = |test| inventory.row(test).presence.usual == TestState::Runs;
        PlatformGap {
            platform: platform.clone(),
            not_built: inventory.ids(&not_built),
            ignored: inventory.ids(&inventory.subset(&ignored, usually_runs)),
        }
    };
    platforms
        .iter()
        .filter(|_| platforms.len() > 1)
        .map(gap)
        .collect()
}

/// Code that no tier can reach.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Unreached {
    /// As `package/feature`.
    pub features: Vec<String>,
    pub empty_binaries: Vec<String>,
    pub unlisted_binaries: Vec<String>,
    /// Packages with doctests that no tier runs.
    pub doctests: Vec<String>,
}

impl Unreached {
    pub fn find(inventory: &Inventory<'_>, has_doctests: impl Fn(&Target) -> bool) -> Self {
        let (workspace, tiers) = (inventory.workspace, &inventory.definitions.tiers);
        let mut features = Vec::new();
        for (name, package) in &workspace.packages {
            let builds = tiers
                .iter()
                .map(|tier| &tier.build)
                .filter(|build| !build.excludes(name));
            let on: Vec<&str> = builds
                .flat_map(|build| workspace.requested_features(name, build))
                .collect();
            features.extend(
                package
                    .features
                    .keys()
                    .filter(|feature| !on.contains(&feature.as_str()))
                    .map(|feature| format!("{name}/{feature}")),
            );
        }
        let targets = || workspace.targets.values();
        let unlisted = &inventory.definitions.settings.unlisted;
        let listed = targets().filter(|target| target.tested && !unlisted.contains(&target.id));
        let empty = listed.filter(|target| inventory.target_of(&target.id).is_none());
        let is_run = |package: &str| {
            tiers
                .iter()
                .any(|tier| tier.doctests && !tier.build.excludes(package))
        };
        let doctests = targets()
            .filter(|target| target.doctested && !is_run(&target.package) && has_doctests(target));
        Self {
            features,
            empty_binaries: empty.map(|target| target.id.to_string()).collect(),
            unlisted_binaries: unlisted.iter().map(ToString::to_string).collect(),
            doctests: doctests.map(|target| target.package.clone()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixture, ledger::Site};

    #[test]
    fn platforms_are_compared_once_there_are_two() {
        let (definitions, workspace) = (fixture::definitions(&[], &[]), fixture::workspace(["a"]));
        let mut inventory =
            fixture::inventory(&definitions, &workspace, &["a absent", "a idle", "a shy"]);
        assert!(platform_gaps(&inventory).is_empty());
        inventory.ledger.platforms.insert("mac".into());
        let rows = &mut inventory.ledger.tests;
        rows[0]
            .1
            .presence
            .exceptions
            .push((Site::from("mac".to_owned()), TestState::NotBuilt));
        rows[1].1.presence.usual = TestState::Ignored;
        rows[2]
            .1
            .presence
            .exceptions
            .push((Site::from("mac".to_owned()), TestState::Ignored));
        let gaps = platform_gaps(&inventory);
        let names = |ids: &[TestId]| crate::util::text::join(ids, ", ");
        assert_eq!(
            Vec::from_iter(
                gaps.iter()
                    .map(|gap| [names(&gap.not_built), names(&gap.ignored)])
            ),
            [["", ""], ["a absent", "a shy"]]
        );
    }

    #[test]
    fn what_no_tier_reaches_is_named() {
        let mut definitions = fixture::definitions(&[], &[("t", "all")]);
        (
            definitions.tiers[0].doctests,
            definitions.tiers[0].build.exclude,
        ) = (true, vec!["b".into()]);
        definitions.tiers[0].build.features = vec!["a/asked".into(), "b/off".into()];
        let mut workspace = fixture::workspace(["a", "a::empty", "a::bench/b", "b"]);
        workspace
            .targets
            .values_mut()
            .for_each(|target| target.doctested = target.kind.is_library());
        let features = [
            ("default", vec!["usual".to_owned()]),
            ("usual", vec![]),
            ("asked", vec!["dep/x".to_owned()]),
            ("dep", vec![]),
            ("off", vec![]),
        ];
        workspace.packages.get_mut("a").unwrap().features = features
            .map(|(name, implied)| (name.to_owned(), implied))
            .into();
        let unreached = Unreached::find(
            &fixture::inventory(&definitions, &workspace, &["a t", "b t"]),
            |_| true,
        );
        assert_eq!(
            [
                unreached.features,
                unreached.empty_binaries,
                unreached.doctests
            ],
            [["a/off"], ["a::empty"], ["b"]]
        );
    }
}
