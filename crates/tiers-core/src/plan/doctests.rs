//! The cargo command that runs a build's doctests.

use std::collections::BTreeSet;

use crate::workspace::{Build, Workspace};

/// The packages whose doctests a plain `cargo test --workspace` would run.
pub fn packages<'a>(workspace: &'a Workspace, build: &Build) -> BTreeSet<&'a str> {
    let libraries = workspace.targets.values().filter(|target| target.doctested);
    libraries
        .map(|target| target.package.as_str())
        .filter(|name| !build.excludes(name))
        .collect()
}

/// cargo's arguments; `None` if there is no library to test, which cargo would call an error.
pub fn arguments(workspace: &Workspace, build: &Build) -> Option<Vec<String>> {
    if packages(workspace, build).is_empty() {
        return None;
    }
    // `--doc` overrides `doctest = false`, so such packages are left out by name.
    let mut narrowed = build.clone();
    for target in workspace.targets.values() {
        if target.kind.is_library() && !target.doctested && !build.excludes(&target.package) {
            narrowed.exclude.push(target.package.clone());
        }
    }
    if narrowed.exclude != build.exclude {
        narrowed.features = build
            .features
            .iter()
            .flat_map(|feature| remaining_feature(workspace, &narrowed, feature))
            .collect();
    }
    let mut arguments = vec![
        "test".to_owned(),
        "--workspace".to_owned(),
        "--doc".to_owned(),
    ];
    arguments.extend(narrowed.cargo_flags());
    Some(arguments)
}

/// How to ask for `feature` once `narrowed` excludes more packages. cargo refuses a feature that no
/// selected package has, but an excluded package still gets it as a dependency of another.
fn remaining_feature(workspace: &Workspace, narrowed: &Build, feature: &str) -> Vec<String> {
    let selected = || {
        workspace
            .packages
            .iter()
            .filter(|(name, _)| !narrowed.excludes(name))
    };
    let is_dependency =
        |name: &str| selected().any(|(_, package)| package.direct_dependencies.contains(name));
    if let Some((owner, _)) = feature.split_once('/') {
        let is_reached = selected().any(|(name, _)| name == owner) || is_dependency(owner);
        return if is_reached {
            vec![feature.to_owned()]
        } else {
            Vec::new()
        };
    }
    let mut spellings = BTreeSet::new();
    for (name, package) in &workspace.packages {
        let takes_flags = workspace
            .feature_flags_apply_only_to
            .as_ref()
            .is_none_or(|owner| owner == name);
        if !takes_flags || !package.features.contains_key(feature) {
            continue;
        }
        if !narrowed.excludes(name) {
            spellings.insert(feature.to_owned());
        } else if workspace.feature_flags_apply_only_to.is_none() && is_dependency(name) {
            spellings.insert(format!("{name}/{feature}"));
        }
    }
    spellings.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_library_without_doctests_is_left_out_and_keeps_its_features_as_a_dependency() {
        let mut workspace = fixture::workspace(["app", "base", "lone", "tool::bin/tool"]);
        for (package, feature) in [("app", "tls"), ("base", "simd"), ("lone", "extra")] {
            workspace
                .packages
                .get_mut(package)
                .unwrap()
                .features
                .insert(feature.into(), Vec::new());
        }
        workspace
            .packages
            .get_mut("app")
            .unwrap()
            .direct_dependencies
            .insert("base".into());
        let features = ["extra", "lone/extra", "simd", "tls"]
            .map(str::to_owned)
            .into();
        let build = Build {
            features,
            ..Build::default()
        };
        assert_eq!(arguments(&workspace, &build), None);

        workspace.targets.get_mut("app").unwrap().doctested = true;
        assert_eq!(
            arguments(&workspace, &build).unwrap().join(" "),
            "test --workspace --doc --features base/simd,tls --exclude base --exclude lone"
        );
    }
}
