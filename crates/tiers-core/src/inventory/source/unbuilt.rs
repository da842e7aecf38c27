//! Finds the tests that are in the source but in no listing, and the cause for each.
//!
//! A test counts as unbuilt only if both hold: the ledger lacks it, and the source explains why. A
//! test that is missing without an explanation has most likely been renamed by a macro.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::{
    Form, SourceTest, SourceTests, StrayFile, StrayPlace,
    options::{Compilation, OptionValues},
};
use crate::{
    config::Tier,
    id::{Platform, Scope, TestId},
    inventory::Inventory,
    util::expr::Expr,
    workspace::{Cfg, CfgOption, Package, Target},
};

/// A test that no tier builds on any recorded platform.
#[derive(Clone, Debug)]
pub struct UnbuiltTest {
    /// A test in a stray file has no binary, so the file's path stands in its place.
    pub id: TestId,
    /// Relative to the workspace root.
    pub file: String,
    pub package: String,
    pub cause: Cause,
    /// The conditions that keep it from being built. It is true if the cause is no condition.
    pub unmet: Cfg,
}

/// Why a test is not built. If targets share a test, the first of their causes here counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Its binary is in the `unlisted` setting.
    Unlisted,
    /// It is behind a `cfg` that asks only for features.
    Feature,
    /// Its target has `required-features`.
    RequiredFeatures,
    /// It is behind a `cfg` that no recorded platform satisfies.
    Platform,
    /// It is behind some other `cfg`.
    Cfg,
    /// It is behind a feature that its package does not have.
    UndeclaredFeature,
    /// It is behind a `cfg` that is false in every test build, such as `any()` or `not(test)`.
    TurnedOff,
    /// Its target has `test = false`, as benches and examples do by default.
    UntestedTarget,
    /// Its target has `harness = false`, so the compiler drops each `#[test]`.
    CustomHarness,
    /// No `mod` line leads to its file.
    NoModule,
    /// Its file is not the root of any target.
    NoTarget,
    /// It is in the package in this folder, which is not a member of the workspace.
    OtherCrate(String),
    /// Every tier's build excludes its package.
    Excluded,
}

/// Every unbuilt test, sorted by id.
pub fn find(inventory: &Inventory<'_>, source: &SourceTests) -> Vec<UnbuiltTest> {
    let mut missing_by_function: BTreeMap<(&str, usize), Vec<&SourceTest>> = BTreeMap::new();
    let mut listed = Vec::new();
    for test in &source.in_targets {
        if is_listed(inventory, test) {
            listed.push(test);
        } else {
            missing_by_function
                .entry((&test.file, test.position))
                .or_default()
                .push(test);
        }
    }

    let mut unbuilt = Vec::new();
    if !missing_by_function.is_empty() {
        // A function in a shared file runs if one of its targets has it.
        for test in listed {
            missing_by_function.remove(&(&test.file, test.position));
        }
        let explainer = Explainer {
            inventory,
            options: OptionValues::new(inventory, source),
        };
        for tests in missing_by_function.values() {
            let explained: Option<Vec<UnbuiltTest>> =
                tests.iter().map(|test| explainer.explain(test)).collect();
            unbuilt.extend(
                explained
                    .into_iter()
                    .flatten()
                    .min_by_key(|test| test.cause.clone()),
            );
        }
    }
    for file in &source.stray_files {
        unbuilt.extend(tests_of_stray_file(inventory, file));
    }
    unbuilt.sort_by(|left, right| left.id.cmp(&right.id));
    unbuilt
}

/// True if the ledger has `test`, or tests that a macro may have made from it.
pub(super) fn is_listed(inventory: &Inventory<'_>, test: &SourceTest) -> bool {
    if inventory.index_of(&test.id).is_some() {
        return true;
    }
    let mut in_binary = inventory.range_of(&Scope::module(&test.id.binary));
    match test.form {
        Form::Plain => false,
        Form::WithAttributeMacro => !inventory
            .range_of(&Scope::module(&test.id.to_string()))
            .is_empty(),
        Form::InMacro => {
            let function = test.id.function_name();
            in_binary.any(|row| inventory.id(row).name.split("::").contains(&function))
        }
        Form::WholeBinary => !in_binary.is_empty(),
    }
}

