//! Whether one command runs a tier.

use std::{collections::BTreeSet, num::NonZeroU16};

use super::{flags, flags::narrows, script::Command};
use crate::{
    config::{Tier, ci_variant_of},
    inventory::Inventory,
    plan::{
        build_targets,
        nextest_flags::{NextestFlags, Role},
    },
    util::text::list_or,
    workspace::Build,
};

pub enum Verdict {
    Runs(Coverage),
    /// It runs the tier's profile, but not as the tier.
    Fault(String),
    /// It runs some other profile, which is worth saying only if nothing runs the tier.
    Stranger(String),
    Doubt(String),
    Unrelated,
}

pub enum Coverage {
    Whole,
    /// Parts add up only within one scheme: our shards, or one kind of `--partition`.
    Part {
        scheme: String,
        index: usize,
        of: usize,
    },
}

pub struct CommandMatcher<'a> {
    inventory: &'a Inventory<'a>,
    tier: &'a Tier,
    recipes: &'a BTreeSet<String>,
    /// Flags that narrow the build and lose none of the tier's tests, if all are given.
    harmless: Vec<String>,
}

impl<'a> CommandMatcher<'a> {
    pub fn new(
        inventory: &'a Inventory<'a>,
        tier: &'a Tier,
        recipes: &'a BTreeSet<String>,
    ) -> Self {
        Self {
            inventory,
            tier,
            recipes,
            harmless: build_targets::kind_flags(inventory, tier),
        }
    }

