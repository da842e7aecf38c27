//! Calling cargo.

pub mod build_folder;
pub mod manifest;
mod metadata;

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    process::Command,
};

pub use metadata::{CrateRoot, Members, Metadata};
use tiers_core::{
    id::Platform,
    workspace::{Build, Workspace},
};

use crate::{
    error::{Error, ErrorKind, Result},
    sys::{environment::scrub_environment, process},
};

#[derive(Clone, Debug)]
pub struct Cargo {
    /// Where commands start. cargo finds its own config from here.
    pub folder: PathBuf,
    /// `--locked` and `--offline`, if given.
    pub flags: Vec<&'static str>,
}

/// The platform that this program was built for.
pub fn host() -> Platform {
    target_spec::Platform::build_target().map_or_else(
        |_| std::env::consts::OS.into(),
        |platform| platform.triple_str().into(),
    )
}

impl Cargo {
    pub fn command(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
    ) -> Command {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        scrub_environment(&mut command)
            .current_dir(&self.folder)
            .args(arguments);
        command
    }

    fn metadata(&self, extra: &[String]) -> Result<String> {
        let mut command = self.command(["metadata", "--format-version=1"]);
        process::stdout(command.args(extra).args(&self.flags))?.ok_or_else(|| {
            Error::new(
                ErrorKind::Tool,
                "`cargo metadata` failed; its own message is above",
            )
        })
    }

    pub fn members(&self) -> Result<Members> {
        Members::parse(self.metadata(&["--no-deps".into()])?)
    }

    /// Metadata with every package on this disk, and every route between them: for one platform,
    /// or else for all. `members_json` is what [`Self::members`] got.
    pub fn local_packages(
        &self,
        members_json: &str,
        workspace: &Workspace,
        platform: Option<&Platform>,
    ) -> Result<Metadata> {
        let members = Metadata::parse(members_json)?;
        // A resolve is slow and may download, and most workspaces have no local code but members.
        if !members.lacks_a_path_dependency() && !manifest::may_be_patched(&self.folder, workspace)?
        {
            return Ok(members);
        }
        self.resolve(platform)
    }

    /// The whole resolve with all features, for one platform or else for all of them.
    pub fn resolve(&self, platform: Option<&Platform>) -> Result<Metadata> {
        let mut flags = vec!["--all-features".to_owned()];
        flags.extend(platform.map(|platform| format!("--filter-platform={platform}")));
        Metadata::parse(&self.metadata(&flags)?)
    }

    /// Each member's features when the workspace is built as a whole. It may name too many, but
    /// never too few.
    pub fn unified_features(&self, build: &Build) -> Result<HashMap<String, BTreeSet<String>>> {
        Ok(Metadata::parse(&self.metadata(&build.feature_flags())?)?.features())
    }
}
