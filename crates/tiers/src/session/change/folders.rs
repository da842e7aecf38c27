//! Places a file relative to the workspace: what its path is from the root, and whether it is only
//! the output of a build.

use std::path::{Path, PathBuf};

use tiers_core::config::nextest::NextestConfig;

use crate::{
    sys::{files, paths::Paths},
    tools::git::WorkTree,
};

/// The workspace root, and the folders that cargo and nextest write to. They are canonical, so that
/// they can be compared with the paths from git and from the source.
pub struct WorkspaceFolders {
    root: PathBuf,
    output_folders: Vec<PathBuf>,
}

impl WorkspaceFolders {
    pub fn new(paths: &Paths, nextest: &NextestConfig, tree: &WorkTree) -> Self {
        let root = paths
            .root
            .canonicalize()
            .unwrap_or_else(|_| tree.top.clone());
        let nextest_store = paths.root.join(nextest.store_folder());

        let mut output_folders = Vec::new();
        for folder in [&paths.target_folder, &paths.build_folder, &nextest_store] {
            // If such a folder holds the workspace, it would make every file count as output.
            if let Ok(folder) = folder.canonicalize()
                && !root.starts_with(&folder)
            {
                output_folders.push(folder);
            }
        }
        Self {
            root,
            output_folders,
        }
    }

    pub fn is_build_output(&self, path: &Path) -> bool {
        self.output_folders
            .iter()
            .any(|folder| path.starts_with(folder))
    }

    /// `path` as seen from the workspace root. For a file outside it, this starts with `../`.
    pub fn relative_to_root(&self, path: &Path) -> String {
        for (steps_up, folder) in self.root.ancestors().enumerate() {
            if path.starts_with(folder) {
                return "../".repeat(steps_up) + &files::relative(path, folder);
            }
        }
        path.display().to_string()
    }
}
