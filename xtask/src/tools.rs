//! The programs that this repository needs, and how commands find them.

use std::{
    env,
    path::PathBuf,
    process::{Command, ExitCode},
};

use tiers_scenario::repository;

use crate::Result;

/// Each program with the version that is installed when it is missing.
const NEXTEST: (&str, &str) = ("cargo-nextest", "0.9.143");
const JUST: (&str, &str) = ("just", "1.59.0");

fn folder() -> PathBuf {
    repository().join("target/tools")
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn is_in(folders: &[PathBuf], program: &str) -> bool {
    folders.iter().any(|folder| {
        folder
            .join(format!("{program}{}", env::consts::EXE_SUFFIX))
            .is_file()
    })
}

/// A command at the repository's root that finds what we have installed.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    tiers::scrub_environment(&mut command).current_dir(repository());
    command.envs(
        env::join_paths(search_path().into_iter().chain([folder().join("bin")]))
            .map(|path| ("PATH", path)),
    );
    command
}

pub fn succeed(command: &mut Command) -> Result {
    if command.status()?.success() {
        Ok(())
    } else {
        Err(format!(
            "`{}` failed",
            command
                .get_args()
                .map(|word| word.to_string_lossy())
                .collect::<Vec<_>>()
                .join(" ")
        )
        .into())
    }
}

fn install((program, version): (&str, &str)) -> Result {
    if is_in(&search_path(), program) || is_in(&[folder().join("bin")], program) {
        return Ok(());
    }
    // Unoptimized, which builds several times faster and is quick enough for these tests.
    let mut cargo = command("cargo");
    cargo.args([
        "install",
        "--locked",
        "--debug",
        "--config=profile.dev.debug=false",
        program,
        "--version",
        version,
        "--root",
    ]);
    succeed(cargo.arg(folder()))
}

pub fn install_all() -> Result {
    [NEXTEST, JUST].into_iter().try_for_each(install)
}

pub fn setup() -> Result<ExitCode> {
    install_all()?;
    if folder().exists() {
        println!(
            "To call them yourself, add {} to PATH.",
            folder().join("bin").display()
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs `work` where nextest is on the path: here, or else in this same program started again.
pub fn with_nextest(work: impl FnOnce() -> ExitCode) -> Result<ExitCode> {
    if is_in(&search_path(), NEXTEST.0) {
        return Ok(work());
    }
    let exe = env::current_exe()?;
    install(NEXTEST)?;
    let status = command(exe)
        .args(env::args_os().skip(1))
        .current_dir(env::current_dir()?)
        .status()?;
    Ok(status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from))
}

/// Builds `cargo-tiers`, and says where it is.
pub fn build_cargo_tiers(release: bool) -> Result<PathBuf> {
    // Without `--workspace`, other features would be on than in the tests' build, and all would
    // compile again.
    let selection = if release {
        &["--release", "--package=cargo-tiers"][..]
    } else {
        &["--workspace", "--bin=cargo-tiers"]
    };
    let output = command("cargo")
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(selection)
        .stderr(std::io::stderr())
        .output()?;
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let built = messages
        .flatten()
        .filter_map(|message| message["executable"].as_str().map(PathBuf::from))
        .last();
    Ok(built.ok_or("cargo-tiers did not build")?)
}