    pub fn verdict(&self, command: &Command) -> Verdict {
        let words: Vec<&str> = command
            .words
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with('+'))
            .collect();
        let tier = self.tier;
        let opaque = || Verdict::Doubt(format!("it runs `{}`", words.join(" ")));
        match &words[..] {
            ["cargo" | "cargo-nextest", "nextest", "run" | "r", rest @ ..] => {
                self.nextest(rest, command)
            }
            ["cargo", "llvm-cov", rest @ ..] if rest.contains(&"nextest") => self.nextest(
                &rest
                    .iter()
                    .copied()
                    .filter(|word| *word != "nextest")
                    .collect::<Vec<_>>(),
                command,
            ),
            ["just", recipe, rest @ ..] if self.recipes.contains(*recipe) => {
                if *recipe == tier.recipe() {
                    self.as_tier(rest, command)
                } else {
                    Verdict::Unrelated
                }
            }
            ["cargo", "xtask", "tiers", verb, rest @ ..]
            | ["cargo", "xtask" | "tiers", verb, rest @ ..] => match *verb {
                "run" | "measure" | "audit" if rest.iter().any(|word| word.contains('$')) => {
                    opaque()
                }
                "run" | "measure" | "audit" => self.own_command(verb, rest, command),
                "ledger-check" | "ledger-update" | "render" | "report" | "pick" | "list" => {
                    Verdict::Unrelated
                }
                _ => opaque(),
            },
            ["cargo", ..] if words.contains(&"nextest") && words.contains(&"run") => opaque(),
            [
                "just" | "make" | "sh" | "bash" | "pwsh" | "python" | "python3" | "nix" | "docker"
                | "mise" | "task",
                ..,
            ] => opaque(),
            ["cargo", "make" | "hack" | "run" | "insta", ..] => opaque(),
            ["echo" | "cargo", ..] => Verdict::Unrelated,
            [program, ..] if program.contains(['/', '$']) || words.contains(&"nextest") => opaque(),
            _ => Verdict::Unrelated,
        }
    }

    /// The verdict on the tier's own nextest command with `extra` arguments.
    fn as_tier(&self, extra: &[&str], command: &Command) -> Verdict {
        let own = self.tier.nextest_arguments(&self.tier.profile, &[]);
        let words: Vec<&str> = own
            .iter()
            .map(String::as_str)
            .chain(extra.iter().copied())
            .collect();
        self.nextest(&words, command)
    }

    /// The verdict on `run`, `measure` or `audit`.
    fn own_command(&self, verb: &str, words: &[&str], command: &Command) -> Verdict {
        let end = words
            .iter()
            .position(|word| *word == "--")
            .unwrap_or(words.len());
        let ours = flags::of_ours(&words[..end]);
        let names = ours.words(&[Role::Name]);
        let runs_tier = match verb {
            "measure" => {
                !ours.has("--from")
                    && (names.is_empty() || names.iter().any(|name| **name == *self.tier.name))
            }
            _ => names.first().is_some_and(|name| **name == *self.tier.name),
        };
        if !runs_tier {
            return Verdict::Unrelated;
        }
        let tier_names = if verb == "measure" { names.len() } else { 1 };
        let flag = ours
            .iter()
            .find(|flag| flag.role != Role::Name && narrows(flag));
        match flag.map(|flag| &flag.as_written).or(names.get(tier_names)) {
            Some(word) => Verdict::Fault(format!("it narrows the run with `{word}`")),
            None => self.as_tier(words.get(end + 1..).unwrap_or_default(), command),
        }
    }

    fn nextest(&self, words: &[&str], command: &Command) -> Verdict {
        let flags = flags::of_nextest(words);
        let profile = flags
            .value("--profile")
            .or(command.profile.as_deref())
            .unwrap_or("default");
        if profile.contains('$') || flags::hide_something(&flags) {
            let line = command.words.join(" ");
            return Verdict::Doubt(format!("its arguments are not known here: `{line}`"));
        }
        let Some(coverage) = self.coverage(profile, flags.value("--partition")) else {
            return self.other_profile(profile);
        };
        if let Some(fault) = self.selection_fault(&flags) {
            return Verdict::Fault(fault);
        }
        match flags.has("--archive-file") {
            true if self.tier.build == Build::default() => Verdict::Runs(coverage),
            true => Verdict::Doubt(format!(
                "its archive may or may not be built with `{}`",
                shown(&self.tier.build)
            )),
            false => self
                .build_fault(&flags)
                .map_or(Verdict::Runs(coverage), Verdict::Fault),
        }
    }

    fn other_profile(&self, profile: &str) -> Verdict {
        let mut others = self
            .inventory
            .definitions
            .tiers
            .iter()
            .filter(|other| other.name != self.tier.name);
        if others.any(|other| other.has_profile(profile)) {
            Verdict::Unrelated
        } else {
            Verdict::Stranger(format!("it runs profile `{profile}`"))
        }
    }

    /// The harmless flags, if the command has all of them.
    fn excused(&self, flags: &NextestFlags) -> &[String] {
        if self.harmless.iter().all(|own| flags.has(own)) {
            &self.harmless
        } else {
            &[]
        }
    }

    fn selection_fault(&self, flags: &NextestFlags) -> Option<String> {
        let excused = self.excused(flags);
        let loses_tests = flags
            .iter()
            .find(|flag| narrows(flag) && !excused.contains(&flag.name));
        if let Some(flag) = loses_tests {
            Some(format!("it narrows the run with `{}`", flag.as_written))
        } else if flags.has("--ignore-default-filter") {
            Some("`--ignore-default-filter` discards the tier's selection".to_owned())
        } else if flags.run_ignored().map(Option::unwrap_or_default) != Ok(self.tier.run_ignored) {
            Some(format!(
                "it needs `--run-ignored {}`",
                self.tier.run_ignored.flag().unwrap_or("default")
            ))
        } else {
            None
        }
    }

    fn build_fault(&self, flags: &NextestFlags) -> Option<String> {
        let wanted = &self.tier.build;
        let mut build = flags.added_to(&Build {
            all_targets: flags.has("--all-targets"),
            ..Build::default()
        });
        // Our own commands give the harmless flags in place of `--all-targets`.
        build.all_targets |= wanted.all_targets && !self.excused(flags).is_empty();
        if build != *wanted {
            return Some(format!(
                "it builds with `{}`, not `{}`",
                shown(&build),
                shown(wanted)
            ));
        }
        let has_several = self.inventory.workspace.packages.len() > 1;
        (has_several && !flags.has("--workspace")).then(|| "it lacks `--workspace`".to_owned())
    }

    /// `None` if `profile` is not one of the tier's, or is a shard that is split again.
    fn coverage(&self, profile: &str, partition: Option<&str>) -> Option<Coverage> {
        let is = |own: &String| own == profile || ci_variant_of(own) == profile;
        let shards = self.tier.shard_profiles();
        match (is(&self.tier.profile), partition) {
            (true, None) => Some(Coverage::Whole),
            (true, Some(partition)) => {
                let (scheme, (index, of)) = partition
                    .split_once(':')
                    .and_then(|(scheme, part)| Some((scheme, part.split_once('/')?)))?;
                Some(Coverage::Part {
                    scheme: scheme.to_owned(),
                    index: index.parse().ok()?,
                    of: of.parse::<NonZeroU16>().ok()?.get().into(),
                })
            }
            (false, None) => Some(Coverage::Part {
                scheme: String::new(),
                index: shards.iter().position(is)? + 1,
                of: shards.len(),
            }),
            (false, Some(_)) => None,
        }
    }
}

fn shown(build: &Build) -> String {
    list_or([build.nextest_flags(&[]).join(" ")], "no flags")
}
