//! Hands a run over to nextest, and holds what ran against the ledger.

use std::{
    collections::HashSet,
    process::{Command, Stdio},
};

use nextest_metadata::NextestExitCode;
use tiers_core::{id::TestId, inventory::Inventory};

use super::{NO_TESTS, scope::RunScope};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::junit::{Case, Run},
    output,
    session::{failures::Failures, project::Project, stale_build},
    sys::process,
    tools::nextest::{Nextest, RunConfig},
};

pub struct Launch<'a> {
    pub project: &'a Project,
    pub nextest: &'a Nextest<'a>,
    pub inventory: &'a Inventory<'a>,
    pub scope: &'a RunScope<'a>,
    pub coverage: bool,
    /// True if stdout is for our own result, and so not for the children's.
    pub wants_json: bool,
}

pub struct Ran {
    pub exit: u8,
    pub cases: Vec<Case>,
    /// The tests that the ledger expects, and that a run without a failure did not have.
    pub missing: Vec<TestId>,
}

impl Ran {
    pub fn nothing(exit: u8) -> Self {
        Self {
            exit,
            cases: Vec::new(),
            missing: Vec::new(),
        }
    }
}

impl Launch<'_> {
    pub fn run(
        &self,
        config: &RunConfig,
        targets: &[String],
        failures: &mut Failures,
    ) -> Result<Ran> {
        let ran = self.run_once(config, targets, failures)?;
        let build = &self.scope.request.tier.build;
        // cargo-llvm-cov builds in a folder of its own, and cleans that by itself.
        if !self.coverage
            && stale_build::discard(&self.project.config, self.nextest, build, &ran.missing)?
        {
            return self.run_once(config, targets, failures);
        }
        Ok(ran)
    }

    fn run_once(
        &self,
        config: &RunConfig,
        targets: &[String],
        failures: &mut Failures,
    ) -> Result<Ran> {
        let request = self.scope.request;
        if !targets.is_empty()
            && !self.coverage
            && !self.nextest.build_programs(&request.tier.build)?
        {
            return Ok(Ran::nothing(NextestExitCode::BUILD_FAILED as u8));
        }
        let file = config.write(&self.project.paths)?;
        let mut command = self.nextest_command()?;
        command.args(
            request
                .tier
                .nextest_arguments(&request.tier.profile, targets),
        );
        command.arg("--config-file").arg(&file);
        if !request.flags.has("--no-tests") {
            command.arg(if self.scope.may_be_empty {
                "--no-tests=pass"
            } else {
                "--no-tests=fail"
            });
        }
        let report = config.report_path();
        failures.note_report(report.as_std_path());
        let exit = self.finish(command.args(request.run_arguments()))?;

        // A build that fails leaves the earlier report as it was.
        if !failures.note_report(report.as_std_path()) {
            return Ok(Ran::nothing(exit));
        }
        let run = match Run::read(report.as_std_path(), self.inventory) {
            Ok(run) => run,
            Err(error) => {
                output::print_error(&error, false);
                return Ok(Ran::nothing(exit));
            }
        };
        failures.take_in_own_run(request, &run);
        failures.save(&self.project.paths)?;
        // After a stress run, nextest's exit code speaks only of the last round.
        let has_failure = run.cases.iter().any(|case| case.failure.is_some());
        let exit = if exit == output::CLEAN && has_failure {
            NextestExitCode::TEST_RUN_FAILED as u8
        } else {
            exit
        };
        let is_complete = [output::CLEAN, NO_TESTS].contains(&exit);
        let missing = if is_complete {
            self.missing_from(&run)
        } else {
            Vec::new()
        };
        Ok(Ran {
            exit,
            cases: run.cases,
            missing,
        })
    }

    fn missing_from(&self, run: &Run) -> Vec<TestId> {
        let ran: HashSet<&TestId> = run.cases.iter().map(|case| &case.id).collect();
        let expected = self
            .scope
            .expected
            .ones()
            .map(|test| self.inventory.id(test));
        expected.filter(|id| !ran.contains(id)).cloned().collect()
    }

    fn nextest_command(&self) -> Result<Command> {
        if !self.coverage {
            return Ok(self.nextest.command(&["nextest", "run"]));
        }
        let mut version = self.project.cargo.command(["llvm-cov", "--version"]);
        match process::stdout(version.stderr(Stdio::null()))? {
            Some(_) => Ok(self.nextest.command(&["llvm-cov", "nextest"])),
            None => Err(
                Error::new(ErrorKind::Tool, "cargo-llvm-cov is not installed")
                    .help("install it with `cargo install --locked cargo-llvm-cov`"),
            ),
        }
    }

    /// Runs `command` to its end, and gives its exit code.
    pub fn finish(&self, command: &mut Command) -> Result<u8> {
        if self.wants_json {
            command.stdout(std::io::stderr());
        }
        let code = process::status(command)?.code();
        Ok(code
            .and_then(|code| code.try_into().ok())
            .unwrap_or(output::FAILED))
    }
}
