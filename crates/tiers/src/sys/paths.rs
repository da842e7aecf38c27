//! The folders of one workspace.

use std::path::Path;

use camino::Utf8PathBuf;

use super::files;

/// All of these are absolute, as cargo reports them.
#[derive(Clone, Debug)]
pub struct Paths {
    pub root: Utf8PathBuf,
    pub target_folder: Utf8PathBuf,
    /// Where cargo keeps intermediate files: the target folder, unless `build.build-dir` is set.
    pub build_folder: Utf8PathBuf,
}

impl Paths {
    /// Our folder inside the target folder. Workspaces that share a target folder share this too.
    pub fn tiers_folder(&self) -> Utf8PathBuf {
        self.target_folder.join("tiers")
    }

    /// Where this workspace's results are kept from one command to the next.
    pub fn state_folder(&self) -> Utf8PathBuf {
        if self.target_folder.starts_with(&self.root) {
            return self.tiers_folder();
        }
        // A target folder outside the workspace may be shared with other workspaces.
        let hash = xxhash_rust::xxh64::xxh64(self.root.as_str().as_bytes(), 0);
        self.tiers_folder().join(format!("{hash:016x}"))
    }

    /// Where files are kept that last only as long as one command.
    pub fn temp_folder(&self) -> Utf8PathBuf {
        self.tiers_folder().join("tmp")
    }

    /// `path` as we show it to the user: from the workspace root, if it is inside that.
    pub fn relative(&self, path: impl AsRef<Path>) -> String {
        files::relative(path, &self.root)
    }

    /// In a GitHub Actions job, the way from the checkout to the workspace root, ending in a slash.
    /// It is empty anywhere else, and if the two are the same folder.
    pub fn prefix_in_github_checkout(&self) -> String {
        match std::env::var_os("GITHUB_WORKSPACE") {
            Some(checkout)
                if self.root.starts_with(&checkout) && self.root != Path::new(&checkout) =>
            {
                files::relative(&self.root, &checkout) + "/"
            }
            _ => String::new(),
        }
    }
}
