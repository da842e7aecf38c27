//! A scratch workspace, and a shell in it that knows nothing of the user's settings.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{
    Error, Scenario,
    parse::{Expected, Step},
};

/// Variables of the outer build or CI job that would change what a fixture does.
const OUTER: [&str; 12] = [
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
const SETTINGS: [(&str, &str); 12] = [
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

pub struct Sandbox {
    folder: TempDir,
    /// The folder that holds the `cargo-tiers` under test.
    programs: PathBuf,
}

pub struct Ran {
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(cargo_tiers: &Path) -> Result<Self, Error> {
        // Every scenario thereby tries a space and an accent in the path.
        let folder = tempfile::Builder::new()
            .prefix("tiers scénario ")
            .tempdir()?;
        Ok(Self {
            folder,
            programs: cargo_tiers.parent().unwrap_or(cargo_tiers).to_owned(),
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn keep(self) -> PathBuf {
        self.folder.keep()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        tiers::scrub_environment(&mut command);
        for (name, _) in env::vars_os().filter(|(name, _)| {
            OUTER
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
        }) {
            command.env_remove(name);
        }
        let inherited = env::var_os("PATH").unwrap_or_default();
        let first = [
            self.programs.clone(),
            crate::repository().join("target/tools/bin"),
        ];
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&inherited)))
            .unwrap_or(inherited.clone());
        command
            .current_dir(self.path())
            .envs(SETTINGS)
            .env("PATH", path);
        command
    }

    pub fn shell(&self, script: &str) -> Result<Ran, Error> {
        let output = self
            .command("sh")
            .args(["-c", script])
            .stdin(Stdio::null())
            .output()?;
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Ran {
            exit: output.status.code(),
            stdout,
            stderr,
        })
    }

    /// The stdout of a script that must succeed.
    pub fn ok(&self, script: &str) -> Result<String, Error> {
        self.check(&Expected {
            command: script.to_owned(),
            ..Expected::default()
        })
        .map(|ran| ran.stdout)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<(), Error> {
        let path = self.path().join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(path, text)?)
    }

    pub fn run(&self, scenario: &Scenario) -> Result<(), Error> {
        scenario.steps.iter().try_for_each(|step| self.step(step))
    }

    /// Writes the files that come before the scenario's first command.
    pub fn prepare(&self, scenario: &Scenario) -> Result<(), Error> {
        scenario
            .steps
            .iter()
            .take_while(|step| matches!(step, Step::File { .. }))
            .try_for_each(|step| self.step(step))
    }

    fn step(&self, step: &Step) -> Result<(), Error> {
        match step {
            Step::Run(expected) => self.check(expected).map(drop),
            Step::File { path, text, append } => {
                let before = if *append {
                    fs::read_to_string(self.path().join(path))?
                } else {
                    String::new()
                };
                self.write(
                    path,
                    &(before
                        + &text.replace(
                            "{{repository}}",
                            &crate::repository().display().to_string().replace('\\', "/"),
                        )),
                )
            }
        }
    }

    fn check(&self, expected: &Expected) -> Result<Ran, Error> {
        let ran = self.shell(&expected.command)?;
        let printed = |text: &&String| ran.stdout.contains(*text) || ran.stderr.contains(*text);
        let mut faults = Vec::from_iter(
            (ran.exit != Some(expected.exit))
                .then(|| format!("expected exit {}, got {:?}", expected.exit, ran.exit)),
        );
        faults.extend(
            expected
                .present
                .iter()
                .filter(|text| !printed(text))
                .map(|text| format!("expected to see: {text}")),
        );
        faults.extend(
            expected
                .absent
                .iter()
                .filter(printed)
                .map(|text| format!("expected not to see: {text}")),
        );
        faults.extend(
            expected
                .stdout
                .iter()
                .filter(|whole| **whole != ran.stdout)
                .map(|whole| format!("expected exactly:\n{whole}")),
        );
        if faults.is_empty() {
            return Ok(ran);
        }
        Err(Error::Failed(format!(
            "$ {}\n{}\n--- stdout\n{}--- stderr\n{}",
            expected.command,
            faults.join("\n"),
            ran.stdout,
            ran.stderr
        )))
    }
}
