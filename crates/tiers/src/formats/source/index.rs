//! Reads and parses files of Rust source, each only once.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap, btree_map},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::xxh64;

use super::Outline;
use crate::sys::{files, files::MAX_HANDWRITTEN_BYTES};

/// syn recurses into expressions, with large frames in a debug build.
const PARSER_STACK_BYTES: usize = 256 << 20;

/// Raise this with any change to what an outline holds. It makes the cached ones out of date, also
/// for users who install from git between releases.
const OUTLINE_FORMAT: u64 = 2;

/// Identifies the text of a file. See [`hash_of`].
type SourceHash = u64;

/// The outlines of the files that have been asked for so far.
#[derive(Default)]
pub struct SourceIndex {
    /// `None` where there is no such file.
    by_path: RefCell<HashMap<PathBuf, Option<Arc<Outline>>>>,
    /// The outlines that an earlier command has saved.
    saved_cache: OutlineCache,
    /// The outlines that this command has needed, whether they were saved or had to be parsed.
    used_cache: RefCell<OutlineCache>,
}

/// Outlines by the hash of their source, so that an unchanged file is never parsed twice.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OutlineCache(BTreeMap<SourceHash, Arc<Outline>>);

impl SourceIndex {
    pub fn with_cache(saved_cache: OutlineCache) -> Self {
        Self {
            saved_cache,
            ..Self::default()
        }
    }

    /// The cache to save for the next command, which holds only the outlines that this one needed.
    /// `None` if the saved cache already has them all.
    pub fn cache_to_save(&self) -> Option<OutlineCache> {
        let used = self.used_cache.borrow();
        let saved = &self.saved_cache;
        if used.0.keys().all(|hash| saved.0.contains_key(hash)) {
            return None;
        }
        Some(used.clone())
    }

    /// `None` if there is no file at `path`.
    pub fn outline(&self, path: &Path) -> Option<Arc<Outline>> {
        self.load(&[path.to_owned()]);
        self.by_path.borrow().get(path).cloned().flatten()
    }

    /// Reads `paths`, and parses those that are new on all cores. This is faster than asking for
    /// their outlines one by one.
    pub fn load(&self, paths: &[PathBuf]) {
        let mut by_path = self.by_path.borrow_mut();
        let used = &mut self.used_cache.borrow_mut().0;
        let mut hashed_paths = Vec::new();
        let mut unparsed = BTreeMap::new();
        for path in paths {
            if by_path.contains_key(path) {
                continue;
            }
            let source = match files::read(path, MAX_HANDWRITTEN_BYTES) {
                Ok(Some(source)) => source,
                Err(_) if path.is_file() => {
                    by_path.insert(path.clone(), Some(Arc::new(Outline::unknown())));
                    continue;
                }
                Ok(None) | Err(_) => {
                    by_path.insert(path.clone(), None);
                    continue;
                }
            };

            let hash = hash_of(&source);
            hashed_paths.push((path, hash));
            if let Some(outline) = self.saved_cache.0.get(&hash) {
                used.insert(hash, outline.clone());
            } else if !used.contains_key(&hash) {
                unparsed.insert(hash, source);
            }
        }

        used.extend(parse_in_parallel(unparsed));
        for (path, hash) in hashed_paths {
            by_path.insert(path.clone(), used.get(&hash).cloned());
        }
    }
}

/// The hash includes our version, since another release may outline the same source differently.
fn hash_of(source: &str) -> SourceHash {
    let seed = xxh64(env!("CARGO_PKG_VERSION").as_bytes(), OUTLINE_FORMAT);
    xxh64(source.as_bytes(), seed)
}

/// Even a single file is parsed on a new thread, for the sake of the larger stack.
fn parse_in_parallel(sources: BTreeMap<SourceHash, String>) -> Vec<(SourceHash, Arc<Outline>)> {
    if sources.is_empty() {
        return Vec::new();
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let thread_count = cores.min(sources.len());
    let queue = ParseQueue(Mutex::new(sources.into_iter()));

    thread::scope(|scope| {
        let mut workers = Vec::new();
        for _ in 0..thread_count {
            let builder = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            if let Ok(worker) = builder.spawn_scoped(scope, || queue.parse_until_empty()) {
                workers.push(worker);
            }
        }

        let mut parsed = Vec::new();
        for worker in workers {
            match worker.join() {
                Ok(outlines) => parsed.extend(outlines),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        // Something is left only if no thread could be started.
        parsed.extend(queue.parse_until_empty());
        parsed
    })
}

/// The sources that no thread has taken yet.
struct ParseQueue(Mutex<btree_map::IntoIter<SourceHash, String>>);

impl ParseQueue {
    fn pop(&self) -> Option<(SourceHash, String)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).next()
    }

    fn parse_until_empty(&self) -> Vec<(SourceHash, Arc<Outline>)> {
        let mut parsed = Vec::new();
        while let Some((hash, source)) = self.pop() {
            parsed.push((hash, Arc::new(Outline::of(&source))));
        }
        parsed
    }
}
