//! How tests are built, and the flags that tell cargo and nextest to build them that way.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::util::serialization::is_default;

/// How tests are built. Each field but `env` stands for cargo's or nextest's flag of that name. The
/// lists are sorted, so that equal builds compare equal.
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
    /// Environment variables for every command that builds or runs the tests.
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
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
        if self.all_features {
            flags.push("--all-features".into());
        }
        if self.no_default_features {
            flags.push("--no-default-features".into());
        }
        flags
    }

    /// nextest's flags for this build. If there are any `target_flags`, such as `--lib`, they take
    /// the place of `--all-targets`.
    pub fn nextest_flags(&self, target_flags: &[String]) -> Vec<String> {
        let mut flags = self.flags_without_targets("--cargo-profile");
        if self.all_targets && target_flags.is_empty() {
            flags.push("--all-targets".into());
        }
        flags.extend_from_slice(target_flags);
        flags
    }

    /// cargo's flags for this build, except those that choose targets.
    pub fn cargo_flags(&self) -> Vec<String> {
        self.flags_without_targets("--profile")
    }

    /// `profile_flag` is the flag that chooses the cargo profile, which cargo and nextest name
    /// differently.
    fn flags_without_targets(&self, profile_flag: &str) -> Vec<String> {
        let mut flags = self.feature_flags();
        for package in &self.exclude {
            flags.extend(["--exclude".into(), package.clone()]);
        }
        if let Some(profile) = &self.cargo_profile {
            flags.extend([profile_flag.into(), profile.clone()]);
        }
        flags
    }

    /// `cargo ARGUMENTS` for a POSIX shell, with the variables of this build in front. Their values
    /// have been checked to hold no `'`.
    pub fn shell_command(&self, arguments: &[String]) -> String {
        let mut command = String::new();
        for (name, value) in &self.env {
            command += &format!("{name}='{value}' ");
        }
        command + "cargo " + &arguments.join(" ")
    }

    /// The name of the cargo profile that the tests are built with.
    pub fn profile(&self) -> &str {
        self.cargo_profile.as_deref().unwrap_or("test")
    }
}
