//! Everything that talks to nextest or reads what it writes.

pub mod run_config;
mod version;

use std::{cell::RefCell, collections::BTreeSet, ffi::OsStr, process::Command};

use nextest_metadata::NextestExitCode;
use tiers_core::{
    config::Tier,
    filterset,
    id::TestId,
    inventory::Inventory,
    plan::{programs, request::RunRequest},
    render::toml,
    util::expr::Expr,
    workspace::Build,
};
pub use version::Version;

use crate::{
    error::{Context, Error, ErrorKind, Result},
    formats::{junit, listing::RawListing},
    session::{failures::Failures, project::Project},
    sys::{process, temp::Scratch},
    tools::nextest::run_config::RunConfig,
};

/// Given twice, this silences cargo, which would replay its warnings at every call.
const ALREADY_BUILT: [&str; 2] = ["--cargo-quiet"; 2];

pub struct Nextest<'a> {
    project: &'a Project,
    pub version: Version,
    /// Stands in for the target folder, for a cold build.
    cold_folder: Option<Scratch>,
    /// The user's flags for every command that builds, such as `--target`.
    cargo_flags: Vec<String>,
    /// The build that has just succeeded.
    built: RefCell<Option<Build>>,
}

impl<'a> Nextest<'a> {
    pub fn find(project: &'a Project) -> Result<Self> {
        let version = project
            .nextest_version
            .map_or_else(|| Version::installed(&project.cargo), Ok)?;
        let cargo_flags = project
            .cargo
            .flags
            .iter()
            .map(|flag| (*flag).to_owned())
            .collect();
        Ok(Self {
            project,
            version,
            cold_folder: None,
            cargo_flags,
            built: RefCell::default(),
        })
    }

    /// A nextest that builds as `request` asks.
    pub fn for_request(project: &'a Project, request: &RunRequest) -> Result<Self> {
        let mut nextest = Self::find(project)?;
        nextest.cargo_flags.retain(|flag| !request.flags.has(flag));
        nextest.cargo_flags.extend(request.cargo_flags());
        Ok(nextest)
    }

    /// From here on, build in an empty scratch folder. The user's own stays as it is.
    /// The caller holds the lock, so a folder of this name can only be a killed run's, and is
    /// swept.
    pub fn go_cold(&mut self, build: &str) {
        self.cold_folder = Some(Scratch::claim(
            self.project.scratch_folder().join(format!("cold-{build}")),
        ));
    }

    /// `cargo nextest VERB`, or another cargo command that must build in the same way.
    pub fn command(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.project.cargo.command(words);
        command.args(&self.cargo_flags);
        if let Some(folder) = &self.cold_folder {
            command
                .env("CARGO_TARGET_DIR", &folder.0)
                .env("CARGO_BUILD_BUILD_DIR", &folder.0);
        }
        command
    }

    /// Builds the test binaries and lists nothing.
    pub fn build(&self, build: &Build) -> Result<()> {
        self.list_with(build, &[], &["--list-type=binaries-only"])
            .map(drop)
    }

    /// Brings up to date the programs that a build of only some targets would leave stale.
    /// False if they do not compile.
    pub fn build_programs(&self, build: &Build) -> Result<bool> {
        let Some(arguments) = programs::cargo_arguments(&self.project.workspace, build) else {
            return Ok(true);
        };
        Ok(process::status(self.command(&arguments).stdout(std::io::stderr()))?.success())
    }

    /// Makes the next build compile `packages` again.
    pub fn clean(&self, build: &Build, packages: &BTreeSet<&str>) -> Result<()> {
        let mut command =
            self.project
                .cargo
                .command(["clean", "--quiet", "--profile", build.profile()]);
        // The one flag of ours that `cargo clean` lacks.
        command.args(
            self.cargo_flags
                .iter()
                .filter(|flag| *flag != "--ignore-rust-version"),
        );
        command.args(packages.iter().map(|name| format!("--package={name}")));
        if process::status(&mut command)?.success() {
            Ok(())
        } else {
            Err(Error::new(
                ErrorKind::Tool,
                "`cargo clean` failed; its own message is above",
            ))
        }
    }

    /// Every test of `build`, or of the `targets` in it, as nextest's JSON.
    pub fn list(&self, build: &Build, targets: &[String]) -> Result<String> {
        self.list_with(build, targets, &[])
    }

