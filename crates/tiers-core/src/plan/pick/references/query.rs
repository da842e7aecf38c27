//! Answers, from its [`FileReferences`], whether a file may read another or start a program.
//!
//! There are two rules for reading. The loose one, for documents and data, takes any string that
//! has the file's name, stem, folder or extension: `"docs"` is enough for `docs/guide.md`. That
//! would be useless for Rust source, whose stems and folders are everyday words such as `"src"`.
//! So the strict rule asks for the file's name, or for a path that leads into its package.

use std::collections::BTreeSet;

use super::{FileReferences, words};
use crate::plan::pick::{
    docs::is_changelog,
    folder_access::{FolderAccess, PackageAccess},
    path_pattern::{PathPattern, RepositoryFile, SplitPath},
};

/// An absolute path is taken to lead into cargo's output only if its folder has one of these.
const BUILD_FOLDER_NAMES: [&str; 3] = ["target", "debug", "release"];

impl FileReferences {
    /// What this file alone does with folders.
    ///
    /// Code that knows its own folder and takes the parent of some path may leave its package.
    /// Code that leaves its package counts as knowing its own folder too.
    pub fn folder_access(&self) -> FolderAccess {
        let mut access = self.folder_access;
        access.leaves_package |= access.knows_own_folder && self.goes_up;
        access.knows_own_folder |= access.leaves_package;
        access
    }

    /// Why this code, which is part of `package`, may read the document or data `file`. This is
    /// the loose rule. The reason is worded to follow "which".
    pub fn why_it_may_read(
        &self,
        file: RepositoryFile<'_>,
        package: PackageAccess<'_>,
    ) -> Option<String> {
        if let Some(text) = self.string_naming(file, package) {
            return Some(format!("has the string {text:?}"));
        }
        if self.is_unknown {
            return Some("could not be read".to_owned());
        }
        if weak_signs_count_for(file) && self.may_list_folder_above(file, package) {
            return Some("may list a folder that contains it".to_owned());
        }
        None
    }

    /// The first string that may name `file`, by its name, stem, folder or extension.
    fn string_naming(
        &self,
        file: RepositoryFile<'_>,
        package: PackageAccess<'_>,
    ) -> Option<&String> {
        let weak_signs_count = weak_signs_count_for(file);
        let access = self.folder_access();
        let lists_own_folder = access.lists_folders && access.knows_own_folder;
        // An extension is a weak sign, unless it is in a glob or the code goes looking for files.
        let extension_counts = weak_signs_count || (lists_own_folder && package.can_reach(file));

        let path = SplitPath::new(file);
        self.strings.iter().find(|&text| {
            let pattern = PathPattern::new(text);
            let is_glob = text.contains('*');
            pattern.names_loosely(&path)
                || (pattern.names_by_extension(&path) && (extension_counts || is_glob))
                || (pattern.leads_anywhere() && weak_signs_count)
                || (text == "CARGO_PKG_README" && file.path.to_lowercase().contains("readme"))
        })
    }

    /// True if this code, which is part of `package`, may read `file` at run time even from
    /// outside the package of `file`. This is the strict rule.
    pub fn points_at(&self, file: RepositoryFile<'_>, package: PackageAccess<'_>) -> bool {
        let access = package.folder_access;
        let extension_counts =
            access.leaves_package || (access.lists_folders && package.can_reach(file));

        let path = SplitPath::new(file);
        let is_named = self.strings.iter().any(|text| {
            let pattern = PathPattern::new(text);
            pattern.names_exactly(&path)
                || (access.leaves_package && pattern.ends_with_file_name(&path))
                || (extension_counts && pattern.names_by_extension(&path))
        });
        is_named || self.is_unknown || self.may_list_folder_above(file, package)
    }

    /// True if `package` may come across `file` by listing folders, and this code has a part in
    /// that: it either finds a folder or lists one.
    fn may_list_folder_above(&self, file: RepositoryFile<'_>, package: PackageAccess<'_>) -> bool {
        let access = self.folder_access();
        let takes_part = access.lists_folders || access.knows_own_folder;
        takes_part
            && package.folder_access.lists_folders
            && package.folder_access.knows_own_folder
            && package.can_reach(file)
    }

    /// True if one of its strings is a path whose last component is `name`.
    pub fn has_file_name(&self, name: &str) -> bool {
        self.strings
            .iter()
            .any(|text| text.rsplit(['/', '\\']).next() == Some(name))
    }

    /// True if one of its strings is `path`, as seen from the workspace root or from below it. A
    /// bare file name does not count: `../CHANGELOG.md` is a path, and `CHANGELOG.md` is not.
    pub fn has_path(&self, path: &str) -> bool {
        self.strings
            .iter()
            .any(|text| text.trim_start_matches("../") == path && text.contains('/'))
    }

    /// True if this code may start one of `programs`, or load it as a library. Code that starts
    /// any program at all may start these.
    pub fn may_start(&self, programs: &BTreeSet<&str>) -> bool {
        self.is_unknown
            || self.starts_programs
            || self
                .strings
                .iter()
                .any(|text| is_path_to_program(text, programs))
    }

    /// True if this code may have cargo build something, which can be any code of the workspace.
    pub fn may_run_cargo(&self) -> bool {
        self.runs("cargo") || self.runs("CARGO")
    }

    /// True if this code starts programs, and has a string whose first word is `program`.
    pub fn runs(&self, program: &str) -> bool {
        self.starts_programs
            && self
                .strings
                .iter()
                .any(|text| words(text).next() == Some(program))
    }
}

/// False for a changelog. Plenty of code lists its own fixtures, or knows the extension `md`, and
/// such weak signs are too little to run a whole suite for an entry in a changelog.
fn weak_signs_count_for(file: RepositoryFile<'_>) -> bool {
    !is_changelog(file.path)
}

/// True if `text` is a path to one of `programs`. For the program `cli`, both
/// `../target/debug/cli.exe` and `deps/libcli.so` are, but `cli` and `/etc/cli` are not.
fn is_path_to_program(text: &str, programs: &BTreeSet<&str>) -> bool {
    let Some((folder, file)) = text.rsplit_once('/') else {
        return false;
    };
    // Programs have everyday names, as in `/var/log`.
    let is_in_build_folder = BUILD_FOLDER_NAMES.iter().any(|name| folder.contains(name));
    if folder.starts_with('/') && !is_in_build_folder {
        return false;
    }

    let stem = file.split('.').next().unwrap_or(file);
    let library_name = stem.strip_prefix("lib");
    programs.contains(stem) || library_name.is_some_and(|name| programs.contains(name))
}
