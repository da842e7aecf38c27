//! Combines a tier with the flags that the user passes on to nextest.
//!
//! A run takes several commands, and each flag must reach those that it concerns. For example,
//! `--release` becomes part of the tier's build, `--offline` goes to every cargo command, and `-j2`
//! goes only to `nextest run`. Flags that would undo the tier, such as `--profile`, are refused.

use std::collections::BTreeSet;

use crate::{
    TestSet,
    config::Tier,
    filterset,
    filterset::FilterExpr,
    inventory::Inventory,
    plan::nextest_flags::{Flag, NextestFlags, Role},
    util::{expr::Expr, glob::Glob, text::did_you_mean},
    workspace::Workspace,
};

/// A tier as the user asks to run it.
#[derive(Clone, Debug)]
pub struct RunRequest {
    /// The tier, with the flags applied to its build and its `run-ignored`.
    pub tier: Tier,
    /// The members that `--package` names, if it is given.
    pub packages: Option<BTreeSet<String>>,
    pub flags: NextestFlags,
    /// True if the flags make cargo compile something other than the tier's own build.
    pub changes_build: bool,
}

/// A flag that cannot be honoured.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct RefusedFlag {
    pub message: String,
    pub help: String,
}

impl RunRequest {
    pub fn new(
        tier: &Tier,
        flags: NextestFlags,
        workspace: &Workspace,
    ) -> Result<Self, RefusedFlag> {
        check_flags(&flags)?;

        let mut build = flags.added_to(&tier.build);
        let excluded = members_named(build.exclude.iter().map(String::as_str), workspace)?;
        build.exclude = excluded.into_iter().collect();

        let packages = members_named(flags.values("--package"), workspace)?;
        if let Some(excluded) = packages.iter().find(|name| build.excludes(name)) {
            return Err(RefusedFlag {
                message: format!("the build excludes package `{excluded}`"),
                help: "run a tier that builds it".to_owned(),
            });
        }

        let run_ignored = flags.run_ignored().map_err(|value| RefusedFlag {
            message: format!("`{value}` is not a valid value for `--run-ignored`"),
            help: did_you_mean(value, ["default", "only", "all"]),
        })?;
        Ok(Self {
            changes_build: build != tier.build || flags.first_with(&[Role::Compile]).is_some(),
            tier: Tier {
                build,
                run_ignored: run_ignored.unwrap_or(tier.run_ignored),
                ..tier.clone()
            },
            packages: (!packages.is_empty()).then_some(packages),
            flags,
        })
    }

    /// The first flag by which nextest may leave out tests that the profile selects.
    pub fn narrowing_flag(&self) -> Option<&Flag> {
        let narrowing_roles = [Role::Name, Role::Filter, Role::NoRun, Role::Targets];
        self.flags
            .iter()
            .find(|flag| narrowing_roles.contains(&flag.role) && flag.name != "--all-targets")
    }

    /// The tests that are certain to be run, if `inventory` is right about this build.
    pub fn expected_tests(&self, inventory: &Inventory<'_>) -> TestSet {
        if self.narrowing_flag().is_some() {
            return inventory.empty_set();
        }
        let mut expected = inventory.members(&self.tier);
        for (target, tests) in &inventory.binaries {
            if !self.includes_package(&target.package) {
                expected.remove_range(tests.clone());
            }
        }
        expected
    }

    /// The flags by which the user has chosen cargo's targets.
    pub fn target_flags(&self) -> Vec<String> {
        self.flags.arguments_with(&[Role::Targets])
    }

    /// The flags that every cargo command for this run must get, beside those of the build.
    pub fn cargo_flags(&self) -> Vec<String> {
        self.flags.arguments_with(&[Role::Compile, Role::Cargo])
    }

    /// The arguments that only `nextest run` gets. They go last, since they may hold a `--`.
    pub fn run_arguments(&self) -> Vec<String> {
        self.flags.arguments_with(&[
            Role::Name,
            Role::Filter,
            Role::NoRun,
            Role::Harmless,
            Role::Unknown,
        ])
    }

    /// True if `--package` names this package, or is not given at all.
    pub fn includes_package(&self, name: &str) -> bool {
        self.packages
            .as_ref()
            .is_none_or(|packages| packages.contains(name))
    }

    /// `--package` as a filterset. With cargo's own flag, features would resolve differently.
    pub fn package_filter(&self) -> FilterExpr {
        match &self.packages {
            Some(packages) => filterset::packages(packages.iter().map(String::as_str)),
            None => Expr::Const(true),
        }
    }
}

