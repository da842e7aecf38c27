//! The platform that we run on, and the environment that child processes get.

use std::{env, path::Path, process::Command};

use tiers_core::id::Platform;

/// Set by `cargo run` and by test runners. Build scripts watch them, so passing them on would
/// rebuild what a plain `cargo test` had just built.
const SET_FOR_A_PACKAGE: [&str; 9] = [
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
    let under_nextest = env::var_os("NEXTEST_RUN_ID").is_some();
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_nextests = under_nextest && text.trim_start_matches('_').starts_with("NEXTEST");
        if is_nextests
            || SET_FOR_A_PACKAGE
                .iter()
                .any(|prefix| text.starts_with(prefix))
        {
            command.env_remove(&name);
        }
    }
    if let (Some(_), Some(paths), Ok(exe)) = (
        env::var_os("CARGO_MANIFEST_DIR"),
        env::var_os(LIBRARY_PATH),
        env::current_exe(),
    ) {
        let is_cargos = |path: &Path| {
            exe.parent().is_some_and(|built| path.starts_with(built))
                || path.iter().any(|part| part == "rustlib")
        };
        match env::join_paths(env::split_paths(&paths).filter(|path| !is_cargos(path))) {
            Ok(own) if !own.is_empty() => command.env(LIBRARY_PATH, own),
            _ => command.env_remove(LIBRARY_PATH),
        };
    }
    // Children start in the workspace root, where a relative path would mean another folder.
    if let Some(absolute) =
        env::var_os("CARGO_TARGET_DIR").and_then(|folder| std::path::absolute(folder).ok())
    {
        command.env("CARGO_TARGET_DIR", absolute);
    }
    command
}

/// The platform that this program was built for.
pub fn host_platform() -> Platform {
    match target_spec::Platform::build_target() {
        Ok(platform) => platform.triple_str().into(),
        Err(_) => env::consts::OS.into(),
    }
}
