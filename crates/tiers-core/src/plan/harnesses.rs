//! Works out the cargo command that runs the test binaries which nextest cannot list.

use std::collections::BTreeSet;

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

/// The arguments of the cargo command that runs `harnesses`, or `None` if there are none.
///
/// It selects the whole workspace, so that features resolve as they did for nextest and nothing is
/// built again. The price is that a target of the same name in another package runs too.
pub fn arguments(build: &Build, harnesses: &[&Target]) -> Option<Vec<String>> {
    if harnesses.is_empty() {
        return None;
    }
    let mut arguments = vec!["test".to_owned(), "--workspace".to_owned()];
    arguments.extend(build.cargo_flags());
    let target_flags: BTreeSet<String> = harnesses.iter().map(|target| target.flag()).collect();
    arguments.extend(target_flags);
    Some(arguments)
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
        assert_eq!(
            arguments(&tier.build, &harnesses).unwrap().join(" "),
            "test --workspace --exclude c --test=bdd"
        );
    }
}
