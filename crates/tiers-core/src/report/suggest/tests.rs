use super::*;
use crate::{
    fixture,
    plan::{priority::Priorities, schedule::SchedulingRules},
};

/// `run_ms` is what the first tier was measured at, on one worker.
fn suggestion(
    definitions: &crate::config::Definitions,
    tests: &[(&str, u64)],
    run_ms: u64,
) -> Suggestion {
    let (workspace, tier) = (fixture::workspace(["a", "b"]), &definitions.tiers[0]);
    let inventory = fixture::inventory(
        definitions,
        &workspace,
        &tests.iter().map(|(id, _)| id).collect::<Vec<_>>(),
    );
    let mut timings = fixture::timings(tier, run_ms, inventory.members(tier).count_ones(..));
    timings
        .costs
        .update_from_run(&fixture::costs(tests).tests, &inventory);
    let costs = timings.costs.per_test(&inventory);
    let demands = SchedulingRules {
        tests: vec![Default::default(); tests.len()],
        ..SchedulingRules::default()
    };
    suggest(
        &inventory,
        &timings,
        &|_| ScheduleModel::new(&inventory, &costs, demands.clone(), &Priorities::default()),
        None,
    )
}

fn suggested(tests: &[(&str, u64)], budget_ms: u64) -> (Vec<String>, Vec<String>) {
    let mut definitions = fixture::definitions(&[("slow", "")], &[("fast", "not slow")]);
    definitions.tiers[0].budget = Some(Duration::from_millis(budget_ms));
    let suggestion = suggestion(&definitions, tests, tests.iter().map(|(_, ms)| ms).sum());
    (
        suggestion
            .additions
            .iter()
            .map(|addition| addition.scope.to_string())
            .collect(),
        suggestion.unmet,
    )
}

#[test]
fn only_as_much_leaves_as_the_budget_needs() {
    let tests = [
        ("a long", 9_000),
        ("a mid", 1_500),
        ("a quick", 10),
        ("b quick", 10),
    ];
    assert!(suggested(&tests, 11_000).0.is_empty());
    assert_eq!(suggested(&tests, 5_000).0, ["a long"]);
    assert_eq!(suggested(&tests, 1_000).0, ["a long", "a mid"]);
}

#[test]
fn a_module_goes_whole_only_where_nearly_all_of_it_is_slow() {
    let soak = [
        ("a soak::a", 3_000),
        ("a soak::b", 3_000),
        ("a soak::c", 3_000),
        ("a soak::d", 5),
    ];
    let quick = [
        ("a p", 5),
        ("a q", 5),
        ("a r", 5),
        ("b lone::long", 3_000),
        ("b lone::quick", 5),
    ];
    assert_eq!(
        suggested(&[&soak[..], &quick].concat(), 1_000).0,
        ["a soak", "b lone::long"]
    );
}

#[test]
fn a_tier_of_equal_tests_keeps_what_fits() {
    assert_eq!(
        suggested(
            &[
                ("a w", 1_000),
                ("a x", 1_000),
                ("b y", 1_000),
                ("b z", 1_000)
            ],
            2_500
        )
        .0,
        ["a w", "a x"]
    );
}

