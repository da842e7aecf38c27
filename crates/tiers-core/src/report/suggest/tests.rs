//! Tests of whole suggestions. Costs are in milliseconds, and every tier runs on one worker.

use itertools::Itertools;

use super::*;
use crate::{
    config::{Definitions, Entry},
    fixture,
    plan::{priority::Priorities, schedule::SchedulingRules},
};

/// A model without priorities, test groups or `threads-required`.
fn plain_model<'a>(inventory: &'a Inventory<'a>, costs: &'a [Duration]) -> ScheduleModel<'a> {
    let rules = SchedulingRules {
        tests: vec![Default::default(); costs.len()],
        ..SchedulingRules::default()
    };
    ScheduleModel::new(inventory, costs, rules, &Priorities::default())
}

/// The suggestion for `tests`, after the first tier was measured at `run_ms`.
fn suggest_after_run(definitions: &Definitions, tests: &[(&str, u64)], run_ms: u64) -> Suggestion {
    let workspace = fixture::workspace(["a", "b"]);
    let ids = tests.iter().map(|(id, _)| id).collect_vec();
    let inventory = fixture::inventory(definitions, &workspace, &ids);

    let tier = &definitions.tiers[0];
    let mut timings = fixture::timings(tier, run_ms, inventory.members(tier).count_ones(..));
    let times = fixture::costs(tests).tests;
    timings.costs.update_from_run(&times, &inventory);

    let costs = timings.costs.per_test(&inventory);
    suggest(
        &inventory,
        &timings,
        &|_| plain_model(&inventory, &costs),
        None,
    )
}

/// The tier `fast`, which leaves out the marker `slow`.
fn fast_tier_with_budget(budget_ms: u64) -> Definitions {
    let mut definitions = fixture::definitions(&[("slow", "")], &[("fast", "not slow")]);
    definitions.tiers[0].budget = Some(Duration::from_millis(budget_ms));
    definitions
}

/// The suggestion for a tier that holds all of `tests`, and took the sum of their costs.
fn suggest_for_budget(tests: &[(&str, u64)], budget_ms: u64) -> Suggestion {
    let run_ms = tests.iter().map(|(_, ms)| ms).sum();
    suggest_after_run(&fast_tier_with_budget(budget_ms), tests, run_ms)
}

fn entries_for_budget(tests: &[(&str, u64)], budget_ms: u64) -> Vec<String> {
    suggest_for_budget(tests, budget_ms)
        .additions
        .iter()
        .map(|addition| addition.scope.to_string())
        .collect()
}

#[test]
fn only_as_much_leaves_as_the_budget_needs() {
    let tests = [
        ("a long", 9_000),
        ("a mid", 1_500),
        ("a quick", 10),
        ("b quick", 10),
    ];
    assert!(entries_for_budget(&tests, 11_000).is_empty());
    assert_eq!(entries_for_budget(&tests, 5_000), ["a long"]);
    assert_eq!(entries_for_budget(&tests, 1_000), ["a long", "a mid"]);
}

/// The example in the header of the parent module.
#[test]
fn tests_between_the_same_two_limits_leave_together() {
    let tests = [("a w", 9_000), ("a x", 3_000), ("b y", 2_500), ("b z", 100)];
    assert_eq!(entries_for_budget(&tests, 5_000), ["a w", "a x", "b y"]);
}

#[test]
fn a_module_goes_whole_only_where_nearly_all_of_it_is_slow() {
    let tests = [
        ("a soak::a", 3_000),
        ("a soak::b", 3_000),
        ("a soak::c", 3_000),
        ("a soak::d", 5),
        ("a p", 5),
        ("a q", 5),
        ("a r", 5),
        ("b lone::long", 3_000),
        ("b lone::quick", 5),
    ];
    assert_eq!(
        entries_for_budget(&tests, 1_000),
        ["a soak", "b lone::long"]
    );
}

