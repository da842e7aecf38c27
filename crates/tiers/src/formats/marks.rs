//! Reads `#[mark]` attributes back from test binaries.
//!
//! For each attribute, the `tiers-mark` crate leaves a *note* in the binary. That is a signature
//! and then three fields, each of which ends in a NUL byte: the module path, the marked item, and
//! the markers. `#[mark(slow, db)] fn rebuilds()` in the module `app::index` leaves this:
//!
//! ```text
//! \0tiers-mark:1\0app::index\0fn rebuilds\0slow,db\0
//! ```
//!
//! The item is `fn NAME` or `mod NAME`. For `mark_file!` it is `file` and a space. We find notes by
//! searching the binary's bytes for the signature, which works for any executable format.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    io::Read,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tiers_core::{
    id::{BinaryId, in_module},
    inventory::reconcile::{ListedTest, Listing},
    ledger::Mark,
    workspace::Workspace,
};

use crate::{
    error::{Context, Result},
    formats::listing::RawListing,
    sys::{
        files::{MIB, Stamp},
        paths::Paths,
        state,
    },
};

/// What `tiers-mark` writes in front of each note.
const SIGNATURE: &[u8] = b"\0tiers-mark:1\0";
/// A longer note may be missed if it lies across two chunks.
const MAX_NOTE_BYTES: usize = 8 * 1_024;
/// How much of a binary is read at a time.
const CHUNK_BYTES: u64 = MIB;
const CACHE_FILE: &str = "marks.json";

/// One `#[mark]` or `mark_file!`, as it was found in a binary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Note {
    /// The path of the marked function or module, without the crate's name and without any `r#`.
    /// It is empty for a `mark_file!` at the root of the crate.
    path: String,
    is_function: bool,
    markers: Vec<String>,
}

/// The notes of each binary, with the stamp that it had when they were read. Debug binaries are
/// large, so each is read only once per build of it.
type Cache = BTreeMap<PathBuf, (Stamp, Vec<Note>)>;

/// Gives every test of `listing` its marks. `raw` is the same listing, with the paths of binaries.
pub fn attach(
    paths: &Paths,
    workspace: &Workspace,
    raw: &RawListing,
    listing: &mut Listing,
) -> Result<()> {
    // `None` would mean that the marks are unknown, and that the recorded ones should stay.
    for test in &mut listing.tests {
        test.marks = Some(Vec::new());
    }
    if !uses_marks(workspace) {
        return Ok(());
    }

    let mut cache: Cache = state::load(paths, CACHE_FILE).unwrap_or_default();
    let old_cache = cache.clone();
    for (binary, path) in raw.binaries() {
        let notes = cached_notes(&mut cache, path)
            .context(format_args!("cannot read the marks in {}", path.display()))?;
        apply_notes(notes, tests_of(binary, &mut listing.tests));
    }

    if cache != old_cache {
        cache.retain(|path, _| path.exists());
        state::save(paths, CACHE_FILE, &cache)?;
    }
    Ok(())
}

fn uses_marks(workspace: &Workspace) -> bool {
    let mut packages = workspace.packages.values();
    packages.any(|package| package.direct_dependencies.contains("tiers-mark"))
}

/// The notes in the binary at `path`. It is read only if it is new or has changed.
fn cached_notes<'a>(cache: &'a mut Cache, path: &Path) -> io::Result<&'a [Note]> {
    let stamp = Stamp::of(path)?;
    let is_up_to_date = cache
        .get(path)
        .is_some_and(|(cached_stamp, _)| *cached_stamp == stamp);
    if !is_up_to_date {
        cache.insert(path.to_owned(), (stamp, read_notes(path)?));
    }
    let (_, notes) = &cache[path];
    Ok(notes)
}

/// The part of `tests`, which are sorted by id, that is in `binary`.
fn tests_of<'a>(binary: &BinaryId, tests: &'a mut [ListedTest]) -> &'a mut [ListedTest] {
    let start = tests.partition_point(|test| test.id.binary < *binary);
    let end = tests.partition_point(|test| test.id.binary <= *binary);
    &mut tests[start..end]
}