#[test]
fn an_impossible_budget_is_said_to_be() {
    let (additions, unmet) = suggested(&[("a x", 200), ("a y", 200), ("a z", 900)], 100);
    assert!(additions.is_empty());
    assert_eq!(
        unmet,
        [
            "the 100ms budget of tier `fast` cannot be met: its 2 tests under 250ms alone take about 400ms"
        ]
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
    let offered = |budget_ms| {
        let mut definitions = fixture::definitions(&[("slow", "")], &[("fast", "not slow")]);
        let entry = |id: &str| crate::config::Entry {
            reason: id.contains("reasoned").then(String::new),
            ..fixture::entry(id)
        };
        definitions.markers[0].entries = tests[1..].iter().map(|(id, _)| entry(id)).collect();
        (definitions.markers[0].over, definitions.tiers[0].budget) = (
            Some(Duration::from_secs(5)),
            Some(Duration::from_millis(budget_ms)),
        );
        let suggestion = suggestion(&definitions, &tests, 1_000);
        assert_eq!(
            (
                suggestion.projections[0].tests,
                suggestion.projections[0].seconds.as_millis()
            ),
            (1, 1_000)
        );
        crate::util::text::join(suggestion.could_return, ", ")
    };
    assert_eq!(
        [2_000, 3_000, 60_000].map(offered),
        ["", "a back", "a back, a too_much"]
    );
}

#[test]
fn a_test_above_a_markers_threshold_gets_it_whatever_the_budget() {
    let mut definitions = fixture::definitions(&[("long", "test(has)")], &[("fast", "all")]);
    definitions.markers[0].over = Some(Duration::from_secs(1));
    let additions = suggestion(
        &definitions,
        &[("a at", 1_000), ("a has", 2_000), ("a over", 1_100)],
        4_100,
    )
    .additions;
    assert_eq!(
        Vec::from_iter(
            additions
                .iter()
                .map(|own| format!("{} {}: {}", own.marker, own.scope, own.evidence))
        ),
        ["long a over: 1.1s; over 1s"]
    );
}

#[test]
fn slow_tests_get_a_marker_that_stands_for_cost() {
    let exit_marker = |names: &[&str]| {
        let select =
            crate::util::text::join(names.iter().map(|name| format!("not {name}")), " and ");
        let mut definitions = fixture::definitions(
            &Vec::from_iter(names.iter().map(|name| (*name, ""))),
            &[("fast", &select)],
        );
        for marker in &mut definitions.markers {
            marker.excuses = *marker.name == *"parked";
            marker.over = (*marker.name == *"long").then_some(Duration::from_secs(60));
            marker.effects.extend(
                (!["parked", "plain"].contains(&&*marker.name)).then(|| "network".parse().unwrap()),
            );
        }
        definitions.tiers[0].budget = Some(Duration::from_secs(1));
        suggestion(&definitions, &[("a long", 9_000), ("a quick", 1)], 9_001)
            .additions
            .pop()
            .map(|addition| addition.marker.to_string())
    };
    let all = ["parked", "network", "plain", "long", "slow"];
    assert_eq!(
        [2, 3, 4, 5].map(|count| exit_marker(&all[..count]).unwrap_or_default()),
        ["", "plain", "long", "slow"]
    );
}

#[test]
fn a_projection_is_corrected_by_a_run_of_the_same_tests_and_counts_those_that_join() {
    let mut definitions =
        fixture::definitions(&[("slow", "")], &[("fast", "not slow"), ("slow", "slow")]);
    definitions
        .tiers
        .iter_mut()
        .for_each(|tier| tier.budget = Some(Duration::from_secs(5)));
    let projected = |run_ms| {
        let projections =
            suggestion(&definitions, &[("a long", 9_000), ("a mid", 1_000)], run_ms).projections;
        Vec::from_iter(
            projections
                .iter()
                .map(|own| (own.tests, own.seconds.as_millis())),
        )
    };
    assert_eq!(projected(8_000), [(1, 800), (1, 9_000)]);
    assert_eq!(projected(20_000), [(1, 1_050), (1, 9_000)]);
}

#[test]
fn a_tier_is_not_emptied_to_meet_its_budget() {
    let (additions, unmet) = suggested(&[("a x", 2_000), ("a y", 2_000)], 1_000);
    assert!(additions.is_empty() && unmet[0].ends_with("none of its tests fits by itself"));
}

#[test]
fn a_module_goes_whole_from_half_of_its_tests_but_the_suite_never_does() {
    let with_cheap = |cheap: usize, others: &[(&str, u64)]| {
        let names = Vec::from_iter((0..4 + cheap).map(|n| format!("a t{n}")));
        let cost = |n| if n < 4 { 3_000 } else { 5 };
        let own = names
            .iter()
            .enumerate()
            .map(|(n, id)| (id.as_str(), cost(n)));
        suggested(&Vec::from_iter(own.chain(others.iter().copied())), 1_000)
            .0
            .len()
    };
    let other = [("b t", 5)];
    assert_eq!(
        [
            with_cheap(4, &other),
            with_cheap(5, &other),
            with_cheap(4, &[])
        ],
        [1, 4, 4]
    );
}

#[test]
fn a_run_of_other_tests_corrects_nothing() {
    let mut definitions = fixture::definitions(&[], &[("fast", "all")]);
    definitions.tiers[0].budget = Some(Duration::from_secs(5));
    let workspace = fixture::workspace(["a"]);
    let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
    let (timings, costs) = (
        fixture::timings(&definitions.tiers[0], 500, 2),
        [Duration::from_secs(1)],
    );
    let demands = SchedulingRules {
        tests: vec![Default::default()],
        ..SchedulingRules::default()
    };
    let model_of =
        |_: &Tier| ScheduleModel::new(&inventory, &costs, demands.clone(), &Priorities::default());
    assert_eq!(
        suggest(&inventory, &timings, &model_of, None).projections[0].seconds,
        costs[0]
    );
}
