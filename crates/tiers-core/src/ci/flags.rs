//! The flags of a nextest command line.

use std::collections::BTreeSet;

use crate::definitions::Build;

/// Flags of nextest, cargo-llvm-cov and `run` whose value is the next word.
const TAKES_VALUE: &str = "-P --profile -F --features --exclude --cargo-profile --run-ignored \
    --partition -E --filterset --filter-expr -p --package --bin --test --example --bench \
    --archive-file -j --test-threads --jobs --build-jobs --retries --max-fail --no-tests --target \
    --target-dir --manifest-path --config --config-file --tool-config-file --color \
    --failure-output --success-output --status-level --final-status-level --show-progress \
    --message-format --cargo-message-format --flaky-result --workspace-remap --extract-to \
    --archive-format --stress-count --stress-duration --output-path --output-dir \
    --ignore-filename-regex --fail-under-lines --exclude-from-report --durations --label --runs \
    -Z --max-progress-running --cargo-metadata --binaries-metadata --target-dir-remap \
    --build-dir-remap --user-config-file --message-format-version --fail-under-functions \
    --fail-under-regions --exclude-from-test -A -W -D";
const NARROWING: &str = "-E --filterset --filter-expr -p --package --lib --bins --bin --test \
    --example --examples --bench --benches --skip --no-run --changed --last-failed";
/// Flags whose value decides which tests run.
const DECIDING: &str =
    "-P --profile -F --features --exclude --cargo-profile --run-ignored --partition";

fn is_among(flag: &str, flags: &str) -> bool {
    flags.split(' ').any(|known| known == flag)
}

/// Whether a flag, or a bare word, leaves tests out.
pub fn narrows(flag: &str) -> bool {
    !flag.starts_with('-') || is_among(flag, NARROWING)
}

/// Each flag with its value. A bare word is a flag without a dash.
pub struct Flags<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Flags<'a> {
    pub fn parse(words: &[&'a str]) -> Self {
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
        Self(flags)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(|(flag, _)| *flag)
    }

    /// `spellings` has spaces between.
    fn values(&self, spellings: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(flag, _)| is_among(flag, spellings)).map(|(_, value)| *value)
    }

    pub fn last(&self, spellings: &str) -> Option<&'a str> {
        self.values(spellings).last()
    }

    pub fn has(&self, spellings: &str) -> bool {
        self.last(spellings).is_some()
    }

    /// Whether something that we cannot read may change which tests run.
    pub fn hide_something(&self) -> bool {
        self.names().chain(self.values(DECIDING)).any(|word| word.contains('$'))
            || self.has("--config-file")
    }

    pub fn build(&self) -> Build {
        let sorted = |items: BTreeSet<&str>| {
            items.into_iter().filter(|item| !item.is_empty()).map(str::to_owned).collect()
        };
        let features = self.values("-F --features").flat_map(|list| list.split([',', ' ']));
        let release = self.has("-r --release").then_some("release");
        Build {
            features: sorted(features.collect()),
            all_features: self.has("--all-features"),
            no_default_features: self.has("--no-default-features"),
            exclude: sorted(self.values("--exclude").collect()),
            all_targets: self.has("--all-targets"),
            cargo_profile: self.last("--cargo-profile").or(release).map(str::to_owned),
        }
    }
}
