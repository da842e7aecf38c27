//! Sums over costs: where the time goes.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{
    TestSet,
    cost::{COSTLY, seconds},
    id::{Platform, Scope, TestId},
    inventory::Inventory,
    ledger::State,
};

/// A set of tests, weighed against the whole suite.
#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub name: String,
    pub tests: usize,
    #[serde(with = "seconds")]
    pub seconds: Duration,
    pub share: f64,
}

/// A module whose tests all take about the same, which suggests a set-up that each repeats.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct SetUp {
    pub module: String,
    pub tests: usize,
    #[serde(rename = "seconds-each", with = "seconds")]
    pub each: Duration,
}

/// The costs of an inventory, ready to be summed.
pub struct Scales<'a> {
    inventory: &'a Inventory<'a>,
    costs: &'a [Duration],
    total: Duration,
}

impl<'a> Scales<'a> {
    pub fn new(inventory: &'a Inventory<'a>, costs: &'a [Duration]) -> Self {
        Self { inventory, costs, total: inventory.built().ones().map(|test| costs[test]).sum() }
    }

    pub fn weigh(&self, name: impl ToString, tests: impl IntoIterator<Item = usize>) -> Share {
        let (tests, seconds) = tests
            .into_iter()
            .fold((0, Duration::ZERO), |(count, sum), test| (count + 1, sum + self.costs[test]));
        let share = if self.total.is_zero() { 0.0 } else { seconds.div_duration_f64(self.total) };
        Share { name: name.to_string(), tests, seconds, share }
    }

    /// The `most` costliest of `tests`, costliest first.
    pub fn slowest_tests(&self, tests: &TestSet, most: usize) -> Vec<Share> {
        let mut timed: Vec<usize> =
            tests.ones().filter(|&test| !self.costs[test].is_zero()).collect();
        timed.sort_by_key(|&test| Reverse(self.costs[test]));
        timed
            .into_iter()
            .take(most)
            .map(|test| self.weigh(self.inventory.id(test), [test]))
            .collect()
    }

    /// `tests` by binary, costliest first.
    pub fn by_binary(&self, tests: &TestSet) -> Vec<Share> {
        let binaries = self.inventory.binaries.iter();
        costliest_first(binaries.map(|(target, own)| {
            self.weigh(&target.id, own.clone().filter(|&test| tests.contains(test)))
        }))
    }

    /// `tests` by module, costliest first. Tests at the top of a binary are in none.
    pub fn by_module(&self, tests: &TestSet) -> Vec<Share> {
        let modules = self
            .modules(tests)
            .into_iter()
            .filter(|(_, tests)| !self.inventory.id(tests[0]).module().is_empty());
        costliest_first(modules.map(|(module, tests)| self.weigh(module, tests)))
    }

    /// `tests` by marker, costliest first. A test counts under each marker that it carries.
    pub fn by_marker(&self, tests: &TestSet) -> Vec<Share> {
        let markers = self.inventory.definitions.markers.iter();
        costliest_first(markers.map(|marker| {
            self.weigh(&marker.name, self.inventory.carrying(&marker.name).intersection(tests))
        }))
    }

    fn modules(&self, tests: &TestSet) -> Vec<(Scope, Vec<usize>)> {
        let mut modules: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for test in tests.ones() {
            let id = self.inventory.id(test);
            modules.entry((&id.binary, id.module())).or_default().push(test);
        }
        modules
            .into_iter()
            .map(|((binary, path), tests)| {
                (Scope::Module { binary: binary.clone(), path: path.into() }, tests)
            })
            .collect()
    }

    pub fn shared_set_ups(&self, tests: &TestSet) -> Vec<SetUp> {
        let set_up = |(module, tests): (Scope, Vec<usize>)| {
            let costs = || tests.iter().map(|&test| self.costs[test]);
            let (least, most) = (costs().min()?, costs().max()?);
            (tests.len() >= 3 && least >= COSTLY && most <= least * 3 / 2).then(|| SetUp {
                module: module.to_string(),
                tests: tests.len(),
                each: least,
            })
        };
        let mut set_ups: Vec<SetUp> = self.modules(tests).into_iter().filter_map(set_up).collect();
        set_ups.sort_by_key(|set_up| Reverse(set_up.each * set_up.tests as u32));
        set_ups
    }
}

fn costliest_first(shares: impl Iterator<Item = Share>) -> Vec<Share> {
    let mut shares: Vec<Share> = shares.filter(|share| share.tests > 0).collect();
    shares.sort_by_key(|share| Reverse((share.seconds, share.tests)));
    shares
}

/// How one platform differs from the others.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct PlatformGap {
    pub platform: Platform,
    pub not_built: Vec<TestId>,
    /// Ignored here, but not everywhere.
    pub ignored: Vec<TestId>,
}

/// Empty while the ledger knows one platform only.
pub fn platform_gaps(inventory: &Inventory<'_>) -> Vec<PlatformGap> {
    let platforms = &inventory.ledger.platforms;
    let gap =
        |platform: &Platform| PlatformGap {
            platform: platform.clone(),
            not_built: inventory
                .ids(&inventory.in_state_on(platform, |state| state == State::NotBuilt)),
            ignored: inventory.ids(&inventory.subset(
                &inventory.in_state_on(platform, |state| state == State::Ignored),
                |test| inventory.row(test).presence.usual == State::Runs,
            )),
        };
    platforms.iter().filter(|_| platforms.len() > 1).map(gap).collect()
}

