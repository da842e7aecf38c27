//! Markers and tiers, after tiers.toml has been read and checked. Spans point into that file.

use std::{collections::BTreeMap, time::Duration};

use chrono::NaiveDate;
use globset::GlobMatcher;
use serde::{Deserialize, Serialize};

use crate::{
    Span,
    effects::EffectPattern,
    filter::Filter,
    finding::{Code, Level},
    id::{BuildName, MarkerName, Scope, TierName},
    select::Select,
};

/// Settings that are passed through to nextest.
pub type NextestTable = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Debug, Default)]
pub struct Definitions {
    pub settings: Settings,
    pub build: Build,
    pub levels: BTreeMap<Code, Level>,
    /// In file order, which decides whose nextest setting wins.
    pub markers: Vec<Marker>,
    pub tiers: Vec<Tier>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub max_age: Duration,
    /// The ledger's folder. This and the other paths are relative to the workspace root.
    pub ledger: String,
    pub justfile: Option<String>,
    pub docs: Option<String>,
    pub ci_profile: Option<(String, Span)>,
    pub live_counts: bool,
}

#[derive(Clone, Debug)]
pub struct Marker {
    pub name: MarkerName,
    pub span: Span,
    pub description: String,
    pub filter: Option<PlacedFilter>,
    pub entries: Vec<Entry>,
    pub over: Option<Duration>,
    pub excuses: bool,
    pub effects: Vec<EffectPattern>,
    pub forbids: Vec<EffectPattern>,
    pub observe: bool,
    pub nextest: NextestTable,
}

#[derive(Clone, Debug)]
pub struct PlacedFilter {
    pub filter: Filter,
    pub place: StringPlace,
}

/// Where a string value stands in its file.
#[derive(Clone, Debug, Default)]
pub struct StringPlace {
    pub whole: Span,
    /// The offset of the text, unless escapes make it differ from what is written.
    pub text_at: Option<usize>,
}

impl StringPlace {
    /// The place in the file of `inner`, a span of the text.
    pub fn of(&self, inner: &Span) -> Span {
        self.text_at.map_or(self.whole.clone(), |at| at + inner.start..at + inner.end)
    }
}

/// One item of a marker's `tests` or `modules`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub scope: Scope,
    pub reason: Option<String>,
    pub until: Option<NaiveDate>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Tier {
    pub name: TierName,
    pub span: Span,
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
    pub paths: Option<Vec<GlobMatcher>>,
    pub ci: Option<CiJob>,
    pub nextest: NextestTable,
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

/// How tests are built. Lists are sorted, so that equal builds compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Build {
    #[serde(skip_serializing_if = "is_default")]
    pub features: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub all_features: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub no_default_features: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub exclude: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub all_targets: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub cargo_profile: Option<String>,
}

/// For `skip_serializing_if`: stored files hold only what differs from the default.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Build {
    pub fn excludes(&self, package: &str) -> bool {
        self.exclude.iter().any(|excluded| excluded == package)
    }

    /// The requested features that may concern `package`, without their `package/` prefix.
    pub fn features_of<'a>(&'a self, package: &str) -> impl Iterator<Item = &'a str> {
        self.features.iter().filter_map(move |feature| match feature.split_once('/') {
            Some((owner, feature)) => (owner == package).then_some(feature),
            None => Some(feature),
        })
    }

    /// The flags that choose features, which every cargo command shares.
    pub fn feature_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if !self.features.is_empty() {
            flags.extend(["--features".into(), self.features.join(",")]);
        }
        flags.extend(self.all_features.then(|| "--all-features".into()));
        flags.extend(self.no_default_features.then(|| "--no-default-features".into()));
        flags
    }

    /// Every flag but those that choose targets. cargo and nextest name the profile flag differently.
    fn flags(&self, profile_flag: &str) -> Vec<String> {
        let mut flags = self.feature_flags();
        flags.extend(self.exclude.iter().flat_map(|package| ["--exclude".into(), package.clone()]));
        flags
            .extend(self.cargo_profile.iter().flat_map(|name| [profile_flag.into(), name.clone()]));
        flags
    }

    /// nextest's flags for this build. `targets` narrows it, unless empty.
    pub fn nextest_flags(&self, targets: &[String]) -> Vec<String> {
        let mut flags = self.flags("--cargo-profile");
        flags.extend((self.all_targets && targets.is_empty()).then(|| "--all-targets".into()));
        flags.extend_from_slice(targets);
        flags
    }

    /// cargo's arguments for running this build's doctests.
    pub fn doctest_arguments(&self) -> Vec<String> {
        [vec!["test".into(), "--workspace".into(), "--doc".into()], self.flags("--profile")]
            .concat()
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
        format!("cargo nextest run {}", self.nextest_arguments(profile, targets).join(" "))
    }

    /// The profile of each shard, in order.
    pub fn shard_profiles(&self) -> Vec<String> {
        let count = self.shards.map_or(0, |sharding| sharding.shards);
        (1..=count).map(|shard| format!("{}-{shard}-of-{count}", self.profile)).collect()
    }

    /// The tier's own profile and its shards, each followed by its CI twin if `twins`.
    pub fn profiles(&self, twins: bool) -> Vec<String> {
        let plain = std::iter::once(self.profile.clone()).chain(self.shard_profiles());
        plain
            .flat_map(|name| [Some(name.clone()), twins.then(|| twin_of(&name))])
            .flatten()
            .collect()
    }
}

