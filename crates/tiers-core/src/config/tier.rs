//! A tier, its profiles, and the command that runs it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::nextest::NextestSettings;
use crate::{
    Span,
    config::Select,
    id::{BuildName, TierName},
    util::glob::Glob,
    workspace::Build,
};

/// A `[tiers.NAME]` table: which tests the tier holds, and how they are built and run.
#[derive(Clone, Debug)]
pub struct Tier {
    pub name: TierName,
    /// `None` for a tier that stands for an expression on the command line.
    pub span: Option<Span>,
    pub description: String,
    pub select: Select,
    /// The name of the nextest profile that we render for the tier. By default it is the tier's
    /// name.
    pub profile: String,
    /// True if `profile` is the user's own, so that we render none. `select` is then the
    /// [marker of that profile](super::Marker::of_profile).
    pub is_from_profile: bool,
    /// The `[build]` table, with the tier's own `build` keys in place of its keys.
    pub build: Build,
    /// Tiers with equal builds have the same name here.
    pub build_name: BuildName,
    pub run_ignored: RunIgnored,
    /// The longest that a measured run may take.
    pub budget: Option<Duration>,
    pub max_tests: Option<usize>,
    pub shards: Option<Sharding>,
    /// True if the doctests run after the tier, in its recipe and in `run`.
    pub doctests: bool,
    /// True if `cargo test` runs the binaries of the `unlisted` setting after the tier.
    pub unlisted: bool,
    /// If set, `pick` chooses the tier only for a change that touches one of these, or when in
    /// doubt.
    pub paths: Option<Vec<Glob>>,
    pub ci: Option<CiJob>,
    /// nextest settings for the tier's profile.
    pub nextest: NextestSettings,
}

/// How a tier is split between CI runners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sharding {
    pub shards: usize,
    /// The number of test threads on each runner.
    pub workers: usize,
}

/// The GitHub Actions job that runs a tier.
#[derive(Clone, Debug)]
pub struct CiJob {
    /// The path of the workflow file.
    pub workflow: String,
    pub job: String,
    pub span: Span,
}

/// Whether a tier runs tests marked `#[ignore]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum RunIgnored {
    #[default]
    Default,
    Only,
    All,
}

impl RunIgnored {
    /// True if a test runs under this setting. `ignored` says whether it has `#[ignore]`.
    pub fn runs(self, ignored: bool) -> bool {
        match self {
            Self::Default => !ignored,
            Self::Only => ignored,
            Self::All => true,
        }
    }

    /// The value for nextest's `--run-ignored`, unless it is the default.
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Self::Default => None,
            Self::Only => Some("only"),
            Self::All => Some("all"),
        }
    }
}

impl Tier {
    /// The arguments after `nextest run` or `nextest list` that select this tier through `profile`.
    /// They add what a profile cannot hold: `--workspace`, the build's flags and `--run-ignored`.
    /// Any `target_flags`, such as `--lib`, narrow the build.
    pub fn nextest_arguments(&self, profile: &str, target_flags: &[String]) -> Vec<String> {
        let mut arguments = vec!["--workspace".into(), "--profile".into(), profile.into()];
        arguments.extend(self.build.nextest_flags(target_flags));
        if let Some(value) = self.run_ignored.flag() {
            arguments.extend(["--run-ignored".into(), value.into()]);
        }
        arguments
    }

    /// cargo's arguments for running one of this tier's profiles with plain nextest.
    pub fn run_arguments(&self, profile: &str, target_flags: &[String]) -> Vec<String> {
        let mut arguments = vec!["nextest".to_owned(), "run".to_owned()];
        arguments.extend(self.nextest_arguments(profile, target_flags));
        arguments
    }

    /// The plain nextest command for one of this tier's profiles.
    pub fn command(&self, profile: &str, target_flags: &[String]) -> String {
        self.build
            .shell_command(&self.run_arguments(profile, target_flags))
    }

    /// The name of the just recipe that runs this tier.
    pub fn recipe(&self) -> String {
        format!("test-{}", self.name)
    }

    /// The name of the GitHub step output in which `pick` says whether this tier is picked.
    ///
    /// It is the tier's name, unless that is `any` or `tiers`, which are `pick`'s other outputs.
    /// Those get a `_` in front, which is safe because no tier's name starts with one.
    pub fn github_output_name(&self) -> String {
        match &*self.name {
            "any" | "tiers" => format!("_{}", self.name),
            name => name.to_owned(),
        }
    }

