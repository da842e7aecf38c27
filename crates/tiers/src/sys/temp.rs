//! Temporary files and folders, which are removed when they are dropped.

use std::{fs, io, io::Write, path::Path};

use camino::Utf8Path;
use tempfile::{Builder, NamedTempFile, TempDir, TempPath};

use crate::error::{Context, Result};

/// A new file in `folder` that holds `text`. Its name ends in `name`.
pub fn file_with_text(folder: &Utf8Path, name: &str, text: &str) -> Result<TempPath> {
    let file = create_file(folder.as_ref(), &format!("-{name}"), text);
    Ok(file
        .context(format_args!("cannot write {name} in {folder}"))?
        .into_temp_path())
}

/// A new, empty folder in `parent`. Its name ends in `name`.
pub fn folder(parent: &Utf8Path, name: &str) -> Result<TempDir> {
    let cannot_create = format!("cannot create a folder in {parent}");
    fs::create_dir_all(parent).context(&cannot_create)?;
    Builder::new()
        .suffix(&format!("-{name}"))
        .tempdir_in(parent)
        .context(&cannot_create)
}

/// An empty folder called exactly `name`, for contents that are too large to leave behind if the
/// command is killed: the next command removes them here. The caller must hold the write lock.
pub fn reclaimed_folder(parent: &Utf8Path, name: &str) -> Result<TempDir> {
    let cannot_create = format!("cannot create a folder in {parent}");
    fs::create_dir_all(parent).context(&cannot_create)?;
    // If this fails for any reason but a missing folder, so does the next step.
    let _ = fs::remove_dir_all(parent.join(name));
    Builder::new()
        .prefix(name)
        .rand_bytes(0)
        .tempdir_in(parent)
        .context(&cannot_create)
}

/// Gives the file at `path` this text in one step, so that no reader sees half of it.
pub fn write_atomically(path: impl AsRef<Path>, text: &str) -> Result<()> {
    let path = path.as_ref();
    let cannot_write = format!("cannot write {}", path.display());
    let file = create_file(path.parent().unwrap_or(path), "-draft", text).context(&cannot_write)?;
    file.into_temp_path()
        .persist(path)
        .map_err(io::Error::from)
        .context(&cannot_write)
}

/// A file in `folder` whose name starts with a dot and ends in `suffix`.
pub(super) fn create_file(folder: &Path, suffix: &str, text: &str) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    // tempfile's own way to create a file makes it private. This one may become an ordinary file.
    let mut file = Builder::new()
        .suffix(suffix)
        .make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}
