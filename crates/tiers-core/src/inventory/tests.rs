use itertools::Itertools;

use super::*;
use crate::{
    config::{PlatformFilter, nextest::PlatformSpec},
    filterset::Filter,
    fixture,
    ledger::Mark,
    workspace::graph::DependencyGraph,
};

const LINUX: &str = "x86_64-unknown-linux-gnu";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// An inventory of the tests `ids`, in which both Linux and Windows are recorded.
fn two_platform_inventory<'a>(
    definitions: &'a Definitions,
    workspace: &'a Workspace,
    ids: &[&str],
) -> Inventory<'a> {
    let mut ledger = fixture::inventory(definitions, workspace, ids).ledger;
    ledger.platforms = [LINUX.into(), WINDOWS.into()].into();
    Inventory::new(definitions, workspace, ledger, &LINUX.into())
}

/// The ids of the tests that the first tier runs on `platform`.
fn first_tier_on(inventory: &Inventory<'_>, platform: &str) -> String {
    let members = inventory.members_on(&inventory.definitions.tiers[0], &platform.into());
    inventory.ids(&members).iter().join(", ")
}

fn entry_with_reason_and_date(module: &str) -> Entry {
    Entry {
        scope: Scope::module(module),
        reason: Some("why".into()),
        until: "2030-01-01".parse().ok(),
        span: fixture::SPAN,
    }
}

fn filter_on_unix(definitions: &mut Definitions, filter: &str) {
    let rule = PlatformFilter {
        platform: PlatformSpec::Target("cfg(unix)".into()),
        filter: Filter::parse(filter).unwrap(),
    };
    definitions.default_filters.by_platform.push(rule);
}

#[test]
fn a_platform_filter_narrows_a_tier_on_its_platform() {
    let mut definitions = fixture::definitions(&[], &[("full", "all")]);
    filter_on_unix(&mut definitions, "test(y)");
    let workspace = fixture::workspace(["a"]);

    let inventory = two_platform_inventory(&definitions, &workspace, &["a x", "a y"]);
    assert_eq!(first_tier_on(&inventory, LINUX), "a y");
    assert_eq!(first_tier_on(&inventory, WINDOWS), "a x, a y");
}

#[test]
fn default_stands_for_the_filter_of_each_platform() {
    let mut definitions = fixture::definitions(&[("out", "not default()")], &[("full", "not out")]);
    definitions.default_filters.general = Filter::parse("not test(epoll)").ok();
    filter_on_unix(&mut definitions, "all()");
    let workspace = fixture::workspace(["a"]);

    let inventory = two_platform_inventory(&definitions, &workspace, &["a epoll", "a x"]);
    assert_eq!(first_tier_on(&inventory, LINUX), "a epoll, a x");
    assert_eq!(first_tier_on(&inventory, WINDOWS), "a x");
}

#[test]
fn each_platform_is_evaluated_with_its_own_dependencies() {
    let definitions = fixture::definitions(&[("gui", "rdeps(win)")], &[("fast", "not gui")]);
    let mut workspace = fixture::workspace(["app", "win"]);
    let mut graph = DependencyGraph::default();
    graph.add("app", "win", Some("cfg(windows)"));
    workspace.set_graph(graph);

    let inventory = two_platform_inventory(&definitions, &workspace, &["app t", "win t"]);
    assert_eq!(first_tier_on(&inventory, LINUX), "app t");
    assert_eq!(first_tier_on(&inventory, WINDOWS), "");
}

#[test]
fn every_selector_that_gave_a_marker_is_named() {
    let mut definitions =
        fixture::definitions(&[("m", "test(=io::t) | test(other) | kind(lib)")], &[]);
    definitions.markers[0].entries = vec![
        entry_with_reason_and_date("a io"),
        entry_with_reason_and_date("a i"),
    ];
    let workspace = fixture::workspace(["a"]);
    let mut inventory = fixture::inventory(&definitions, &workspace, &["a io::t"]);
    inventory.ledger.tests[0].1.marks = vec![Mark::new("m", Some("")), Mark::new("n", Some(""))];

    assert_eq!(
        inventory.selectors(&definitions.markers[0], 0),
        [
            "`test(=io::t)`",
            "`kind(lib)`",
            "module `a io`: why, until 2030-01-01",
            "#[mark] on `a`"
        ]
    );
}

#[test]
fn a_mark_gives_its_own_marker_and_no_other() {
    let definitions = fixture::definitions(&[("m", ""), ("n", "")], &[]);
    let workspace = fixture::workspace(["a"]);
    let mut ledger = fixture::inventory(&definitions, &workspace, &["a t"]).ledger;
    ledger.tests[0].1.marks.push(Mark::new("m", None));

    let inventory = Inventory::new(&definitions, &workspace, ledger, &"linux".into());
    assert_eq!(inventory.row(0).markers, ["m".into()]);
    assert_eq!(
        inventory.selectors(&definitions.markers[0], 0),
        ["#[mark] on `a t`"]
    );
    assert!(inventory.selectors(&definitions.markers[1], 0).is_empty());

    let without_rows = Inventory::new(&definitions, &workspace, Ledger::default(), &"linux".into());
    assert!(without_rows.is_empty());
}
