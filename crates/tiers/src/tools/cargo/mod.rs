//! Runs cargo, and reads what it knows about the workspace.

pub mod build_folder;
pub mod lockfile;
pub mod manifest;
mod metadata;

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    path::PathBuf,
    process::Command,
};

pub use metadata::{CrateRoot, Metadata};
use tiers_core::{id::Platform, workspace::Build};

use crate::{
    error::{Error, ErrorKind, Result},
    sys::{environment::scrub_environment, paths::Paths, process},
};

/// Starts cargo. This works before we know which workspace we are in.
#[derive(Clone, Debug)]
pub struct CargoLauncher {
    /// Where cargo starts. It finds the workspace and its own config from here.
    pub folder: PathBuf,
    /// `--locked` and `--offline`, if the user gave them.
    pub flags: Vec<&'static str>,
}

/// cargo, in one workspace.
pub struct Cargo {
    /// Starts cargo in the workspace root.
    pub launcher: CargoLauncher,
    /// What `cargo metadata --no-deps` printed. nextest takes it from us, to save time.
    pub members_json: String,
    /// `members_json`, parsed.
    pub members: Metadata,
}

impl CargoLauncher {
    /// `cargo ARGUMENTS`, without [`Self::flags`], since not every subcommand takes them.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        scrub_environment(&mut command)
            .current_dir(&self.folder)
            .args(arguments);
        command
    }

    /// Asks cargo for the members of the workspace. It resolves no dependencies, and so is quick.
    pub fn find_workspace(&self) -> Result<Cargo> {
        let members_json = self.metadata_json(&["--no-deps".to_owned()])?;
        Cargo::from_metadata(members_json, self.flags.clone())
    }

    fn metadata_json(&self, extra_flags: &[String]) -> Result<String> {
        let mut command = self.command(["metadata", "--format-version=1"]);
        command.args(extra_flags).args(&self.flags);
        process::stdout(&mut command)?.ok_or_else(|| {
            Error::new(
                ErrorKind::Tool,
                "`cargo metadata` failed; its own message is above",
            )
        })
    }
}

impl Cargo {
    /// `members_json` is the output of `cargo metadata --no-deps`.
    pub fn from_metadata(members_json: String, flags: Vec<&'static str>) -> Result<Self> {
        let members = Metadata::parse(&members_json)?;
        let launcher = CargoLauncher {
            folder: members.root().into(),
            flags,
        };
        Ok(Self {
            launcher,
            members_json,
            members,
        })
    }

    pub fn paths(&self) -> Paths {
        self.members.paths()
    }

    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        self.launcher.command(arguments)
    }

    /// Metadata that has every local package (the members, path dependencies and patches) and every
    /// chain of dependencies between them. It is for `platform`, or else for all platforms.
    pub fn local_packages(&self, platform: Option<&Platform>) -> Result<Cow<'_, Metadata>> {
        // Resolving is slow and may download, and in most workspaces all local code is a member.
        let has_other_local_code = self.members.lacks_a_path_dependency()
            || lockfile::may_be_patched(self.members.root(), &self.members.member_names())?;
        if has_other_local_code {
            Ok(Cow::Owned(self.resolve(platform)?))
        } else {
            Ok(Cow::Borrowed(&self.members))
        }
    }

    /// Resolves all dependencies with all features, for one platform or else for all.
    pub fn resolve(&self, platform: Option<&Platform>) -> Result<Metadata> {
        let mut flags = vec!["--all-features".to_owned()];
        if let Some(platform) = platform {
            flags.push(format!("--filter-platform={platform}"));
        }
        Metadata::parse(&self.launcher.metadata_json(&flags)?)
    }

    /// Each member's features when the workspace is built as a whole. It may name too many, but
    /// never too few.
    pub fn unified_features(&self, build: &Build) -> Result<HashMap<String, BTreeSet<String>>> {
        let json = self.launcher.metadata_json(&build.feature_flags())?;
        Ok(Metadata::parse(&json)?.enabled_features())
    }
}
