//! What a run's speed depends on, beside the tests and the machine.

use std::{
    env,
    path::{Path, PathBuf},
};

use camino::Utf8Path;
use tiers_core::{plan::nextest_flags::NextestFlags, workspace::Build};

use crate::{
    sys::{files, files::WRITTEN_BY_HAND},
    tools::{cargo::build_folder::profile_folders, nextest::RunConfig},
};

/// The options of rustc that change how fast tests run. Others may hold paths, and so a user's name.
const SPEED_OPTIONS: [&str; 6] = [
    "opt-level",
    "debug-assertions",
    "overflow-checks",
    "target-cpu",
    "instrument-coverage",
    "sanitizer",
];

/// Whether `folder` has nothing yet that was built with the cargo profile of `build`.
pub fn is_cold(folder: &Path, build: &Build) -> bool {
    let name = match build.profile() {
        "dev" | "test" => "debug",
        "bench" => "release",
        other => other,
    };
    !profile_folders(folder)
        .iter()
        .any(|built| built.ends_with(name))
}

/// The options for speed that `RUSTFLAGS` and cargo's profile variables give.
pub fn compiler_options() -> Vec<String> {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")
        .or_else(|_| env::var("RUSTFLAGS"))
        .unwrap_or_default();
    let flags = flags.split([' ', '\x1f']).map(|flag| {
        flag.trim_start_matches("-C")
            .trim_start_matches("-Z")
            .to_owned()
    });
    let variables = env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str()?.strip_prefix("CARGO_PROFILE_")?;
        Some(format!(
            "{}={}",
            name.to_lowercase().replace('_', "-"),
            value.to_str()?
        ))
    });
    let mut options: Vec<String> = flags.chain(variables).collect();
    options.retain(|option| {
        let name = option.split('=').next().unwrap_or_default();
        SPEED_OPTIONS.iter().any(|known| name.ends_with(known))
    });
    options.sort();
    options
}

/// `RUST_BACKTRACE` as the tests see it. nextest also gives them the `[env]` of cargo's config.
pub fn rust_backtrace(root: &Utf8Path) -> String {
    let inherited = env::var("RUST_BACKTRACE").ok();
    let folders = root
        .as_std_path()
        .ancestors()
        .map(|folder| folder.join(".cargo"))
        .chain(env::var_os("CARGO_HOME").map(PathBuf::from));
    let configured = folders.into_iter().find_map(|folder| {
        let text = files::read(folder.join("config.toml"), WRITTEN_BY_HAND).ok()??;
        let config: serde_json::Value = toml_edit::de::from_str(&text).ok()?;
        config.pointer("/env/RUST_BACKTRACE").cloned()
    });
    let configured = configured.filter(|entry| inherited.is_none() || entry["force"] == true);
    let configured = configured
        .and_then(|entry| Some(entry.get("value").unwrap_or(&entry).as_str()?.to_owned()));
    configured.or(inherited).unwrap_or("unset".to_owned())
}

/// nextest's number of test threads: from its flags, its environment or the profile, in that order.
pub fn workers(flags: &NextestFlags, config: &RunConfig, cores: usize) -> usize {
    if ["--no-capture", "--debugger", "--tracer"]
        .iter()
        .any(|flag| flags.has(flag))
    {
        return 1;
    }
    let wanted = flags
        .value("--test-threads")
        .map(str::to_owned)
        .or_else(|| env::var("NEXTEST_TEST_THREADS").ok())
        .or_else(|| config.test_threads());
    match wanted.and_then(|wanted| wanted.parse::<isize>().ok()) {
        Some(count @ 1..) => count.unsigned_abs(),
        Some(spare) => cores.saturating_add_signed(spare).max(1),
        None => cores,
    }
}
