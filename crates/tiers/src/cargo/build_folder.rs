//! What earlier builds have left in cargo's build folder.

use std::path::{Path, PathBuf};

use crate::files::names_in;

/// The folder of each profile that has been built, for the host or for a `--target`.
pub fn profile_folders(build_folder: &Path) -> Vec<PathBuf> {
    let is_profile = |folder: &Path| folder.join("build").is_dir() && !folder.ends_with("tmp");
    let mut folders = Vec::new();
    for folder in subfolders(build_folder) {
        if is_profile(&folder) {
            folders.push(folder);
        } else {
            folders.extend(subfolders(&folder).into_iter().filter(|inner| is_profile(inner)));
        }
    }
    folders
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    names_in(folder).unwrap_or_default().into_iter().map(|name| folder.join(name)).collect()
}
