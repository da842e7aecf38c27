//! What the ledger's files have in common: their layout, their names, and how a merge conflict in
//! one is read.
//!
//! A file is JSON with one record a line. Commas lead, so that adding or removing any record
//! touches one line, and so that each side of a merge conflict is valid JSON by itself:
//!
//! ```text
//! The file                 Our side                 Their side
//!
//! [ {"binary":"app"}       [ {"binary":"app"}       [ {"binary":"app"}
//! <<<<<<< HEAD
//! , {"test":"gets"}        , {"test":"gets"}
//! =======
//! , {"test":"puts"}                                 , {"test":"puts"}
//! >>>>>>> topic
//! ]                        ]                        ]
//! ```
//!
//! [`parse_sides`] returns both sides. The reader of each kind of file decides how to combine them.

use std::fmt::Display;

use itertools::Itertools;
use serde::{Serialize, de::DeserializeOwned};
use tiers_core::Span;
use xxhash_rust::xxh64::xxh64;

use crate::error::{Context, Error, ErrorKind, Result, SourceFile};

/// A longer stem is cut to this length, and gets a hash to keep it unique.
const MAX_STEM_LENGTH: usize = 120;
/// Windows keeps these file names for devices, some of them with a digit added.
const WINDOWS_DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "com", "lpt"];

/// The text of a file with these records. There must be at least one.
pub fn write<T: Serialize>(records: impl IntoIterator<Item = T>) -> Result<String> {
    let mut text = String::new();
    for record in records {
        text += if text.is_empty() { "[ " } else { ", " };
        text += &to_json(&record)?;
        text.push('\n');
    }
    Ok(text + "]\n")
}

/// `value` as JSON on one line.
pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).context("cannot write the ledger")
}

/// True if git has left a merge conflict in `text`.
pub fn has_conflict(text: &str) -> bool {
    text.starts_with("<<<<<<<") || text.contains("\n<<<<<<<")
}

/// Where a line stands in a file that has merge conflicts.
#[derive(Clone, Copy)]
enum Region {
    /// Outside any conflict, and so on both sides.
    Shared,
    Ours,
    /// The common ancestor's lines, which git adds with `merge.conflictStyle = diff3`. They are on
    /// neither side.
    Base,
    Theirs,
}

impl Region {
    /// The region that follows `line`, if that is one of git's conflict markers.
    fn started_by(line: &str) -> Option<Self> {
        const MARKER_LENGTH: usize = 7;
        match line.get(..MARKER_LENGTH)? {
            "<<<<<<<" => Some(Self::Ours),
            "|||||||" => Some(Self::Base),
            "=======" => Some(Self::Theirs),
            ">>>>>>>" => Some(Self::Shared),
            _ => None,
        }
    }
}

/// Parses a file into one value, or into two if it has merge conflicts: our side, then theirs.
pub fn parse_sides<T: DeserializeOwned>(path: &str, text: &str) -> Result<Vec<T>> {
    if !has_conflict(text) {
        return Ok(vec![parse(path, text)?]);
    }

    let mut our_side = String::new();
    let mut their_side = String::new();
    let mut region = Region::Shared;
    for line in text.split_inclusive('\n') {
        if let Some(next_region) = Region::started_by(line) {
            region = next_region;
            continue;
        }
        match region {
            Region::Shared => {
                our_side += line;
                their_side += line;
            }
            Region::Ours => our_side += line,
            Region::Theirs => their_side += line,
            Region::Base => {}
        }
    }
    Ok(vec![parse(path, &our_side)?, parse(path, &their_side)?])
}

fn parse<T: DeserializeOwned>(path: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let span = line_span(text, error.line());
        invalid(path, error).at(&SourceFile::new(path, text), span)
    })
}

/// The span of a line, without its line break. Lines count from 1.
fn line_span(text: &str, line_number: usize) -> Span {
    let lines_before = text
        .split_inclusive('\n')
        .take(line_number.saturating_sub(1));
    let start: usize = lines_before.map(str::len).sum();
    match text[start..].find('\n') {
        Some(length) => start..start + length,
        None => start..text.len(),
    }
}

/// The error for a ledger file that is malformed.
pub fn invalid(path: &str, fault: impl Display) -> Error {
    let message = format!("{path} is not a valid ledger file: {fault}");
    let help = "restore the file from version control, or delete it to have it recorded again";
    Error::new(ErrorKind::InvalidData, message).help(help)
}

/// A file name for `name` that no other name gets, even on Windows or a case-insensitive disk.
///
/// | Name | File | Rule |
/// |---|---|---|
/// | `app::bin/cli` | `app.bin+cli.json` | `::` becomes `.`, and `/` becomes `+` |
/// | `app::Api` | `app.%41pi.json` | Any other byte but `a-z`, `0-9`, `_` and `-` is escaped |
/// | `aux::api` | `=aux.api.json` | A name that Windows keeps for a device gets a prefix |
pub fn file_name(name: &str) -> String {
    let mut stem = name.split("::").map(escape).join(".");
    if needs_prefix(&stem) {
        stem.insert(0, '=');
    }
    if stem.len() > MAX_STEM_LENGTH {
        let hash = xxh64(name.as_bytes(), 0);
        stem = format!("{}~{hash:016x}", &stem[..MAX_STEM_LENGTH]);
    }
    stem + ".json"
}

fn escape(part: &str) -> String {
    let mut escaped = String::new();
    for byte in part.bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' => escaped.push(byte.into()),
            b'/' => escaped.push('+'),
            _ => escaped += &format!("%{byte:02x}"),
        }
    }
    escaped
}

/// True if the part before the first dot, without its final digits, is a Windows device or is
/// empty. The latter covers a name that starts with a dot, which would be a hidden file.
fn needs_prefix(stem: &str) -> bool {
    let first_part = stem.split('.').next().unwrap_or_default();
    let without_digits = first_part.trim_end_matches(|c: char| c.is_ascii_digit());
    without_digits.is_empty() || WINDOWS_DEVICES.contains(&without_digits)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn both_sides_of_a_conflict_are_read() {
        let text =
            "[ 0\n<<<<<<< ours\n, 1\n||||||| base\n, 9\n=======\n, 2\n>>>>>>> theirs\n, 3\n]\n";
        let sides = parse_sides::<Vec<u8>>("f", text).unwrap();
        assert_eq!(sides, [[0, 1, 3], [0, 2, 3]]);
    }

    #[test]
    fn file_names_differ_whatever_the_disk() {
        let cases = [
            ("a::b", "a.b.json"),
            ("a.b", "a%2eb.json"),
            ("a::B", "a.%42.json"),
            ("a::bin/b", "a.bin+b.json"),
            ("a::bin::b", "a.bin.b.json"),
            ("aux", "=aux.json"),
            ("aux::t", "=aux.t.json"),
        ];
        for (name, expected) in cases {
            assert_eq!(file_name(name), expected, "{name}");
        }

        let long = "x".repeat(300);
        let longer = format!("{long}y");
        let mut names = vec!["com1", "../up", "é", &long, &longer];
        names.extend(cases.map(|(name, _)| name));
        let mut lower_case_files = BTreeSet::new();
        for name in names {
            let file = file_name(name);
            assert!(file.len() < 150, "{file} is too long");
            assert!(!file.contains(['/', ':']), "{file} has a separator");
            let is_unique = lower_case_files.insert(file.to_lowercase());
            assert!(is_unique, "{name} shares {file} with another name");
        }
    }
}
