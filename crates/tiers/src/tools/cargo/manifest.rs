//! The few facts in manifests that `cargo metadata` leaves out.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde::Deserialize;
use tiers_core::workspace::{TargetKind, Workspace};
use toml_edit::{DocumentMut, Item};

use crate::{
    error::{Context, Result},
    sys::{files, files::WRITTEN_BY_HAND},
};

/// The manifest in `folder`, which cargo has already accepted.
pub fn read(folder: &Utf8Path) -> Result<DocumentMut> {
    let path = folder.join("Cargo.toml");
    let text = files::read(&path, WRITTEN_BY_HAND)?.unwrap_or_default();
    text.parse().context(format_args!("cannot read {path}"))
}

/// The `resolver` that the root manifest names, if it names one.
pub fn resolver(manifest: &DocumentMut) -> Option<&str> {
    ["workspace", "package"]
        .iter()
        .find_map(|table| manifest.get(table)?.get("resolver")?.as_str())
}

/// The cargo profiles that have `panic = "abort"`, or inherit it.
pub fn aborting_profiles(manifest: &DocumentMut) -> BTreeSet<String> {
    let Some(profiles) = manifest.get("profile").and_then(Item::as_table_like) else {
        return BTreeSet::new();
    };
    let key = |profile: &str, key: &str| profiles.get(profile)?.get(key)?.as_str();
    let parent = |profile: &&str| match *profile {
        "test" => Some("dev"),
        "bench" => Some("release"),
        other => key(other, "inherits"),
    };
    let mut aborting = BTreeSet::new();
    for name in profiles
        .iter()
        .map(|(name, _)| name)
        .chain(["test", "bench"])
    {
        // The bound ends a cycle, which cargo refuses only when the profile is used.
        let mut lineage = std::iter::successors(Some(name), parent).take(profiles.len() + 2);
        if lineage.find_map(|profile| key(profile, "panic")) == Some("abort") {
            aborting.insert(name.to_owned());
        }
    }
    aborting
}

/// Whether a patch may put code from this disk in place of a dependency. The lockfile also shows
/// the patches in cargo's config.
pub fn may_be_patched(root: &Utf8Path, members: &BTreeSet<&str>) -> Result<bool> {
    let manifest = read(root)?;
    if manifest.contains_key("patch") || manifest.contains_key("replace") {
        return Ok(true);
    }
    let lockfile = read_lockfile(root)?;
    let local: Vec<&LockedPackage> = lockfile
        .package
        .iter()
        .filter(|package| package.source.is_none())
        .collect();
    // An entry has a version, and then a source, only where the name alone would not do.
    let is_local = |entry: &String| {
        local.iter().any(|package| {
            *entry == package.name || *entry == format!("{} {}", package.name, package.version)
        })
    };
    Ok(lockfile.package.iter().any(|package| match package.source {
        None => !members.contains(package.name.as_str()),
        Some(_) => package.dependencies.iter().any(is_local),
    }))
}

/// A hash of the locked packages that are not on this disk.
pub fn hash_of_dependencies(root: &Utf8Path) -> Result<u64> {
    let mut text = String::new();
    for package in read_lockfile(root)?.package {
        if let Some(source) = package.source {
            text += &format!("{} {} {source}\n", package.name, package.version);
        }
    }
    Ok(xxhash_rust::xxh64::xxh64(text.as_bytes(), 0))
}

fn read_lockfile(root: &Utf8Path) -> Result<Lockfile> {
    let text = files::read(root.join("Cargo.lock"), WRITTEN_BY_HAND)?.unwrap_or_default();
    toml_edit::de::from_str(&text).context("cannot read Cargo.lock")
}

#[derive(Deserialize)]
struct Lockfile {
    #[serde(default)]
    package: Vec<LockedPackage>,
}

#[derive(Deserialize)]
struct LockedPackage {
    name: String,
    version: String,
    source: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

/// Sets [`Target::benched`](tiers_core::workspace::Target::benched) where a manifest has the key.
pub fn read_bench_keys(root: &Utf8Path, workspace: &mut Workspace) -> Result<()> {
    for (name, package) in &workspace.packages {
        let manifest = read(&root.join(&package.folder))?;
        for target in workspace.targets.values_mut() {
            if target.package == *name
                && matches!(target.kind, TargetKind::Test | TargetKind::Bench)
            {
                let declared = manifest.get(target.kind.as_str());
                target.benched = bench_key(declared, &target.name).unwrap_or(target.benched);
            }
        }
    }
    Ok(())
}

fn bench_key(declared: Option<&Item>, name: &str) -> Option<bool> {
    let mut tables = (0..).map_while(|at: usize| declared?.get(at));
    let table = tables.find(|table| table.get("name").and_then(Item::as_str) == Some(name))?;
    table.get("bench")?.as_bool()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lockfile_shows_whether_a_registry_crate_depends_on_a_member() {
        let members = BTreeSet::from(["log"]);
        for (entry, expected) in [
            ("log", true),
            ("log 0.2.0", true),
            ("log 0.1.0", false),
            ("log 0.2.0 (registry+index)", false),
        ] {
            let root = tempfile::tempdir().unwrap();
            let lockfile = format!(
                "package = [{{ name = 'log', version = '0.2.0' }}, \
                 {{ name = 'net', version = '1.0.0', source = 'index', dependencies = ['{entry}'] }}]"
            );
            std::fs::write(root.path().join("Cargo.lock"), lockfile).unwrap();
            assert_eq!(
                may_be_patched(Utf8Path::from_path(root.path()).unwrap(), &members).unwrap(),
                expected,
                "{entry}"
            );
        }
    }
}
