//! Reads text files up to a size limit, with or without a byte-order mark, and with either kind of
//! line end.

use std::{fs, fs::File, io, io::Read, path::Path, time::SystemTime};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, ErrorKind, Result};

pub const MIB: u64 = 1 << 20;
/// The size limit in bytes for files that people write: definitions, configs, workflows and docs.
pub const MAX_HANDWRITTEN_BYTES: u64 = 16 * MIB;
/// The size limit in bytes for listings, reports and ledger files.
pub const MAX_GENERATED_BYTES: u64 = 1_024 * MIB;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// A file's modification time and length. They tell one version of it from another, without
/// reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(SystemTime, u64);

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self(metadata.modified()?, metadata.len()))
    }
}

/// The file's text exactly as it was saved, or `None` if there is no such file. A file of more than
/// `limit` bytes is an error.
pub fn read_verbatim(path: impl AsRef<Path>, limit: u64) -> Result<Option<String>> {
    let path = path.as_ref();
    let cannot_read = format_args!("cannot read {}", path.display());
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened.context(cannot_read)?,
    };

    let Some(text) = read_within_limit(file, limit).context(cannot_read)? else {
        let message = format!("{cannot_read}: it is over the limit of {} MiB", limit / MIB);
        return Err(Error::new(ErrorKind::InvalidData, message));
    };
    Ok(Some(text))
}

/// `None` if `file` has more than `limit` bytes.
fn read_within_limit(file: File, limit: u64) -> io::Result<Option<String>> {
    let size = file.metadata()?.len();
    if size > limit {
        return Ok(None);
    }

    // A pipe has no size until it has been read, so the limit applies to the reading too.
    let mut text = String::with_capacity(size as usize);
    file.take(limit + 1).read_to_string(&mut text)?;
    if text.len() as u64 > limit {
        return Ok(None);
    }
    Ok(Some(text))
}

/// As [`read_verbatim`], but the text is [`normalized`], as a parser wants it.
pub fn read(path: impl AsRef<Path>, limit: u64) -> Result<Option<String>> {
    Ok(read_verbatim(path, limit)?.map(normalized))
}

/// As [`read`], for a file that the user named. It is an error if there is no such file.
pub fn read_required(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    read(path, MAX_GENERATED_BYTES)?.ok_or_else(|| {
        Error::new(
            ErrorKind::Io,
            format!("cannot read {}: no such file", path.display()),
        )
    })
}

/// `text` without a byte-order mark, and with Unix line ends.
pub fn normalized(text: String) -> String {
    if text.starts_with(BYTE_ORDER_MARK) || text.contains('\r') {
        text.trim_start_matches(BYTE_ORDER_MARK)
            .replace("\r\n", "\n")
    } else {
        text
    }
}

/// `text`, which has Unix line ends, with the kind of line end that the first line of `model` has.
pub fn with_line_ends_of(model: &str, text: &str) -> String {
    let is_crlf = model
        .split_once('\n')
        .is_some_and(|(first_line, _)| first_line.ends_with('\r'));
    if is_crlf {
        text.replace('\n', "\r\n")
    } else {
        text.to_owned()
    }
}

/// The names of the entries of `folder`, sorted. There are none if the folder does not exist.
pub fn names_in(folder: impl AsRef<Path>) -> Result<Vec<String>> {
    let folder = folder.as_ref();
    let cannot_read = format_args!("cannot read {}", folder.display());
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.context(cannot_read)?,
    };

    let mut names = Vec::new();
    for entry in entries {
        let name = entry.context(cannot_read)?.file_name();
        names.push(name.to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

/// `path` as seen from `root`, with forward slashes. A path outside `root` is returned as it is.
pub fn relative(path: impl AsRef<Path>, root: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    match path.strip_prefix(root) {
        Ok(inside) => inside.iter().map(|part| part.to_string_lossy()).join("/"),
        Err(_) => path.display().to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_the_limit_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let large_path = folder.path().join("a");
        let large_file = File::create(&large_path).unwrap();
        large_file.set_len(MAX_HANDWRITTEN_BYTES + 1).unwrap();

        let mut paths = vec![large_path];
        if cfg!(unix) {
            // This has no size, and never ends.
            paths.push("/dev/zero".into());
        }
        for path in paths {
            let message = read(&path, MAX_HANDWRITTEN_BYTES)
                .unwrap_err()
                .full_message();
            assert!(message.contains("limit of 16 MiB"), "{message}");
        }
    }
}