#[test]
fn a_tier_of_equal_tests_keeps_what_fits() {
    let tests = ["a w", "a x", "b y", "b z"].map(|id| (id, 1_000));
    assert_eq!(entries_for_budget(&tests, 2_500), ["a w", "a x"]);
}

#[test]
fn an_impossible_budget_is_said_to_be() {
    let suggestion = suggest_for_budget(&[("a x", 200), ("a y", 200), ("a z", 900)], 100);
    assert!(suggestion.additions.is_empty());
    assert_eq!(
        suggestion.unmet,
        ["the 100ms budget of tier `fast` cannot be met: \
          its 2 tests under 250ms alone take about 400ms"]
    );
}

#[test]
fn listed_tests_are_offered_back_while_there_is_room_and_they_are_well_under_the_threshold() {
    let tests = [
        ("a base", 1_000),
        ("a back", 900),
        ("a near_over", 2_500),
        ("a reasoned", 10),
        ("a too_much", 1_000),
    ];
    let entries = vec![
        fixture::entry("a back"),
        fixture::entry("a near_over"),
        Entry {
            reason: Some(String::new()),
            ..fixture::entry("a reasoned")
        },
        fixture::entry("a too_much"),
    ];

    let cases = [
        (2_000, ""),
        (3_000, "a back"),
        (60_000, "a back, a too_much"),
    ];
    for (budget_ms, expected) in cases {
        let mut definitions = fast_tier_with_budget(budget_ms);
        definitions.markers[0].entries = entries.clone();
        definitions.markers[0].over = Some(Duration::from_secs(5));

        let suggestion = suggest_after_run(&definitions, &tests, 1_000);
        let case = format!("a budget of {budget_ms} ms");
        let offered = suggestion.could_return.iter().join(", ");
        assert_eq!(offered, expected, "{case}");
        let projection = &suggestion.projections[0];
        assert_eq!(projection.tests, 1, "{case}");
        assert_eq!(projection.seconds.as_millis(), 1_000, "{case}");
    }
}

#[test]
fn a_test_above_a_markers_threshold_gets_it_whatever_the_budget() {
    let mut definitions = fixture::definitions(&[("long", "test(has)")], &[("fast", "all")]);
    definitions.markers[0].over = Some(Duration::from_secs(1));
    let tests = [("a at", 1_000), ("a has", 2_000), ("a over", 1_100)];

    let additions = suggest_after_run(&definitions, &tests, 4_100).additions;
    assert_eq!(additions.len(), 1);
    assert_eq!(&*additions[0].marker, "long");
    assert_eq!(additions[0].scope.to_string(), "a over");
    assert_eq!(additions[0].evidence, "1.1s; over 1s");
}

/// A tier with a budget of 1 s that leaves out each of `names`. The marker `parked` excuses its
/// tests, `long` has an `over`, and all but `parked` and `plain` have `effects`.
fn tier_leaving_out(names: &[&str]) -> Definitions {
    let markers = names.iter().map(|&name| (name, "")).collect_vec();
    let select = names.iter().map(|name| format!("not {name}")).join(" and ");
    let mut definitions = fixture::definitions(&markers, &[("fast", &select)]);
    definitions.tiers[0].budget = Some(Duration::from_secs(1));

    for marker in &mut definitions.markers {
        match &*marker.name {
            "parked" => marker.excuses = true,
            "plain" => {}
            _ => marker.effects = vec!["network".parse().unwrap()],
        }
        if &*marker.name == "long" {
            marker.over = Some(Duration::from_secs(60));
        }
    }
    definitions
}

#[test]
fn slow_tests_get_a_marker_that_stands_for_cost() {
    let cases: [(&[&str], _); 4] = [
        (&["parked", "network"], None),
        (&["parked", "network", "plain"], Some("plain")),
        (&["parked", "network", "plain", "long"], Some("long")),
        (
            &["parked", "network", "plain", "long", "slow"],
            Some("slow"),
        ),
    ];
    let tests = [("a long", 9_000), ("a quick", 1)];
    for (markers, expected) in cases {
        let additions = suggest_after_run(&tier_leaving_out(markers), &tests, 9_001).additions;
        let marker = additions.last().map(|addition| &*addition.marker);
        assert_eq!(marker, expected, "{markers:?}");
    }
}

