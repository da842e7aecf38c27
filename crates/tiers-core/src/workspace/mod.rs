//! The workspace as cargo's metadata describes it.
//!
//! It answers what can be known without building: which members depend on which, which features a
//! build enables, and which test binaries it makes.

mod build;
mod cfg;
pub mod graph;
mod target;

use std::collections::{BTreeMap, BTreeSet};

pub use build::Build;
pub use cfg::{Cfg, CfgOption};
pub use target::{Target, TargetKind};

use crate::{
    id::{BinaryId, Platform},
    workspace::graph::DependencyGraph,
};

#[derive(Clone, Debug, Default)]
pub struct Workspace {
    /// The members, by name.
    pub packages: BTreeMap<String, Package>,
    pub targets: BTreeMap<BinaryId, Target>,
    /// Under resolver 1, the root package. There `--no-default-features`, and a feature that is
    /// given without a package, apply to that package alone.
    pub feature_flags_apply_only_to: Option<String>,
    /// The cargo profiles that have `panic = "abort"`, or inherit it.
    pub aborting_profiles: BTreeSet<String>,
    /// Empty unless a filter has `deps()` or `rdeps()`. See [`Self::set_graph`].
    graph: DependencyGraph,
    /// For each member, the members that it depends on, directly or not. That includes itself.
    member_dependencies: BTreeMap<String, BTreeMap<String, Depends>>,
    /// The graph that cargo has resolved for each platform, if [`Self::needs_resolved_graphs`].
    pub resolved_graphs: BTreeMap<Platform, DependencyGraph>,
}

/// Where one member depends on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Depends {
    OnEveryPlatform,
    OnSomePlatforms,
}

/// A member of the workspace.
#[derive(Clone, Debug, Default)]
pub struct Package {
    /// Relative to the workspace root, with forward slashes; empty for the root package.
    pub folder: String,
    /// The `[features]` table: each feature, and what it enables.
    pub features: BTreeMap<String, Vec<String>>,
    /// Names of the packages that the manifest depends on.
    pub direct_dependencies: BTreeSet<String>,
    /// The features that its dependency tables ask for, each as `package/feature`. Optional
    /// dependencies are left out.
    pub dependency_features: BTreeSet<String>,
    /// True if a platform-specific dependency may enable features of this package, so that the same
    /// flags may build it differently on different platforms.
    pub has_platform_features: bool,
}

impl Workspace {
    /// Sets the graph on which `deps()` and `rdeps()` are evaluated. The members must already be in
    /// `packages`.
    pub fn set_graph(&mut self, graph: DependencyGraph) {
        for member in self.packages.keys() {
            let on_every_platform = graph.reachable_on_every_platform(member);
            let dependencies = self.member_dependencies.entry(member.clone()).or_default();
            for dependency in graph.reachable_on_any_platform(member) {
                if !self.packages.contains_key(dependency) {
                    continue;
                }
                let depends = if on_every_platform.contains(dependency) {
                    Depends::OnEveryPlatform
                } else {
                    Depends::OnSomePlatforms
                };
                dependencies.insert(dependency.to_owned(), depends);
            }
        }
        self.graph = graph;
    }

    /// True if only cargo can tell which members depend on which on a given platform. That takes a
    /// dependency between members that only some platforms have, and a condition in the graph that
    /// we cannot evaluate from a triple.
    pub fn needs_resolved_graphs(&self) -> bool {
        let differs_between_platforms = self
            .member_dependencies
            .values()
            .flat_map(BTreeMap::values)
            .any(|depends| *depends == Depends::OnSomePlatforms);
        differs_between_platforms && self.graph.depends_on_compiler_flags()
    }

