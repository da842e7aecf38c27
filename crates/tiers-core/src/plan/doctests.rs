//! Works out the cargo command that runs a build's doctests, which nextest cannot run.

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

/// The arguments of the cargo command that runs the doctests of `build`. Returns `None` if there is
/// no library to test, which cargo would call an error.
pub fn arguments(workspace: &Workspace, build: &Build) -> Option<Vec<String>> {
    if packages(workspace, build).is_empty() {
        return None;
    }
    let mut arguments = Vec::from(["test", "--workspace", "--doc"].map(str::to_owned));
    arguments.extend(build_for_doctests(workspace, build).cargo_flags());
    Some(arguments)
}

/// `build` without the packages that set `doctest = false`. They have to be excluded by name,
/// because `--doc` overrides that key.
fn build_for_doctests(workspace: &Workspace, build: &Build) -> Build {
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
            .flat_map(|feature| requests_for_feature(workspace, &narrowed, feature))
            .collect();
    }
    narrowed
}

/// What to pass to `--features` in place of `feature`, once `narrowed` excludes more packages.
///
/// cargo refuses a feature that no selected package has. But an excluded package is still compiled
/// if a selected one depends on it, and must then keep its features. For example, say that `app` is
/// selected and depends on `base`, and that `base` and `lone` are excluded:
///
/// | Feature | Of package | Becomes |
/// |---|---|---|
/// | `tls` | `app` | `tls` |
/// | `simd` or `base/simd` | `base` | `base/simd` |
/// | `extra` or `lone/extra` | `lone` | nothing |
fn requests_for_feature(
    workspace: &Workspace,
    narrowed: &Build,
    feature: &str,
) -> BTreeSet<String> {
    let mut requests = BTreeSet::new();
    if let Some((owner, _)) = feature.split_once('/') {
        let is_selected = workspace.packages.contains_key(owner) && !narrowed.excludes(owner);
        if is_selected || is_dependency_of_selected(workspace, narrowed, owner) {
            requests.insert(feature.to_owned());
        }
        return requests;
    }

    // Under resolver 1, a feature without a package name is for the root package alone.
    let only_package = workspace.feature_flags_apply_only_to.as_ref();
    for (name, package) in &workspace.packages {
        let takes_flags = only_package.is_none_or(|only| only == name);
        if !takes_flags || !package.features.contains_key(feature) {
            continue;
        }
        if !narrowed.excludes(name) {
            requests.insert(feature.to_owned());
        } else if only_package.is_none() && is_dependency_of_selected(workspace, narrowed, name) {
            requests.insert(format!("{name}/{feature}"));
        }
    }
    requests
}

/// True if a member that `build` does not exclude depends directly on `dependency`.
fn is_dependency_of_selected(workspace: &Workspace, build: &Build, dependency: &str) -> bool {
    workspace.packages.iter().any(|(name, package)| {
        !build.excludes(name) && package.direct_dependencies.contains(dependency)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_library_without_doctests_is_left_out_and_keeps_its_features_as_a_dependency() {
        let mut workspace = fixture::workspace(["app", "base", "lone", "tool::bin/tool"]);
        for (name, feature) in [("app", "tls"), ("base", "simd"), ("lone", "extra")] {
            let package = workspace.packages.get_mut(name).unwrap();
            package.features.insert(feature.into(), Vec::new());
        }
        let app = workspace.packages.get_mut("app").unwrap();
        app.direct_dependencies.insert("base".into());
        let features = ["extra", "lone/extra", "simd", "tls"].map(str::to_owned);
        let build = Build {
            features: features.into(),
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
