//! Works out which `cfg` options are set when a package is built on some platform.
//!
//! The compiler is not asked, since that would take a build on every platform. The answer comes
//! from the target triple, from the features of the build, and from the tests that were listed: if
//! a test behind `cfg(feature = "db")` is in the ledger, then that feature is on.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use itertools::Itertools;

use super::{Form, SourceTest, SourceTests};
use crate::{
    id::{BuildName, Platform},
    inventory::Inventory,
    ledger::TestState,
    util::expr::Expr,
    workspace::{Build, CfgOption},
};

/// Options that are never set when nextest builds tests.
const NEVER_SET: [&str; 4] = ["clippy", "doc", "doctest", "miri"];

/// One package, in one build, on one platform.
#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub package: &'a str,
    pub build_name: &'a BuildName,
    pub build: &'a Build,
    pub platform: &'a Platform,
}

pub struct OptionValues<'a> {
    inventory: &'a Inventory<'a>,
    /// For each build and package, the options whose values the listed tests show.
    shown_by_tests: HashMap<BuildName, HashMap<&'a str, HashMap<&'a CfgOption, bool>>>,
    likely_features: BTreeMap<BuildName, BTreeMap<&'a str, BTreeSet<&'a str>>>,
    /// Evaluating an option for a triple takes a parser, so each answer is kept.
    on_platforms: RefCell<HashMap<Platform, HashMap<CfgOption, Option<bool>>>>,
}

impl<'a> OptionValues<'a> {
    pub fn new(inventory: &'a Inventory<'a>, source: &'a SourceTests) -> Self {
        let mut values = Self {
            inventory,
            shown_by_tests: HashMap::new(),
            likely_features: BTreeMap::new(),
            on_platforms: RefCell::default(),
        };
        for (name, build) in inventory.definitions.builds() {
            let features = inventory.workspace.likely_features(build);
            values.likely_features.insert(name, features);
        }

        // If two functions have one name, the ledger does not say which of them was built.
        let conditional = source
            .in_targets
            .iter()
            .filter(|test| test.built_if != Expr::Const(true));
        for (_, tests) in conditional.into_group_map_by(|test| &test.id) {
            if let [test] = tests[..] {
                values.learn_from(test);
            }
        }
        values
    }

    fn learn_from(&mut self, test: &'a SourceTest) {
        let inventory = self.inventory;
        let Some(index) = inventory.index_of(&test.id) else {
            return;
        };
        let Some(target) = inventory.target_of(&test.id.binary) else {
            return;
        };
        for build in self.likely_features.keys() {
            let state = inventory
                .row(index)
                .presence
                .state_on(&inventory.platform, build);
            if state == TestState::NotBuilt || test.form == Form::InMacro {
                continue;
            }
            let of_build = self.shown_by_tests.entry(build.clone()).or_default();
            let shown = of_build.entry(&target.package).or_default();
            for requirement in test.built_if.requirements() {
                if let Expr::Leaf(option) = requirement {
                    shown.insert(option, true);
                } else if let Expr::Not(inner) = requirement
                    && let Expr::Leaf(option) = &**inner
                {
                    shown.insert(option, false);
                }
            }
        }
    }

    /// Whether `option` is set, or `None` if there is any doubt.
    pub fn certain(&self, option: &CfgOption, at: Compilation<'_>) -> Option<bool> {
        if option.is_about_platform() {
            return self.on_platform(option, at.platform);
        }
        if NEVER_SET.contains(&option.name.as_str()) {
            return Some(false);
        }
        let workspace = self.inventory.workspace;
        if let Some(feature) = option.as_feature()
            && workspace
                .requested_features(at.package, at.build)
                .contains(feature)
        {
            return Some(true);
        }

        // A build script or cargo's config may set any other option on some platforms only.
        let has_platform_features = workspace.packages.get(at.package)?.has_platform_features;
        let is_portable = option.name == "debug_assertions"
            || (option.as_feature().is_some() && !has_platform_features);
        if is_portable || *at.platform == self.inventory.platform {
            return self.shown(option, at);
        }
        None
    }

    /// Whether `option` is set, by the best guess where nothing is certain.
    pub fn likely(&self, option: &CfgOption, at: Compilation<'_>) -> bool {
        if let Some(value) = self.certain(option, at).or_else(|| self.shown(option, at)) {
            return value;
        }
        if let Some(feature) = option.as_feature() {
            let features = self.likely_features[at.build_name].get(at.package);
            return features.is_some_and(|features| features.contains(feature));
        }
        match option.name.as_str() {
            "debug_assertions" => !matches!(at.build.profile(), "release" | "bench"),
            "panic" => option.value.as_deref() == Some("unwind"),
            _ => false,
        }
    }

    pub fn on_platform(&self, option: &CfgOption, platform: &Platform) -> Option<bool> {
        let mut on_platforms = self.on_platforms.borrow_mut();
        let known = on_platforms.entry(platform.clone()).or_default();
        *known
            .entry(option.clone())
            .or_insert_with(|| option.value_on(platform))
    }

    fn shown(&self, option: &CfgOption, at: Compilation<'_>) -> Option<bool> {
        self.shown_by_tests
            .get(at.build_name)?
            .get(at.package)?
            .get(option)
            .copied()
    }
}
