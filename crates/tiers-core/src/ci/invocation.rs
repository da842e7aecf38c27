//! Whether one command runs a tier.

use std::{collections::BTreeSet, num::NonZeroU16};

use super::{
    flags::{Flags, narrows},
    script::Command,
};
use crate::{
    definitions::{Build, Tier, twin_of},
    inventory::Inventory,
    narrow,
    text::list_or,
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

pub struct Judge<'a> {
    inventory: &'a Inventory<'a>,
    tier: &'a Tier,
    recipes: &'a BTreeSet<String>,
    /// Flags that narrow the build and lose none of the tier's tests, if all are given.
    harmless: Vec<String>,
}

impl<'a> Judge<'a> {
    pub fn new(
        inventory: &'a Inventory<'a>,
        tier: &'a Tier,
        recipes: &'a BTreeSet<String>,
    ) -> Self {
        Self { inventory, tier, recipes, harmless: narrow::lasting_flags(inventory, tier) }
    }

    pub fn verdict(&self, command: &Command) -> Verdict {
        let words: Vec<&str> = command
            .words
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with('+'))
            .collect();
        let tier = self.tier;
        let own = tier.nextest_arguments(&tier.profile, &[]);
        let as_tier = |extra: &[&str]| {
            self.nextest(
                &own.iter().map(String::as_str).chain(extra.iter().copied()).collect::<Vec<_>>(),
                command,
            )
        };
        let opaque = || Verdict::Doubt(format!("it runs `{}`", words.join(" ")));
        match &words[..] {
            ["cargo" | "cargo-nextest", "nextest", "run" | "r", rest @ ..] => {
                self.nextest(rest, command)
            }
            ["cargo", "llvm-cov", rest @ ..] if rest.contains(&"nextest") => self.nextest(
                &rest.iter().copied().filter(|word| *word != "nextest").collect::<Vec<_>>(),
                command,
            ),
            ["just", recipe, rest @ ..] if self.recipes.contains(*recipe) => {
                if *recipe == tier.recipe() { as_tier(rest) } else { Verdict::Unrelated }
            }
            ["cargo", "xtask", "tiers", verb, rest @ ..]
            | ["cargo", "xtask" | "tiers", verb, rest @ ..] => match *verb {
                "run" | "measure" | "audit" if rest.iter().any(|word| word.contains('$')) => {
                    opaque()
                }
                "run" | "measure" | "audit" => {
                    self.extra_words(verb, rest).map_or(Verdict::Unrelated, |extra| as_tier(&extra))
                }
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

    /// What one of our own commands adds to the tier's nextest arguments; `None` if it does not run
    /// the tier.
    fn extra_words<'w>(&self, verb: &str, words: &[&'w str]) -> Option<Vec<&'w str>> {
        let (ours, passed) =
            words.split_at(words.iter().position(|word| *word == "--").unwrap_or(words.len()));
        let (options, names): (Vec<_>, Vec<_>) =
            Flags::parse(ours).names().partition(|flag| flag.starts_with('-'));
        let name_filters = match (verb, names.split_first()) {
            ("measure", _)
                if !options.contains(&"--from")
                    && (names.is_empty() || names.contains(&&*self.tier.name)) =>
            {
                &[]
            }
            ("run" | "audit", Some((first, rest))) if **first == *self.tier.name => rest,
            _ => return None,
        };
        Some(
            options
                .into_iter()
                .filter(|flag| narrows(flag))
                .chain(name_filters.iter().chain(passed).copied())
                .collect(),
        )
    }

    fn nextest(&self, words: &[&str], command: &Command) -> Verdict {
        let flags = Flags::parse(words);
        let profile =
            flags.last("-P --profile").or(command.profile.as_deref()).unwrap_or("default");
        if profile.contains('$') || flags.hide_something() {
            let line = command.words.join(" ");
            return Verdict::Doubt(format!("its arguments are not known here: `{line}`"));
        }
        let Some(coverage) = self.coverage(profile, flags.last("--partition")) else {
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
            false => self.build_fault(&flags).map_or(Verdict::Runs(coverage), Verdict::Fault),
        }
    }

    fn other_profile(&self, profile: &str) -> Verdict {
        let mut others =
            self.inventory.definitions.tiers.iter().filter(|other| other.name != self.tier.name);
        if others.any(|other| other.profiles(true).iter().any(|own| own == profile)) {
            Verdict::Unrelated
        } else {
            Verdict::Stranger(format!("it runs profile `{profile}`"))
        }
    }

    /// The harmless flags, if the command has all of them.
    fn excused(&self, flags: &Flags<'_>) -> &[String] {
        if self.harmless.iter().all(|own| flags.has(own)) { &self.harmless } else { &[] }
    }

    fn selection_fault(&self, flags: &Flags<'_>) -> Option<String> {
        let excused = self.excused(flags);
        let loses_tests = |flag: &&str| narrows(flag) && !excused.iter().any(|own| own == flag);
        let run_ignored = self.tier.run_ignored.flag().unwrap_or("default");
        if let Some(flag) = flags.names().find(loses_tests) {
            Some(format!("it narrows the run with `{flag}`"))
        } else if flags.has("--ignore-default-filter") {
            Some("`--ignore-default-filter` discards the tier's selection".to_owned())
        } else if flags.last("--run-ignored").unwrap_or("default") != run_ignored {
            Some(format!("it needs `--run-ignored {run_ignored}`"))
        } else {
            None
        }
    }

    fn build_fault(&self, flags: &Flags<'_>) -> Option<String> {
        let (mut build, wanted) = (flags.build(), &self.tier.build);
        // Our own commands give the harmless flags in place of `--all-targets`.
        build.all_targets |= wanted.all_targets && !self.excused(flags).is_empty();
        if build != *wanted {
            return Some(format!("it builds with `{}`, not `{}`", shown(&build), shown(wanted)));
        }
        let has_several = self.inventory.workspace.packages.len() > 1;
        (has_several && !flags.has("--workspace --all"))
            .then(|| "it lacks `--workspace`".to_owned())
    }

    /// `None` if `profile` is not one of the tier's, or is a shard that is split again.
    fn coverage(&self, profile: &str, partition: Option<&str>) -> Option<Coverage> {
        let is = |own: &String| own == profile || twin_of(own) == profile;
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