fn read_notes(path: &Path) -> io::Result<Vec<Note>> {
    let mut file = File::open(path)?;
    let mut window = Vec::new();
    let mut notes = Vec::new();
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        for offset in memchr::memmem::find_iter(&window, SIGNATURE) {
            if let Some(note) = parse(&window[offset + SIGNATURE.len()..]) {
                notes.push(note);
            }
        }
        // The tail is searched again with the next chunk, since it may hold the start of a note.
        window.drain(..window.len().saturating_sub(MAX_NOTE_BYTES));
    }

    // A note that lies wholly in a tail has been found twice.
    notes.sort();
    notes.dedup();
    Ok(notes)
}

/// Parses the `bytes` that follow a signature.
///
/// The result is `None` if the note is cut short, or if no note follows. The signature by itself is
/// in any binary that links this module.
pub fn parse(bytes: &[u8]) -> Option<Note> {
    // There is a fourth part only if the markers have their closing NUL.
    let (module, item, markers, _rest) = bytes.splitn(4, |&byte| byte == 0).collect_tuple()?;
    let module = str::from_utf8(module).ok()?;
    let (kind, name) = str::from_utf8(item).ok()?.split_once(' ')?;
    let markers = str::from_utf8(markers).ok()?;
    if !["fn", "mod", "file"].contains(&kind) {
        return None;
    }

    // A module path starts with the name of the crate, and the name of a test does not.
    let mut path_parts: Vec<&str> = module.split("::").skip(1).collect();
    if !name.is_empty() {
        path_parts.push(name);
    }
    Some(Note {
        path: path_parts.join("::").replace("r#", ""),
        is_function: kind == "fn",
        markers: markers.split(',').map(str::to_owned).collect(),
    })
}

/// A test's name in the form of [`Note::path`], and the test's index among those of its binary.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IndexedName {
    name: String,
    index: usize,
}

/// Gives the `tests` of one binary the marks that its `notes` stand for.
fn apply_notes(notes: &[Note], tests: &mut [ListedTest]) {
    if notes.is_empty() {
        return;
    }
    let mut sorted_names = Vec::with_capacity(tests.len());
    for (index, test) in tests.iter().enumerate() {
        let name = test.id.name.replace("r#", "");
        sorted_names.push(IndexedName { name, index });
    }
    sorted_names.sort();

    for note in notes {
        apply_note(note, &sorted_names, tests);
    }
}

/// Marks the test that `note` is on, or else every test in the module that has the note's path.
///
/// A note on a function can mean a module too, because rstest and test-case turn one function into
/// a module of that name. A mark on `fn parses` then covers `parses::case_1` and `parses::case_2`.
fn apply_note(note: &Note, sorted_names: &[IndexedName], tests: &mut [ListedTest]) {
    let start = sorted_names.partition_point(|entry| entry.name < note.path);
    let from_path_on = &sorted_names[start..];
    if note.is_function
        && let Some(first) = from_path_on.first()
        && first.name == note.path
    {
        add_marks(&mut tests[first.index], note, None);
        return;
    }

    let depth = note
        .path
        .split("::")
        .filter(|part| !part.is_empty())
        .count();
    let candidates = from_path_on
        .iter()
        .take_while(|entry| entry.name.starts_with(&note.path));
    for candidate in candidates {
        if in_module(&candidate.name, &note.path) {
            let test = &mut tests[candidate.index];
            // The module is taken from the test's name, which has any `r#` that the note lacks.
            let module = test.id.name.split("::").take(depth).join("::");
            add_marks(test, note, Some(&module));
        }
    }
}

fn add_marks(test: &mut ListedTest, note: &Note, module: Option<&str>) {
    let marks = test.marks.get_or_insert_default();
    for marker in &note.markers {
        marks.push(Mark::new(marker, module));
    }
}