    /// The name of each shard's profile, such as `full-1-of-2`, in order. A tier that is not
    /// sharded has none.
    pub fn shard_profiles(&self) -> Vec<String> {
        let count = self.shards.map_or(0, |sharding| sharding.shards);
        (1..=count)
            .map(|shard| format!("{}-{shard}-of-{count}", self.profile))
            .collect()
    }

    /// The name of the profile as a GitHub job writes it. The job of a sharded tier takes the shard
    /// from its matrix, as in `full-${{ matrix.shard }}-of-2`.
    pub fn matrix_profile(&self) -> String {
        let profile = &self.profile;
        match self.shards {
            Some(Sharding { shards, .. }) => {
                format!("{profile}-${{{{ matrix.shard }}}}-of-{shards}")
            }
            None => profile.clone(),
        }
    }

    /// The names of the tier's own profile and of its shards' profiles.
    pub fn plain_profiles(&self) -> Vec<String> {
        let mut names = vec![self.profile.clone()];
        names.extend(self.shard_profiles());
        names
    }

    /// The names in [`Self::plain_profiles`], each followed by the name of its CI variant.
    pub fn profiles_with_ci_variants(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in self.plain_profiles() {
            let ci_variant = ci_variant_of(&name);
            names.extend([name, ci_variant]);
        }
        names
    }

    /// True if `name` is the tier's profile, that of a shard, or a CI variant of one of them.
    pub fn has_profile(&self, name: &str) -> bool {
        self.profiles_with_ci_variants()
            .iter()
            .any(|profile| profile == name)
    }
}

/// The name of the CI variant of `profile`, which selects the same tier and adds the settings of
/// the user's `ci-profile`.
pub fn ci_variant_of(profile: &str) -> String {
    format!("{profile}-ci")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_command_has_all_that_a_profile_cannot() {
        let mut tier = fixture::definitions(&[], &[("t", "all")]).tiers.remove(0);
        assert_eq!(
            tier.command("t", &[]),
            "cargo nextest run --workspace --profile t"
        );

        tier.run_ignored = RunIgnored::Only;
        tier.build = Build {
            features: vec!["a".into(), "b/c".into()],
            all_features: false,
            no_default_features: true,
            exclude: vec!["x".into()],
            all_targets: true,
            env: Default::default(),
            cargo_profile: Some("quick".into()),
        };
        let shared = "--features a,b/c --no-default-features --exclude x";
        let start =
            format!("cargo nextest run --workspace --profile t {shared} --cargo-profile quick");
        assert_eq!(
            tier.command("t", &[]),
            format!("{start} --all-targets --run-ignored only")
        );
        assert_eq!(
            tier.command("t", &["--lib".into()]),
            format!("{start} --lib --run-ignored only")
        );
        assert_eq!(
            tier.build.cargo_flags().join(" "),
            format!("{shared} --profile quick")
        );
    }

    #[test]
    fn each_shard_has_a_profile_and_each_profile_a_ci_variant() {
        let mut tier = fixture::definitions(&[], &[("t", "all")]).tiers.remove(0);
        assert_eq!(tier.matrix_profile(), "t");
        assert_eq!(tier.recipe(), "test-t");

        tier.shards = Some(Sharding {
            shards: 2,
            workers: 1,
        });
        assert_eq!(tier.matrix_profile(), "t-${{ matrix.shard }}-of-2");
        assert_eq!(
            tier.profiles_with_ci_variants(),
            [
                "t",
                "t-ci",
                "t-1-of-2",
                "t-1-of-2-ci",
                "t-2-of-2",
                "t-2-of-2-ci"
            ]
        );
    }

    #[test]
    fn run_ignored_means_what_it_does_in_nextest() {
        for (setting, ignored, expected) in [
            (RunIgnored::Default, false, true),
            (RunIgnored::Default, true, false),
            (RunIgnored::Only, false, false),
            (RunIgnored::Only, true, true),
            (RunIgnored::All, false, true),
            (RunIgnored::All, true, true),
        ] {
            assert_eq!(
                setting.runs(ignored),
                expected,
                "{setting:?}, ignored = {ignored}"
            );
        }
    }
}
