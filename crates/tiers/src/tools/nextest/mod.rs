//! Running nextest, and the cargo commands that must build in the same way as it does.

mod load_config;
mod run_config;
mod version;

use std::{
    cell::RefCell,
    collections::BTreeSet,
    ffi::OsStr,
    path::Path,
    process::{Command, Output, Stdio},
};

pub use load_config::{ConfigVerdict, load_config};
use nextest_metadata::NextestExitCode;
pub use run_config::RunConfig;
use semver::Version;
use tempfile::TempDir;
use tiers_core::{
    config::{Tier, nextest::toml::config_text},
    filterset,
    id::{BinaryId, BuildName, TestId},
    plan::{programs, request::RunRequest},
    util::expr::Expr,
    workspace::Build,
};
pub use version::{installed_version, require_version};

use super::cargo::Cargo;
use crate::{
    error::{Context, Error, ErrorKind, Result},
    formats::{
        config::Config,
        listing,
        listing::{RawListing, skip_unlisted_flags},
    },
    sys::{process, temp},
};

/// Given twice, this flag silences cargo, which would replay its warnings at every call.
const SILENCE_CARGO: [&str; 2] = ["--cargo-quiet"; 2];

pub struct Nextest<'a> {
    cargo: &'a Cargo,
    config: &'a Config,
    pub version: Version,
    /// The flags for every command that builds, such as `--locked` or `--target`.
    cargo_flags: Vec<String>,
    /// Takes the place of the target folder, for a cold build.
    cold_target_folder: Option<TempDir>,
    /// The build that has just succeeded, and whose warnings the user has therefore seen.
    last_build: RefCell<Option<Build>>,
}

impl<'a> Nextest<'a> {
    pub fn new(cargo: &'a Cargo, config: &'a Config, version: Version) -> Self {
        Self {
            cargo,
            config,
            version,
            cargo_flags: cargo
                .launcher
                .flags
                .iter()
                .map(ToString::to_string)
                .collect(),
            cold_target_folder: None,
            last_build: RefCell::default(),
        }
    }

    /// Builds with the cargo flags that the user has given in `request`.
    pub fn with_flags_of(mut self, request: &RunRequest) -> Self {
        // cargo rejects a flag that is given twice.
        self.cargo_flags.retain(|flag| !request.flags.has(flag));
        self.cargo_flags.extend(request.cargo_flags());
        self
    }

    /// From here on, builds in an empty temporary folder, and leaves the target folder as it is.
    /// The caller must hold the write lock.
    pub fn use_empty_target_folder(&mut self, build: &BuildName) -> Result<()> {
        let parent = self.cargo.paths().temp_folder();
        self.cold_target_folder = Some(temp::reclaimed_folder(&parent, &format!("cold-{build}"))?);
        Ok(())
    }

    /// `cargo ARGUMENTS`, with the variables of `build`, and our cargo flags and target folder.
    pub fn command(&self, build: &Build, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.cargo.command(arguments);
        command.args(&self.cargo_flags).envs(&build.env);
        if let Some(folder) = &self.cold_target_folder {
            command.env("CARGO_TARGET_DIR", folder.path());
            command.env("CARGO_BUILD_BUILD_DIR", folder.path());
        }
        command
    }

    /// Builds the test binaries and returns their ids, without listing their tests.
    pub fn build(&self, build: &Build) -> Result<BTreeSet<BinaryId>> {
        listing::binary_ids(&self.list_with(build, &[], &["--list-type=binaries-only"])?)
    }

    /// Builds the [programs] that a build of only some targets would leave out of date. Returns
    /// false if they do not compile.
    pub fn build_programs(&self, build: &Build) -> Result<bool> {
        let Some(arguments) = programs::cargo_arguments(&self.config.workspace, build) else {
            return Ok(true);
        };
        let status = process::status(self.command(build, &arguments).stdout(std::io::stderr()))?;
        Ok(status.success())
    }

    /// Makes the next build compile `packages` again.
    pub fn clean(&self, build: &Build, packages: &BTreeSet<&str>) -> Result<()> {
        let mut command = self
            .cargo
            .command(["clean", "--quiet", "--profile", build.profile()]);
        // This is the only one of our flags that `cargo clean` does not have.
        command.args(
            self.cargo_flags
                .iter()
                .filter(|flag| *flag != "--ignore-rust-version"),
        );
        command.envs(&build.env);
        command.args(packages.iter().map(|name| format!("--package={name}")));
        if !process::status(&mut command)?.success() {
            return Err(Error::new(
                ErrorKind::Tool,
                "`cargo clean` failed; its own message is above",
            ));
        }
        Ok(())
    }

    /// Every test of `build`, as nextest's JSON. With `target_flags`, only those targets are built.
    pub fn list(&self, build: &Build, target_flags: &[String]) -> Result<String> {
        self.list_with(build, target_flags, &[])
    }

    /// The tests that plain nextest selects through `profile` with the committed config. `None` if
    /// nextest fails.
    pub fn list_committed_profile(
        &self,
        tier: &Tier,
        profile: &str,
        target_flags: &[String],
    ) -> Result<Option<BTreeSet<TestId>>> {
        let mut command = self.list_command(&tier.build);
        command
            .args(tier.nextest_arguments(profile, target_flags))
            .args(SILENCE_CARGO);
        let Some(json) = process::stdout(&mut command)? else {
            return Ok(None);
        };
        Ok(Some(
            RawListing::parse_nextest_output(&json)?
                .matching()
                .collect(),
        ))
    }

