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
}

impl DependencyGraph {
    pub fn add(&mut self, dependent: &str, package: &str, condition: Option<&str>) {
        let dependency =
            Dependency { package: package.to_owned(), condition: condition.map(str::to_owned) };
        self.edges.entry(dependent.to_owned()).or_default().push(dependency);
    }

    /// `start` and all that it depends on by any route: on `platform`, or else on any.
    pub fn reach<'a>(&'a self, start: &'a str, platform: Option<&Platform>) -> BTreeSet<&'a str> {
        self.reach_where(start, |condition| {
            platform.is_none_or(|platform| platform.may_satisfy(condition))
        })
    }

    /// `start` and all that it depends on whatever the platform is.
    pub fn reach_everywhere<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        self.reach_where(start, |_| false)
    }

    fn reach_where<'a>(
        &'a self,
        start: &'a str,
        holds: impl Fn(&str) -> bool,
    ) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::from([start]);
        let mut pending = vec![start];
        while let Some(package) = pending.pop() {
            for dependency in self.edges.get(package).into_iter().flatten() {
                if !reached.contains(dependency.package.as_str())
                    && dependency.condition.as_deref().is_none_or(&holds)
                {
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
            graph.reach("app", platform.map(Platform::from).as_ref()).contains("base")
        };
        assert!(reaches_base(None));
        assert!(reaches_base(Some("x86_64-pc-windows-msvc")));
        assert!(!reaches_base(Some("x86_64-unknown-linux-gnu")));
        assert_eq!(graph.reach_everywhere("base"), ["app", "base"].into());
    }
}
