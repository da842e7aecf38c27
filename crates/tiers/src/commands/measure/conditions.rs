//! Finds out what a run's speed depends on, apart from the tests and the machine. These conditions
//! are recorded with each measurement.

use std::{
    env,
    path::{Path, PathBuf},
};

use camino::Utf8Path;
use serde_json::Value;
use tiers_core::{plan::nextest_flags::NextestFlags, workspace::Build};

use crate::{
    sys::{files, files::MAX_HANDWRITTEN_BYTES},
    tools::{cargo::build_folder::profile_folders, nextest::RunConfig},
};

/// The options of rustc that change how fast tests run. No others are recorded, because they may
/// hold paths, and so a user's name.
const SPEED_OPTIONS: [&str; 6] = [
    "opt-level",
    "debug-assertions",
    "overflow-checks",
    "target-cpu",
    "instrument-coverage",
    "sanitizer",
];

/// The flags with which nextest runs one test at a time.
const SERIAL_FLAGS: [&str; 3] = ["--no-capture", "--debugger", "--tracer"];

/// What separates the flags in `CARGO_ENCODED_RUSTFLAGS`.
const ENCODED_SEPARATOR: char = '\x1f';

/// True if `build_folder` has nothing yet that was built with the cargo profile of `build`.
pub fn is_cold(build_folder: &Path, build: &Build) -> bool {
    let folder_name = match build.profile() {
        "dev" | "test" => "debug",
        "bench" => "release",
        other => other,
    };
    !profile_folders(build_folder)
        .iter()
        .any(|folder| folder.ends_with(folder_name))
}

/// The options for speed that the environment gives the compiler, sorted.
pub fn compiler_options() -> Vec<String> {
    let mut options = options_in_rustflags();
    options.extend(options_in_profile_variables());
    options.retain(|option| affects_speed(option));
    options.sort();
    options
}

/// The words of `RUSTFLAGS`, in which `-Copt-level=3` becomes `opt-level=3`.
fn options_in_rustflags() -> Vec<String> {
    let rustflags = env::var("CARGO_ENCODED_RUSTFLAGS")
        .or_else(|_| env::var("RUSTFLAGS"))
        .unwrap_or_default();
    rustflags
        .split([' ', ENCODED_SEPARATOR])
        .map(|flag| flag.trim_start_matches("-C").trim_start_matches("-Z"))
        .map(str::to_owned)
        .collect()
}

/// cargo's profile variables, in which `CARGO_PROFILE_DEV_OPT_LEVEL=3` becomes `dev-opt-level=3`.
fn options_in_profile_variables() -> Vec<String> {
    let mut options = Vec::new();
    for (name, value) in env::vars_os() {
        if let Some(name) = name.to_str()
            && let Some(setting) = name.strip_prefix("CARGO_PROFILE_")
            && let Some(value) = value.to_str()
        {
            let setting = setting.to_lowercase().replace('_', "-");
            options.push(format!("{setting}={value}"));
        }
    }
    options
}

/// Only the end of the option's name is compared, since a profile's name may come before it.
fn affects_speed(option: &str) -> bool {
    let name = option.split('=').next().unwrap_or_default();
    SPEED_OPTIONS.iter().any(|known| name.ends_with(known))
}

/// `RUST_BACKTRACE` as the tests see it, or "unset".
///
/// nextest gives the tests the `[env]` table of cargo's config. An entry there applies if the
/// environment lacks the variable, or if the entry has `force = true`.
pub fn rust_backtrace(root: &Utf8Path) -> String {
    let inherited = env::var("RUST_BACKTRACE").ok();
    if let Some(entry) = configured_rust_backtrace(root)
        && (inherited.is_none() || entry["force"] == true)
        // An entry is either a string, or a table with a `value`.
        && let Some(value) = entry.get("value").unwrap_or(&entry).as_str()
    {
        return value.to_owned();
    }
    inherited.unwrap_or("unset".to_owned())
}

/// The entry for `RUST_BACKTRACE` in the nearest cargo config that has one.
fn configured_rust_backtrace(root: &Utf8Path) -> Option<Value> {
    let mut config_folders = root
        .as_std_path()
        .ancestors()
        .map(|folder| folder.join(".cargo"))
        .chain(env::var_os("CARGO_HOME").map(PathBuf::from));
    config_folders.find_map(|folder| {
        // cargo prefers the name without an extension where both exist.
        let name = if folder.join("config").is_file() {
            "config"
        } else {
            "config.toml"
        };
        let text = files::read(folder.join(name), MAX_HANDWRITTEN_BYTES).ok()??;
        let config: Value = toml_edit::de::from_str(&text).ok()?;
        config.pointer("/env/RUST_BACKTRACE").cloned()
    })
}

/// nextest's number of test threads: from its flags, its environment or the profile, in that order.
pub fn workers(flags: &NextestFlags, config: &RunConfig, cores: usize) -> usize {
    if SERIAL_FLAGS.iter().any(|flag| flags.has(flag)) {
        return 1;
    }
    let setting = flags
        .value("--test-threads")
        .map(str::to_owned)
        .or_else(|| env::var("NEXTEST_TEST_THREADS").ok())
        .or_else(|| config.test_threads());
    match setting.and_then(|setting| setting.parse::<isize>().ok()) {
        Some(count @ 1..) => count.unsigned_abs(),
        // A negative number leaves that many cores free.
        Some(offset) => cores.saturating_add_signed(offset).max(1),
        // There is no setting, or it is `num-cpus`.
        None => cores,
    }
}
