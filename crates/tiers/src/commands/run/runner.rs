//! Starts nextest, reads its report, and finds the tests that the ledger expects and that did not
//! run.

use std::{
    collections::HashSet,
    path::Path,
    process::{Command, Stdio},
};

use nextest_metadata::NextestExitCode;
use tiers_core::{id::TestId, inventory::Inventory};

use super::{NO_TESTS, scope::RunScope};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::junit::{Case, JunitReport},
    output,
    session::{failures::Failures, project::Project, stale_build},
    sys::process,
    tools::nextest::{Nextest, RunConfig},
};

/// Starts the child processes of one `run`.
pub struct Runner<'a> {
    pub project: &'a Project,
    pub nextest: &'a Nextest<'a>,
    /// The tests that the ledger has recorded.
    pub inventory: &'a Inventory<'a>,
    pub scope: &'a RunScope<'a>,
    /// True if nextest is to run under cargo-llvm-cov.
    pub coverage: bool,
    /// True if stdout is reserved for our JSON result. The children's stdout then goes to stderr.
    pub keeps_stdout_clean: bool,
}

/// What came of running the tests.
pub struct TestResults {
    /// The exit code for the command.
    pub exit: u8,
    /// The tests that ran, from nextest's report.
    pub cases: Vec<Case>,
    /// The tests that the ledger expects and that did not run. It is empty after a failure, since
    /// nextest may then have stopped early.
    pub missing: Vec<TestId>,
}

impl TestResults {
    /// The results when there is no report to read.
    pub fn empty(exit: u8) -> Self {
        Self {
            exit,
            cases: Vec::new(),
            missing: Vec::new(),
        }
    }
}

impl Runner<'_> {
    /// Runs the tests, and runs them once more if some were missing from a stale binary.
    ///
    /// `target_flags` are cargo's flags for the targets to build. Without any, all are built.
    pub fn run(
        &self,
        config: &RunConfig,
        target_flags: &[String],
        failures: &mut Failures,
    ) -> Result<TestResults> {
        let results = self.run_once(config, target_flags, failures)?;
        // cargo-llvm-cov builds in a folder of its own, and cleans that by itself.
        if self.coverage {
            return Ok(results);
        }

        let build = &self.scope.request.tier.build;
        let was_stale = stale_build::clean_stale_packages(
            &self.project.config,
            self.nextest,
            build,
            &results.missing,
        )?;
        if was_stale {
            return self.run_once(config, target_flags, failures);
        }
        Ok(results)
    }

    fn run_once(
        &self,
        config: &RunConfig,
        target_flags: &[String],
        failures: &mut Failures,
    ) -> Result<TestResults> {
        let request = self.scope.request;
        // A build of only some targets would leave the programs that tests start out of date.
        let must_build_programs = !target_flags.is_empty() && !self.coverage;
        if must_build_programs && !self.nextest.build_programs(&request.tier.build)? {
            return Ok(TestResults::empty(NextestExitCode::BUILD_FAILED as u8));
        }

        // This temporary file is deleted when it is dropped, so it must outlive the command.
        let config_file = config.write(&self.project.paths)?;
        let mut command = self.nextest_command(&config_file, target_flags)?;

        // A build that fails leaves the earlier report as it was. So the report is noted before
        // nextest starts, and is read only if it has changed afterwards.
        let report_path = config.report_path();
        failures.mark_report_read(report_path.as_std_path());
        let exit = self.run_to_end(&mut command)?;
        let has_new_report = failures.mark_report_read(report_path.as_std_path());
        if !has_new_report {
            return Ok(TestResults::empty(exit));
        }

        let report = match JunitReport::read(report_path.as_std_path(), self.inventory) {
            Ok(report) => report,
            Err(error) => {
                output::print_error(&error, false);
                return Ok(TestResults::empty(exit));
            }
        };
        failures.add_finished_run(request, &report);
        failures.save(&self.project.paths)?;
        Ok(self.results_from(report, exit))
    }

    fn nextest_command(&self, config_file: &Path, target_flags: &[String]) -> Result<Command> {
        let request = self.scope.request;
        let tier = &request.tier;
        let mut command = if self.coverage {
            self.require_llvm_cov()?;
            self.nextest.command(&tier.build, &["llvm-cov", "nextest"])
        } else {
            self.nextest.command(&tier.build, &["nextest", "run"])
        };
        command.args(tier.nextest_arguments(&tier.profile, target_flags));
        command.arg("--config-file").arg(config_file);
        if !request.flags.has("--no-tests") {
            command.arg(if self.scope.may_be_empty {
                "--no-tests=pass"
            } else {
                "--no-tests=fail"
            });
        }
        command.args(request.run_arguments());
        Ok(command)
    }

    fn require_llvm_cov(&self) -> Result<()> {
        let mut command = self.project.cargo.command(["llvm-cov", "--version"]);
        let version = process::stdout(command.stderr(Stdio::null()))?;
        if version.is_none() {
            return Err(
                Error::new(ErrorKind::Tool, "cargo-llvm-cov is not installed")
                    .help("install it with `cargo install --locked cargo-llvm-cov`"),
            );
        }
        Ok(())
    }

    fn results_from(&self, report: JunitReport, nextest_exit: u8) -> TestResults {
        // After a stress run, nextest's exit code covers only the last round.
        let has_failure = report.cases.iter().any(|case| case.failure.is_some());
        let exit = if nextest_exit == output::CLEAN && has_failure {
            NextestExitCode::TEST_RUN_FAILED as u8
        } else {
            nextest_exit
        };

        let missing = if exit == output::CLEAN || exit == NO_TESTS {
            self.missing_from(&report)
        } else {
            Vec::new()
        };
        TestResults {
            exit,
            cases: report.cases,
            missing,
        }
    }

    fn missing_from(&self, report: &JunitReport) -> Vec<TestId> {
        let ran: HashSet<&TestId> = report.cases.iter().map(|case| &case.id).collect();
        self.scope
            .expected
            .ones()
            .map(|test| self.inventory.id(test))
            .filter(|id| !ran.contains(id))
            .cloned()
            .collect()
    }

    /// Runs `command` and returns its exit code. If it has none that fits in a byte, as after a
    /// signal, that is [`output::FAILED`].
    pub fn run_to_end(&self, command: &mut Command) -> Result<u8> {
        if self.keeps_stdout_clean {
            command.stdout(std::io::stderr());
        }
        let code = process::status(command)?.code();
        Ok(code
            .and_then(|code| code.try_into().ok())
            .unwrap_or(output::FAILED))
    }
}
