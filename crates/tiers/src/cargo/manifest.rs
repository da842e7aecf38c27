//! The few facts in manifests that `cargo metadata` leaves out.

use std::path::Path;

use tiers_core::workspace::{Kind, Workspace};
use toml_edit::{DocumentMut, Item};

use crate::{
    error::{Context, Result},
    files::{self, WRITTEN_BY_HAND},
};

/// The manifest in `folder`, which cargo has already accepted.
pub fn read(folder: &Path) -> Result<DocumentMut> {
    let path = folder.join("Cargo.toml");
    let text = files::read(&path, WRITTEN_BY_HAND)?.unwrap_or_default();
    text.parse().context(format_args!("cannot read {}", path.display()))
}

/// Whether a workspace whose root package has this `edition` uses resolver 1.
pub fn uses_first_resolver(root: &Path, edition: &str) -> Result<bool> {
    let manifest = read(root)?;
    let resolver = ["workspace", "package"]
        .iter()
        .find_map(|table| manifest.get(table)?.get("resolver")?.as_str());
    Ok(resolver.map_or(edition < "2021", |resolver| resolver == "1"))
}

/// Sets [`Target::benched`](tiers_core::workspace::Target::benched) where a manifest has the key.
pub fn read_bench_keys(root: &Path, workspace: &mut Workspace) -> Result<()> {
    for (name, package) in &workspace.packages {
        let manifest = read(&root.join(&package.folder))?;
        for target in workspace.targets.values_mut() {
            if target.package == *name && matches!(target.kind, Kind::Test | Kind::Bench) {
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
