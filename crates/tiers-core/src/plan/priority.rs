//! Expresses a start order as nextest priorities: costly tests first, or shuffled.
//!
//! nextest starts tests with a higher priority first. Priorities go from -100 to 100, and the
//! default is 0.
//!
//! # Costly tests first
//!
//! A run ends sooner if its long tests start early. Each priority takes an override in the config,
//! so tests are put into a few *buckets*, one for each doubling of cost. Bucket 1 begins at 250 ms,
//! bucket 2 at 500 ms, bucket 3 at 1 s, and so on. A test's priority is that of the cheap tests
//! plus its bucket.
//!
//! What the user starts first or last must stay so. Our priorities are therefore shifted down until
//! they are below the user's positive ones, but never as far as the user's negative ones. If that
//! leaves too little room, the top buckets share a priority:
//!
//! | The user's priorities | 100 ms | 600 ms (bucket 2) | 10 s (bucket 6) |
//! |---|--:|--:|--:|
//! | none | 0 | 2 | 6 |
//! | 1 | -6 | -4 | 0 |
//! | 2 and -3 | -2 | 0 | 1 |
//! | 1 and -1 | 0 | 1 | 1 |
//!
//! In the last row there is no room at all. Costly tests still get one step, and tie with
//! those that the user starts first.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use xxhash_rust::xxh64::xxh64;

use crate::{
    TestSet,
    cost::{COSTLY, Costs},
    inventory::Inventory,
};

/// Every nextest call compiles the names in the config, so only this many get a priority for their
/// cost.
const MAX_NAMES: usize = 200;
const LOWEST: i8 = -100;
const HIGHEST: i8 = 100;

/// Priorities by test name. A test of the same name in another binary starts early too, which does
/// no harm.
#[derive(Clone, Debug, Default)]
pub struct Priorities {
    pub by_name: BTreeMap<Arc<str>, i8>,
    /// The priority of every other test.
    pub rest: i8,
}

impl Priorities {
    /// Starts the costliest of `members` first, within the room that `user_priorities` leave.
    pub fn costliest_first(
        inventory: &Inventory<'_>,
        members: &TestSet,
        recorded: &Costs,
        user_priorities: &[i8],
    ) -> Self {
        let mut costly: Vec<_> = recorded
            .of_members(inventory, members)
            .filter(|&(_, cost)| cost >= COSTLY)
            .collect();
        costly.sort_by_key(|&(_, cost)| Reverse(cost));
        costly.truncate(MAX_NAMES);

        let top_bucket = costly.first().map_or(0, |&(_, cost)| bucket_of(cost));
        let room = Room::between(user_priorities);
        let rest = (room.ceiling - top_bucket).clamp(room.floor, 0);
        // Where the user's priorities leave no room at all, costly tests still get one step.
        let highest = room.ceiling.max(rest + 1);

        let mut by_name = BTreeMap::new();
        for (id, cost) in costly {
            // Of several tests with one name, the costliest comes first and sets the priority.
            let priority = (rest + bucket_of(cost)).min(highest);
            by_name.entry(id.name.clone()).or_insert(priority);
        }
        Self { by_name, rest }
    }

    /// Sorts the names of `members` by a seeded hash, and gives them the priorities from 100 down
    /// to -100, over and over. Up to 201 names, that is a full shuffle. Beyond that, names that
    /// share a priority keep their listed order.
    pub fn shuffled(inventory: &Inventory<'_>, members: &TestSet, seed: u64) -> Self {
        let mut names: Vec<_> = members
            .ones()
            .map(|test| inventory.id(test).name.clone())
            .collect();
        names.sort_by_cached_key(|name| (xxh64(name.as_bytes(), seed), name.clone()));
        names.dedup();

        let priorities = (LOWEST..=HIGHEST).rev().cycle();
        Self {
            by_name: names.into_iter().zip(priorities).collect(),
            rest: 0,
        }
    }

    /// The priority of the tests called `name`.
    pub fn of(&self, name: &str) -> i8 {
        self.by_name.get(name).copied().unwrap_or(self.rest)
    }

    /// The names of `members` under each priority, highest first. Names that have no priority of
    /// their own are left out.
    pub fn names_by_priority<'a>(
        &'a self,
        inventory: &'a Inventory<'_>,
        members: &TestSet,
    ) -> Vec<(i8, Vec<&'a str>)> {
        let mut buckets: BTreeMap<i8, Vec<&str>> = BTreeMap::new();
        for test in members.ones() {
            let name = &*inventory.id(test).name;
            if let Some(&priority) = self.by_name.get(name) {
                buckets.entry(priority).or_default().push(name);
            }
        }
        buckets.into_iter().rev().collect()
    }
}

/// 0 for a cheap test, 1 from [`COSTLY`] up, and one more for each doubling of that.
fn bucket_of(cost: Duration) -> i8 {
    match (cost.as_millis() / COSTLY.as_millis()).checked_ilog2() {
        Some(doublings) => doublings as i8 + 1,
        None => 0,
    }
}

/// The priorities that lie between the user's negative and positive ones. Both ends are included,
/// and so is 0.
struct Room {
    floor: i8,
    ceiling: i8,
}

impl Room {
    fn between(user_priorities: &[i8]) -> Self {
        let lowered = user_priorities.iter().filter(|&&priority| priority < 0);
        let raised = user_priorities.iter().filter(|&&priority| priority > 0);
        Self {
            floor: lowered.max().map_or(LOWEST, |priority| priority + 1),
            ceiling: raised.min().map_or(HIGHEST, |priority| priority - 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::fixture;

    #[test]
    fn buckets_double_and_fit_between_the_users_own_priorities() {
        let tests = [("a cheap", 100), ("a long", 10_000), ("a mid", 600)];
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &tests.map(|(id, _)| id));
        let members = inventory.built_tests();
        let costs = fixture::costs(&tests);

        // The user's priorities, and ours for `cheap`, `mid` and `long`.
        let cases: [(&[i8], [i8; 3]); 6] = [
            (&[], [0, 2, 6]),
            (&[0], [0, 2, 6]),
            (&[1], [-6, -4, 0]),
            (&[0, 1], [-6, -4, 0]),
            (&[2, -3], [-2, 0, 1]),
            (&[1, -1], [0, 1, 1]),
        ];
        for (user_priorities, expected) in cases {
            let ours = Priorities::costliest_first(&inventory, &members, &costs, user_priorities);
            let actual = ["cheap", "mid", "long"].map(|name| ours.of(name));
            assert_eq!(actual, expected, "{user_priorities:?}");
        }
    }

    #[test]
    fn a_seed_gives_one_order_with_a_priority_for_each_name() {
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(["a"]);
        let ids = (0..201).map(|n| format!("a t{n}")).collect_vec();
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let members = inventory.built_tests();

        let first = Priorities::shuffled(&inventory, &members, 1);
        let same_seed = Priorities::shuffled(&inventory, &members, 1);
        let other_seed = Priorities::shuffled(&inventory, &members, 2);
        assert_eq!(first.by_name, same_seed.by_name);
        assert_ne!(first.by_name, other_seed.by_name);

        let buckets = first.names_by_priority(&inventory, &members);
        let priorities = buckets.iter().map(|(priority, _)| *priority);
        itertools::assert_equal(priorities, (-100..=100).rev());
    }
}
