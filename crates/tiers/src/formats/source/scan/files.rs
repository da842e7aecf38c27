//! Lists the Rust files and the manifests below the workspace root.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use ignore::WalkBuilder;

use crate::sys::files;

/// All paths are canonical.
pub struct WorkspaceFiles {
    root: PathBuf,
    /// Sorted.
    pub rust_files: Vec<PathBuf>,
    /// The folders that have a Cargo.toml.
    pub manifest_folders: BTreeSet<PathBuf>,
}

impl WorkspaceFiles {
    /// Hidden files, symlinks and whatever `.gitignore` names are left out. So is a folder that
    /// cannot be read.
    pub fn list(root: &Path, build_folders: &[PathBuf]) -> Self {
        let mut listed = Self {
            root: root.canonicalize().unwrap_or_else(|_| root.to_owned()),
            rust_files: Vec::new(),
            manifest_folders: BTreeSet::new(),
        };
        let build_folders: Vec<PathBuf> = build_folders
            .iter()
            .filter_map(|folder| folder.canonicalize().ok())
            .collect();

        let mut builder = WalkBuilder::new(&listed.root);
        // The result must not depend on the machine's own git config.
        builder.git_global(false).ignore(false);
        builder.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !is_folder
                || !(build_folders.iter().any(|folder| folder == entry.path())
                    || belongs_to_others(entry.path()))
        });

        for entry in builder.build().flatten() {
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                continue;
            }
            let path = entry.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                listed.rust_files.push(path);
            } else if path.ends_with("Cargo.toml") {
                listed
                    .manifest_folders
                    .extend(path.parent().map(Path::to_owned));
            }
        }
        listed.rust_files.sort();
        listed
    }

    /// `path` from the workspace root, with forward slashes.
    pub fn relative(&self, path: &Path) -> String {
        files::relative(path, &self.root)
    }
}

/// True for a git submodule, a vendored crate, and a cache such as another target folder.
fn belongs_to_others(folder: &Path) -> bool {
    [".git", ".cargo-checksum.json", "CACHEDIR.TAG"]
        .iter()
        .any(|name| folder.join(name).exists())
}
