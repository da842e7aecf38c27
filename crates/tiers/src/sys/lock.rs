//! The lock that keeps two commands from writing one workspace's files at the same time.

use std::{fs, fs::File};

use super::{paths::Paths, progress::progress};
use crate::error::{Context, Result};

/// The lock is held until this is dropped.
pub struct WriteLock {
    _file: File,
}

impl WriteLock {
    /// Waits until no other command holds the lock.
    pub fn acquire(paths: &Paths) -> Result<Self> {
        let folder = paths.tiers_folder();
        let cannot_lock = format!("cannot lock {folder}");
        fs::create_dir_all(&folder).context(&cannot_lock)?;
        let file = File::create(folder.join("lock")).context(&cannot_lock)?;
        if file.try_lock().is_err() {
            progress("Waiting", "for another command to finish with the ledger");
            file.lock().context(&cannot_lock)?;
        }
        Ok(Self { _file: file })
    }
}