#[test]
fn a_projection_is_corrected_by_a_run_of_the_same_tests_and_counts_those_that_join() {
    let mut definitions =
        fixture::definitions(&[("slow", "")], &[("fast", "not slow"), ("slow", "slow")]);
    for tier in &mut definitions.tiers {
        tier.budget = Some(Duration::from_secs(5));
    }
    let tests = [("a long", 9_000), ("a mid", 1_000)];

    let cases = [
        ("quicker than the model", 8_000, 800),
        ("slower than the model", 20_000, 1_050),
    ];
    for (case, run_ms, projected_ms) in cases {
        let projections = suggest_after_run(&definitions, &tests, run_ms).projections;
        let [fast, slow] = &projections[..] else {
            panic!("{case}: {projections:?}");
        };
        assert_eq!(fast.tests, 1, "{case}");
        assert_eq!(fast.seconds.as_millis(), projected_ms, "{case}");
        assert_eq!(slow.tests, 1, "{case}");
        assert_eq!(slow.seconds.as_millis(), 9_000, "{case}");
    }
}

#[test]
fn a_tier_is_not_emptied_to_meet_its_budget() {
    let suggestion = suggest_for_budget(&[("a x", 2_000), ("a y", 2_000)], 1_000);
    assert!(suggestion.additions.is_empty());
    assert!(suggestion.unmet[0].ends_with("each of its tests is over the budget by itself"));
}

#[test]
fn a_module_goes_whole_from_half_of_its_tests_but_the_suite_never_does() {
    let slow = ["a t0", "a t1", "a t2", "a t3"].map(|id| (id, 3_000));
    let quick = ["a t4", "a t5", "a t6", "a t7"].map(|id| (id, 5));

    // Each case adds to those tests, and expects a number of entries.
    let cases = [
        ("half are slow", vec![("b t", 5)], 1),
        ("under half are slow", vec![("a t8", 5), ("b t", 5)], 4),
        ("the binary is the suite", vec![], 4),
    ];
    for (case, more_tests, entries) in cases {
        let tests = [&slow[..], &quick, &more_tests].concat();
        assert_eq!(entries_for_budget(&tests, 1_000).len(), entries, "{case}");
    }
}

#[test]
fn a_run_of_other_tests_corrects_nothing() {
    let mut definitions = fixture::definitions(&[], &[("fast", "all")]);
    definitions.tiers[0].budget = Some(Duration::from_secs(5));
    let workspace = fixture::workspace(["a"]);
    let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
    let costs = [Duration::from_secs(1)];
    let run_of_two_tests = fixture::timings(&definitions.tiers[0], 500, 2);

    let suggestion = suggest(
        &inventory,
        &run_of_two_tests,
        &|_| plain_model(&inventory, &costs),
        None,
    );
    assert_eq!(suggestion.projections[0].seconds, costs[0]);
}

#[test]
fn a_test_is_offered_back_once_and_only_if_every_tier_has_room() {
    let tests = [("a listed", 2_000), ("a quick", 1_000)];
    for (other_budget_ms, expected) in [(60_000, "a listed"), (2_000, "")] {
        let mut definitions = fast_tier_with_budget(60_000);
        definitions.markers[0].entries = vec![fixture::entry("a listed")];
        let mut other = definitions.tiers[0].clone();
        other.name = "other".into();
        other.budget = Some(Duration::from_millis(other_budget_ms));
        definitions.tiers.push(other);

        let offered = suggest_after_run(&definitions, &tests, 1_000).could_return;
        assert_eq!(offered.iter().join(", "), expected, "{other_budget_ms} ms");
    }
}
