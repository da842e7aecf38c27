//! Makes a shard plan. It uses integers and a fixed seed, so every machine makes the same one.

use std::collections::{BTreeMap, HashMap};

use super::{ShardPlan, packing, ranges};
use crate::{
    config::{Sharding, Tier},
    inventory::Inventory,
    plan::schedule::ScheduleModel,
};

/// Plans the shards of `tier`, in three steps:
///
/// 1. The costly tests are packed into the shards one by one, as evenly as they go.
/// 2. The other tests are cut into ranges of names, so that each range fills up its shard.
/// 3. Each costly test gets a pin, unless its name happens to be in the range of its shard.
///
/// For example, take two shards of one worker, a test `soak` of 2 s, and 120 tests of 50 ms called
/// `cheap::t000` to `cheap::t119`. That is 8 s in all, or 4 s for each shard. Only `soak` is
/// costly, and it goes to shard 0. That leaves room there for 40 cheap tests, so the boundary is
/// `cheap::t04`. As `soak` sorts after that, it needs a pin.
pub fn plan(
    inventory: &Inventory<'_>,
    tier: &Tier,
    sharding: Sharding,
    model: &ScheduleModel<'_>,
) -> ShardPlan {
    let members = inventory.members_on_any_platform(tier);
    let measured = !model.longest(&members).is_zero();

    let costly = packing::costliest(&members, model, sharding);
    let packed = packing::pack(&costly, model, sharding);

    let mut cheap = members;
    for test in costly {
        cheap.remove(test);
    }
    let boundaries = ranges::boundaries(inventory, &cheap, &packed, model, sharding.workers);

    let mut plan = ShardPlan {
        sharding,
        definition: tier.into(),
        measured,
        boundaries,
        names: BTreeMap::new(),
        ids: BTreeMap::new(),
    };
    add_pins(&mut plan, inventory, &packed);
    plan
}

/// Pins those of each shard's `packed` tests that the ranges would put in another shard. A pin is
/// by name alone, unless that would move another test as well.
fn add_pins(plan: &mut ShardPlan, inventory: &Inventory<'_>, packed: &[Vec<usize>]) {
    let tests_per_name = count_tests_per_name(inventory, packed);
    for (shard, tests) in packed.iter().enumerate() {
        for &test in tests {
            let id = inventory.id(test);
            if plan.shard_by_range(&id.name) == shard {
                continue;
            }
            if tests_per_name[&*id.name] == 1 {
                plan.names.insert(id.name.clone(), shard);
            } else {
                plan.ids.insert(id.clone(), shard);
            }
        }
    }
}

/// For the name of each `packed` test, how many tests in the whole workspace have it.
fn count_tests_per_name<'a>(
    inventory: &'a Inventory<'_>,
    packed: &[Vec<usize>],
) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    for &test in packed.iter().flatten() {
        counts.insert(&*inventory.id(test).name, 0);
    }
    for (id, _) in &inventory.ledger.tests {
        if let Some(count) = counts.get_mut(&*id.name) {
            *count += 1;
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::{
        config::Sharding,
        plan::shard::example_suite::{ExampleSuite, sharding},
    };

    /// The milliseconds that each shard of a new plan takes.
    fn wall_millis(suite: &ExampleSuite, sharding: Sharding) -> Vec<u128> {
        let plan = suite.plan(sharding);
        let wall_times = suite.with_model(|inventory, model| {
            plan.wall_times(inventory, &inventory.built_tests(), model)
        });
        wall_times.iter().map(Duration::as_millis).collect()
    }

    #[test]
    fn long_tests_are_spread() {
        let suite = ExampleSuite::numbered(&[8_000, 7_000, 6_000, 1_000, 1_000, 1_000]);
        assert_eq!(wall_millis(&suite, sharding(3, 1)), [8_000; 3]);
    }

    #[test]
    fn a_serial_group_is_spread_though_workers_are_idle() {
        let suite = ExampleSuite::numbered(&[2_000; 4]).all_serial();
        assert_eq!(wall_millis(&suite, sharding(2, 4)), [4_000; 2]);
    }

    #[test]
    fn cheap_tests_fill_in_around_a_long_one() {
        let suite = ExampleSuite::one_long_and_many_cheap();
        assert_eq!(wall_millis(&suite, sharding(2, 1)), [4_000; 2]);
    }

    #[test]
    fn a_long_test_is_pinned_and_the_boundary_leaves_room_for_it() {
        let mut tests = vec![("a soak".to_owned(), 2_000)];
        tests.extend((0..120).map(|n| (format!("a cheap::t{n:03}"), 50)));
        let plan = ExampleSuite::new(&tests).plan(sharding(2, 1));
        assert_eq!(plan.boundaries, ["cheap::t04"]);
        assert_eq!(plan.names, [("soak".into(), 0)].into());
    }

    #[test]
    fn trading_mends_what_longest_first_gets_wrong() {
        let suite = ExampleSuite::numbered(&[3_000, 3_000, 2_000, 2_000, 2_000]);
        assert_eq!(wall_millis(&suite, sharding(2, 1)), [6_000; 2]);
    }

    #[test]
    fn names_with_a_long_common_start_are_still_split() {
        let suite = ExampleSuite::with_long_names();
        assert_eq!(wall_millis(&suite, sharding(3, 1)), [1_000; 3]);
    }

    #[test]
    fn a_pin_names_its_binary_only_for_a_shared_name() {
        let distinct = ExampleSuite::new(&[("a x", 900), ("b y", 900)]).plan(sharding(2, 1));
        assert!(distinct.measured);
        assert_eq!(distinct.names.len(), 1);
        assert!(distinct.ids.is_empty());

        let shared = ExampleSuite::new(&[("a x", 900), ("b x", 900)]).plan(sharding(2, 1));
        assert!(shared.measured);
        assert!(shared.names.is_empty());
        assert_eq!(shared.ids.len(), 1);

        let untimed = ExampleSuite::new(&[("a x", 0), ("b y", 0)]).plan(sharding(2, 1));
        assert!(!untimed.measured);
        assert!(untimed.names.is_empty());
        assert!(untimed.ids.is_empty());
    }
}
