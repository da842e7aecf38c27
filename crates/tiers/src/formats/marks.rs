//! Reads `#[mark]` attributes back from test binaries.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    io::Read,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tiers_core::{
    id::in_module,
    inventory::reconcile::{ListedTest, Listing},
    ledger::Mark,
    workspace::Workspace,
};

use crate::{
    error::{Context, Result},
    formats::listing::RawListing,
    sys::{files::Stamp, paths::Paths, state},
};

/// What `tiers-mark` writes in front of each note.
const SIGNATURE: &[u8] = b"\0tiers-mark:1\0";
const LONGEST_NOTE: usize = 8 << 10;
const CHUNK: u64 = 1 << 20;
const CACHE: &str = "marks.json";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Note {
    /// Within the binary, without the crate's name.
    path: String,
    is_function: bool,
    markers: Vec<String>,
}

/// Debug binaries are large, so each is read only once per build of it.
type Cache = BTreeMap<PathBuf, (Stamp, Vec<Note>)>;

/// Gives every test of `listing` its marks.
pub fn attach(
    paths: &Paths,
    workspace: &Workspace,
    raw: &RawListing,
    listing: &mut Listing,
) -> Result<()> {
    listing
        .tests
        .iter_mut()
        .for_each(|test| test.marks = Some(Vec::new()));
    if !workspace
        .packages
        .values()
        .any(|package| package.direct_dependencies.contains("tiers-mark"))
    {
        return Ok(());
    }
    let mut cache: Cache = state::load(paths, CACHE).unwrap_or_default();
    let before = cache.clone();
    for (binary, path) in raw.binaries() {
        let cannot = format_args!("cannot read the marks in {}", path.display());
        let stamp = Stamp::of(path).context(cannot)?;
        if cache.get(path).is_none_or(|(known, _)| *known != stamp) {
            cache.insert(path.to_owned(), (stamp, scan(path).context(cannot)?));
        }
        let start = listing
            .tests
            .partition_point(|test| test.id.binary < *binary);
        let end = listing
            .tests
            .partition_point(|test| test.id.binary <= *binary);
        apply(&cache[path].1, &mut listing.tests[start..end]);
    }
    if cache != before {
        cache.retain(|path, _| path.exists());
        state::save(paths, CACHE, &cache)?;
    }
    Ok(())
}

fn scan(path: &Path) -> io::Result<Vec<Note>> {
    let (mut file, mut window, mut notes) = (File::open(path)?, Vec::new(), Vec::new());
    while (&mut file).take(CHUNK).read_to_end(&mut window)? > 0 {
        notes.extend(
            memchr::memmem::find_iter(&window, SIGNATURE)
                .filter_map(|at| parse(&window[at + SIGNATURE.len()..])),
        );
        // The tail is kept, for a note that the end of the chunk has cut.
        window.drain(..window.len().saturating_sub(LONGEST_NOTE));
    }
    notes.sort();
    notes.dedup();
    Ok(notes)
}

/// `None` for a cut note, and for the signature alone, which any binary that links this code holds.
pub fn parse(bytes: &[u8]) -> Option<Note> {
    let mut fields = bytes.splitn(4, |&byte| byte == 0);
    let mut text = || str::from_utf8(fields.next()?).ok();
    let (module, (kind, name), markers) = (text()?, text()?.split_once(' ')?, text()?);
    fields
        .next()
        .filter(|_| ["fn", "mod", "file"].contains(&kind))?;
    let path = module
        .split("::")
        .skip(1)
        .chain(Some(name).filter(|name| !name.is_empty()));
    Some(Note {
        path: tiers_core::util::text::join(path, "::").replace("r#", ""),
        is_function: kind == "fn",
        markers: markers.split(',').map(str::to_owned).collect(),
    })
}

fn apply(notes: &[Note], tests: &mut [ListedTest]) {
    if notes.is_empty() {
        return;
    }
    let mut by_name: Vec<(String, usize)> = tests
        .iter()
        .enumerate()
        .map(|(at, test)| (test.id.name.replace("r#", ""), at))
        .collect();
    by_name.sort();
    for note in notes {
        let near = by_name[by_name.partition_point(|(name, _)| *name < note.path)..]
            .iter()
            .take_while(|(name, _)| name.starts_with(&note.path));
        // rstest and test-case turn one function into a module of that name.
        let own = near
            .clone()
            .find(|(name, _)| note.is_function && *name == note.path);
        for (_, at) in own
            .into_iter()
            .chain(near.filter(|(name, _)| own.is_none() && in_module(name, &note.path)))
        {
            let test = &mut tests[*at];
            let depth = note
                .path
                .split("::")
                .filter(|part| !part.is_empty())
                .count();
            let module = own
                .is_none()
                .then(|| tiers_core::util::text::join(test.id.name.split("::").take(depth), "::"));
            test.marks.get_or_insert_default().extend(
                note.markers
                    .iter()
                    .map(|marker| Mark::new(marker, module.as_deref())),
            );
        }
    }
}
