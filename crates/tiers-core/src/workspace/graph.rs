//! Which package depends on which, on any platform.

use std::collections::{BTreeMap, BTreeSet};

use crate::id::Platform;

/// A member goes by its name here, and any other package by cargo's id for it.
#[derive(Clone, Debug, Default)]
pub struct DependencyGraph {
    edges: BTreeMap<String, Vec<Dependency>>,
}

#[derive(Clone, Debug)]
struct Dependency {
    package: String,
    /// A triple or a `cfg(…)`, for a dependency of some platforms only.
    condition: Option<String>,
    is_dev: bool,
}

impl DependencyGraph {
    pub fn add(&mut self, dependent: &str, package: &str, condition: Option<&str>) {
        self.add_edge(dependent, package, condition, false);
    }

    pub fn add_dev(&mut self, dependent: &str, package: &str, condition: Option<&str>) {
        self.add_edge(dependent, package, condition, true);
    }

    fn add_edge(&mut self, dependent: &str, package: &str, condition: Option<&str>, is_dev: bool) {
        let dependency = Dependency {
            package: package.to_owned(),
            condition: condition.map(str::to_owned),
            is_dev,
        };
        self.edges
            .entry(dependent.to_owned())
            .or_default()
            .push(dependency);
    }

    /// The packages that go into the tests of `start`, on any platform. The dev-dependencies of its
    /// dependencies do not.
    pub fn built_from<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        self.reach_where(start, |dependent, dependency| {
            !dependency.is_dev || dependent == start
        })
    }

    /// `start` and all that it depends on by any route: on `platform`, or else on any.
    pub fn reach<'a>(&'a self, start: &'a str, platform: Option<&Platform>) -> BTreeSet<&'a str> {
        self.reach_where(start, |_, dependency| {
            match (&dependency.condition, platform) {
                (Some(condition), Some(platform)) => platform.may_satisfy(condition),
                _ => true,
            }
        })
    }

    /// The packages that something depends on for some platforms only, and all that those depend on.
    pub fn behind_a_platform(&self) -> BTreeSet<&str> {
        let conditional = self
            .edges
            .values()
            .flatten()
            .filter(|dependency| dependency.condition.is_some());
        conditional
            .flat_map(|dependency| self.reach(&dependency.package, None))
            .collect()
    }

    /// Whether some condition asks for more than a triple can tell, such as a `--cfg` flag.
    pub fn has_open_conditions(&self) -> bool {
        let mut conditions = self
            .edges
            .values()
            .flatten()
            .filter_map(|dependency| dependency.condition.as_deref());
        conditions.any(|condition| !Platform::settles(condition))
    }

    /// `start` and all that it depends on whatever the platform is.
    pub fn reach_everywhere<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        self.reach_where(start, |_, dependency| dependency.condition.is_none())
    }

    fn reach_where<'a>(
        &'a self,
        start: &'a str,
        follows: impl Fn(&str, &Dependency) -> bool,
    ) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::from([start]);
        let mut pending = vec![start];
        while let Some(package) = pending.pop() {
            for dependency in self.edges.get(package).into_iter().flatten() {
                if !reached.contains(dependency.package.as_str()) && follows(package, dependency) {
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
        let reaches_base = |platform: Option<&str>| {
            graph
                .reach("app", platform.map(Platform::from).as_ref())
                .contains("base")
        };
        assert!(reaches_base(None));
        assert!(reaches_base(Some("x86_64-pc-windows-msvc")));
        assert!(!reaches_base(Some("x86_64-unknown-linux-gnu")));
        assert_eq!(graph.reach_everywhere("base"), ["app", "base"].into());
    }

    #[test]
    fn a_dev_dependency_goes_into_the_tests_of_its_own_dependent_alone() {
        let mut graph = DependencyGraph::default();
        graph.add("app", "base", None);
        graph.add_dev("base", "mock", None);
        assert_eq!(graph.built_from("base"), ["base", "mock"].into());
        assert_eq!(graph.built_from("app"), ["app", "base"].into());
    }
}
