//! The code on this disk that the workspace is built from, and the files that it is made of.

use std::{collections::BTreeMap, path::PathBuf};

use tiers_core::{plan::pick::SourceFile, workspace::graph::DependencyGraph};

use super::Places;
use crate::{
    error::Result,
    formats::source::{CrateFiles, SourceIndex},
    sys::{environment::host_platform, paths::Paths, state},
    tools::{
        cargo::{Cargo, CrateRoot},
        git::WorkTree,
    },
};

const CACHE: &str = "outlines.json";

pub struct LocalCode {
    pub roots: Vec<CrateRoot>,
    pub graph: DependencyGraph,
    index: SourceIndex,
}

impl LocalCode {
    pub fn find(cargo: &Cargo, paths: &Paths) -> Result<Self> {
        let metadata = cargo.local_packages(Some(&host_platform()))?;
        let index = SourceIndex::with_cache(state::load(paths, CACHE).unwrap_or_default());
        Ok(Self {
            roots: metadata.crate_roots(),
            graph: metadata.graph(),
            index,
        })
    }

    /// Every file of Rust source and every included file, by its canonical path.
    pub fn read_sources(
        &self,
        paths: &Paths,
        tree: &WorkTree,
        places: &Places,
    ) -> BTreeMap<PathBuf, SourceFile> {
        let in_repository = tree
            .files
            .iter()
            .filter(|path| path.ends_with(".rs"))
            .map(|path| tree.top.join(path));
        let in_repository: Vec<PathBuf> = in_repository
            .filter(|path| !places.is_build_output(path))
            .collect();
        self.index.load(&in_repository);

        let mut sources: BTreeMap<PathBuf, SourceFile> = BTreeMap::new();
        let mut rust_files = in_repository;
        for root in &self.roots {
            let files = CrateFiles::of(&self.index, &root.path);
            for path in files.source.iter().chain(&files.included) {
                sources
                    .entry(path.clone())
                    .or_default()
                    .readers
                    .insert(root.unit.clone());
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
        if let Some(cache) = self.index.changed_cache() {
            // It only saves time, so a target folder that cannot be written is no fault.
            let _ = state::save(paths, CACHE, &cache);
        }
        sources
    }
}
