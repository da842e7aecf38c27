//! Works out the cargo command that runs a build's doctests, which nextest cannot run.

use std::collections::BTreeSet;

use super::exclusion;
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
    let libraries = workspace
        .targets
        .values()
        .filter(|target| target.kind.is_library());
    let undoctested = libraries.filter(|library| !library.doctested);
    exclusion::without(
        workspace,
        build,
        undoctested.map(|library| &library.package),
    )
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
