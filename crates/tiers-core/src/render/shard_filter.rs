//! The filterset that selects one shard of a tier.

use std::collections::BTreeSet;

use super::filterset_writer::FiltersetWriter;
use crate::{
    filterset, filterset::FilterExpr, id::Scope, plan::shard::ShardPlan, util::expr::Expr,
};

/// The tests of `shard`: those in its range of names that are not pinned to another shard, and those
/// from other ranges that are pinned to it. The caller intersects this with the tier's filter.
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
        if keep(plan.range_of(name), pin) {
            names.push(&**name);
        }
    }
    let mut ids = BTreeSet::new();
    for (id, &pin) in &plan.ids {
        if keep(plan.range_of(&id.name), pin) {
            ids.insert(Scope::Test(id.clone()));
        }
    }
    Expr::or([filterset::tests_named(names), writer.scopes(&ids)])
}
