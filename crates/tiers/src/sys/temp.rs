//! Untracked files: those that last as long as a command, and the lock.

use std::{
    fs,
    fs::File,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering},
};

use crate::{
    error::{Context, Result},
    output::progress,
};

/// An untracked file or folder that is removed when dropped.
pub struct Scratch(pub PathBuf);

impl Scratch {
    /// A path in `folder` that no other call or process uses.
    pub fn reserve(folder: &Path, name: &str) -> Result<Self> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        fs::create_dir_all(folder).context(format_args!("cannot create {}", folder.display()))?;
        Ok(Self::claim(folder.join(format!(
            "{}-{}-{name}",
            std::process::id(),
            NEXT.fetch_add(1, Ordering::Relaxed)
        ))))
    }

    /// Takes over `path`, clearing whatever a killed process left there.
    pub fn claim(path: PathBuf) -> Self {
        drop(Self(path.clone()));
        Self(path)
    }

    pub fn with_text(folder: &Path, name: &str, text: &str) -> Result<Self> {
        let scratch = Self::reserve(folder, name)?;
        fs::write(&scratch.0, text)
            .context(format_args!("cannot write {}", scratch.0.display()))?;
        Ok(scratch)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0).or_else(|_| fs::remove_dir_all(&self.0));
    }
}

/// Gives a file this text in one step.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let draft = Scratch::with_text(path.parent().unwrap_or(path), "draft", text)?;
    fs::rename(&draft.0, path).context(format_args!("cannot write {}", path.display()))
}

/// Ours, within the target folder.
pub fn folder(target_folder: &Path) -> PathBuf {
    target_folder.join("tiers")
}

/// Waits until no other command is writing this workspace's books. Dropping the file lets go.
pub fn lock(folder: &Path) -> Result<File> {
    let cannot = format_args!("cannot lock {}", folder.display());
    let file = fs::create_dir_all(folder)
        .and_then(|()| File::create(folder.join("lock")))
        .context(cannot)?;
    if file.try_lock().is_err() {
        progress("Waiting", "for another command to finish with the ledger");
        file.lock().context(cannot)?;
    }
    Ok(file)
}