fn tests_of_stray_file(inventory: &Inventory<'_>, file: &StrayFile) -> Vec<UnbuiltTest> {
    if is_reached_by_macro(inventory, file) {
        return Vec::new();
    }
    let cause = match &file.place {
        StrayPlace::AmongModules => Cause::NoModule,
        StrayPlace::AmongTargets => Cause::NoTarget,
        StrayPlace::InOtherCrate(folder) => Cause::OtherCrate(folder.clone()),
    };
    let path_as_binary = file.path.as_str().into();
    file.tests
        .iter()
        .map(|name| UnbuiltTest {
            id: TestId::new(&path_as_binary, name),
            file: file.path.clone(),
            package: file.package.clone().unwrap_or_default(),
            cause: cause.clone(),
            unmet: Expr::Const(true),
        })
        .collect()
}

/// True if the file's package has listed all of its tests, in a module of the file's name. Then
/// some macro has written the `mod` line.
fn is_reached_by_macro(inventory: &Inventory<'_>, file: &StrayFile) -> bool {
    let module_path = file.path.trim_end_matches(".rs").trim_end_matches("/mod");
    let module = module_path
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .replace('-', "_");
    let mut listed = HashSet::new();
    for (target, rows) in &inventory.binaries {
        if file.package.as_ref() == Some(&target.package) {
            let ids = rows.clone().map(|row| inventory.id(row));
            let in_module = ids.filter(|id| id.module().split("::").contains(module.as_str()));
            listed.extend(in_module.map(TestId::function_name));
        }
    }
    file.tests
        .iter()
        .all(|name| listed.contains(name.rsplit("::").next().unwrap_or(name)))
}

struct Explainer<'a> {
    inventory: &'a Inventory<'a>,
    options: OptionValues<'a>,
}

/// What keeps a test from being built in one tier on one platform.
struct Obstacle {
    cause: Cause,
    unmet: Vec<Cfg>,
}

