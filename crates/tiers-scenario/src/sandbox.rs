//! A scratch workspace, and a shell in it that knows nothing of the user's settings.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{
    Error, Scenario,
    parse::{FileStep, RunStep, Step, WriteMode},
};

/// Variables whose names start with one of these are removed. They come from the outer build or CI
/// job, and would change what a fixture does.
const OUTER_VARIABLE_PREFIXES: [&str; 12] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_",
    "CARGO_LLVM_COV",
    "__CARGO_LLVM_COV",
    "RUSTC_WRAPPER",
    "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS",
    "GIT_",
    "GITHUB_",
    "NEXTEST",
    "MCP_",
    "JUST_",
];

/// These keep builds small, and make the tools behave the same for every user.
const FIXED_VARIABLES: [(&str, &str); 12] = [
    ("NO_COLOR", "1"),
    ("CARGO_TERM_COLOR", "never"),
    ("CARGO_INCREMENTAL", "0"),
    ("CARGO_PROFILE_DEV_DEBUG", "0"),
    ("RUST_BACKTRACE", "0"),
    ("NEXTEST_USER_CONFIG_FILE", "none"),
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_AUTHOR_NAME", "scenario"),
    ("GIT_COMMITTER_NAME", "scenario"),
    ("GIT_AUTHOR_EMAIL", "scenario@example.invalid"),
    ("GIT_COMMITTER_EMAIL", "scenario@example.invalid"),
];

/// A temporary folder to run commands in. It is removed when this is dropped.
pub struct Sandbox {
    folder: TempDir,
    /// The folder that holds the `cargo-tiers` under test.
    program_folder: PathBuf,
}

/// The outcome of a shell script.
pub struct ShellOutput {
    /// Its exit code, or `None` if a signal ended it.
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// An empty sandbox, in which `cargo tiers` runs the program at `cargo_tiers`.
    pub fn new(cargo_tiers: &Path) -> Result<Self, Error> {
        // With this prefix, every scenario tries a space and an accent in the path.
        let folder = tempfile::Builder::new()
            .prefix("tiers scénario ")
            .tempdir()?;
        Ok(Self {
            folder,
            program_folder: cargo_tiers.parent().unwrap_or(cargo_tiers).to_owned(),
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves the folder on disk, and returns its path.
    pub fn keep(self) -> PathBuf {
        self.folder.keep()
    }

    /// A command that runs `program` in the sandbox's folder and environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        tiers::scrub_environment(&mut command);
        for (name, _) in env::vars_os() {
            if is_outer_variable(&name) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.path())
            .envs(FIXED_VARIABLES)
            .env("PATH", self.search_path());
        command
    }

    /// Our own `PATH`, behind the program under test and the tools that the xtask installs.
    fn search_path(&self) -> OsString {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let mut folders = vec![
            self.program_folder.clone(),
            crate::repository().join("target/tools/bin"),
        ];
        folders.extend(env::split_paths(&inherited));
        env::join_paths(folders).unwrap_or(inherited)
    }

    /// Runs `script` with `sh`. It is no error if the script fails.
    pub fn shell(&self, script: &str) -> Result<ShellOutput, Error> {
        let output = self
            .command("sh")
            .args(["-c", script])
            .stdin(Stdio::null())
            .output()?;
        Ok(ShellOutput {
            exit: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }

    /// Runs a script that must succeed, and returns its stdout.
    pub fn ok(&self, script: &str) -> Result<String, Error> {
        let ran = self.run_and_check(&RunStep::new(script))?;
        Ok(ran.stdout)
    }

    /// Writes a file at `path` within the sandbox, and makes the folders that it needs.
    pub fn write(&self, path: &str, text: &str) -> Result<(), Error> {
        let path = self.path().join(path);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        Ok(fs::write(path, text)?)
    }

    /// Carries out the steps of `scenario`, and stops at the first that fails.
    pub fn run(&self, scenario: &Scenario) -> Result<(), Error> {
        for step in &scenario.steps {
            match step {
                Step::File(file) => self.write_file(file)?,
                Step::Run(run) => {
                    self.run_and_check(run)?;
                }
            }
        }
        Ok(())
    }

    /// Writes the files that come before the scenario's first command.
    pub fn prepare(&self, scenario: &Scenario) -> Result<(), Error> {
        for step in &scenario.steps {
            match step {
                Step::File(file) => self.write_file(file)?,
                Step::Run(_) => break,
            }
        }
        Ok(())
    }

    fn write_file(&self, file: &FileStep) -> Result<(), Error> {
        let mut text = match file.mode {
            WriteMode::Replace => String::new(),
            WriteMode::Append => fs::read_to_string(self.path().join(&file.path))?,
        };
        // In a TOML string, the backslashes of a Windows path would be escapes.
        let repository = crate::repository().display().to_string().replace('\\', "/");
        text += &file.text.replace("{{repository}}", &repository);
        self.write(&file.path, &text)
    }

    fn run_and_check(&self, step: &RunStep) -> Result<ShellOutput, Error> {
        let ran = self.shell(&step.command)?;
        let unmet = unmet_expectations(step, &ran);
        if unmet.is_empty() {
            return Ok(ran);
        }
        Err(Error::Failed(format!(
            "$ {}\n{}\n--- stdout\n{}--- stderr\n{}",
            step.command,
            unmet.join("\n"),
            ran.stdout,
            ran.stderr
        )))
    }
}

impl ShellOutput {
    fn has_printed(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

fn is_outer_variable(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    OUTER_VARIABLE_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// A message for each way in which `ran` is not what `step` expects.
fn unmet_expectations(step: &RunStep, ran: &ShellOutput) -> Vec<String> {
    let mut unmet = Vec::new();
    if ran.exit != Some(step.exit) {
        unmet.push(format!("expected exit {}, got {:?}", step.exit, ran.exit));
    }
    for text in &step.present {
        if !ran.has_printed(text) {
            unmet.push(format!("expected to see: {text}"));
        }
    }
    for text in &step.absent {
        if ran.has_printed(text) {
            unmet.push(format!("expected not to see: {text}"));
        }
    }
    if let Some(stdout) = &step.stdout
        && *stdout != ran.stdout
    {
        unmet.push(format!("expected exactly:\n{stdout}"));
    }
    unmet
}
