use super::*;
use crate::{
    config::PlatformFilter, filterset::Filter, fixture, ledger::Mark, util::text::join,
    workspace::graph::DependencyGraph,
};

const LINUX: &str = "x86_64-unknown-linux-gnu";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// The tests of the first tier on Linux and on Windows, where both are recorded.
fn first_tier(definitions: &Definitions, workspace: &Workspace, ids: &[&str]) -> [String; 2] {
    let mut ledger = fixture::inventory(definitions, workspace, ids).ledger;
    ledger.platforms = [LINUX.into(), WINDOWS.into()].into();
    let inventory = Inventory::new(definitions, workspace, ledger, &LINUX.into());
    [LINUX, WINDOWS].map(|platform| {
        join(
            inventory.ids(&inventory.members_on(&definitions.tiers[0], &platform.into())),
            ", ",
        )
    })
}

fn filter_on_unix(definitions: &mut Definitions, filter: &str) {
    let rule = PlatformFilter {
        platform: crate::config::nextest::PlatformSpec::Target("cfg(unix)".into()),
        filter: Filter::parse(filter).unwrap(),
    };
    definitions.default_filters.by_platform.push(rule);
}

#[test]
fn a_platform_filter_narrows_a_tier_on_its_platform() {
    let mut definitions = fixture::definitions(&[], &[("full", "all")]);
    filter_on_unix(&mut definitions, "test(y)");
    let tiers = first_tier(&definitions, &fixture::workspace(["a"]), &["a x", "a y"]);
    assert_eq!(tiers, ["a y", "a x, a y"]);
}

#[test]
fn default_stands_for_the_filter_of_each_platform() {
    let mut definitions = fixture::definitions(&[("out", "not default()")], &[("full", "not out")]);
    definitions.default_filters.general = Filter::parse("not test(epoll)").ok();
    filter_on_unix(&mut definitions, "all()");
    let tiers = first_tier(
        &definitions,
        &fixture::workspace(["a"]),
        &["a epoll", "a x"],
    );
    assert_eq!(tiers, ["a epoll, a x", "a x"]);
}

#[test]
fn each_platform_is_judged_by_its_own_dependencies() {
    let definitions = fixture::definitions(&[("gui", "rdeps(win)")], &[("fast", "not gui")]);
    let mut workspace = fixture::workspace(["app", "win"]);
    let mut graph = DependencyGraph::default();
    graph.add("app", "win", Some("cfg(windows)"));
    workspace.set_graph(graph);
    assert_eq!(
        first_tier(&definitions, &workspace, &["app t", "win t"]),
        ["app t", ""]
    );
}

#[test]
fn every_selector_that_gave_a_marker_is_named() {
    let mut definitions =
        fixture::definitions(&[("m", "test(=io::t) | test(other) | kind(lib)")], &[]);
    let entry = |scope| Entry {
        scope,
        reason: Some("why".into()),
        until: "2030-01-01".parse().ok(),
        span: crate::fixture::SPAN,
    };
    definitions.markers[0].entries =
        vec![entry(Scope::module("a io")), entry(Scope::module("a i"))];
    let workspace = fixture::workspace(["a"]);
    let mut inventory = fixture::inventory(&definitions, &workspace, &["a io::t"]);
    inventory.ledger.tests[0].1.marks = ["m", "n"].map(|marker| Mark::new(marker, Some(""))).into();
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
    let new = |ledger| Inventory::new(&definitions, &workspace, ledger, &"linux".into());
    let inventory = new(ledger);
    assert_eq!(inventory.row(0).markers, ["m".into()]);
    let selectors = definitions
        .markers
        .iter()
        .map(|marker| inventory.selectors(marker, 0).concat());
    assert_eq!(Vec::from_iter(selectors), ["#[mark] on `a t`", ""]);
    assert!(new(Ledger::default()).is_empty());
}