/// Refuses a flag that lacks its value, or that would run something other than the tier.
fn check_flags(flags: &NextestFlags) -> Result<(), RefusedFlag> {
    if let Some(flag) = flags.lacking_value() {
        return Err(RefusedFlag {
            message: format!("`{}` needs a value", flag.as_written),
            help: "see `cargo nextest run --help`".to_owned(),
        });
    }
    for flag in flags.iter() {
        let help = match flag.role {
            Role::Profile => {
                "the tier's own profile is always used; to use another, call nextest directly"
            }
            Role::ReplacesSelection => {
                "it would discard the tier's selection; to run every test, give `all` in place of a tier"
            }
            Role::OtherBuild if flag.name == "--manifest-path" => "put it before the `--`",
            Role::OtherBuild => {
                "to run an earlier build, call nextest directly with the tier's profile"
            }
            _ => continue,
        };
        return Err(RefusedFlag {
            message: format!("`{}` cannot be passed to nextest", flag.as_written),
            help: help.to_owned(),
        });
    }
    Ok(())
}

/// The members that `specs` name, as cargo reads them: `NAME`, `NAME@VERSION` or a glob.
fn members_named<'a>(
    specs: impl Iterator<Item = &'a str>,
    workspace: &Workspace,
) -> Result<BTreeSet<String>, RefusedFlag> {
    let mut members = BTreeSet::new();
    for spec in specs {
        let pattern = spec.split('@').next().unwrap_or(spec);
        let matching = members_matching(pattern, workspace);
        if matching.is_empty() {
            return Err(RefusedFlag {
                message: format!("`{spec}` is not a member of the workspace"),
                help: did_you_mean(pattern, workspace.packages.keys().map(String::as_str)),
            });
        }
        members.extend(matching);
    }
    Ok(members)
}

/// The members whose names match the glob `pattern`. An invalid glob matches none.
fn members_matching(pattern: &str, workspace: &Workspace) -> Vec<String> {
    let Ok(glob) = pattern.parse::<Glob>() else {
        return Vec::new();
    };
    let names = workspace.packages.keys();
    names.filter(|name| glob.matches(name)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn request(line: &str) -> Result<RunRequest, RefusedFlag> {
        let tier = fixture::definitions(&[], &[("t", "all")]).tiers.remove(0);
        let flags = NextestFlags::parse(&shlex::split(line).unwrap());
        let workspace = fixture::workspace(["app", "app-macros", "base"]);
        RunRequest::new(&tier, flags, &workspace)
    }

    #[test]
    fn each_flag_goes_to_the_commands_that_need_it() {
        let line = "--workspace -p 'app*' --exclude base@1 -r --target t --offline --lib -j2 \
                    -- --ignored name";
        let request = request(line).unwrap();
        let arguments = request.tier.nextest_arguments("t", &request.target_flags());
        assert_eq!(
            arguments.join(" "),
            "--workspace --profile t --exclude base --cargo-profile release --lib --run-ignored \
             only"
        );
        assert_eq!(request.cargo_flags(), ["--target=t", "--offline"]);
        assert_eq!(request.run_arguments(), ["-j", "2", "--", "name"]);
        assert_eq!(
            filterset::to_text(&request.package_filter()),
            "package(=app) | package(=app-macros)"
        );
    }

    #[test]
    fn flags_are_known_to_change_the_build_or_to_narrow_the_run() {
        let neither = request("--no-fail-fast --target-dir elsewhere --all-targets").unwrap();
        assert!(!neither.changes_build);
        assert!(neither.narrowing_flag().is_none());

        for line in ["--all-features", "--config build.jobs=1"] {
            let request = request(line).unwrap();
            assert!(request.changes_build, "{line}");
            assert!(request.narrowing_flag().is_none(), "{line}");
        }
        for line in ["--test api", "--partition hash:1/2"] {
            let request = request(line).unwrap();
            assert!(!request.changes_build, "{line}");
            assert!(request.narrowing_flag().is_some(), "{line}");
        }
    }

    #[test]
    fn a_flag_that_cannot_be_honoured_is_refused() {
        for (line, expected) in [
            ("-P ci", "`-P` cannot be passed"),
            ("--ignore-default-filter", "cannot be passed"),
            ("--archive-file a.tar.zst", "cannot be passed"),
            ("-p bsae", "`bsae` is not a member"),
            ("-p base --exclude base", "excludes package `base`"),
            ("--features", "needs a value"),
        ] {
            let message = request(line).unwrap_err().message;
            assert!(message.contains(expected), "{line}: {message}");
        }
    }
}
