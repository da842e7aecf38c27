//! Decides whether one command of a CI job runs a tier.
//!
//! A generated recipe or a `cargo tiers` command is first turned into the nextest arguments that it
//! stands for. Those are then compared with the tier's profile, selection and build.

use std::{collections::BTreeSet, num::NonZeroU16};

use super::{flags, script::Command};
use crate::{
    config::{Tier, ci_variant_of},
    inventory::Inventory,
    plan::{
        build_targets,
        nextest_flags::{NextestFlags, Role},
    },
    workspace::Build,
};

/// Programs that may run tests in a way that we cannot read.
const OPAQUE_PROGRAMS: [&str; 11] = [
    "just", "make", "sh", "bash", "pwsh", "python", "python3", "nix", "docker", "mise", "task",
];
/// Subcommands of cargo that may do the same.
const OPAQUE_CARGO_SUBCOMMANDS: [&str; 4] = ["make", "hack", "run", "insta"];

/// What one command means for the tier. Each text is a line for the finding's details.
pub enum Verdict {
    Runs(Coverage),
    /// It runs the tier's profile, but with other tests or another build than the tier has.
    Fault(String),
    /// It runs some other profile, which is worth saying only if nothing runs the tier.
    OtherProfile(String),
    /// It may or may not run the tier.
    Doubt(String),
    /// It runs no tests, or those of another tier.
    Unrelated,
}

/// How much of the tier a command runs.
pub enum Coverage {
    Whole,
    /// One part of `split`. The first has the number 1.
    Part {
        split: Split,
        number: usize,
    },
}

/// One way to divide a tier. Only parts of the same split add up to the whole.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Split {
    /// The kind of `--partition`, such as `hash`. It is empty for the tier's shard profiles.
    scheme: String,
    pub parts: usize,
}

/// Compares commands with one tier.
pub struct CommandMatcher<'a> {
    inventory: &'a Inventory<'a>,
    tier: &'a Tier,
    generated_recipes: &'a BTreeSet<String>,
    /// Flags such as `--lib` that narrow the build but lose none of the tier's tests, provided that
    /// a command has all of them.
    safe_target_flags: Vec<String>,
}

impl<'a> CommandMatcher<'a> {
    pub fn new(
        inventory: &'a Inventory<'a>,
        tier: &'a Tier,
        generated_recipes: &'a BTreeSet<String>,
    ) -> Self {
        Self {
            inventory,
            tier,
            generated_recipes,
            safe_target_flags: build_targets::kind_flags(inventory, tier),
        }
    }

    pub fn verdict(&self, command: &Command) -> Verdict {
        match &without_toolchain(command)[..] {
            ["cargo" | "cargo-nextest", "nextest", "run" | "r", args @ ..] => {
                self.check_plain_nextest(args, command)
            }
            ["cargo", "llvm-cov", args @ ..] if args.contains(&"nextest") => {
                let mut args = args.to_vec();
                args.retain(|&word| word != "nextest");
                self.check_plain_nextest(&args, command)
            }
            ["just", recipe, args @ ..] if self.generated_recipes.contains(*recipe) => {
                if *recipe == self.tier.recipe() {
                    self.check_extra_args(args, command)
                } else {
                    Verdict::Unrelated
                }
            }
            ["cargo", "xtask", "tiers", subcommand, args @ ..]
            | ["cargo", "xtask" | "tiers", subcommand, args @ ..] => {
                self.check_tiers_command(subcommand, args, command)
            }
            words if may_run_tests(words) => doubt_about(command),
            _ => Verdict::Unrelated,
        }
    }

    fn check_tiers_command(&self, subcommand: &str, args: &[&str], command: &Command) -> Verdict {
        let has_unknown_variable = args.iter().any(|word| word.contains('$'));
        match subcommand {
            "run" | "measure" | "audit" if !has_unknown_variable => {
                self.check_tiers_run(subcommand, args, command)
            }
            "ledger-check" | "ledger-update" | "render" | "report" | "pick" | "list" => {
                Verdict::Unrelated
            }
            _ => doubt_about(command),
        }
    }

