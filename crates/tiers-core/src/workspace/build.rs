//! How tests are built, and the flags that say so.

use serde::{Deserialize, Serialize};

use crate::util::serialization::is_default;

/// How tests are built. Lists are sorted, so that equal builds compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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

impl Build {
    pub fn excludes(&self, package: &str) -> bool {
        self.exclude.iter().any(|excluded| excluded == package)
    }

    /// The flags that choose features, which every cargo command shares.
    pub fn feature_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if !self.features.is_empty() {
            flags.extend(["--features".into(), self.features.join(",")]);
        }
        flags.extend(self.all_features.then(|| "--all-features".into()));
        flags.extend(
            self.no_default_features
                .then(|| "--no-default-features".into()),
        );
        flags
    }

    /// Every flag but those that choose targets. cargo and nextest name the profile flag
    /// differently.
    fn flags(&self, profile_flag: &str) -> Vec<String> {
        let mut flags = self.feature_flags();
        flags.extend(
            self.exclude
                .iter()
                .flat_map(|package| ["--exclude".into(), package.clone()]),
        );
        flags.extend(
            self.cargo_profile
                .iter()
                .flat_map(|name| [profile_flag.into(), name.clone()]),
        );
        flags
    }

    /// nextest's flags for this build. `targets` narrows it, unless empty.
    pub fn nextest_flags(&self, targets: &[String]) -> Vec<String> {
        let mut flags = self.flags("--cargo-profile");
        flags.extend((self.all_targets && targets.is_empty()).then(|| "--all-targets".into()));
        flags.extend_from_slice(targets);
        flags
    }

    /// cargo's flags for this build, but for those that choose targets.
    pub fn cargo_flags(&self) -> Vec<String> {
        self.flags("--profile")
    }

    /// The name of the cargo profile that the tests are built with.
    pub fn profile(&self) -> &str {
        self.cargo_profile.as_deref().unwrap_or("test")
    }
}
