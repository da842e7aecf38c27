//! Whether one command runs a tier.

use std::collections::BTreeSet;

use super::script::Command;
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

/// Flags of nextest, cargo-llvm-cov and `run` whose value is the next word.
const TAKES_VALUE: &str = "-P --profile -F --features --exclude --cargo-profile --run-ignored --partition -E --filterset \
    --filter-expr -p --package --bin --test --example --bench --archive-file -j --test-threads --jobs --build-jobs --retries \
    --max-fail --no-tests --target --target-dir --manifest-path --config --config-file --tool-config-file --color \
    --failure-output --success-output --status-level --final-status-level --show-progress --message-format \
    --cargo-message-format --flaky-result --workspace-remap --extract-to --archive-format --stress-count --stress-duration \
    --output-path --output-dir --ignore-filename-regex --fail-under-lines --exclude-from-report --durations --label --runs -Z \
    --max-progress-running --cargo-metadata --binaries-metadata --target-dir-remap --build-dir-remap --user-config-file \
    --message-format-version --fail-under-functions --fail-under-regions --exclude-from-test -A -W -D";
const NARROWING: &str = "-E --filterset --filter-expr -p --package --lib --bins --bin --test --example --examples --bench \
    --benches --skip --no-run --changed --last-failed";

fn is_among(flag: &str, flags: &str) -> bool {
    flags.split_whitespace().any(|known| known == flag)
}

/// A command line's flags with their values. A bare word is a flag without a dash.
fn flags<'a>(words: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let mut words = words.iter().copied().filter(|word| *word != "--");
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        flags.push(match (word.split_once('='), word.split_at_checked(2)) {
            _ if is_among(word, TAKES_VALUE) => (word, words.next().unwrap_or_default()),
            (Some(pair), _) if word.starts_with("--") => pair,
            (_, Some((short, value))) if is_among(short, TAKES_VALUE) => {
                (short, value.trim_start_matches('='))
            }
            _ if word == "--ignored" => ("--run-ignored", "only"),
            _ if word == "--include-ignored" => ("--run-ignored", "all"),
            _ => (word, ""),
        });
    }
    flags
}

pub struct Judge<'a> {
    pub inventory: &'a Inventory<'a>,
    pub tier: &'a Tier,
    pub recipes: &'a BTreeSet<String>,
}

impl Judge<'_> {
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
                if *recipe == format!("test-{}", tier.name) {
                    as_tier(rest)
                } else {
                    Verdict::Unrelated
                }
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

    /// What one of our own commands adds to the tier's nextest arguments; `None` if it does not run the tier.
    fn extra_words<'w>(&self, verb: &str, words: &[&'w str]) -> Option<Vec<&'w str>> {
        let (ours, passed) =
            words.split_at(words.iter().position(|word| *word == "--").unwrap_or(words.len()));
        let (options, names): (Vec<_>, Vec<_>) =
            flags(ours).into_iter().map(|(flag, _)| flag).partition(|flag| flag.starts_with('-'));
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
                .filter(|flag| is_among(flag, NARROWING))
                .chain(name_filters.iter().chain(passed).copied())
                .collect(),
        )
    }

    fn nextest(&self, words: &[&str], command: &Command) -> Verdict {
        let flags = flags(words);
        let values = |names: &'static str| {
            flags.iter().filter(move |(flag, _)| is_among(flag, names)).map(|(_, value)| *value)
        };
        let has = |names| values(names).next().is_some();
        let profile = values("-P --profile")
            .next_back()
            .or(command.env.get("NEXTEST_PROFILE").map(String::as_str))
            .unwrap_or("default");
        let decides =
            "-P --profile -F --features --exclude --cargo-profile --run-ignored --partition";
        if profile.contains('$')
            || values(decides).any(|value| value.contains('$'))
            || flags.iter().any(|(flag, _)| flag.contains('$'))
            || has("--config-file")
        {
            return Verdict::Doubt(format!(
                "its arguments are not known here: `{}`",
                command.words.join(" ")
            ));
        }
        let Some(coverage) = self.coverage(profile, values("--partition").next()) else {
            let is_another_tiers = self.inventory.definitions.tiers.iter().any(|other| {
                other.name != self.tier.name
                    && other.profiles(true).iter().any(|own| own == profile)
            });
            return if is_another_tiers {
                Verdict::Unrelated
            } else {
                Verdict::Stranger(format!("it runs profile `{profile}`"))
            };
        };
        let harmless = narrow::lasting_flags(self.inventory, self.tier);
        let has_all_harmless = harmless.iter().all(|own| flags.iter().any(|(flag, _)| flag == own));
        let narrows = |flag: &&str| {
            (!flag.starts_with('-') || is_among(flag, NARROWING))
                && !(has_all_harmless && harmless.iter().any(|own| own == flag))
        };
        if let Some(flag) = flags.iter().map(|(flag, _)| *flag).find(narrows) {
            return Verdict::Fault(format!("it narrows the run with `{flag}`"));
        }
        if has("--ignore-default-filter") {
            return Verdict::Fault(
                "`--ignore-default-filter` discards the tier's selection".to_owned(),
            );
        }
        let run_ignored = self.tier.run_ignored.flag().unwrap_or("default");
        if values("--run-ignored").next_back().unwrap_or("default") != run_ignored {
            return Verdict::Fault(format!("it needs `--run-ignored {run_ignored}`"));
        }
        let sorted = |items: BTreeSet<&str>| {
            items.into_iter().filter(|item| !item.is_empty()).map(str::to_owned).collect()
        };
        let build = Build {
            features: sorted(
                values("-F --features").flat_map(|list| list.split([',', ' '])).collect(),
            ),
            all_features: has("--all-features"),
            no_default_features: has("--no-default-features"),
            exclude: sorted(values("--exclude").collect()),
            all_targets: has("--all-targets")
                || (self.tier.build.all_targets && !harmless.is_empty() && has_all_harmless),
            cargo_profile: values("--cargo-profile")
                .next()
                .or(has("-r --release").then_some("release"))
                .map(str::to_owned),
        };
        let shown = |build: &Build| list_or([build.nextest_flags(&[]).join(" ")], "no flags");
        if has("--archive-file") {
            return match self.tier.build == Build::default() {
                true => Verdict::Runs(coverage),
                false => Verdict::Doubt(format!(
                    "its archive may or may not be built with `{}`",
                    shown(&self.tier.build)
                )),
            };
        }
        if build != self.tier.build {
            return Verdict::Fault(format!(
                "it builds with `{}`, not `{}`",
                shown(&build),
                shown(&self.tier.build)
            ));
        }
        if !has("--workspace --all") && self.inventory.workspace.packages.len() > 1 {
            return Verdict::Fault("it lacks `--workspace`".to_owned());
        }
        Verdict::Runs(coverage)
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
                    of: of.parse::<u16>().ok()?.into(),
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