    /// Whether `member` depends on the member `dependency`, directly or not. It is `None` if that
    /// differs between platforms and no `platform` is given.
    pub fn depends_on(
        &self,
        member: &str,
        dependency: &str,
        platform: Option<&Platform>,
    ) -> Option<bool> {
        let dependencies = self.member_dependencies.get(member);
        match dependencies.and_then(|dependencies| dependencies.get(dependency)) {
            None => Some(false),
            Some(Depends::OnEveryPlatform) => Some(true),
            Some(Depends::OnSomePlatforms) => {
                let platform = platform?;
                let reachable = match self.resolved_graphs.get(platform) {
                    // cargo has already left out the dependencies of other platforms.
                    Some(resolved) => resolved.reachable_on_any_platform(member),
                    None => self.graph.reachable_on(member, platform),
                };
                Some(reachable.contains(dependency))
            }
        }
    }

    /// The features of `package` that the flags of `build` enable, and those that they imply within
    /// the package. Other members that depend on it may enable more.
    pub fn requested_features(&self, package: &str, build: &Build) -> BTreeSet<&str> {
        let Some(Package {
            features: declared, ..
        }) = self.packages.get(package)
        else {
            return BTreeSet::new();
        };
        let mut pending = self.features_named_by_flags(package, build);
        if build.all_features {
            pending.extend(declared.keys().map(String::as_str));
        }

        let mut enabled = BTreeSet::new();
        while let Some(feature) = pending.pop() {
            let Some((feature, implied)) = declared.get_key_value(feature) else {
                continue;
            };
            if enabled.insert(feature.as_str()) {
                // `dep/feature` also enables the optional dependency `dep`, which is a feature too.
                pending.extend(implied.iter().filter_map(|item| item.split('/').next()));
            }
        }
        enabled
    }

    /// The features that `build` turns on in each member, including those that members ask of each
    /// other. This follows from the manifests alone, so cargo may differ in rare cases.
    pub fn likely_features(&self, build: &Build) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut pending: Vec<(&str, &str)> = Vec::new();
        for (name, package) in &self.packages {
            if !build.excludes(name) {
                let requested = self.requested_features(name, build);
                pending.extend(
                    requested
                        .into_iter()
                        .map(|feature| (name.as_str(), feature)),
                );
                pending.extend(
                    package
                        .dependency_features
                        .iter()
                        .filter_map(|item| item.split_once('/')),
                );
            }
        }

        let mut enabled: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        while let Some((name, feature)) = pending.pop() {
            let declared = self.packages.get(name).map(|package| &package.features);
            if let Some(implied) = declared.and_then(|features| features.get(feature))
                && enabled.entry(name).or_default().insert(feature)
            {
                for item in implied {
                    let (owner, feature) = item.split_once('/').unwrap_or((name, item));
                    pending.push((owner.trim_end_matches('?'), feature));
                }
            }
        }
        enabled
    }

    /// The features that `--features` asks of `package`, and `default` unless that is turned off.
    /// The package need not declare them.
    fn features_named_by_flags<'a>(&self, package: &str, build: &'a Build) -> Vec<&'a str> {
        let bare_flags_apply = match &self.feature_flags_apply_only_to {
            Some(root_package) => root_package == package,
            None => true,
        };

        let mut features = Vec::new();
        for argument in &build.features {
            match argument.split_once('/') {
                Some((owner, feature)) if owner == package => features.push(feature),
                None if bare_flags_apply => features.push(argument),
                _ => {}
            }
        }
        let default_is_off = build.no_default_features && bare_flags_apply;
        if !default_is_off {
            features.push("default");
        }
        features
    }

    /// True if `build` is certain to make a test binary of `target`. If not, it may still make one,
    /// because another member may enable the features that the target requires.
    pub fn is_certainly_built(&self, target: &Target, build: &Build) -> bool {
        target.is_in(build) && self.has_required_features(target, build)
    }

    /// True if the flags of `build` are enough to enable the features that `target` requires.
    pub fn has_required_features(&self, target: &Target, build: &Build) -> bool {
        if target.required_features.is_empty() {
            return true;
        }
        let enabled = self.requested_features(&target.package, build);
        target
            .required_features
            .iter()
            .all(|feature| enabled.contains(feature.as_str()))
    }

    /// The targets that cargo selects for a flag that names `target`. For example, `--test api`
    /// selects the integration test `api` of every package that `build` does not exclude.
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
        let build = Build {
            features: vec!["x".to_owned(), "member/y".to_owned()],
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
