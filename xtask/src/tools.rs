//! The programs that this repository needs, and how commands find them.
//!
//! A program on the user's `PATH` is used as it is. One that is missing is installed under
//! `target/tools`.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use serde_json::{Deserializer, Value};
use tiers_scenario::repository;

use crate::Result;

/// A program that `cargo install` can install.
struct Tool {
    /// The name of both the program and its package.
    name: &'static str,
    /// The version that is installed if the program is missing.
    version: &'static str,
}

const NEXTEST: Tool = Tool {
    name: "cargo-nextest",
    version: "0.9.143",
};
const JUST: Tool = Tool {
    name: "just",
    version: "1.59.0",
};

impl Tool {
    fn is_in(&self, folder: &Path) -> bool {
        let file_name = format!("{}{}", self.name, env::consts::EXE_SUFFIX);
        folder.join(file_name).is_file()
    }

    fn is_on_path(&self) -> bool {
        folders_on_path().iter().any(|folder| self.is_in(folder))
    }

    fn install_if_missing(&self) -> Result {
        if self.is_on_path() || self.is_in(&installed_programs()) {
            return Ok(());
        }
        let mut cargo = command("cargo");
        cargo.args(["install", "--locked"]);
        // Unoptimized, it builds several times faster, and is quick enough for these tests.
        cargo.args(["--debug", "--config=profile.dev.debug=false"]);
        cargo.args([self.name, "--version", self.version]);
        cargo.arg("--root").arg(install_root());
        run_to_success(&mut cargo)
    }
}

fn install_root() -> PathBuf {
    repository().join("target/tools")
}

/// The folder with the programs that we have installed.
fn installed_programs() -> PathBuf {
    install_root().join("bin")
}

fn folders_on_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// A command that runs at the repository's root, and finds the programs that we have installed.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    tiers::scrub_environment(&mut command).current_dir(repository());

    let mut folders = folders_on_path();
    folders.push(installed_programs());
    if let Ok(path) = env::join_paths(folders) {
        command.env("PATH", path);
    }
    command
}

fn run_to_success(command: &mut Command) -> Result {
    if command.status()?.success() {
        return Ok(());
    }
    let arguments: Vec<_> = command.get_args().map(OsStr::to_string_lossy).collect();
    Err(format!("`{}` failed", arguments.join(" ")).into())
}

/// Installs nextest and just, if they are missing.
pub fn install_all() -> Result {
    NEXTEST.install_if_missing()?;
    JUST.install_if_missing()
}

/// Runs `cargo xtask setup`.
pub fn setup() -> Result<ExitCode> {
    install_all()?;
    if install_root().exists() {
        println!(
            "To call them yourself, add {} to PATH.",
            installed_programs().display()
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs `work` with nextest on the `PATH`.
///
/// If nextest is not there, this installs it and starts the xtask again, with the same arguments
/// and a longer `PATH`. It is then that process that runs `work`.
pub fn with_nextest(work: impl FnOnce() -> ExitCode) -> Result<ExitCode> {
    if NEXTEST.is_on_path() {
        return Ok(work());
    }
    let this_program = env::current_exe()?;
    NEXTEST.install_if_missing()?;
    let status = command(this_program)
        .args(env::args_os().skip(1))
        .current_dir(env::current_dir()?)
        .status()?;

    match status.code().map(u8::try_from) {
        Some(Ok(code)) => Ok(ExitCode::from(code)),
        _ => Ok(ExitCode::FAILURE),
    }
}

/// The cargo profile to build with.
pub enum Profile {
    Dev,
    Release,
}

/// Builds `cargo-tiers`, and returns its path.
pub fn build_cargo_tiers(profile: Profile) -> Result<PathBuf> {
    let flags = match profile {
        // Without `--workspace`, other features would be on than in the tests' build, and
        // everything would compile again.
        Profile::Dev => ["--workspace", "--bin=cargo-tiers"],
        Profile::Release => ["--release", "--package=cargo-tiers"],
    };
    let output = command("cargo")
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(flags)
        .stderr(std::io::stderr())
        .output()?;

    let messages = Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let executable = messages
        .flatten()
        .filter_map(|message| message["executable"].as_str().map(PathBuf::from))
        .last();
    Ok(executable.ok_or("cargo-tiers did not build")?)
}
