//! The form of ledger files: JSON, one record a line.
//!
//! Commas lead, so that adding or removing any record touches one line, and so that each side of
//! a merge conflict is valid JSON by itself.

use std::fmt::Display;

use serde::{Serialize, de::DeserializeOwned};

use crate::error::{Context, Error, ErrorKind, Result, SourceFile};

pub fn write<T: Serialize>(records: impl IntoIterator<Item = T>) -> Result<String> {
    let mut text = String::new();
    for record in records {
        text += if text.is_empty() { "[ " } else { ", " };
        text += &serde_json::to_string(&record).context("cannot write the ledger")?;
        text.push('\n');
    }
    Ok(text + "]\n")
}

pub fn has_conflict(text: &str) -> bool {
    text.starts_with("<<<<<<<") || text.contains("\n<<<<<<<")
}

/// The file as it is, or both sides of it if it holds a merge conflict.
pub fn sides<T: DeserializeOwned>(path: &str, text: &str) -> Result<Vec<T>> {
    if !has_conflict(text) {
        return Ok(vec![parse(path, text)?]);
    }
    let (mut ours, mut theirs) = (String::new(), String::new());
    let mut goes_to = (true, true);
    for line in text.split_inclusive('\n') {
        goes_to = match line.get(..7) {
            Some("<<<<<<<") => (true, false),
            Some("|||||||") => (false, false),
            Some("=======") => (false, true),
            Some(">>>>>>>") => (true, true),
            _ => {
                ours += if goes_to.0 { line } else { "" };
                theirs += if goes_to.1 { line } else { "" };
                continue;
            }
        };
    }
    Ok(vec![parse(path, &ours)?, parse(path, &theirs)?])
}

fn parse<T: DeserializeOwned>(path: &str, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let start: usize = text
            .split_inclusive('\n')
            .take(error.line().saturating_sub(1))
            .map(str::len)
            .sum();
        let end = text[start..]
            .find('\n')
            .map_or(text.len(), |length| start + length);
        invalid(path, error).at(&SourceFile::new(path, text), start..end)
    })
}

pub fn invalid(path: &str, fault: impl Display) -> Error {
    let help = "restore the file from version control, or delete it to have it recorded afresh";
    Error::new(
        ErrorKind::InvalidData,
        format!("{path} is not a valid ledger file: {fault}"),
    )
    .help(help)
}

/// A file name for `name` that no other name gets, even on Windows or a case-insensitive disk.
pub fn file_name(name: &str) -> String {
    const LONGEST: usize = 120;
    let mut stem = String::new();
    for (at, part) in name.split("::").enumerate() {
        stem += if at == 0 { "" } else { "." };
        for byte in part.bytes() {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' => stem.push(byte.into()),
                b'/' => stem.push('+'),
                _ => stem += &format!("%{byte:02x}"),
            }
        }
    }
    let device = stem
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_end_matches(|c: char| c.is_ascii_digit());
    if ["con", "prn", "aux", "nul", "com", "lpt", ""].contains(&device) {
        stem.insert(0, '=');
    }
    if stem.len() > LONGEST {
        stem = format!(
            "{}~{:016x}",
            &stem[..LONGEST],
            xxhash_rust::xxh64::xxh64(name.as_bytes(), 0)
        );
    }
    stem + ".json"
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn both_sides_of_a_conflict_are_read() {
        let text =
            "[ 0\n<<<<<<< ours\n, 1\n||||||| base\n, 9\n=======\n, 2\n>>>>>>> theirs\n, 3\n]\n";
        assert_eq!(sides::<Vec<u8>>("f", text).unwrap(), [[0, 1, 3], [0, 2, 3]]);
    }

    #[test]
    fn file_names_differ_whatever_the_disk() {
        let long = "x".repeat(300);
        let names = [
            "a::b",
            "a.b",
            "a::B",
            "a::bin/b",
            "a::bin::b",
            "aux",
            "aux::t",
            "com1",
            "../up",
            "é",
            &long,
            &format!("{long}y"),
        ];
        let files = names.map(file_name);
        assert_eq!(
            files
                .iter()
                .map(|name| name.to_lowercase())
                .collect::<BTreeSet<_>>()
                .len(),
            names.len()
        );
        assert_eq!(
            files[..7],
            [
                "a.b.json",
                "a%2eb.json",
                "a.%42.json",
                "a.bin+b.json",
                "a.bin.b.json",
                "=aux.json",
                "=aux.t.json"
            ]
        );
        assert!(
            files
                .iter()
                .all(|name| name.len() < 150 && !name.contains(['/', ':']))
        );
    }
}