    fn list_with(&self, build: &Build, targets: &[String], extra: &[&str]) -> Result<String> {
        let folder = self.project.scratch_folder();
        let mut settings = self.project.nextest.list_wrappers_only();
        let has_wrappers = !settings.profiles.is_empty();
        // Older versions of nextest make this folder even to list, and the checkout may be read-only.
        settings.store_dir = Some(folder.to_string_lossy().into_owned());
        let config = Scratch::with_text(&folder, "list.toml", &toml::config_text(&settings))?;
        let mut command = self.json_listing();
        command.args([
            "--workspace",
            "--profile=default",
            "--ignore-default-filter",
            "--run-ignored=all",
            "--config-file",
        ]);
        command
            .arg(&config.0)
            .args(build.nextest_flags(targets))
            .args(extra)
            .args(self.quiet_flags(build));
        // nextest resolves all dependencies only to evaluate filters, and ours need none.
        // Our metadata spares it that, at the price of a warning about each package that it lacks.
        let metadata = Scratch::with_text(&folder, "metadata.json", &self.project.metadata_json)?;
        let builds_elsewhere =
            self.cold_folder.is_some() || self.cargo_flags.len() > self.project.cargo.flags.len();
        if !has_wrappers && !builds_elsewhere {
            command
                .arg("--cargo-metadata")
                .arg(&metadata.0)
                .env("NEXTEST_LOG", "error");
        }
        command.args(unlisted_flags(self.project));
        let output = process::output(&mut command)?;
        let json = match output.status.code() {
            Some(0) => String::from_utf8(output.stdout).context("cannot read nextest's listing")?,
            Some(NextestExitCode::TEST_LIST_CREATION_FAILED) => {
                let help = "if a binary has a harness that nextest cannot list, name it under \
                    `unlisted` in `[settings]`, or with `init --unlisted`";
                return Err(Error::new(
                    ErrorKind::UnlistableHarness,
                    "nextest could not list the tests; the cause is above",
                )
                .help(help));
            }
            _ => {
                return Err(Error::new(
                    ErrorKind::Tool,
                    "the tests could not be built or listed; the cause is above",
                ));
            }
        };
        self.built.replace(Some(build.clone()));
        Ok(json)
    }

    fn quiet_flags(&self, build: &Build) -> &'static [&'static str] {
        if self.built.borrow().as_ref() == Some(build) {
            &ALREADY_BUILT
        } else {
            &[]
        }
    }

    /// The tests that plain nextest selects through `profile` with the committed config; `None` if
    /// it refuses.
    pub fn selected_as_committed(
        &self,
        tier: &Tier,
        profile: &str,
        targets: &[String],
    ) -> Result<Option<BTreeSet<TestId>>> {
        let mut command = self.json_listing();
        command
            .args(tier.nextest_arguments(profile, targets))
            .args(ALREADY_BUILT);
        let listing = process::stdout(&mut command)?;
        listing
            .map(|json| Ok(RawListing::of_nextest(&json)?.matching().collect()))
            .transpose()
    }

    /// Runs what `request` asks for, past any failure, and reads the report that this very run
    /// wrote. The flag says whether nextest was content.
    pub fn run_reported(
        &self,
        request: &RunRequest,
        mut config: RunConfig,
        inventory: &Inventory<'_>,
    ) -> Result<(bool, junit::Run)> {
        let tier = &request.tier;
        let targets = request.target_flags();
        if !targets.is_empty() && !self.build_programs(&tier.build)? {
            return Err(Error::new(
                ErrorKind::Tool,
                "the programs could not be built; the cause is above",
            ));
        }
        let report = Scratch::reserve(&self.project.scratch_folder(), "junit.xml")?;
        config.report_every_test_to(&report.0.to_string_lossy());
        let file = config.write(self.project)?;
        let mut command = self.command(&["nextest", "run"]);
        command
            .args(tier.nextest_arguments(&tier.profile, &targets))
            .arg("--config-file")
            .arg(&file.0)
            .args(self.quiet_flags(&tier.build))
            .args(request.run_arguments());
        let status = process::status(command.stdout(std::io::stderr()))?;
        process::check_interrupt()?;
        if !report.0.exists() {
            return Err(Error::new(
                ErrorKind::Tool,
                format!(
                    "nextest did not run tier `{}`; its own message is above",
                    tier.name
                ),
            ));
        }
        let run = junit::Run::read(&report.0, inventory)?;
        let mut failures = Failures::load(self.project, inventory);
        failures.take_in_own_run(request, &run);
        failures.save(self.project)?;
        Ok((status.success(), run))
    }

    fn json_listing(&self) -> Command {
        let mut command = self.command(&["nextest", "list", "--message-format=json"]);
        // The second spawn guards against a stop signal in mid-run, and doubles a listing's cost.
        command
            .env("NEXTEST_DOUBLE_SPAWN", "0")
            .env("NEXTEST_LOG", "warn");
        command
    }
}

/// nextest's flags that keep it from listing the binaries that it cannot.
pub fn unlisted_flags(project: &Project) -> Vec<String> {
    let unlisted = &project.definitions.settings.unlisted;
    let filter = filterset::to_line(&!Expr::or(unlisted.iter().map(|id| filterset::binary(id))));
    if unlisted.is_empty() {
        Vec::new()
    } else {
        vec!["-E".to_owned(), filter]
    }
}
