//! Reading files, and the one place that writes tracked ones.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering},
};

use crate::{
    error::{Context, Error, Result},
    output::progress,
    process,
};

/// The limit for files that people write: definitions, configs, workflows and docs.
pub const WRITTEN_BY_HAND: u64 = 16 << 20;
/// The limit for listings, reports and ledger files.
pub const WRITTEN_BY_TOOLS: u64 = 1 << 30;

/// The file exactly as it is, or `None` if there is none.
pub fn read_exact(path: &Path, limit: u64) -> Result<Option<String>> {
    let cannot = format_args!("cannot read {}", path.display());
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(file) if file.len() > limit => {
            Err(Error::new(format!("{cannot}: it is over the limit of {} MiB", limit >> 20)))
        }
        _ => fs::read_to_string(path).map(Some).context(cannot),
    }
}

/// The file's text as a parser wants it: no byte-order mark, and Unix line ends.
pub fn read(path: &Path, limit: u64) -> Result<Option<String>> {
    Ok(read_exact(path, limit)?.map(normalized))
}

/// As [`read`], for a file that the user named.
pub fn read_required(path: &Path) -> Result<String> {
    read(path, WRITTEN_BY_TOOLS)?
        .ok_or_else(|| Error::new(format!("cannot read {}: no such file", path.display())))
}

pub fn normalized(text: String) -> String {
    if text.starts_with('\u{feff}') || text.contains('\r') {
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
    } else {
        text
    }
}

/// `text` with the line ends that `model` uses.
pub fn with_line_ends_of(model: &str, text: &str) -> String {
    let is_crlf = model.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
    if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() }
}

/// The names in a folder, sorted; none if there is no such folder.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let cannot = format_args!("cannot read {}", folder.display());
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.context(cannot)?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>().context(cannot)?;
    names.sort();
    Ok(names)
}

/// A change to one file. `None` stands for no file.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Relative to the workspace root.
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Edit {
    /// The edit that gives a file this text, unless it has it already. How the file was saved
    /// (line ends, byte-order mark) is no difference, and is kept.
    pub fn replace(root: &Path, path: &str, text: Option<String>) -> Result<Option<Self>> {
        let before = read_exact(&root.join(path), WRITTEN_BY_TOOLS)?;
        if before.clone().map(normalized) == text {
            return Ok(None);
        }
        let model = before.as_deref().unwrap_or_default();
        let mark = if model.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let after = text.map(|text| format!("{mark}{}", with_line_ends_of(model, &text)));
        Ok(Some(Self { path: path.to_owned(), before, after }))
    }

    pub fn diff(&self) -> Vec<String> {
        let [before, after] =
            [&self.before, &self.after].map(|text| normalized(text.clone().unwrap_or_default()));
        let diff = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&before, &after);
        diff.unified_diff().context_radius(1).to_string().lines().map(str::to_owned).collect()
    }
}

/// Carries out `edits`. Every new text is on disk before the first file is replaced, so a full
/// disk or a read-only folder changes nothing, and a kill tears nothing.
pub fn apply(root: &Path, edits: &[Edit]) -> Result<()> {
    let _uninterrupted = process::hold_interrupts();
    let mut staged = Vec::new();
    for edit in edits {
        let path = root.join(&edit.path);
        if read_exact(&path, WRITTEN_BY_TOOLS)? != edit.before {
            return Err(changed_meanwhile(&edit.path));
        }
        // Writing through a symlink keeps the link.
        let path = fs::canonicalize(&path).ok().filter(|_| edit.after.is_some()).unwrap_or(path);
        let draft = stage(&path, edit.after.as_deref().unwrap_or_default())
            .context(format_args!("cannot write {}", edit.path))?;
        staged.push((edit, path, draft));
    }
    for (edit, path, draft) in staged {
        let done =
            if edit.after.is_some() { fs::rename(&draft.0, &path) } else { fs::remove_file(&path) };
        done.context(format_args!("cannot replace {}", edit.path))?;
    }
    Ok(())
}

pub fn changed_meanwhile(path: &str) -> Error {
    Error::new(format!("{path} changed while this command ran; nothing was written"))
        .help("run it again".to_owned())
}

/// Writers hold the lock, so a fixed name is safe, and the next run sweeps up after a killed one.
fn stage(path: &Path, text: &str) -> std::io::Result<Scratch> {
    let draft = Scratch(path.with_file_name(format!(
        ".{}.tiers-draft",
        path.file_name().unwrap_or_default().to_string_lossy()
    )));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let _ = fs::remove_file(&draft.0);
    let mut file = File::create_new(&draft.0)?;
    file.write_all(text.as_bytes())?;
    if let Ok(existing) = fs::metadata(path) {
        file.set_permissions(existing.permissions())?;
    }
    file.sync_data()?;
    Ok(draft)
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

/// Replaces an untracked file in one step.
pub fn save(folder: &Path, name: &str, text: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    fs::rename(&Scratch::with_text(folder, name, text)?.0, &path)
        .context(format_args!("cannot write {}", path.display()))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(root: &Path, path: &str, text: &str) -> Edit {
        Edit::replace(root, path, Some(text.into())).unwrap().unwrap()
    }

    #[test]
    fn how_a_file_was_saved_is_no_difference_and_stays() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("a"), "\u{feff}one\r\n").unwrap();
        assert!(Edit::replace(root.path(), "a", Some("one\n".into())).unwrap().is_none());
        assert_eq!(edit(root.path(), "a", "two\n").after.unwrap(), "\u{feff}two\r\n");
    }

    #[test]
    fn one_edit_that_cannot_be_made_stops_them_all() {
        let root = tempfile::tempdir().unwrap();
        let edits = [edit(root.path(), "a", "ours"), edit(root.path(), "b", "ours")];
        fs::write(root.path().join("b"), "saved meanwhile").unwrap();
        assert!(apply(root.path(), &edits).unwrap_err().message.contains("b changed"));
        assert_eq!(names_in(root.path()).unwrap(), ["b"]);
    }

    #[test]
    fn a_file_past_the_limit_is_not_read() {
        let root = tempfile::tempdir().unwrap();
        File::create(root.path().join("a")).unwrap().set_len(WRITTEN_BY_HAND + 1).unwrap();
        assert!(
            read(&root.path().join("a"), WRITTEN_BY_HAND)
                .unwrap_err()
                .message
                .contains("limit of 16 MiB")
        );
    }
}
