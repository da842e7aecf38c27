//! Reads the few facts in Cargo.toml files that `cargo metadata` leaves out.

use std::collections::BTreeSet;

use camino::Utf8Path;
use tiers_core::workspace::{Target, TargetKind, Workspace};
use toml_edit::{DocumentMut, Item, TableLike};

use crate::{
    error::{Context, Result},
    sys::{files, files::MAX_HANDWRITTEN_BYTES},
};

/// The manifest in `folder`, which cargo has already accepted.
pub fn read(folder: &Utf8Path) -> Result<DocumentMut> {
    let path = folder.join("Cargo.toml");
    let text = files::read(&path, MAX_HANDWRITTEN_BYTES)?.unwrap_or_default();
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
    let declared = profiles.iter().map(|(name, _)| name);
    // `test` and `bench` inherit from other profiles even if the manifest does not mention them.
    declared
        .chain(["test", "bench"])
        .filter(|name| panic_strategy(profiles, name) == Some("abort"))
        .map(str::to_owned)
        .collect()
}

/// The `panic` key of the profile `name`, or else of its nearest ancestor that has one.
fn panic_strategy<'a>(profiles: &'a dyn TableLike, name: &'a str) -> Option<&'a str> {
    // The bound ends a cycle, which cargo refuses only when the profile is used. It allows for all
    // the declared profiles, and for two built-in ones such as `test` and `dev`.
    let longest_chain = profiles.len() + 2;
    let mut profile = name;
    for _ in 0..longest_chain {
        if let Some(strategy) = profile_key(profiles, profile, "panic") {
            return Some(strategy);
        }
        profile = match profile {
            "test" => "dev",
            "bench" => "release",
            _ => profile_key(profiles, profile, "inherits")?,
        };
    }
    None
}

fn profile_key<'a>(profiles: &'a dyn TableLike, profile: &str, key: &str) -> Option<&'a str> {
    profiles.get(profile)?.get(key)?.as_str()
}

/// Sets [`Target::benched`] for each integration test and bench whose manifest has a `bench` key.
pub fn read_bench_keys(root: &Utf8Path, workspace: &mut Workspace) -> Result<()> {
    for (name, package) in &workspace.packages {
        let manifest = read(&root.join(&package.folder))?;
        for target in workspace.targets.values_mut() {
            if target.package == *name
                && matches!(target.kind, TargetKind::Test | TargetKind::Bench)
                && let Some(benched) = bench_key(&manifest, target)
            {
                target.benched = benched;
            }
        }
    }
    Ok(())
}

/// The `bench` key in the `[[test]]` or `[[bench]]` table that declares `target`.
fn bench_key(manifest: &DocumentMut, target: &Target) -> Option<bool> {
    let tables = manifest.get(target.kind.as_str())?;
    // Indexing works for both `[[test]]` and `test = [{ … }]`, which are different types.
    let mut index = 0;
    while let Some(table) = tables.get(index) {
        if table.get("name").and_then(Item::as_str) == Some(&target.name) {
            return table.get("bench")?.as_bool();
        }
        index += 1;
    }
    None
}
