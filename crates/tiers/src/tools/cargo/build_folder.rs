//! Reads what earlier builds have left in cargo's build folder, to learn which files they read.
//!
//! ```text
//! target/debug/                   a profile folder; with `--target`, target/TRIPLE/debug/
//!     deps/CRATE-HASH.d           dep-info: the files that rustc read
//!     examples/CRATE-HASH.d
//!     build/PACKAGE-HASH/output   what a build script printed
//! ```

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use tiers_core::plan::pick::{CodeUnit, TargetGroup};

use super::CrateRoot;
use crate::sys::{
    files,
    files::{MAX_GENERATED_BYTES, names_in},
};

/// For each file or folder, the code whose builds have read it.
pub type ReadersByPath = HashMap<PathBuf, BTreeSet<CodeUnit>>;

/// The folder of each profile that has been built, for the host or for a `--target`.
pub fn profile_folders(build_folder: &Path) -> Vec<PathBuf> {
    let mut profiles = Vec::new();
    for path in paths_in(build_folder) {
        if is_profile_folder(&path) {
            profiles.push(path);
        } else {
            let children = paths_in(&path).into_iter();
            profiles.extend(children.filter(|child| is_profile_folder(child)));
        }
    }
    profiles
}

/// `tmp` is the folder that cargo gives to tests, which may put anything in it.
fn is_profile_folder(path: &Path) -> bool {
    path.join("build").is_dir() && !path.ends_with("tmp")
}

fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let names = names_in(folder).unwrap_or_default();
    names.into_iter().map(|name| folder.join(name)).collect()
}

/// Everything that builds of `roots` have read, by canonical path. This covers what macros and
/// build scripts read, which the source does not show. A build script may name a whole folder.
pub fn inputs(workspace_root: &Path, build_folder: &Path, roots: &[CrateRoot]) -> ReadersByPath {
    let mut inputs = ReadersByPath::new();
    for profile in profile_folders(build_folder) {
        add_compiler_inputs(&mut inputs, workspace_root, &profile, roots);
        add_build_script_inputs(&mut inputs, &profile, roots);
    }

    // Many builds name the same path. Resolving it only here costs one look-up for all of them.
    let mut canonical_inputs = ReadersByPath::new();
    for (path, readers) in inputs {
        let path = path.canonicalize().unwrap_or(path);
        canonical_inputs.entry(path).or_default().extend(readers);
    }
    canonical_inputs
}

/// Adds the paths in rustc's dep-info files.
fn add_compiler_inputs(
    inputs: &mut ReadersByPath,
    workspace_root: &Path,
    profile: &Path,
    roots: &[CrateRoot],
) {
    for file in dep_info_files(profile, roots) {
        let paths: Vec<PathBuf> = paths_in_dep_info(&read_or_empty(&file))
            .map(|path| workspace_root.join(path))
            .collect();
        for root in roots {
            // The crate root comes first, and tells this crate from others of its name.
            if paths.first() != Some(&root.path) {
                continue;
            }
            for path in &paths {
                let readers = inputs.entry(path.clone()).or_default();
                readers.insert(root.unit.clone());
            }
        }
    }
}

/// The dep-info files of the crates that have the same name as one of `roots`.
fn dep_info_files(profile: &Path, roots: &[CrateRoot]) -> Vec<PathBuf> {
    let crate_names: BTreeSet<String> = roots
        .iter()
        .map(|root| root.name.replace('-', "_"))
        .collect();
    let mut files = Vec::new();
    for folder in [profile.join("deps"), profile.join("examples")] {
        for file_name in names_in(&folder).unwrap_or_default() {
            let crate_name = file_name.strip_suffix(".d").and_then(without_hash);
            if crate_name.is_some_and(|name| crate_names.contains(name)) {
                files.push(folder.join(file_name));
            }
        }
    }
    files
}

/// Dep-info is a Makefile, in which rustc gives each input an empty rule, `PATH:`, with its spaces
/// escaped.
fn paths_in_dep_info(dep_info: &str) -> impl Iterator<Item = String> {
    dep_info
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.strip_suffix(':'))
        .map(|path| path.replace("\\ ", " "))
}

/// Adds the paths that build scripts have named with `rerun-if-changed`.
fn add_build_script_inputs(inputs: &mut ReadersByPath, profile: &Path, roots: &[CrateRoot]) {
    let folder = profile.join("build");
    for name in names_in(&folder).unwrap_or_default() {
        let Some(script) = without_hash(&name).and_then(|package| build_script_of(package, roots))
        else {
            continue;
        };
        let output = read_or_empty(&folder.join(&name).join("output"));
        for path in output.lines().filter_map(rerun_if_changed_path) {
            let readers = inputs.entry(script.package_folder.join(path)).or_default();
            readers.insert(script.unit.clone());
        }
    }
}

fn build_script_of<'a>(package: &str, roots: &'a [CrateRoot]) -> Option<&'a CrateRoot> {
    roots
        .iter()
        .find(|root| root.unit.part == TargetGroup::BuildScript && root.name == package)
}

/// The path in `cargo:rerun-if-changed=PATH`, which may also be written with `cargo::`.
fn rerun_if_changed_path(line: &str) -> Option<&str> {
    let instruction = line.strip_prefix("cargo:")?.trim_start_matches(':');
    instruction.strip_prefix("rerun-if-changed=")
}

/// The `NAME` of `NAME-HASH`.
fn without_hash(name: &str) -> Option<&str> {
    name.rsplit_once('-').map(|(name, _)| name)
}

fn read_or_empty(path: &Path) -> String {
    match files::read(path, MAX_GENERATED_BYTES) {
        Ok(Some(text)) => text,
        Ok(None) | Err(_) => String::new(),
    }
}