    /// The verdict on `cargo tiers run`, `measure` or `audit`.
    fn check_tiers_run(&self, subcommand: &str, args: &[&str], command: &Command) -> Verdict {
        let (tiers_args, nextest_args) = match args.iter().position(|&word| word == "--") {
            Some(dashes) => (&args[..dashes], &args[dashes + 1..]),
            None => (args, &[][..]),
        };
        let flags = flags::parse_tiers(tiers_args);
        let names = flags.arguments_with(&[Role::Name]);
        let tier_name = self.tier.name.to_string();

        // `measure` takes any number of tiers, where none means all, and runs nothing with
        // `--from`. The others take one tier, and then filters on test names.
        let mut test_filter = None;
        let runs_tier = if subcommand == "measure" {
            !flags.has("--from") && (names.is_empty() || names.contains(&tier_name))
        } else {
            test_filter = names.get(1);
            names.first() == Some(&tier_name)
        };
        if !runs_tier {
            return Verdict::Unrelated;
        }

        let narrowing_flag = flags
            .iter()
            .find(|flag| flag.role != Role::Name && flags::narrows(flag));
        match narrowing_flag.map(|flag| &flag.as_written).or(test_filter) {
            Some(word) => Verdict::Fault(format!("it leaves out tests with `{word}`")),
            None => self.check_extra_args(nextest_args, command),
        }
    }

    /// The verdict on the tier's nextest command with `extra_args` added.
    fn check_extra_args(&self, extra_args: &[&str], command: &Command) -> Verdict {
        let tier_args = self.tier.nextest_arguments(&self.tier.profile, &[]);
        let mut args: Vec<&str> = tier_args.iter().map(String::as_str).collect();
        args.extend(extra_args);
        self.check_nextest(&args, command)
    }

    /// The verdict on a call of nextest that the job spells out. Unlike our recipes and commands,
    /// it has to set the variables of the tier's build itself.
    fn check_plain_nextest(&self, args: &[&str], command: &Command) -> Verdict {
        let verdict = self.check_nextest(args, command);
        let mut variables = self.tier.build.env.iter();
        let unset = variables.find(|(name, value)| command.env.get(*name) != Some(value));
        match (verdict, unset) {
            (Verdict::Runs(_), Some((name, value))) => {
                Verdict::Doubt(format!("it does not seem to set `{name}` to `{value}`"))
            }
            (verdict, _) => verdict,
        }
    }

    /// The verdict on `cargo nextest run` with `args`.
    fn check_nextest(&self, args: &[&str], command: &Command) -> Verdict {
        let flags = flags::parse_nextest(args);
        let profile = flags
            .value("--profile")
            .or(command.profile.as_deref())
            .unwrap_or("default");
        if profile.contains('$') || flags.iter().any(flags::is_unreadable) {
            let line = command.words.join(" ");
            return Verdict::Doubt(format!("cannot work out the arguments of `{line}`"));
        }

        let Some(coverage) = self.coverage(profile, flags.value("--partition")) else {
            return self.other_profile(profile);
        };
        if let Some(fault) = self.selection_fault(&flags) {
            return Verdict::Fault(fault);
        }

        if flags.has("--archive-file") {
            // The archive was built by another command, whose flags we do not know.
            if self.tier.build != Build::default() {
                let build = describe_build(&self.tier.build);
                let doubt =
                    format!("it runs an archive, which may not have been built with `{build}`");
                return Verdict::Doubt(doubt);
            }
        } else if let Some(fault) = self.build_fault(&flags) {
            return Verdict::Fault(fault);
        }
        Verdict::Runs(coverage)
    }

    /// How much of the tier `profile` runs. `None` if it is not one of the tier's profiles, if it
    /// is a shard that `partition` splits again, or if `partition` is malformed.
    fn coverage(&self, profile: &str, partition: Option<&str>) -> Option<Coverage> {
        if is_profile_or_ci_variant(profile, &self.tier.profile) {
            return match partition {
                Some(partition) => parse_partition(partition),
                None => Some(Coverage::Whole),
            };
        }
        if partition.is_some() {
            return None;
        }

        let shards = self.tier.shard_profiles();
        let index = shards
            .iter()
            .position(|shard| is_profile_or_ci_variant(profile, shard))?;
        let split = Split {
            scheme: String::new(),
            parts: shards.len(),
        };
        let number = index + 1;
        Some(Coverage::Part { split, number })
    }

