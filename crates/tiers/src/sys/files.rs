//! Reading files, however they were saved.

use std::{fs, fs::File, io, io::Read, path::Path, time::SystemTime};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, ErrorKind, Result};

/// The limit for files that people write: definitions, configs, workflows and docs.
pub const WRITTEN_BY_HAND: u64 = 16 << 20;
/// The limit for listings, reports and ledger files.
pub const WRITTEN_BY_TOOLS: u64 = 1 << 30;

/// Tells one version of a file from another, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(SystemTime, u64);

impl Stamp {
    pub fn of(path: &Path) -> std::io::Result<Self> {
        let file = fs::metadata(path)?;
        Ok(Self(file.modified()?, file.len()))
    }
}

/// The file exactly as it is, or `None` if there is none.
pub fn read_exact(path: impl AsRef<Path>, limit: u64) -> Result<Option<String>> {
    let path = path.as_ref();
    let cannot = format_args!("cannot read {}", path.display());
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file.context(cannot)?,
    };
    let (size, mut text) = (file.metadata().context(cannot)?.len(), String::new());
    // A pipe has no size until it has been read.
    if size <= limit {
        text.reserve(size as usize);
        file.take(limit + 1)
            .read_to_string(&mut text)
            .context(cannot)?;
    }
    if size.max(text.len() as u64) > limit {
        return Err(Error::new(
            ErrorKind::InvalidData,
            format!("{cannot}: it is over the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(Some(text))
}

/// The file's text as a parser wants it: no byte-order mark, and Unix line ends.
pub fn read(path: impl AsRef<Path>, limit: u64) -> Result<Option<String>> {
    Ok(read_exact(path, limit)?.map(normalized))
}

/// As [`read`], for a file that the user named.
pub fn read_required(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    read(path, WRITTEN_BY_TOOLS)?.ok_or_else(|| {
        Error::new(
            ErrorKind::Io,
            format!("cannot read {}: no such file", path.display()),
        )
    })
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
    let is_crlf = model
        .split_once('\n')
        .is_some_and(|(line, _)| line.ends_with('\r'));
    if is_crlf {
        text.replace('\n', "\r\n")
    } else {
        text.to_owned()
    }
}

/// The names in a folder, sorted; none if there is no such folder.
pub fn names_in(folder: impl AsRef<Path>) -> Result<Vec<String>> {
    let folder = folder.as_ref();
    let cannot = format_args!("cannot read {}", folder.display());
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.context(cannot)?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>().context(cannot)?;
    names.sort();
    Ok(names)
}

/// `path` as seen from `root`, with forward slashes. A path outside of it stays whole.
pub fn relative(path: impl AsRef<Path>, root: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    match path.strip_prefix(root) {
        Ok(inside) => {
            tiers_core::util::text::join(inside.iter().map(|part| part.to_string_lossy()), "/")
        }
        Err(_) => path.display().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_the_limit_is_not_read() {
        let root = tempfile::tempdir().unwrap();
        File::create(root.path().join("a"))
            .unwrap()
            .set_len(WRITTEN_BY_HAND + 1)
            .unwrap();
        let endless = cfg!(unix).then(|| "/dev/zero".into());
        for path in [root.path().join("a")].into_iter().chain(endless) {
            assert!(
                read(&path, WRITTEN_BY_HAND)
                    .unwrap_err()
                    .full_message()
                    .contains("limit of 16 MiB")
            );
        }
    }
}
