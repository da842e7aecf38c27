//! Works out the cargo commands that run the test binaries which nextest cannot list.

use std::collections::{BTreeMap, BTreeSet};

use super::exclusion;
use crate::{
    config::{Definitions, Settings, Tier},
    id::BinaryId,
    workspace::{Build, Target, Workspace},
};

/// The binaries of the `unlisted` setting that `tier` runs.
///
/// cargo fails if it is asked for a target that lacks its required features, so only those that
/// the build is certain to have are taken.
pub fn of_tier<'a>(workspace: &'a Workspace, settings: &Settings, tier: &Tier) -> Vec<&'a Target> {
    if !tier.unlisted {
        return Vec::new();
    }
    let unlisted = settings.unlisted.iter();
    unlisted
        .filter_map(|id| workspace.targets.get(id))
        .filter(|target| workspace.is_certainly_built(target, &tier.build))
        .collect()
}

/// The binaries of the `unlisted` setting that no tier runs.
pub fn unrun<'a>(workspace: &'a Workspace, definitions: &Definitions) -> Vec<&'a Target> {
    let mut ids: BTreeSet<&BinaryId> = definitions.settings.unlisted.iter().collect();
    for tier in &definitions.tiers {
        for target in of_tier(workspace, &definitions.settings, tier) {
            ids.remove(&target.id);
        }
    }
    ids.into_iter()
        .filter_map(|id| workspace.targets.get(id))
        .collect()
}

/// The arguments of each cargo command that it takes to run `harnesses`.
///
/// They select the whole workspace, so that features resolve as they did for nextest and nothing is
/// built again. But `--test=NAME` runs the target of that name in every package. If that includes
/// one that nextest can list, whose tests may be in no tier, the flag gets a command of its own
/// that excludes that package.
pub fn commands(
    workspace: &Workspace,
    settings: &Settings,
    build: &Build,
    harnesses: &[&Target],
) -> Vec<Vec<String>> {
    let mut flags_by_exclusion: BTreeMap<BTreeSet<&String>, BTreeSet<String>> = BTreeMap::new();
    for harness in harnesses {
        let flag = harness.flag();
        let namesakes = workspace
            .targets
            .values()
            .filter(|other| other.flag() == flag);
        let listable = namesakes.filter(|other| !settings.unlisted.contains(&other.id));
        let packages = listable.map(|other| &other.package).collect();
        flags_by_exclusion.entry(packages).or_default().insert(flag);
    }

    let mut commands = Vec::new();
    for (packages, flags) in flags_by_exclusion {
        let mut arguments = vec!["test".to_owned(), "--workspace".to_owned()];
        arguments.extend(exclusion::without(workspace, build, packages).cargo_flags());
        arguments.extend(flags);
        commands.push(arguments);
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_tier_runs_the_unlisted_binaries_that_its_build_has() {
        let mut definitions = fixture::definitions(&[], &[("full", "all")]);
        let ids = ["a::bdd", "a::gated", "b::bdd", "c::other"];
        definitions.settings.unlisted = ids.map(Into::into).into();
        let mut workspace = fixture::workspace(ids);
        workspace
            .targets
            .get_mut("a::gated")
            .unwrap()
            .required_features = vec!["db".into()];

        let mut tier = definitions.tiers[0].clone();
        assert!(of_tier(&workspace, &definitions.settings, &tier).is_empty());

        tier.unlisted = true;
        tier.build.exclude = vec!["c".into()];
        let harnesses = of_tier(&workspace, &definitions.settings, &tier);
        let commands = commands(&workspace, &definitions.settings, &tier.build, &harnesses);
        assert_eq!(
            commands,
            [["test", "--workspace", "--exclude", "c", "--test=bdd"]]
        );
    }

    #[test]
    fn an_ordinary_target_of_the_same_name_is_not_run() {
        let mut definitions = fixture::definitions(&[], &[("full", "all")]);
        definitions.settings.unlisted = vec!["a::it".into(), "b::bdd".into()];
        definitions.tiers[0].unlisted = true;
        let workspace = fixture::workspace(["a::it", "b::it", "b::bdd"]);

        let harnesses = of_tier(&workspace, &definitions.settings, &definitions.tiers[0]);
        let commands = commands(
            &workspace,
            &definitions.settings,
            &definitions.build,
            &harnesses,
        );
        let lines: Vec<String> = commands.iter().map(|words| words.join(" ")).collect();
        assert_eq!(
            lines,
            [
                "test --workspace --test=bdd",
                "test --workspace --exclude b --test=it"
            ]
        );
    }
}
