//! The platform that we run on, and the environment that child processes get.

use std::{env, path, path::Path, process::Command};

use tiers_core::id::Platform;

/// How the names begin of the variables that `cargo run` and test runners set for the program that
/// they start. Build scripts watch them, so passing them on would rebuild what a plain `cargo test`
/// had just built.
const RUNNER_VARIABLE_PREFIXES: [&str; 9] = [
    "CARGO_PKG_",
    "CARGO_MANIFEST_",
    "CARGO_BIN_",
    "CARGO_CRATE_NAME",
    "CARGO_PRIMARY_PACKAGE",
    "CARGO_TARGET_TMPDIR",
    "CARGO_RUSTC_CURRENT_DIR",
    "OUT_DIR",
    "NEXTEST_PROFILE",
];

/// The variable that lists the folders in which to look for dynamic libraries.
const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

/// Takes out of `command`'s environment what `cargo run` or an outer nextest put into ours, so
/// that cargo behaves as it does in the user's shell, and rebuilds nothing.
pub fn scrub_environment(command: &mut Command) -> &mut Command {
    remove_runner_variables(command);
    restore_library_path(command);

    // Children start in the workspace root, where a relative path would mean another folder.
    if let Some(target_folder) = env::var_os("CARGO_TARGET_DIR")
        && let Ok(absolute) = path::absolute(target_folder)
    {
        command.env("CARGO_TARGET_DIR", absolute);
    }
    command
}

fn remove_runner_variables(command: &mut Command) {
    // Outside a nextest run, variables such as `NEXTEST_RETRIES` are the user's, and must stay.
    let is_under_nextest = env::var_os("NEXTEST_RUN_ID").is_some();
    for (os_name, _) in env::vars_os() {
        let name = os_name.to_string_lossy();
        let is_from_nextest =
            is_under_nextest && name.trim_start_matches('_').starts_with("NEXTEST");
        let is_from_runner = RUNNER_VARIABLE_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix));
        if is_from_nextest || is_from_runner {
            command.env_remove(&os_name);
        }
    }
}

/// If cargo started us, takes the folders that it added out of the library path.
fn restore_library_path(command: &mut Command) {
    let is_under_cargo = env::var_os("CARGO_MANIFEST_DIR").is_some();
    if is_under_cargo
        && let Some(library_path) = env::var_os(LIBRARY_PATH)
        && let Ok(our_executable) = env::current_exe()
    {
        let users_folders = env::split_paths(&library_path)
            .filter(|folder| !is_added_by_cargo(folder, &our_executable));
        match env::join_paths(users_folders) {
            Ok(users_path) if !users_path.is_empty() => command.env(LIBRARY_PATH, users_path),
            _ => command.env_remove(LIBRARY_PATH),
        };
    }
}

/// True for the folder that we were built in and those below it, such as `target/debug/deps`, and
/// for the toolchain's folders under `rustlib`.
fn is_added_by_cargo(folder: &Path, our_executable: &Path) -> bool {
    let is_build_output = our_executable
        .parent()
        .is_some_and(|output_folder| folder.starts_with(output_folder));
    is_build_output || folder.iter().any(|part| part == "rustlib")
}

/// The platform that this program was built for.
pub fn host_platform() -> Platform {
    match target_spec::Platform::build_target() {
        Ok(platform) => platform.triple_str().into(),
        Err(_) => env::consts::OS.into(),
    }
}
