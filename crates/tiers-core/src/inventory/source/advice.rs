//! Says in words why tests are not built, and what would build them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::unbuilt::{Cause, UnbuiltTest};
use crate::{config::UnbuiltExcuse, util::expr::Expr, workspace::Cfg};

/// If tests need more features than this, `--all-features` is recommended in place of their names.
const MAX_NAMED_FEATURES: usize = 4;

impl Cause {
    /// The words that follow "not built, because of".
    pub fn in_words(&self) -> &'static str {
        match self {
            Self::Unlisted => "a binary that nextest is not allowed to list",
            Self::Feature => "a feature that is off",
            Self::RequiredFeatures => "`required-features`",
            Self::Platform => "a `cfg` for another platform",
            Self::Cfg => "a `cfg` that does not hold",
            Self::UndeclaredFeature => "a feature that the package does not declare",
            Self::TurnedOff => "a `cfg` that no test build satisfies",
            Self::UntestedTarget => "a target that `cargo test` does not test",
            Self::CustomHarness => "`harness = false`, which drops each `#[test]`",
            Self::NoModule => "a file that no `mod` reaches",
            Self::NoTarget => "a file that is not a target",
            Self::OtherCrate(_) => "a crate outside the workspace",
            Self::Excluded => "a package that every tier excludes",
        }
    }
}

impl UnbuiltTest {
    /// The condition, file or folder that the cause is about. As a key of `[unbuilt]`, it excuses
    /// this test.
    pub fn subject(&self) -> String {
        match &self.cause {
            Cause::Feature | Cause::Platform | Cause::Cfg | Cause::UndeclaredFeature => {
                self.unmet.to_attribute()
            }
            Cause::OtherCrate(folder) => folder.clone(),
            _ => self.file.clone(),
        }
    }

    /// True if `excuse` names this test's file, all of its unmet conditions, or one of them.
    pub fn is_excused_by(&self, excuse: &UnbuiltExcuse) -> bool {
        if let Some(paths) = &excuse.paths {
            return paths.covers(&self.file);
        }
        let key = excuse.key.replace(' ', "");
        let mut conditions = self.unmet.requirements().iter().chain([&self.unmet]);
        conditions.any(|condition| condition.to_attribute().replace(' ', "") == key)
    }
}

/// What would build `tests`, which all have the same kind of cause.
pub fn fix(tests: &[&UnbuiltTest]) -> String {
    let Some(first) = tests.first() else {
        return String::new();
    };
    let fix = match first.cause {
        Cause::Feature | Cause::RequiredFeatures => return fix_for_features(tests),
        Cause::Unlisted => "a tier with `unlisted = true` runs the whole binary with `cargo test`",
        Cause::Platform => "run `ledger-update` on that platform, to record it",
        Cause::Cfg => "add a tier whose `build` has the right `env`, features or `cargo-profile`",
        Cause::UndeclaredFeature => "correct the feature's name, or declare it in Cargo.toml",
        Cause::TurnedOff => "remove the `cfg`",
        Cause::UntestedTarget => "set `test = true` for the target in Cargo.toml",
        Cause::CustomHarness => "move the tests to a target with the standard harness",
        Cause::NoModule => "add the missing `mod` line",
        Cause::NoTarget => "make the file a test target of a member, or a `mod` of one",
        Cause::OtherCrate(_) => "add the crate to the workspace's `members`",
        Cause::Excluded => "remove the package from `exclude` in some tier's `build`",
    };
    fix.to_owned()
}

fn fix_for_features(tests: &[&UnbuiltTest]) -> String {
    let mut features = BTreeSet::new();
    for test in tests {
        for feature in features_to_satisfy(&test.unmet) {
            // `required-features` may already name the feature of a dependency.
            if feature.contains('/') {
                features.insert(feature.to_owned());
            } else {
                features.insert(format!("{}/{feature}", test.package));
            }
        }
    }
    let flag = if features.len() > MAX_NAMED_FEATURES {
        "--all-features".to_owned()
    } else {
        format!("--features {}", features.iter().join(","))
    };
    format!("build with `{flag}` (in tiers.toml, under `[build]`)")
}

/// Of several alternatives, this takes the first.
fn features_to_satisfy(cfg: &Cfg) -> Vec<&str> {
    match cfg {
        Expr::Leaf(option) => Vec::from_iter(option.as_feature()),
        Expr::And(parts) => parts.iter().flat_map(features_to_satisfy).collect(),
        Expr::Or(parts) => parts.iter().take(1).flat_map(features_to_satisfy).collect(),
        Expr::Not(_) | Expr::Const(_) => Vec::new(),
    }
}
