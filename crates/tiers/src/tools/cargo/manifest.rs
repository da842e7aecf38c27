//! Reads the few facts in Cargo.toml files that `cargo metadata` leaves out.

use std::collections::BTreeSet;

use camino::Utf8Path;
use tiers_core::workspace::{Target, TargetKind, Workspace};
use toml_edit::{DocumentMut, Item, TableLike};

use crate::{
    error::{Context, Result},
    formats::toml_tables,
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

/// Sets [`Target::benched`] and [`Target::has_custom_harness`] from the members' manifests.
pub fn read_target_keys(root: &Utf8Path, workspace: &mut Workspace) -> Result<()> {
    for (name, package) in &workspace.packages {
        let manifest = read(&root.join(&package.folder))?;
        for target in workspace.targets.values_mut() {
            if target.package != *name {
                continue;
            }
            let Some(table) = table_of(&manifest, target) else {
                continue;
            };
            target.has_custom_harness = table.get("harness").and_then(Item::as_bool) == Some(false);
            if matches!(target.kind, TargetKind::Test | TargetKind::Bench)
                && let Some(benched) = table.get("bench").and_then(Item::as_bool)
            {
                target.benched = benched;
            }
        }
    }
    Ok(())
}

/// The table that declares `target`, such as `[lib]` or one of the `[[test]]` tables.
fn table_of<'a>(manifest: &'a DocumentMut, target: &Target) -> Option<&'a dyn TableLike> {
    if target.kind.is_library() {
        return manifest.get("lib")?.as_table_like();
    }
    toml_tables::in_array(manifest.get(target.kind.as_str()))
        .into_iter()
        .find(|table| table.get("name").and_then(Item::as_str) == Some(&target.name))
}
