//! What earlier builds have left in cargo's build folder.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use tiers_core::plan::pick::{CodeUnit, TargetGroup};

use super::CrateRoot;
use crate::sys::{
    files,
    files::{WRITTEN_BY_TOOLS, names_in},
};

/// The folder of each profile that has been built, for the host or for a `--target`.
pub fn profile_folders(build_folder: &Path) -> Vec<PathBuf> {
    let is_profile = |folder: &Path| folder.join("build").is_dir() && !folder.ends_with("tmp");
    let mut folders = Vec::new();
    for folder in subfolders(build_folder) {
        if is_profile(&folder) {
            folders.push(folder);
        } else {
            folders.extend(
                subfolders(&folder)
                    .into_iter()
                    .filter(|inner| is_profile(inner)),
            );
        }
    }
    folders
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    names_in(folder)
        .unwrap_or_default()
        .into_iter()
        .map(|name| folder.join(name))
        .collect()
}

/// For each path that a build of `roots` has read, the code that read it. A build script may name a
/// folder. This covers what macros and build scripts read, which the source does not show.
pub fn inputs(
    workspace_root: &Path,
    build_folder: &Path,
    roots: &[CrateRoot],
) -> HashMap<PathBuf, BTreeSet<CodeUnit>> {
    let mut inputs: HashMap<PathBuf, BTreeSet<CodeUnit>> = HashMap::new();
    for profile in profile_folders(build_folder) {
        for (path, reader) in compiler_inputs(workspace_root, &profile, roots)
            .into_iter()
            .chain(script_inputs(&profile, roots))
        {
            inputs.entry(path).or_default().insert(reader.clone());
        }
    }
    let mut canonical: HashMap<PathBuf, BTreeSet<CodeUnit>> = HashMap::new();
    for (path, readers) in inputs {
        canonical
            .entry(path.canonicalize().unwrap_or(path))
            .or_default()
            .extend(readers);
    }
    canonical
}

/// From rustc's dep-info files, which are called `CRATE-HASH.d`.
fn compiler_inputs<'a>(
    workspace_root: &Path,
    profile: &Path,
    roots: &'a [CrateRoot],
) -> Vec<(PathBuf, &'a CodeUnit)> {
    let crate_names: BTreeSet<String> = roots
        .iter()
        .map(|root| root.name.replace('-', "_"))
        .collect();
    let mut inputs = Vec::new();
    for folder in [profile.join("deps"), profile.join("examples")] {
        for name in names_in(&folder).unwrap_or_default() {
            let crate_name = name.strip_suffix(".d").and_then(without_hash);
            if !crate_name.is_some_and(|name| crate_names.contains(name)) {
                continue;
            }
            let text = files::read(folder.join(name), WRITTEN_BY_TOOLS)
                .ok()
                .flatten()
                .unwrap_or_default();
            let paths: Vec<PathBuf> = dependencies_in(&text)
                .map(|path| workspace_root.join(path))
                .collect();
            // The crate root comes first, and tells this crate from others of its name.
            for root in roots
                .iter()
                .filter(|root| Some(&root.path) == paths.first())
            {
                inputs.extend(paths.iter().map(|path| (path.clone(), &root.unit)));
            }
        }
    }
    inputs
}

/// rustc gives each input a rule of its own, `PATH:`, with its spaces escaped.
fn dependencies_in(dep_info: &str) -> impl Iterator<Item = String> {
    let rules = dep_info.lines().filter(|line| !line.starts_with('#'));
    rules
        .filter_map(|line| line.strip_suffix(':'))
        .map(|path| path.replace("\\ ", " "))
}

/// From what build scripts have printed, in `build/PACKAGE-HASH/output`.
fn script_inputs<'a>(profile: &Path, roots: &'a [CrateRoot]) -> Vec<(PathBuf, &'a CodeUnit)> {
    let folder = profile.join("build");
    let mut inputs = Vec::new();
    for name in names_in(&folder).unwrap_or_default() {
        let is_its_script = |root: &&CrateRoot| {
            root.unit.part == TargetGroup::BuildScript
                && Some(root.name.as_str()) == without_hash(&name)
        };
        let Some(root) = roots.iter().find(is_its_script) else {
            continue;
        };
        let output = files::read(folder.join(&name).join("output"), WRITTEN_BY_TOOLS)
            .ok()
            .flatten()
            .unwrap_or_default();
        for line in output.lines() {
            let instruction = line
                .strip_prefix("cargo:")
                .unwrap_or_default()
                .trim_start_matches(':');
            if let Some(path) = instruction.strip_prefix("rerun-if-changed=") {
                inputs.push((root.package_folder.join(path), &root.unit));
            }
        }
    }
    inputs
}

fn without_hash(name: &str) -> Option<&str> {
    name.rsplit_once('-').map(|(name, _)| name)
}
