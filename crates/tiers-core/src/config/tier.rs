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

#[derive(Clone, Debug)]
pub struct Tier {
    pub name: TierName,
    /// `None` for a tier that stands for an expression on the command line.
    pub span: Option<Span>,
    pub description: String,
    pub select: Select,
    pub profile: String,
    pub build: Build,
    pub build_name: BuildName,
    pub run_ignored: RunIgnored,
    pub budget: Option<Duration>,
    pub max_tests: Option<usize>,
    pub shards: Option<Sharding>,
    pub doctests: bool,
    pub paths: Option<Vec<Glob>>,
    pub ci: Option<CiJob>,
    pub nextest: NextestSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sharding {
    pub shards: usize,
    pub workers: usize,
}

#[derive(Clone, Debug)]
pub struct CiJob {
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
    pub fn runs(self, ignored: bool) -> bool {
        self == Self::All || ignored == (self == Self::Only)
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
    pub fn nextest_arguments(&self, profile: &str, targets: &[String]) -> Vec<String> {
        let mut arguments = vec!["--workspace".into(), "--profile".into(), profile.into()];
        arguments.extend(self.build.nextest_flags(targets));
        arguments.extend(
            self.run_ignored
                .flag()
                .into_iter()
                .flat_map(|which| ["--run-ignored".into(), which.into()]),
        );
        arguments
    }

    /// The plain nextest command for one of this tier's profiles.
    pub fn command(&self, profile: &str, targets: &[String]) -> String {
        format!(
            "cargo nextest run {}",
            self.nextest_arguments(profile, targets).join(" ")
        )
    }

    pub fn recipe(&self) -> String {
        format!("test-{}", self.name)
    }

    /// The GitHub step output by which `pick` says whether this tier is picked. `any` and `tiers`
    /// are outputs of their own, and no tier's name starts with `_`.
    pub fn github_output_name(&self) -> String {
        let is_taken = ["any", "tiers"].contains(&&*self.name);
        if is_taken {
            format!("_{}", self.name)
        } else {
            self.name.to_string()
        }
    }

    /// The profile of each shard, in order.
    pub fn shard_profiles(&self) -> Vec<String> {
        let count = self.shards.map_or(0, |sharding| sharding.shards);
        (1..=count)
            .map(|shard| format!("{}-{shard}-of-{count}", self.profile))
            .collect()
    }

    /// The profile as a GitHub job names it, whose matrix has a `shard` if the tier has shards.
    pub fn matrix_profile(&self) -> String {
        self.shards
            .map_or(self.profile.clone(), |Sharding { shards, .. }| {
                format!("{}-${{{{ matrix.shard }}}}-of-{shards}", self.profile)
            })
    }

    /// The names of the tier's own profile and of its shards' profiles.
    pub fn plain_profiles(&self) -> Vec<String> {
        let mut names = vec![self.profile.clone()];
        names.extend(self.shard_profiles());
        names
    }

    /// Those names, each followed by the name of its CI variant.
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

pub fn ci_variant_of(profile: &str) -> String {
    format!("{profile}-ci")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_command_carries_all_that_a_profile_cannot() {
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
            cargo_profile: Some("quick".into()),
        };
        let shared = "--features a,b/c --no-default-features --exclude x";
        let command = |targets| {
            format!(
                "cargo nextest run --workspace --profile t {shared} --cargo-profile quick {targets} --run-ignored only"
            )
        };
        assert_eq!(tier.command("t", &[]), command("--all-targets"));
        assert_eq!(tier.command("t", &["--lib".into()]), command("--lib"));
        assert_eq!(
            tier.build.cargo_flags().join(" "),
            format!("{shared} --profile quick")
        );
    }

    #[test]
    fn each_shard_has_a_profile_and_each_profile_a_twin() {
        let mut tier = fixture::definitions(&[], &[("t", "all")]).tiers.remove(0);
        assert_eq!([tier.matrix_profile(), tier.recipe()], ["t", "test-t"]);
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
        let verdicts = [RunIgnored::Default, RunIgnored::Only, RunIgnored::All]
            .map(|which| [false, true].map(|ignored| which.runs(ignored)));
        assert_eq!(verdicts, [[true, false], [false, true], [true, true]]);
    }
}
