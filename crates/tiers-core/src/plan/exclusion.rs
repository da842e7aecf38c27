//! Leaves more packages out of a build, without making cargo refuse its features.

use std::collections::BTreeSet;

use crate::workspace::{Build, Workspace};

/// `build` with `packages` excluded too.
pub fn without<'a>(
    workspace: &Workspace,
    build: &Build,
    packages: impl IntoIterator<Item = &'a String>,
) -> Build {
    let mut narrowed = build.clone();
    for package in packages {
        if !narrowed.excludes(package) {
            narrowed.exclude.push(package.clone());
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