    /// Runs what `request` asks for, with the config in `config_file`. All of nextest's output goes
    /// to stderr. Returns true if nextest exits with success.
    pub fn run(&self, request: &RunRequest, config_file: &Path) -> Result<bool> {
        let tier = &request.tier;
        let mut command = self.command(&tier.build, &["nextest", "run"]);
        command.args(tier.nextest_arguments(&tier.profile, &request.target_flags()));
        command.arg("--config-file").arg(config_file);
        command.args(self.quiet_flags(&tier.build));
        command.args(request.run_arguments());
        let status = process::status(command.stdout(std::io::stderr()))?;
        process::check_interrupt()?;
        Ok(status.success())
    }

    fn list_with(
        &self,
        build: &Build,
        target_flags: &[String],
        extra_flags: &[&str],
    ) -> Result<String> {
        let mut flags = skip_unlisted_flags(&self.config.definitions.settings);
        flags.extend(extra_flags.iter().map(ToString::to_string));
        let output = self.try_to_list(build, target_flags, &flags, Stdio::inherit())?;
        if !output.status.success() {
            return Err(listing_error(output.status.code()));
        }
        self.last_build.replace(Some(build.clone()));
        String::from_utf8(output.stdout).context("cannot read nextest's listing")
    }

    /// Those of the binaries `ids` in which nextest lists some test, or `None` if it cannot list
    /// them all. The build must have succeeded, since nothing is printed.
    pub fn binaries_with_tests(
        &self,
        build: &Build,
        ids: &[&BinaryId],
    ) -> Result<Option<BTreeSet<BinaryId>>> {
        let filter = Expr::or(ids.iter().map(|id| filterset::binary(id)));
        let flags = ["-E".to_owned(), filterset::to_line(&filter)];
        let output = self.try_to_list(build, &[], &flags, Stdio::null())?;
        if !output.status.success() {
            return Ok(None);
        }
        let json = String::from_utf8(output.stdout).context("cannot read nextest's listing")?;
        let listing = RawListing::parse_nextest_output(&json)?;
        Ok(Some(listing.binaries().map(|(id, _)| id.clone()).collect()))
    }

    fn try_to_list(
        &self,
        build: &Build,
        target_flags: &[String],
        extra_flags: &[String],
        stderr: Stdio,
    ) -> Result<Output> {
        let folder = self.cargo.paths().temp_folder();
        let mut config = self.config.nextest.list_wrappers_only();
        // Older versions of nextest create this folder even to list, and the checkout may be
        // read-only.
        config.store_dir = Some(folder.to_string());
        let config_file = temp::file_with_text(&folder, "list.toml", &config_text(&config))?;

        let mut command = self.list_command(build);
        command.args(["--workspace", "--profile=default"]);
        command.args(["--ignore-default-filter", "--run-ignored=all"]);
        command.arg("--config-file").arg(&config_file);
        command
            .args(build.nextest_flags(target_flags))
            .args(extra_flags);
        command.args(self.quiet_flags(build));

        // nextest resolves all dependencies only to evaluate filters, and ours need none. Our
        // metadata spares it that, at the price of a warning about each package that it lacks.
        let metadata_file =
            temp::file_with_text(&folder, "metadata.json", &self.cargo.members_json)?;
        let has_users_filters = !config.profiles.is_empty();
        if !has_users_filters && !self.may_build_elsewhere(build) {
            command
                .arg("--cargo-metadata")
                .arg(&metadata_file)
                .env("NEXTEST_LOG", "error");
        }
        process::output(command.stderr(stderr))
    }

    /// True if the binaries may not be in the target folder that our metadata names.
    fn may_build_elsewhere(&self, build: &Build) -> bool {
        self.cold_target_folder.is_some()
            || build.env.keys().any(|name| name.starts_with("CARGO_"))
            || self.cargo_flags.len() > self.cargo.launcher.flags.len()
    }

    fn quiet_flags(&self, build: &Build) -> &'static [&'static str] {
        if self.last_build.borrow().as_ref() == Some(build) {
            &SILENCE_CARGO
        } else {
            &[]
        }
    }

    fn list_command(&self, build: &Build) -> Command {
        let mut command = self.command(build, &["nextest", "list", "--message-format=json"]);
        // nextest spawns each binary through a copy of itself, to guard against a stop signal in
        // the middle of a run. That doubles the cost of a listing.
        command
            .env("NEXTEST_DOUBLE_SPAWN", "0")
            .env("NEXTEST_LOG", "warn");
        command
    }
}

fn listing_error(exit_code: Option<i32>) -> Error {
    if exit_code == Some(NextestExitCode::TEST_LIST_CREATION_FAILED) {
        Error::new(
            ErrorKind::Tool,
            "nextest could not list the tests; the cause is above",
        )
        .help(
            "if a binary has a harness that nextest cannot list, name it under `unlisted` in \
             `[settings]`; `doctor` finds all such binaries",
        )
    } else {
        Error::new(
            ErrorKind::Tool,
            "the tests could not be built or listed; the cause is above",
        )
    }
}
