//! How code can get at files without naming them.
//!
//! A test that calls `read_dir` on `CARGO_MANIFEST_DIR` may read any file of its package. If it
//! also takes the `parent` of a path, it may read any file of the workspace. `read_dir` alone
//! shows neither, since the test may only be listing a temporary folder.

use serde::{Deserialize, Serialize};

use super::path_pattern::RepositoryFile;

/// What a file, or a whole package, does with folders.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FolderAccess {
    /// True if it lists or walks some folder.
    pub lists_folders: bool,
    /// True if it asks for the folder that it runs in, which is its package's.
    pub knows_own_folder: bool,
    /// True if it finds a folder above its package, such as the workspace root.
    pub leaves_package: bool,
}

impl FolderAccess {
    /// All that either of the two does.
    pub fn union(self, other: Self) -> Self {
        Self {
            lists_folders: self.lists_folders || other.lists_folders,
            knows_own_folder: self.knows_own_folder || other.knows_own_folder,
            leaves_package: self.leaves_package || other.leaves_package,
        }
    }

    /// What a package with this access gains through a dependency.
    ///
    /// A package that lists folders may get the workspace root from the dependency, and one that
    /// finds the root may have the dependency list it. A package that does neither gains nothing.
    pub fn gained_from(self, dependency: Self) -> Self {
        let gets_root = self.lists_folders && dependency.leaves_package;
        Self {
            lists_folders: self.leaves_package && dependency.lists_folders,
            knows_own_folder: gets_root,
            leaves_package: gets_root,
        }
    }
}

/// The package that a file of code is part of, with what all of its files do with folders.
#[derive(Clone, Copy, Default)]
pub struct PackageAccess<'a> {
    /// The package's folder. It is empty for the root package, and for code in no package.
    pub folder: &'a str,
    pub folder_access: FolderAccess,
}

impl PackageAccess<'_> {
    /// True if `file` lies where this package could come across it by listing folders.
    pub fn can_reach(&self, file: RepositoryFile<'_>) -> bool {
        self.folder.is_empty()
            || file.package_folder == self.folder
            || self.folder_access.leaves_package
    }
}
