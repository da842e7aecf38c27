//! The workspace as cargo's metadata describes it.

mod build;
pub mod graph;
mod target;

use std::collections::{BTreeMap, BTreeSet};

pub use build::Build;
pub use target::{Target, TargetKind};

use crate::{
    id::{BinaryId, Platform},
    workspace::graph::DependencyGraph,
};

#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub packages: BTreeMap<String, Package>,
    pub targets: BTreeMap<BinaryId, Target>,
    /// Under resolver 1, the root package: `--features` and `--no-default-features` are its alone.
    pub feature_flags_apply_only_to: Option<String>,
    /// The cargo profiles that have `panic = "abort"`, or inherit it.
    pub aborting_profiles: BTreeSet<String>,
    /// Empty unless a filter needs it. See [`Self::set_graph`].
    graph: DependencyGraph,
    /// For each member, the members that it depends on by any route, itself included.
    routes: BTreeMap<String, BTreeMap<String, Route>>,
    /// What cargo has resolved for single platforms. See [`Self::needs_resolved_graphs`].
    pub resolved_graphs: BTreeMap<Platform, DependencyGraph>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    OnEveryPlatform,
    OnSomePlatforms,
}

#[derive(Clone, Debug, Default)]
pub struct Package {
    /// Relative to the workspace root, with forward slashes; empty for the root package.
    pub folder: String,
    pub features: BTreeMap<String, Vec<String>>,
    /// Names of the packages that the manifest depends on.
    pub direct_dependencies: BTreeSet<String>,
    /// True if a dependency of some platforms alone may turn features of this one on.
    pub has_platform_features: bool,
}

impl Workspace {
    /// Takes in the graph by which `deps()` and `rdeps()` are judged.
    pub fn set_graph(&mut self, graph: DependencyGraph) {
        for member in self.packages.keys() {
            let everywhere = graph.reach_everywhere(member);
            let routes = self.routes.entry(member.clone()).or_default();
            for other in graph.reach(member, None) {
                if everywhere.contains(other) && self.packages.contains_key(other) {
                    routes.insert(other.to_owned(), Route::OnEveryPlatform);
                } else if self.packages.contains_key(other) {
                    routes.insert(other.to_owned(), Route::OnSomePlatforms);
                }
            }
        }
        self.graph = graph;
    }

    /// True if only cargo can tell which members depend on which on a given platform.
    pub fn needs_resolved_graphs(&self) -> bool {
        self.routes
            .values()
            .flat_map(BTreeMap::values)
            .any(|route| *route == Route::OnSomePlatforms)
            && self.graph.has_open_conditions()
    }

    /// Whether one member depends on another by any route. `None` if that differs between
    /// platforms, and none is given.
    pub fn depends_on(
        &self,
        member: &str,
        other: &str,
        platform: Option<&Platform>,
    ) -> Option<bool> {
        match self.routes.get(member).and_then(|routes| routes.get(other)) {
            None => Some(false),
            Some(Route::OnEveryPlatform) => Some(true),
            Some(Route::OnSomePlatforms) => {
                let reached = match self.resolved_graphs.get(platform?) {
                    Some(resolved) => resolved.reach(member, None),
                    None => self.graph.reach(member, platform),
                };
                Some(reached.contains(other))
            }
        }
    }

    /// The features of `package` that `build` turns on directly. Other members may turn on more.
    pub fn requested_features(&self, package: &str, build: &Build) -> BTreeSet<&str> {
        let Some(declared) = self.packages.get(package).map(|package| &package.features) else {
            return BTreeSet::new();
        };
        let takes_flags = self
            .feature_flags_apply_only_to
            .as_ref()
            .is_none_or(|owner| owner == package);
        let mut pending = Vec::new();
        for feature in &build.features {
            match feature.split_once('/') {
                Some((owner, feature)) if owner == package => pending.push(feature),
                None if takes_flags => pending.push(feature),
                _ => {}
            }
        }
        if !(build.no_default_features && takes_flags) {
            pending.push("default");
        }
        pending.extend(
            declared
                .keys()
                .map(String::as_str)
                .filter(|_| build.all_features),
        );
        let mut on = BTreeSet::new();
        while let Some(feature) = pending.pop() {
            if let Some((name, implied)) = declared.get_key_value(feature)
                && on.insert(name.as_str())
            {
                // `dep/feature` also turns on the optional dependency `dep`.
                pending.extend(implied.iter().filter_map(|item| item.split('/').next()));
            }
        }
        on
    }

    /// Whether `build` is certain to make a test binary of `target`.
    pub fn is_certainly_built(&self, target: &Target, build: &Build) -> bool {
        target.is_in(build) && self.has_required_features(target, build)
    }

    /// Whether the flags of `build` alone turn on the features that `target` requires.
    pub fn has_required_features(&self, target: &Target, build: &Build) -> bool {
        let is_on = |feature: &String| {
            self.requested_features(&target.package, build)
                .contains(feature.as_str())
        };
        target.required_features.iter().all(is_on)
    }

    /// The targets that cargo selects when `target` is named: it, and those of its kind and name
    /// in other packages.
    pub fn targets_named_like<'a>(
        &'a self,
        target: &'a Target,
        build: &'a Build,
    ) -> impl Iterator<Item = &'a Target> {
        self.targets.values().filter(|other| {
            other.kind == target.kind
                && other.name == target.name
                && !build.excludes(&other.package)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_resolver_1_a_bare_feature_reaches_only_the_root_package() {
        let mut workspace = crate::fixture::workspace(["member", "root"]);
        for package in workspace.packages.values_mut() {
            package.features = ["default", "x", "y"]
                .map(|name| (name.to_owned(), Vec::new()))
                .into();
        }
        let features = vec!["x".to_owned(), "member/y".to_owned()];
        let build = Build {
            features,
            no_default_features: true,
            ..Build::default()
        };
        assert_eq!(
            workspace.requested_features("member", &build),
            ["x", "y"].into()
        );
        workspace.feature_flags_apply_only_to = Some("root".into());
        assert_eq!(
            workspace.requested_features("member", &build),
            ["default", "y"].into()
        );
        assert_eq!(workspace.requested_features("root", &build), ["x"].into());
    }
}