    fn other_profile(&self, profile: &str) -> Verdict {
        for tier in &self.inventory.definitions.tiers {
            if tier.name != self.tier.name && tier.has_profile(profile) {
                return Verdict::Unrelated;
            }
        }
        Verdict::OtherProfile(format!("it runs profile `{profile}`"))
    }

    /// Says how `flags` select other tests than the tier does, if they do.
    fn selection_fault(&self, flags: &NextestFlags) -> Option<String> {
        let has_safe_targets = self.has_safe_target_flags(flags);
        for flag in flags.iter() {
            let is_safe = has_safe_targets && self.safe_target_flags.contains(&flag.name);
            if flags::narrows(flag) && !is_safe {
                return Some(format!("it leaves out tests with `{}`", flag.as_written));
            }
        }
        if flags.has("--ignore-default-filter") {
            return Some("`--ignore-default-filter` discards the tier's selection".to_owned());
        }
        let run_ignored = flags.run_ignored().map(Option::unwrap_or_default);
        if run_ignored != Ok(self.tier.run_ignored) {
            let wanted = self.tier.run_ignored.flag().unwrap_or("default");
            return Some(format!("it needs `--run-ignored {wanted}`"));
        }
        None
    }

    /// Says how `flags` build something other than the tier does, if they do.
    fn build_fault(&self, flags: &NextestFlags) -> Option<String> {
        let wanted = &self.tier.build;
        // Our commands give the safe target flags in place of `--all-targets`.
        let all_targets =
            flags.has("--all-targets") || (wanted.all_targets && self.has_safe_target_flags(flags));
        let build = flags.added_to(&Build {
            all_targets,
            env: wanted.env.clone(),
            ..Build::default()
        });
        if build != *wanted {
            return Some(format!(
                "it builds with `{}`, but the tier needs `{}`",
                describe_build(&build),
                describe_build(wanted)
            ));
        }

        if self.inventory.workspace.packages.len() > 1 && !flags.has("--workspace") {
            return Some("it lacks `--workspace`".to_owned());
        }
        None
    }

    /// True if the tier has safe target flags, and all of them are among `flags`.
    fn has_safe_target_flags(&self, flags: &NextestFlags) -> bool {
        !self.safe_target_flags.is_empty()
            && self.safe_target_flags.iter().all(|name| flags.has(name))
    }
}

/// The words of `command`, but for one like `+stable`.
fn without_toolchain(command: &Command) -> Vec<&str> {
    command
        .words
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with('+'))
        .collect()
}

/// True if a command that we do not understand might still run tests.
fn may_run_tests(words: &[&str]) -> bool {
    match words {
        ["cargo", subcommand, ..] if OPAQUE_CARGO_SUBCOMMANDS.contains(subcommand) => true,
        ["cargo", ..] => words.contains(&"nextest") && words.contains(&"run"),
        ["echo", ..] | [] => false,
        [program, ..] => {
            let is_path_or_variable = program.contains(['/', '$']);
            OPAQUE_PROGRAMS.contains(program) || is_path_or_variable || words.contains(&"nextest")
        }
    }
}

fn doubt_about(command: &Command) -> Verdict {
    let line = without_toolchain(command).join(" ");
    Verdict::Doubt(format!("it runs `{line}`"))
}

fn is_profile_or_ci_variant(name: &str, profile: &str) -> bool {
    name == profile || name == ci_variant_of(profile)
}

/// Reads a value of `--partition`, such as `hash:1/4`.
fn parse_partition(partition: &str) -> Option<Coverage> {
    let (scheme, fraction) = partition.split_once(':')?;
    let (number, parts) = fraction.split_once('/')?;
    let number = number.parse().ok()?;
    let split = Split {
        scheme: scheme.to_owned(),
        parts: parts.parse::<NonZeroU16>().ok()?.get().into(),
    };
    Some(Coverage::Part { split, number })
}

fn describe_build(build: &Build) -> String {
    let flags = build.nextest_flags(&[]);
    if flags.is_empty() {
        "no flags".to_owned()
    } else {
        flags.join(" ")
    }
}
