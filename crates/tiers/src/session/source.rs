//! Reads the workspace's source, with the outlines that earlier commands have cached.

use tiers_core::inventory::source::SourceTests;

use super::project::Project;
use crate::{
    formats::source::{self, SourceIndex},
    sys::{paths::Paths, progress::progress, state},
};

/// The file in the state folder that keeps the parsed source from one command to the next.
const CACHE_FILE: &str = "outlines.json";

pub fn open_index(paths: &Paths) -> SourceIndex {
    SourceIndex::with_cache(state::load(paths, CACHE_FILE).unwrap_or_default())
}

/// The cache only saves time, so it is not an error if the target folder cannot be written.
pub fn save_index(paths: &Paths, index: &SourceIndex) {
    if let Some(cache) = index.cache_to_save() {
        let _ = state::save(paths, CACHE_FILE, &cache);
    }
}

/// Every test in the source. Only the files that have changed since the last time are parsed.
pub fn tests(project: &Project) -> SourceTests {
    let paths = &project.paths;
    let index = open_index(paths);
    let build_folders = [
        paths.target_folder.clone().into(),
        paths.build_folder.clone().into(),
    ];
    let tests = source::scan(
        &index,
        paths.root.as_std_path(),
        &build_folders,
        &project.config.workspace,
    );
    save_index(paths, &index);

    for file in &tests.unparsed_files {
        progress(
            "Skipping",
            format!("the tests in {file}, which does not parse"),
        );
    }
    tests
}
