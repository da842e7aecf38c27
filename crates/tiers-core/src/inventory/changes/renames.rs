//! Guesses which added test is a removed one under another name.
//!
//! The surest rule goes first, and each later one sees only the tests that are still unpaired:
//!
//! | What the two have in common | Removed | Added |
//! |---|---|---|
//! | The whole test name | `app io::reads` | `app::api io::reads` |
//! | The binary and the function's name | `app io::reads` | `app fs::reads` |
//! | The function's name | `app io::reads` | `app::api fs::reads` |
//! | The binary, and a similar function name | `app parses_header` | `app parses_headers` |
//!
//! If just one test was removed and one added, it is enough that they are in the same module.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    hash::Hash,
};

use crate::id::TestId;

/// Pairing by likeness compares every removed test with every added one. It is skipped if that
/// would take more comparisons than this.
const MAX_COMPARISONS: usize = 40_000;

/// The lowest [`likeness`] at which two names count as similar.
pub const MIN_SIMILARITY: f64 = 0.6;

/// A likely rename, as indices into the two lists that were passed to [`find`].
pub struct Rename {
    pub removed: usize,
    pub added: usize,
}

/// Pairs removed tests with added ones. No test is in more than one pair.
pub fn find(removed: &[&TestId], added: &[&TestId]) -> Vec<Rename> {
    let mut pairing = Pairing {
        unpaired_removed: removed.iter().copied().enumerate().collect(),
        unpaired_added: added.iter().copied().enumerate().collect(),
        renames: Vec::new(),
    };
    pairing.pair_by_key(|id| &*id.name);
    pairing.pair_by_key(|id| (&id.binary, id.function_name()));
    pairing.pair_by_key(TestId::function_name);
    pairing.pair_by_likeness();
    pairing.renames
}

/// How similar the names of two tests are without their modules, from 0 to 1.
pub fn likeness(a: &TestId, b: &TestId) -> f64 {
    strsim::sorensen_dice(a.function_name(), b.function_name())
}

/// The renames so far, and the tests that are not paired yet, by index.
struct Pairing<'a> {
    unpaired_removed: BTreeMap<usize, &'a TestId>,
    unpaired_added: BTreeMap<usize, &'a TestId>,
    renames: Vec<Rename>,
}

impl<'a> Pairing<'a> {
    /// Pairs the tests that have the same `key`. Several with one key are paired in order.
    fn pair_by_key<K: Eq + Hash>(&mut self, key: impl Fn(&'a TestId) -> K) {
        let mut removed_by_key: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (&removed, id) in &self.unpaired_removed {
            removed_by_key
                .entry(key(id))
                .or_default()
                .push_back(removed);
        }

        let mut candidates = Vec::new();
        for (&added, id) in &self.unpaired_added {
            if let Some(with_same_key) = removed_by_key.get_mut(&key(id))
                && let Some(removed) = with_same_key.pop_front()
            {
                candidates.push(Rename { removed, added });
            }
        }
        for rename in candidates {
            self.accept_if_unpaired(rename);
        }
    }

    /// Pairs tests of one binary that have similar names, the most similar first.
    fn pair_by_likeness(&mut self) {
        let comparisons = self.unpaired_removed.len() * self.unpaired_added.len();
        if comparisons > MAX_COMPARISONS {
            return;
        }
        // One test out and one in, in the same module, need not look alike.
        let is_lone_pair = comparisons == 1 && self.renames.is_empty();

        let mut candidates = Vec::new();
        for (&removed, old_id) in &self.unpaired_removed {
            for (&added, new_id) in &self.unpaired_added {
                if old_id.binary != new_id.binary {
                    continue;
                }
                let score = likeness(old_id, new_id);
                if score >= MIN_SIMILARITY || (is_lone_pair && old_id.module() == new_id.module()) {
                    candidates.push((score, Rename { removed, added }));
                }
            }
        }

        candidates.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        for (_, rename) in candidates {
            self.accept_if_unpaired(rename);
        }
    }

    fn accept_if_unpaired(&mut self, rename: Rename) {
        if self.unpaired_removed.contains_key(&rename.removed)
            && self.unpaired_added.contains_key(&rename.added)
        {
            self.unpaired_removed.remove(&rename.removed);
            self.unpaired_added.remove(&rename.added);
            self.renames.push(rename);
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn parse_ids(ids: &[impl AsRef<str>]) -> Vec<TestId> {
        ids.iter().map(|id| id.as_ref().parse().unwrap()).collect()
    }

    /// Each likely rename, as `OLD -> NEW`.
    fn renames(removed: &[impl AsRef<str>], added: &[impl AsRef<str>]) -> Vec<String> {
        let removed = parse_ids(removed);
        let added = parse_ids(added);
        find(&removed.iter().collect_vec(), &added.iter().collect_vec())
            .iter()
            .map(|rename| format!("{} -> {}", removed[rename.removed], added[rename.added]))
            .collect()
    }

    fn similar_ids(count: usize, suffix: &str) -> Vec<String> {
        (0..count)
            .map(|number| format!("a a_long_test_name_{number}{suffix}"))
            .collect()
    }

    #[test]
    fn a_lone_pair_is_a_rename_only_within_a_module() {
        assert_eq!(renames(&["a m::x"], &["a m::y"]), ["a m::x -> a m::y"]);
        assert!(renames(&["a m::x"], &["a n::y"]).is_empty());
        assert!(renames(&["a m::x"], &["b m::y"]).is_empty());

        // The pair is not alone if there is another rename, or another added test.
        assert_eq!(
            renames(&["a m::x", "a t"], &["a m::y", "b t"]),
            ["a t -> b t"]
        );
        assert!(renames(&["a m::x"], &["a m::y", "a m::z"]).is_empty());
    }

    #[test]
    fn of_several_tests_with_one_name_the_closest_is_taken() {
        assert_eq!(
            renames(&["a m::t", "a n::t"], &["b n::t"]),
            ["a n::t -> b n::t"]
        );
        assert_eq!(
            renames(&["a m::t", "b m::t"], &["b n::t"]),
            ["b m::t -> b n::t"]
        );
        assert_eq!(
            renames(&["a parses_head", "a parses_header"], &["a parses_headers"]),
            ["a parses_header -> a parses_headers"]
        );
    }

    #[test]
    fn likeness_is_not_tried_on_a_flood() {
        // 200 by 200 is exactly `MAX_COMPARISONS`.
        let added = similar_ids(200, "y");
        assert_eq!(renames(&similar_ids(200, "x"), &added).len(), 200);
        assert_eq!(renames(&similar_ids(201, "x"), &added).len(), 0);
    }
}
