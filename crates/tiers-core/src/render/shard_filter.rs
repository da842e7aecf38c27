//! The filterset that selects one shard of a tier.

use std::collections::BTreeSet;

use super::filterset_writer::FiltersetWriter;
use crate::{
    filterset, filterset::FilterExpr, id::Scope, plan::shard::ShardPlan, util::expr::Expr,
};

/// The tests of `shard`: those in its range of names that are not pinned to another shard, and
/// those from other ranges that are pinned to it. The caller intersects this with the tier's
/// filter.
pub fn shard_filter(plan: &ShardPlan, shard: usize, writer: &FiltersetWriter<'_>) -> FilterExpr {
    let from_this_range_on = match shard.checked_sub(1) {
        Some(previous) => filterset::tests_sorting_from(&plan.boundaries[previous]),
        None => Expr::Const(true),
    };
    let in_later_ranges = match plan.boundaries.get(shard) {
        Some(boundary) => filterset::tests_sorting_from(boundary),
        None => Expr::Const(false),
    };
    let pinned_away = pinned_tests(plan, writer, |range, pin| range == shard && pin != shard);
    let pinned_here = pinned_tests(plan, writer, |range, pin| range != shard && pin == shard);
    Expr::or([
        Expr::and([from_this_range_on, !in_later_ranges, !pinned_away]),
        pinned_here,
    ])
}

/// The pinned tests to `keep`, which gets the shard of a test's range and the shard of its pin.
fn pinned_tests(
    plan: &ShardPlan,
    writer: &FiltersetWriter<'_>,
    keep: impl Fn(usize, usize) -> bool,
) -> FilterExpr {
    let mut names = Vec::new();
    for (name, &pin) in &plan.names {
        if keep(plan.shard_by_range(name), pin) {
            names.push(&**name);
        }
    }
    let mut ids = BTreeSet::new();
    for (id, &pin) in &plan.ids {
        if keep(plan.shard_by_range(&id.name), pin) {
            ids.insert(Scope::Test(id.clone()));
        }
    }
    Expr::or([filterset::tests_named(names), writer.scopes(&ids)])
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::{collection::vec, prelude::*, sample::select};

    use super::*;
    use crate::{
        config::Sharding,
        filterset::Filter,
        plan::shard::example_suite::{BINARIES, ExampleSuite, plan_with_boundaries, sharding},
        render::tests::seeded_cases,
    };

    /// The filterset of each shard of `plan`, as nextest would read it.
    fn filters(plan: &ShardPlan, suite: &ExampleSuite) -> Vec<Filter> {
        suite.with_model(|inventory, _| {
            let writer = FiltersetWriter::new(inventory);
            (0..plan.sharding.shards)
                .map(|shard| filterset::to_text(&shard_filter(plan, shard, &writer)))
                .map(|text| Filter::parse(&text).unwrap())
                .collect()
        })
    }

    /// Makes a plan for the `recorded` tests. Checks that its filtersets split them as the plan
    /// does, and that they put each of the `later` tests in exactly one shard.
    fn assert_filters_follow_plan(
        recorded: &ExampleSuite,
        later: &ExampleSuite,
        sharding: Sharding,
    ) {
        let plan = recorded.plan(sharding);
        let filters = filters(&plan, recorded);

        recorded.with_model(|inventory, _| {
            let planned = plan.split(inventory, &inventory.built_tests());
            for (shard, filter) in filters.iter().enumerate() {
                assert_eq!(
                    inventory.matching(&filter.expr),
                    planned[shard],
                    "{}",
                    filter.text
                );
            }
        });
        later.with_model(|inventory, _| {
            let mut shards_per_test = vec![0; inventory.len()];
            for filter in &filters {
                for test in inventory.matching(&filter.expr).ones() {
                    shards_per_test[test] += 1;
                }
            }
            assert_eq!(shards_per_test, vec![1; inventory.len()], "{plan:?}");
        });
    }

    /// A test id with a short name, so that some names are shared or are prefixes of others.
    fn any_id() -> impl Strategy<Value = String> {
        let name_parts = vec(select(&["a", "b", "::", "é", " ", "("]), 0..4);
        (select(&BINARIES), name_parts)
            .prop_map(|(binary, parts)| format!("{binary} {}", parts.concat()))
    }

    /// Up to 30 tests in any order, with costs of 0 to 3 units. A unit is nothing, 5 ms or 3 s.
    fn any_suite() -> impl Strategy<Value = ExampleSuite> {
        let tests = vec((any_id(), 0..4_u64), 0..=30);
        (tests, select(&[0, 5, 3_000])).prop_map(|(tests, unit_millis)| {
            let tests = tests
                .into_iter()
                .unique_by(|(id, _)| id.clone())
                .map(|(id, units)| (id, units * unit_millis));
            ExampleSuite::new(&tests.collect_vec())
        })
    }

    proptest! {
        #![proptest_config(seeded_cases(40))]

        #[test]
        fn shards_are_disjoint_and_complete_for_any_tests_and_timings(
            suite in any_suite(),
            recorded_count in any::<prop::sample::Index>(),
            shards in 1..6_usize,
            workers in 1..4_usize,
        ) {
            let mut recorded = suite.clone();
            recorded.tests.truncate(recorded_count.index(suite.tests.len() + 1));
            assert_filters_follow_plan(&recorded, &suite, sharding(shards, workers));
        }
    }

    #[test]
    fn the_filters_follow_plans_with_many_pins_or_long_boundaries() {
        let long_tests = ExampleSuite::numbered(&[8_000, 7_000, 6_000, 1_000, 1_000, 1_000]);
        let traded_tests = ExampleSuite::numbered(&[3_000, 3_000, 2_000, 2_000, 2_000]);
        let serial_tests = ExampleSuite::numbered(&[2_000; 4]).all_serial();
        let cases = [
            (long_tests, sharding(3, 1)),
            (traded_tests, sharding(2, 1)),
            (serial_tests, sharding(2, 4)),
            (ExampleSuite::one_long_and_many_cheap(), sharding(2, 1)),
            (ExampleSuite::with_long_names(), sharding(3, 1)),
        ];
        for (suite, sharding) in cases {
            assert_filters_follow_plan(&suite, &suite, sharding);
        }
    }

    #[test]
    fn a_pin_is_written_only_where_it_matters() {
        let suite = ExampleSuite::new(&[("a a", 1_000), ("a b", 200), ("a c", 1_200)]);
        // `c` is in the last range and is pinned to shard 0. Each case has the boundaries, a shard,
        // and how often the filterset of that shard names `c`.
        let cases: [(&[&str], usize, usize); 2] = [(&["b"], 0, 1), (&["a", "b"], 1, 0)];
        for (boundaries, shard, mentions) in cases {
            let mut plan = plan_with_boundaries(boundaries);
            plan.names.insert("c".into(), 0);
            let text = &filters(&plan, &suite)[shard].text;
            assert_eq!(text.matches("test(=c)").count(), mentions, "{text}");
        }
    }
}
