//! Guesses which new test is a gone one under another name.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::id::TestId;

/// Pairing by likeness compares every gone test with every new one.
const MAX_COMPARISONS: usize = 40_000;
pub const LEAST_LIKENESS: f64 = 0.6;

/// Pairs of an index into `gone` and one into `new`. The surer signs are tried first.
pub fn pair(gone: &[&TestId], new: &[&TestId]) -> Vec<(usize, usize)> {
    let [gone, new] = [gone, new].map(|ids| ids.iter().copied().enumerate().collect());
    let mut matcher = Matcher {
        gone,
        new,
        pairs: Vec::new(),
    };
    matcher.by_key(|id| &*id.name);
    matcher.by_key(|id| (&id.binary, id.leaf()));
    matcher.by_key(TestId::leaf);
    matcher.by_likeness();
    matcher.pairs
}

/// From 0 to 1.
pub fn likeness(a: &TestId, b: &TestId) -> f64 {
    strsim::sorensen_dice(a.leaf(), b.leaf())
}

/// The tests that are not paired yet, by index.
struct Matcher<'a> {
    gone: BTreeMap<usize, &'a TestId>,
    new: BTreeMap<usize, &'a TestId>,
    pairs: Vec<(usize, usize)>,
}

impl<'a> Matcher<'a> {
    fn join(&mut self, gone: usize, new: usize) {
        if self.gone.contains_key(&gone) && self.new.remove(&new).is_some() {
            self.gone.remove(&gone);
            self.pairs.push((gone, new));
        }
    }

    fn by_key<K: Eq + std::hash::Hash>(&mut self, key: impl Fn(&'a TestId) -> K) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        self.gone
            .iter()
            .for_each(|(&at, id)| waiting.entry(key(id)).or_default().push_back(at));
        let partner = |(&at, &id)| Some((waiting.get_mut(&key(id))?.pop_front()?, at));
        let found: Vec<_> = self.new.iter().filter_map(partner).collect();
        found
            .into_iter()
            .for_each(|(gone, new)| self.join(gone, new));
    }

    fn by_likeness(&mut self) {
        let comparisons = self.gone.len() * self.new.len();
        if comparisons > MAX_COMPARISONS {
            return;
        }
        // One test out and one in, in the same module, need not look alike.
        let is_lone = comparisons == 1 && self.pairs.is_empty();
        let mut candidates = Vec::new();
        for (&gone, old) in &self.gone {
            for (&new, id) in self.new.iter().filter(|(_, id)| id.binary == old.binary) {
                let likeness = likeness(old, id);
                if likeness >= LEAST_LIKENESS || (is_lone && old.module() == id.module()) {
                    candidates.push((likeness, gone, new));
                }
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        candidates
            .into_iter()
            .for_each(|(_, gone, new)| self.join(gone, new));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(gone: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
        let [gone, new] = [gone, new]
            .map(|ids| Vec::from_iter(ids.iter().map(|id| id.parse::<TestId>().unwrap())));
        let mut pairs = pair(&Vec::from_iter(&gone), &Vec::from_iter(&new));
        pairs.sort();
        pairs
    }

    #[test]
    fn a_lone_pair_is_a_rename_only_within_a_module() {
        let found = ["a m::y", "a n::y", "b m::y"].map(|new| pairs(&["a m::x"], &[new]).len());
        assert_eq!(found, [1, 0, 0]);
        assert_eq!(pairs(&["a m::x", "a t"], &["a m::y", "b t"]), [(1, 1)]);
        assert_eq!(pairs(&["a m::x"], &["a m::y", "a m::z"]), []);
    }

    #[test]
    fn of_several_namesakes_the_closest_is_taken() {
        assert_eq!(pairs(&["a m::t", "a n::t"], &["b n::t"]), [(1, 0)]);
        assert_eq!(pairs(&["a m::t", "b m::t"], &["b n::t"]), [(1, 0)]);
        assert_eq!(
            pairs(&["a parses_head", "a parses_header"], &["a parses_headers"]),
            [(1, 0)]
        );
    }

    #[test]
    fn likeness_is_not_tried_on_a_flood() {
        let ids = |n, end| Vec::from_iter((0..n).map(|at| format!("a a_long_test_name_{at}{end}")));
        let found = |n| {
            let (gone, new) = (ids(n, "x"), ids(200, "y"));
            let [gone, new] = [&gone, &new].map(|ids| Vec::from_iter(ids.iter().map(|id| &**id)));
            pairs(&gone, &new).len()
        };
        assert_eq!([200, 201].map(found), [200, 0]);
    }
}
