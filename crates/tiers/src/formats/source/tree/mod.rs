//! Follows `mod`, `#[path]` and `include!` from a crate root, as rustc does.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use super::{
    SourceIndex,
    outline::{Item, ItemKind},
};

/// Where the items of one module stand.
#[derive(Clone)]
pub struct Location {
    pub file: PathBuf,
    /// Where the files of its `mod NAME;` items are.
    module_folder: PathBuf,
    /// What a `#[path]` among its items is relative to.
    path_folder: PathBuf,
}

impl Location {
    /// A crate root, a `mod.rs`, or a file that `#[path]` or `include!` names. The modules of all
    /// of these lie beside them.
    pub fn of_file(file: PathBuf) -> Self {
        let folder = file.parent().unwrap_or(&file).to_owned();
        Self {
            module_folder: folder.clone(),
            path_folder: folder,
            file,
        }
    }

    pub fn inline_module(&self, name: &str, folder: Option<&str>) -> Self {
        let folder = match folder {
            Some(folder) => self.path_folder.join(folder),
            None => self.module_folder.join(name),
        };
        Self {
            file: self.file.clone(),
            module_folder: folder.clone(),
            path_folder: folder,
        }
    }

    /// The files that `item` may bring in. There can be several, as one for each platform.
    pub fn files_of(&self, item: &Item) -> Vec<Self> {
        match &item.kind {
            ItemKind::Include => vec![Self::of_file(self.file.with_file_name(&item.name))],
            ItemKind::FileModule {
                paths,
                is_always_moved,
            } => {
                let mut files: Vec<Self> = paths
                    .iter()
                    .map(|path| Self::of_file(self.path_folder.join(path)))
                    .collect();
                if !is_always_moved {
                    let folder = self.module_folder.join(&item.name);
                    files.push(Self::of_file(folder.join("mod.rs")));
                    let file = self.module_folder.join(format!("{}.rs", item.name));
                    files.push(Self {
                        module_folder: folder,
                        ..Self::of_file(file)
                    });
                }
                files
            }
            _ => Vec::new(),
        }
    }
}

/// The files of one crate, by their canonical paths. Whatever any `cfg` could bring in is here.
#[derive(Default)]
pub struct CrateFiles {
    pub source: BTreeSet<PathBuf>,
    /// What `include_str!` and its relatives read.
    pub included: BTreeSet<PathBuf>,
}

impl CrateFiles {
    pub fn of(index: &SourceIndex, root: &Path) -> Self {
        let mut files = Self::default();
        let mut visited = HashSet::new();
        let mut pending = vec![Location::of_file(root.to_owned())];
        while let Some(location) = pending.pop() {
            let Ok(file) = location.file.canonicalize() else {
                continue;
            };
            // One file can be several modules, whose children differ. A cycle repeats both.
            if !visited.insert((file.clone(), location.module_folder.canonicalize().ok())) {
                continue;
            }
            let Some(outline) = index.outline(&file) else {
                continue;
            };
            for path in &outline.included {
                files
                    .included
                    .insert(resolved(&location.file.with_file_name(path)));
            }
            for path in &outline.moved_modules {
                pending.push(Location::of_file(location.path_folder.join(path)));
            }
            collect_files(
                &location,
                outline.items.as_deref().unwrap_or_default(),
                &mut pending,
            );
            files.source.insert(file);
        }
        files
    }
}

/// The canonical form of `path`, or the nearest to it if the file has been deleted.
fn resolved(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(canonical), ..) => canonical,
        (_, Some(folder), Some(name)) => resolved(folder).join(name),
        _ => path.to_owned(),
    }
}

fn collect_files(location: &Location, items: &[Item], files: &mut Vec<Location>) {
    for item in items {
        match &item.kind {
            ItemKind::InlineModule { folder, items } => {
                collect_files(
                    &location.inline_module(&item.name, folder.as_deref()),
                    items,
                    files,
                );
            }
            ItemKind::MacroCall { items, .. } => collect_files(location, items, files),
            _ => files.extend(location.files_of(item)),
        }
    }
}

#[cfg(test)]
mod tests;