pub fn twin_of(profile: &str) -> String {
    format!("{profile}-ci")
}

impl Definitions {
    pub fn tier(&self, name: &str) -> Option<&Tier> {
        self.tiers.iter().find(|tier| *tier.name == *name)
    }

    pub fn marker(&self, name: &str) -> Option<&Marker> {
        self.markers.iter().find(|marker| *marker.name == *name)
    }

    pub fn marker_names(&self) -> Vec<&str> {
        self.markers.iter().map(|marker| &*marker.name).collect()
    }

    /// Each distinct build once, the default first. It is listed even if no tier uses it,
    /// or a package that every tier excludes would leave the books unseen.
    pub fn builds(&self) -> Vec<(BuildName, &Build)> {
        let own = self.tiers.iter().filter(|tier| *tier.build_name == *tier.name);
        let own = own.map(|tier| (tier.build_name.clone(), &tier.build));
        std::iter::once((BuildName::default_build(), &self.build)).chain(own).collect()
    }

    /// A tier that stands for a marker expression typed on the command line.
    pub fn tier_for(&self, name: &str, select: Select) -> Tier {
        Tier {
            name: name.into(),
            span: 0..0,
            description: String::new(),
            select,
            profile: name.into(),
            build: self.build.clone(),
            build_name: BuildName::default_build(),
            run_ignored: RunIgnored::Default,
            budget: None,
            max_tests: None,
            shards: None,
            doctests: false,
            paths: None,
            ci: None,
            nextest: NextestTable::new(),
        }
    }

    pub fn needs_dependency_graph(&self) -> bool {
        self.markers
            .iter()
            .filter_map(|marker| marker.filter.as_ref())
            .any(|placed| placed.filter.needs_dependency_graph())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_command_carries_all_that_a_profile_cannot() {
        let mut tier = fixture::definitions(&[], &[("t", "all")]).tiers.remove(0);
        assert_eq!(tier.command("t", &[]), "cargo nextest run --workspace --profile t");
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
            tier.build.doctest_arguments().join(" "),
            format!("test --workspace --doc {shared} --profile quick")
        );
    }

    #[test]
    fn each_shard_has_a_profile_and_each_profile_a_twin() {
        let mut tier = fixture::definitions(&[], &[("t", "all")]).tiers.remove(0);
        tier.shards = Some(Sharding { shards: 2, workers: 1 });
        assert_eq!(
            tier.profiles(true),
            ["t", "t-ci", "t-1-of-2", "t-1-of-2-ci", "t-2-of-2", "t-2-of-2-ci"]
        );
    }

    #[test]
    fn run_ignored_means_what_it_does_in_nextest() {
        let verdicts = [RunIgnored::Default, RunIgnored::Only, RunIgnored::All]
            .map(|which| [false, true].map(|ignored| which.runs(ignored)));
        assert_eq!(verdicts, [[true, false], [false, true], [true, true]]);
    }

    #[test]
    fn only_a_dependency_filter_asks_for_the_graph() {
        let needs = |filter| {
            fixture::definitions(&[("a", ""), ("b", filter)], &[]).needs_dependency_graph()
        };
        assert_eq!(["package(x)", "rdeps(x)"].map(needs), [false, true]);
        assert_eq!(fixture::definitions(&[("b", ""), ("a", "")], &[]).marker_names(), ["b", "a"]);
    }
}
