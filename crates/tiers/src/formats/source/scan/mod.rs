//! Finds every test in the source of a workspace.
//!
//! `files` lists the Rust files. `walk` follows the modules of each target and collects its tests.
//! `stray` then looks at the files that no target has reached, with the help of `mentions`.

mod files;
mod mentions;
mod stray;
mod walk;

use std::path::{Path, PathBuf};

use files::WorkspaceFiles;
use tiers_core::{inventory::source::SourceTests, workspace::Workspace};
use walk::Walk;

use super::SourceIndex;

/// `build_folders` hold what cargo has written, which is not searched.
pub fn scan(
    index: &SourceIndex,
    root: &Path,
    build_folders: &[PathBuf],
    workspace: &Workspace,
) -> SourceTests {
    let files = WorkspaceFiles::list(root, build_folders);
    // Following the modules would parse one file at a time. This parses them in parallel.
    index.load(&files.rust_files);

    let mut walk = Walk::new(index, &files);
    for target in workspace.targets.values() {
        walk.visit_target(target);
    }
    let stray_files = stray::find(&walk, workspace);
    SourceTests {
        stray_files,
        ..walk.found
    }
}
