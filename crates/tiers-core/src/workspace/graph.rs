//! Which package depends on which, and on which platforms.

use std::collections::{BTreeMap, BTreeSet};

use crate::id::Platform;

/// The direct dependencies of each package. A workspace member is known here by its name, and any
/// other package by cargo's id for it.
#[derive(Clone, Debug, Default)]
pub struct DependencyGraph {
    edges: BTreeMap<String, Vec<Dependency>>,
}

#[derive(Clone, Debug)]
struct Dependency {
    package: String,
    /// A triple or a `cfg(…)`, for a dependency of some platforms only.
    condition: Option<String>,
    kind: DependencyKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DependencyKind {
    NormalOrBuild,
    Dev,
}

impl DependencyGraph {
    /// Records that `dependent` has `package` as a normal or build dependency. `condition` is the
    /// triple or `cfg(…)` of a dependency that only some platforms have.
    pub fn add(&mut self, dependent: &str, package: &str, condition: Option<&str>) {
        self.add_edge(dependent, package, condition, DependencyKind::NormalOrBuild);
    }

    /// Like [`Self::add`], for a dev-dependency.
    pub fn add_dev(&mut self, dependent: &str, package: &str, condition: Option<&str>) {
        self.add_edge(dependent, package, condition, DependencyKind::Dev);
    }

    fn add_edge(
        &mut self,
        dependent: &str,
        package: &str,
        condition: Option<&str>,
        kind: DependencyKind,
    ) {
        let dependency = Dependency {
            package: package.to_owned(),
            condition: condition.map(str::to_owned),
            kind,
        };
        self.edges
            .entry(dependent.to_owned())
            .or_default()
            .push(dependency);
    }

    /// The packages that are compiled for the tests of `start` on any platform, `start` included.
    /// Its own dev-dependencies are among them, but those of its dependencies are not.
    pub fn test_dependencies_of<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        self.reachable(start, |dependent, dependency| {
            dependency.kind != DependencyKind::Dev || dependent == start
        })
    }

    /// `start` and all that it depends on, directly or not, on at least one platform.
    pub(super) fn reachable_on_any_platform<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        self.reachable(start, |_, _| true)
    }

    /// `start` and all that it depends on, directly or not, whatever the platform is.
    pub(super) fn reachable_on_every_platform<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        self.reachable(start, |_, dependency| dependency.condition.is_none())
    }

    /// `start` and all that it depends on, directly or not, on `platform`.
    pub(super) fn reachable_on<'a>(
        &'a self,
        start: &'a str,
        platform: &Platform,
    ) -> BTreeSet<&'a str> {
        self.reachable(start, |_, dependency| match &dependency.condition {
            Some(condition) => platform.may_satisfy(condition),
            None => true,
        })
    }

    /// Every package that is a platform-specific dependency, and all that those depend on.
    pub fn platform_specific_packages(&self) -> BTreeSet<&str> {
        self.all_dependencies()
            .filter(|dependency| dependency.condition.is_some())
            .flat_map(|dependency| self.reachable_on_any_platform(&dependency.package))
            .collect()
    }

    /// True if some dependency has a condition that a triple does not decide, such as one that
    /// tests a `--cfg` flag.
    pub(super) fn depends_on_compiler_flags(&self) -> bool {
        self.all_dependencies()
            .filter_map(|dependency| dependency.condition.as_deref())
            .any(|condition| !Platform::triple_decides(condition))
    }

    fn all_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.edges.values().flatten()
    }

    /// `start` and the packages that can be reached from it. `should_follow` is given a package and
    /// one of its dependencies, and says whether that edge counts.
    fn reachable<'a>(
        &'a self,
        start: &'a str,
        should_follow: impl Fn(&str, &Dependency) -> bool,
    ) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::from([start]);
        let mut pending = vec![start];
        while let Some(package) = pending.pop() {
            let Some(dependencies) = self.edges.get(package) else {
                continue;
            };
            for dependency in dependencies {
                let is_new = !reached.contains(dependency.package.as_str());
                if is_new && should_follow(package, dependency) {
                    reached.insert(&dependency.package);
                    pending.push(&dependency.package);
                }
            }
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_platform_has_its_own_reach() {
        let mut graph = DependencyGraph::default();
        graph.add("app", "registry#shim", Some("cfg(windows)"));
        graph.add("registry#shim", "base", None);
        graph.add("base", "app", None);
        let windows = Platform::from("x86_64-pc-windows-msvc");
        let linux = Platform::from("x86_64-unknown-linux-gnu");

        assert!(graph.reachable_on_any_platform("app").contains("base"));
        assert!(graph.reachable_on("app", &windows).contains("base"));
        assert!(!graph.reachable_on("app", &linux).contains("base"));
        assert_eq!(
            graph.reachable_on_every_platform("base"),
            ["app", "base"].into()
        );
    }

    #[test]
    fn a_dev_dependency_goes_into_the_tests_of_its_own_dependent_alone() {
        let mut graph = DependencyGraph::default();
        graph.add("app", "base", None);
        graph.add_dev("base", "mock", None);
        assert_eq!(graph.test_dependencies_of("base"), ["base", "mock"].into());
        assert_eq!(graph.test_dependencies_of("app"), ["app", "base"].into());
    }
}
