//! Start orders, expressed as nextest priorities: costly tests first, or shuffled.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    TestSet,
    cost::{COSTLY, Costs},
    inventory::Inventory,
};

/// Every nextest call compiles these names, so only the costliest are given.
const MAX_NAMES: usize = 200;
const LOWEST: i8 = -100;
const HIGHEST: i8 = 100;

/// Priorities by test name. A namesake in another binary starts early too, which does no harm.
#[derive(Clone, Debug, Default)]
pub struct Priorities {
    pub by_name: BTreeMap<Arc<str>, i8>,
    /// The priority of every other test.
    pub rest: i8,
}

impl Priorities {
    /// One bucket for each doubling of cost, placed below the user's raised priorities and above
    /// their lowered ones, so that what they start first or last still is.
    pub fn costliest_first(
        inventory: &Inventory<'_>,
        members: &TestSet,
        recorded: &Costs,
        user_priorities: &[i8],
    ) -> Self {
        let bucket = |cost: Duration| {
            (cost.as_millis() / COSTLY.as_millis())
                .checked_ilog2()
                .map(|doublings| doublings as i8 + 1)
        };
        let mut costly: Vec<_> = recorded
            .of_members(inventory, members)
            .filter_map(|(id, cost)| Some((bucket(cost)?, cost, &id.name)))
            .collect();
        costly.sort_by_key(|&(_, cost, _)| Reverse(cost));
        let top = costly.first().map_or(0, |(bucket, ..)| *bucket);
        let ceiling = user_priorities
            .iter()
            .filter(|&&own| own > 0)
            .min()
            .map_or(HIGHEST, |own| own - 1);
        let floor = user_priorities
            .iter()
            .filter(|&&own| own < 0)
            .max()
            .map_or(LOWEST, |own| own + 1);
        let rest = (ceiling - top).clamp(floor, 0);
        let mut by_name = BTreeMap::new();
        for (bucket, _, name) in costly.into_iter().take(MAX_NAMES) {
            // Where the user's priorities leave no room at all, costly tests still get a step.
            by_name
                .entry(name.clone())
                .or_insert((rest + bucket).min(ceiling.max(rest + 1)));
        }
        Self { by_name, rest }
    }

    /// Deals the names of `members` over all of nextest's priorities. Up to 201 names, that is a
    /// full shuffle; beyond, names that share a priority keep their listed order.
    pub fn shuffled(inventory: &Inventory<'_>, members: &TestSet, seed: u64) -> Self {
        let mut names: Vec<_> = members
            .ones()
            .map(|test| inventory.id(test).name.clone())
            .collect();
        names.sort_by_cached_key(|name| {
            (
                xxhash_rust::xxh64::xxh64(name.as_bytes(), seed),
                name.clone(),
            )
        });
        names.dedup();
        Self {
            by_name: names
                .into_iter()
                .zip((LOWEST..=HIGHEST).rev().cycle())
                .collect(),
            rest: 0,
        }
    }

    pub fn of(&self, name: &str) -> i8 {
        self.by_name.get(name).copied().unwrap_or(self.rest)
    }

    /// The names of `members` under each priority, highest first.
    pub fn buckets<'a>(
        &'a self,
        inventory: &'a Inventory<'_>,
        members: &TestSet,
    ) -> Vec<(i8, Vec<&'a str>)> {
        let mut buckets: BTreeMap<i8, Vec<&str>> = BTreeMap::new();
        for name in members.ones().map(|test| &*inventory.id(test).name) {
            self.by_name
                .get(name)
                .into_iter()
                .for_each(|priority| buckets.entry(*priority).or_default().push(name));
        }
        buckets.into_iter().rev().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn buckets_double_and_fit_between_the_users_own_priorities() {
        let tests = [("a cheap", 100), ("a long", 10_000), ("a mid", 600)];
        let (definitions, workspace) = (fixture::definitions(&[], &[]), fixture::workspace(["a"]));
        let inventory = fixture::inventory(&definitions, &workspace, &tests.map(|(id, _)| id));
        let with = |user: &[i8]| {
            let priorities = Priorities::costliest_first(
                &inventory,
                &inventory.built_tests(),
                &fixture::costs(&tests),
                user,
            );
            ["cheap", "mid", "long"].map(|name| priorities.of(name))
        };
        assert_eq!(with(&[]), [0, 2, 6]);
        assert_eq!([with(&[0]), with(&[0, 1])], [with(&[]), with(&[1])]);
        assert_eq!(with(&[1]), [-6, -4, 0]);
        assert_eq!(with(&[2, -3]), [-2, 0, 1]);
        assert_eq!(with(&[1, -1]), [0, 1, 1]);
    }

    #[test]
    fn a_seed_gives_one_order_with_a_priority_for_each_name() {
        let (definitions, workspace) = (fixture::definitions(&[], &[]), fixture::workspace(["a"]));
        let inventory = fixture::inventory(
            &definitions,
            &workspace,
            &Vec::from_iter((0..201).map(|n| format!("a t{n}"))),
        );
        let [one, again, other] =
            [1, 1, 2].map(|seed| Priorities::shuffled(&inventory, &inventory.built_tests(), seed));
        assert!(one.by_name == again.by_name && one.by_name != other.by_name);
        assert!(
            one.buckets(&inventory, &inventory.built_tests())
                .iter()
                .map(|(priority, _)| *priority)
                .eq((-100..=100).rev())
        );
    }
}
