//! Finds the local crates that the workspace is built from, and reads the files that they are made
//! of.

use std::{collections::BTreeMap, path::PathBuf};

use tiers_core::{plan::pick::SourceFile, workspace::graph::DependencyGraph};

use super::folders::WorkspaceFolders;
use crate::{
    error::Result,
    formats::source::{CrateFiles, SourceIndex},
    session::source,
    sys::{environment::host_platform, paths::Paths},
    tools::{
        cargo::{Cargo, CrateRoot},
        git::WorkTree,
    },
};

/// The crates whose source the user can edit: those of the members, path dependencies and patches.
pub struct LocalCrates {
    pub roots: Vec<CrateRoot>,
    /// The dependencies between their packages.
    pub graph: DependencyGraph,
    index: SourceIndex,
}

impl LocalCrates {
    pub fn find(cargo: &Cargo, paths: &Paths) -> Result<Self> {
        let metadata = cargo.local_packages(Some(&host_platform()))?;

        Ok(Self {
            roots: metadata.crate_roots(),
            graph: metadata.graph(),
            index: source::open_index(paths),
        })
    }

    /// Every file that these crates are made of or include, and every other Rust file in the
    /// repository, by canonical path.
    pub fn read_sources(
        &self,
        paths: &Paths,
        tree: &WorkTree,
        folders: &WorkspaceFolders,
    ) -> BTreeMap<PathBuf, SourceFile> {
        // Following the modules would parse one file at a time. This parses most of them in
        // parallel.
        let mut rust_files = rust_files_in_repository(tree, folders);
        self.index.load(&rust_files);

        let mut sources: BTreeMap<PathBuf, SourceFile> = BTreeMap::new();
        for root in &self.roots {
            let files = CrateFiles::of(&self.index, &root.path);
            for path in files.source.iter().chain(&files.included) {
                let source = sources.entry(path.clone()).or_default();
                source.readers.insert(root.unit.clone());
            }
            rust_files.extend(files.source);
        }

        rust_files.sort();
        rust_files.dedup();
        for path in rust_files {
            if let Some(outline) = self.index.outline(&path) {
                sources.entry(path).or_default().references = Some(outline.references.clone());
            }
        }

        source::save_index(paths, &self.index);
        sources
    }
}

fn rust_files_in_repository(tree: &WorkTree, folders: &WorkspaceFolders) -> Vec<PathBuf> {
    tree.files
        .iter()
        .filter(|path| path.ends_with(".rs"))
        .map(|path| tree.top.join(path))
        .filter(|path| !folders.is_build_output(path))
        .collect()
}
