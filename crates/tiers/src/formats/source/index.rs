//! Reads and parses files of Rust source, each once.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

use super::Outline;
use crate::sys::{files, files::WRITTEN_BY_HAND};

/// syn recurses into expressions, with large frames in a debug build.
const PARSER_STACK_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct SourceIndex {
    /// `None` where there is no such file.
    by_path: RefCell<HashMap<PathBuf, Option<Arc<Outline>>>>,
    earlier: OutlineCache,
    current: RefCell<OutlineCache>,
}

/// Outlines by the hash of their source, so that an unchanged file is never parsed twice.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OutlineCache(BTreeMap<u64, Arc<Outline>>);

impl SourceIndex {
    pub fn with_cache(earlier: OutlineCache) -> Self {
        Self {
            earlier,
            ..Self::default()
        }
    }

    /// The outlines that were asked for, unless the earlier cache has them all.
    pub fn changed_cache(&self) -> Option<OutlineCache> {
        let current = self.current.borrow();
        current
            .0
            .keys()
            .any(|hash| !self.earlier.0.contains_key(hash))
            .then(|| current.clone())
    }

    pub fn outline(&self, path: &Path) -> Option<Arc<Outline>> {
        self.load(&[path.to_owned()]);
        self.by_path.borrow().get(path).cloned().flatten()
    }

    /// Reads `paths`, and parses those that are new on all cores.
    pub fn load(&self, paths: &[PathBuf]) {
        let mut by_path = self.by_path.borrow_mut();
        let current = &mut self.current.borrow_mut().0;
        let mut hashes = Vec::new();
        let mut unparsed = BTreeMap::new();
        for path in paths {
            if by_path.contains_key(path) {
                continue;
            }
            match files::read(path, WRITTEN_BY_HAND) {
                Ok(Some(source)) => {
                    // Another release may outline the same source differently.
                    let seed = xxhash_rust::xxh64::xxh64(env!("CARGO_PKG_VERSION").as_bytes(), 0);
                    let hash = xxhash_rust::xxh64::xxh64(source.as_bytes(), seed);
                    hashes.push((path, hash));
                    if let Some(known) = self.earlier.0.get(&hash) {
                        current.insert(hash, known.clone());
                    } else if !current.contains_key(&hash) {
                        unparsed.insert(hash, source);
                    }
                }
                Err(_) if path.is_file() => {
                    _ = by_path.insert(path.clone(), Some(Arc::new(Outline::unknown())))
                }
                Ok(None) | Err(_) => _ = by_path.insert(path.clone(), None),
            }
        }
        current.extend(parse_all(unparsed));
        for (path, hash) in hashes {
            by_path.insert(path.clone(), current.get(&hash).cloned());
        }
    }
}

fn parse_all(sources: BTreeMap<u64, String>) -> Vec<(u64, Arc<Outline>)> {
    if sources.is_empty() {
        return Vec::new();
    }
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(sources.len());
    let queue = Mutex::new(sources.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        Vec::from_iter(
            std::iter::from_fn(next).map(|(hash, source)| (hash, Arc::new(Outline::of(&source)))),
        )
    };
    std::thread::scope(|scope| {
        let builder = || std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let workers: Vec<_> = (0..threads)
            .filter_map(|_| builder().spawn_scoped(scope, work).ok())
            .collect();
        let mut parsed = Vec::new();
        for worker in workers {
            parsed.extend(
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        // Something is left only if no thread could be started.
        parsed.extend(work());
        parsed
    })
}