impl Explainer<'_> {
    /// `None` if we do not see why `test` is missing.
    fn explain(&self, test: &SourceTest) -> Option<UnbuiltTest> {
        let target = self.inventory.workspace.targets.get(&test.id.binary)?;
        let Obstacle { cause, unmet } = match self.cause_in_target(test, target) {
            Some(cause) => Obstacle {
                cause,
                unmet: Vec::new(),
            },
            None => self.smallest_obstacle(test, target)?,
        };
        Some(UnbuiltTest {
            id: test.id.clone(),
            file: test.file.to_string(),
            package: target.package.clone(),
            cause,
            unmet: Expr::and(unmet),
        })
    }

    fn cause_in_target(&self, test: &SourceTest, target: &Target) -> Option<Cause> {
        let definitions = self.inventory.definitions;
        let tiers = &definitions.tiers;
        if tiers
            .iter()
            .all(|tier| tier.build.excludes(&target.package))
        {
            Some(Cause::Excluded)
        } else if target.has_custom_harness && test.form == Form::Plain {
            Some(Cause::CustomHarness)
        } else if definitions.settings.unlisted.contains(&target.id) {
            Some(Cause::Unlisted)
        } else if !tiers.iter().any(|tier| target.is_in(&tier.build)) {
            Some(Cause::UntestedTarget)
        } else {
            None
        }
    }

    /// The obstacle in the tier and on the platform that come closest to building `test`. `None` if
    /// one of them should build it.
    fn smallest_obstacle(&self, test: &SourceTest, target: &Target) -> Option<Obstacle> {
        let mut obstacles = Vec::new();
        let tiers = self.inventory.definitions.tiers.iter();
        for tier in tiers
            .filter(|tier| target.is_in(&tier.build))
            .unique_by(|tier| &tier.build_name)
        {
            for platform in &self.inventory.ledger.platforms {
                obstacles.push(self.obstacle(test, target, compilation(target, tier, platform))?);
            }
        }
        obstacles
            .into_iter()
            .min_by_key(|obstacle| (obstacle.cause == Cause::Platform, obstacle.unmet.len()))
    }

    fn obstacle(
        &self,
        test: &SourceTest,
        target: &Target,
        at: Compilation<'_>,
    ) -> Option<Obstacle> {
        let options = &self.options;
        let requirements = &test.built_if;
        if *requirements == Expr::Const(false) {
            return Some(Obstacle {
                cause: Cause::TurnedOff,
                unmet: vec![Expr::Const(false)],
            });
        }
        let for_other_platforms = parts_that_are(Some(false), requirements, |option| {
            options.on_platform(option, at.platform)
        });
        if !for_other_platforms.is_empty() {
            return Some(Obstacle {
                cause: Cause::Platform,
                unmet: for_other_platforms,
            });
        }

        if self.inventory.target_of(&target.id).is_none() {
            let features = target.required_features.iter();
            let required = Expr::and(features.map(|name| Expr::Leaf(CfgOption::feature(name))));
            let unmet = parts_that_are(Some(false), &required, |option| {
                Some(options.likely(option, at))
            });
            if !unmet.is_empty() {
                return Some(Obstacle {
                    cause: Cause::RequiredFeatures,
                    unmet,
                });
            }
        }

        let mut unmet = parts_that_are(Some(false), requirements, |option| {
            Some(options.likely(option, at))
        });
        // No macro can have renamed a plain test. So if it is missing here, a guess was wrong.
        if unmet.is_empty() && test.form == Form::Plain && *at.platform == self.inventory.platform {
            unmet = parts_that_are(None, requirements, |option| options.certain(option, at));
        }
        if unmet.is_empty() {
            return None;
        }
        let package = self.inventory.workspace.packages.get(at.package)?;
        let cause = if unmet
            .iter()
            .any(|part| needs_undeclared_feature(part, package))
        {
            Cause::UndeclaredFeature
        } else if unmet.iter().all(asks_only_for_features) {
            Cause::Feature
        } else {
            Cause::Cfg
        };
        Some(Obstacle { cause, unmet })
    }
}

fn compilation<'a>(target: &'a Target, tier: &'a Tier, platform: &'a Platform) -> Compilation<'a> {
    Compilation {
        package: &target.package,
        build_name: &tier.build_name,
        build: &tier.build,
        platform,
    }
}

/// The requirements of `cfg` that have the `wanted` value, where `None` is unknown. Each comes
/// once, however many of the modules around a test repeat it.
fn parts_that_are(
    wanted: Option<bool>,
    cfg: &Cfg,
    value_of: impl Fn(&CfgOption) -> Option<bool>,
) -> Vec<Cfg> {
    let mut parts = Vec::new();
    for part in cfg.requirements() {
        if part.evaluate_partially(&value_of) == wanted && !parts.contains(part) {
            parts.push(part.clone());
        }
    }
    parts
}

/// True if `cfg` is false whichever of the features of `package` are on.
fn needs_undeclared_feature(cfg: &Cfg, package: &Package) -> bool {
    let value = cfg.evaluate_partially(&|option| match option.as_feature() {
        Some(feature) if !package.features.contains_key(feature) => Some(false),
        _ => None,
    });
    value == Some(false)
}

/// True if turning on features is all that it takes to satisfy `cfg`.
fn asks_only_for_features(cfg: &Cfg) -> bool {
    match cfg {
        Expr::Leaf(option) => option.as_feature().is_some(),
        Expr::And(parts) | Expr::Or(parts) => parts.iter().all(asks_only_for_features),
        Expr::Not(_) | Expr::Const(_) => false,
    }
}
