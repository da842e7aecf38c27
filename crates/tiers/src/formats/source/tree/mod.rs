//! Finds the files of a crate by following `mod`, `#[path]` and `include!` from its root, as rustc
//! does.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use super::{
    SourceIndex,
    outline::{Item, ItemKind},
};

/// The file that holds a module's items, and the folders in which rustc looks for its children.
///
/// | Module | `module_folder` | `path_folder` |
/// |---|---|---|
/// | `src/lib.rs` | `src` | `src` |
/// | `src/net/mod.rs` | `src/net` | `src/net` |
/// | `src/net.rs` | `src/net` | `src` |
/// | `mod tcp { … }` in `src/net.rs` | `src/net/tcp` | `src/net/tcp` |
#[derive(Clone)]
pub struct ModuleLocation {
    pub file: PathBuf,
    /// Where the files of its `mod NAME;` items are.
    pub module_folder: PathBuf,
    /// What a `#[path]` among its items is relative to.
    path_folder: PathBuf,
}

impl ModuleLocation {
    /// The location of a crate root, a `mod.rs`, or a file that `#[path]` or `include!` names. All
    /// of these have their child modules beside them.
    pub fn of_file(file: PathBuf) -> Self {
        let folder = file.parent().unwrap_or(&file).to_owned();
        Self {
            module_folder: folder.clone(),
            path_folder: folder,
            file,
        }
    }

    /// The location of the child `mod NAME { … }`, which may have a `#[path]`.
    pub fn inline_module(&self, name: &str, path_attribute: Option<&str>) -> Self {
        let folder = match path_attribute {
            Some(path) => self.path_folder.join(path),
            None => self.module_folder.join(name),
        };
        Self {
            file: self.file.clone(),
            module_folder: folder.clone(),
            path_folder: folder,
        }
    }

    /// The files that `item` may bring in, whether or not they exist. There can be several, such as
    /// one for each platform.
    pub fn files_of(&self, item: &Item) -> Vec<Self> {
        match &item.kind {
            ItemKind::Include => vec![Self::of_file(self.file.with_file_name(&item.name))],
            ItemKind::FileModule {
                paths,
                is_always_moved,
            } => {
                let mut files: Vec<Self> =
                    paths.iter().map(|path| self.moved_module(path)).collect();
                if !is_always_moved {
                    files.extend(self.default_files(&item.name));
                }
                files
            }
            _ => Vec::new(),
        }
    }

    /// The location of a child module that has `#[path = "PATH"]`.
    fn moved_module(&self, path: &str) -> Self {
        Self::of_file(self.path_folder.join(path))
    }

    /// Where `mod NAME;` may be if it has no `#[path]`: in `NAME/mod.rs` or in `NAME.rs`.
    fn default_files(&self, name: &str) -> [Self; 2] {
        let folder = self.module_folder.join(name);
        let mod_rs = Self::of_file(folder.join("mod.rs"));
        let name_rs = Self {
            module_folder: folder,
            ..Self::of_file(self.module_folder.join(format!("{name}.rs")))
        };
        [mod_rs, name_rs]
    }
}

/// The files of one crate, by their canonical paths. Whatever any `cfg` could bring in is here.
#[derive(Default)]
pub struct CrateFiles {
    /// The files of Rust source.
    pub source: BTreeSet<PathBuf>,
    /// The files that `include!`, `include_str!` and `include_bytes!` name, even if they are gone.
    pub included: BTreeSet<PathBuf>,
}

impl CrateFiles {
    pub fn of(index: &SourceIndex, crate_root: &Path) -> Self {
        let mut files = Self::default();
        let mut visited = HashSet::new();
        let mut pending = vec![ModuleLocation::of_file(crate_root.to_owned())];
        while let Some(location) = pending.pop() {
            let Ok(file) = location.file.canonicalize() else {
                continue;
            };
            // One file can be several modules, whose children are in different folders. So only the
            // same file with the same folder is a repeat, as in a cycle.
            let module_folder = location.module_folder.canonicalize().ok();
            if !visited.insert((file.clone(), module_folder)) {
                continue;
            }
            let Some(outline) = index.outline(&file) else {
                continue;
            };

            files.source.insert(file);
            for path in &outline.included {
                let included = location.file.with_file_name(path);
                files.included.insert(canonicalize_if_possible(&included));
            }

            for path in &outline.moved_modules {
                pending.push(location.moved_module(path));
            }
            add_child_files(&location, outline.parsed_items(), &mut pending);
        }
        files
    }
}

/// The canonical form of `path`. If the file has been deleted, only the folders above it that still
/// exist are made canonical.
fn canonicalize_if_possible(path: &Path) -> PathBuf {
    if let Ok(canonical) = path.canonicalize() {
        return canonical;
    }
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => canonicalize_if_possible(folder).join(name),
        _ => path.to_owned(),
    }
}

/// Adds the files that `items` may bring in, also from within inline modules and macro calls.
fn add_child_files(location: &ModuleLocation, items: &[Item], files: &mut Vec<ModuleLocation>) {
    for item in items {
        match &item.kind {
            ItemKind::InlineModule { folder, items } => {
                let module = location.inline_module(&item.name, folder.as_deref());
                add_child_files(&module, items, files);
            }
            ItemKind::MacroCall { items, .. } => add_child_files(location, items, files),
            _ => files.extend(location.files_of(item)),
        }
    }
}
