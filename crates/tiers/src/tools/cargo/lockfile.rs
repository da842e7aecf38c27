//! Reads Cargo.lock, which tells us about the dependencies without cargo having to resolve them.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde::Deserialize;

use super::manifest;
use crate::{
    error::{Context, Result},
    sys::{files, files::MAX_HANDWRITTEN_BYTES},
};

#[derive(Deserialize)]
struct Lockfile {
    #[serde(default)]
    package: Vec<LockedPackage>,
}

#[derive(Deserialize)]
struct LockedPackage {
    name: String,
    version: String,
    /// The registry or git repository. `None` for a local package, whose source is on this disk.
    source: Option<String>,
    /// Each is `NAME`, `NAME VERSION` or `NAME VERSION (SOURCE)`: the shortest that is unambiguous.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl LockedPackage {
    fn is_local(&self) -> bool {
        self.source.is_none()
    }

    /// True if `local_package` is a direct dependency of this package.
    fn depends_on(&self, local_package: &Self) -> bool {
        let Self { name, version, .. } = local_package;
        let name_and_version = format!("{name} {version}");
        self.dependencies.contains(name) || self.dependencies.contains(&name_and_version)
    }
}

/// True if a patch may put local code in place of a dependency.
///
/// A patch in cargo's config does not show in the manifest, but it does in the lockfile: either a
/// local package is not one of the `members`, or a downloaded package depends on a local one.
pub fn may_be_patched(root: &Utf8Path, members: &BTreeSet<&str>) -> Result<bool> {
    let manifest = manifest::read(root)?;
    if manifest.contains_key("patch") || manifest.contains_key("replace") {
        return Ok(true);
    }

    let (local, downloaded): (Vec<_>, Vec<_>) = read_packages(root)?
        .into_iter()
        .partition(LockedPackage::is_local);
    for package in &local {
        let is_member = members.contains(package.name.as_str());
        if !is_member
            || downloaded
                .iter()
                .any(|dependent| dependent.depends_on(package))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A hash of the locked packages that are not local.
pub fn hash_of_dependencies(root: &Utf8Path) -> Result<u64> {
    let mut text = String::new();
    for package in read_packages(root)? {
        if let Some(source) = package.source {
            text += &format!("{} {} {source}\n", package.name, package.version);
        }
    }
    Ok(xxhash_rust::xxh64::xxh64(text.as_bytes(), 0))
}

/// The locked packages, or none if there is no lockfile.
fn read_packages(root: &Utf8Path) -> Result<Vec<LockedPackage>> {
    let text = files::read(root.join("Cargo.lock"), MAX_HANDWRITTEN_BYTES)?.unwrap_or_default();
    let lockfile: Lockfile = toml_edit::de::from_str(&text).context("cannot read Cargo.lock")?;
    Ok(lockfile.package)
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
                 {{ name = 'net', version = '1.0.0', source = 'index', dependencies = ['{entry}'] \
                 }}]"
            );
            std::fs::write(root.path().join("Cargo.lock"), lockfile).unwrap();
            let root = Utf8Path::from_path(root.path()).unwrap();
            assert_eq!(may_be_patched(root, &members).unwrap(), expected, "{entry}");
        }
    }
}