/// Code that no tier can reach.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Unreached {
    /// As `package/feature`.
    pub features: Vec<String>,
    pub empty_binaries: Vec<String>,
    /// Packages with doctests that no tier runs.
    pub doctests: Vec<String>,
}

impl Unreached {
    pub fn find(
        inventory: &Inventory<'_>,
        has_doctests: impl Fn(&crate::workspace::Target) -> bool,
    ) -> Self {
        let (workspace, tiers) = (inventory.workspace, &inventory.definitions.tiers);
        let mut features = Vec::new();
        for (name, package) in &workspace.packages {
            let builds = tiers.iter().map(|tier| &tier.build).filter(|build| !build.excludes(name));
            let on: Vec<&str> =
                builds.flat_map(|build| workspace.requested_features(name, build)).collect();
            features.extend(
                package
                    .features
                    .keys()
                    .filter(|feature| !on.contains(&feature.as_str()))
                    .map(|feature| format!("{name}/{feature}")),
            );
        }
        let targets = || workspace.targets.values();
        let empty =
            targets().filter(|target| target.tested && inventory.target_of(&target.id).is_none());
        let is_run =
            |package: &str| tiers.iter().any(|tier| tier.doctests && !tier.build.excludes(package));
        let doctests = targets()
            .filter(|target| target.doctested && !is_run(&target.package) && has_doctests(target));
        Self {
            features,
            empty_binaries: empty.map(|target| target.id.to_string()).collect(),
            doctests: doctests.map(|target| target.package.clone()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixture, ledger::Site};

    const TESTS: [(&str, u64); 7] = [
        ("a db::x", 1_000),
        ("a db::y", 1_200),
        ("a db::z", 1_500),
        ("a top", 300),
        ("b io::x", 1_000),
        ("b io::y", 1_000),
        ("b io::z", 4_000),
    ];

    #[test]
    fn time_is_summed_by_test_module_binary_and_marker() {
        let definitions =
            fixture::definitions(&[("z", "test(::z)"), ("unused", "")], &[("full", "all")]);
        let workspace = fixture::workspace(["a", "b"]);
        let inventory = fixture::inventory(&definitions, &workspace, &TESTS.map(|(id, _)| id));
        let costs = fixture::costs(&TESTS).per_test(&inventory);
        let (scales, all) = (Scales::new(&inventory, &costs), inventory.built());
        let shown = |shares: Vec<Share>| {
            crate::text::join(
                shares.iter().map(|own| format!("{} {} {:.2}", own.name, own.tests, own.share)),
                "; ",
            )
        };
        assert_eq!(shown(scales.slowest_tests(&all, 2)), "b io::z 1 0.40; a db::z 1 0.15");
        assert_eq!(shown(scales.by_module(&all)), "b io 3 0.60; a db 3 0.37");
        assert_eq!(shown(scales.by_binary(&all)), "b 3 0.60; a 4 0.40");
        assert_eq!(shown(scales.by_marker(&all)), "z 2 0.55");
        let set_ups = scales.shared_set_ups(&all);
        assert_eq!(
            Vec::from_iter(set_ups.iter().map(|set_up| (&*set_up.module, set_up.each.as_secs()))),
            [("a db", 1)]
        );
    }

    #[test]
    fn platforms_are_compared_once_there_are_two() {
        let (definitions, workspace) = (fixture::definitions(&[], &[]), fixture::workspace(["a"]));
        let mut inventory =
            fixture::inventory(&definitions, &workspace, &["a absent", "a idle", "a shy"]);
        assert!(platform_gaps(&inventory).is_empty());
        inventory.ledger.platforms.insert("mac".into());
        let rows = &mut inventory.ledger.tests;
        rows[0].1.presence.exceptions.push((Site::from("mac".to_owned()), State::NotBuilt));
        rows[1].1.presence.usual = State::Ignored;
        rows[2].1.presence.exceptions.push((Site::from("mac".to_owned()), State::Ignored));
        let gaps = platform_gaps(&inventory);
        let names = |ids: &[TestId]| crate::text::join(ids, ", ");
        assert_eq!(
            Vec::from_iter(gaps.iter().map(|gap| [names(&gap.not_built), names(&gap.ignored)])),
            [["", ""], ["a absent", "a shy"]]
        );
    }

    #[test]
    fn what_no_tier_reaches_is_named() {
        let mut definitions = fixture::definitions(&[], &[("t", "all")]);
        (definitions.tiers[0].doctests, definitions.tiers[0].build.exclude) =
            (true, vec!["b".into()]);
        definitions.tiers[0].build.features = vec!["a/asked".into(), "b/off".into()];
        let mut workspace = fixture::workspace(["a", "a::empty", "a::bench/b", "b"]);
        workspace
            .targets
            .values_mut()
            .for_each(|target| target.doctested = target.kind.is_library());
        let features = [
            ("default", vec!["usual".to_owned()]),
            ("usual", vec![]),
            ("asked", vec!["dep/x".to_owned()]),
            ("dep", vec![]),
            ("off", vec![]),
        ];
        workspace.packages.get_mut("a").unwrap().features =
            features.map(|(name, implied)| (name.to_owned(), implied)).into();
        let unreached =
            Unreached::find(&fixture::inventory(&definitions, &workspace, &["a t", "b t"]), |_| {
                true
            });
        assert_eq!(
            [unreached.features, unreached.empty_binaries, unreached.doctests],
            [["a/off"], ["a::empty"], ["b"]]
        );
    }
}
