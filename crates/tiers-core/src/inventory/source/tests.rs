use super::{
    prediction::predict,
    unbuilt::{self, Cause},
    *,
};
use crate::{
    fixture,
    id::{BuildName, Platform},
    inventory::{
        Inventory,
        hints::{CfgConditions, InSource, SourceHints},
    },
    ledger::TestState,
    util::expr::Expr,
    workspace::CfgOption,
};

const LINUX: &str = "x86_64-unknown-linux-gnu";
const WINDOWS: &str = "x86_64-pc-windows-msvc";

fn option(name: &str) -> Cfg {
    Expr::Leaf(CfgOption {
        name: name.to_owned(),
        value: None,
    })
}

fn feature(name: &str) -> Cfg {
    Expr::Leaf(CfgOption::feature(name))
}

/// Plain tests with these ids and conditions, each a function of its own in one file.
fn source_with(tests: Vec<(&str, Cfg)>) -> SourceTests {
    let mut source = SourceTests::default();
    for (position, (id, built_if)) in tests.into_iter().enumerate() {
        source.in_targets.push(SourceTest {
            id: id.parse().unwrap(),
            file: "src/lib.rs".into(),
            position,
            form: Form::Plain,
            built_if,
            ignored_if: Expr::Const(false),
            ignore_reason: None,
            marks: Vec::new(),
        });
    }
    source
}

/// The first of `platforms` becomes the current one.
fn record(inventory: &mut Inventory<'_>, platforms: &[&str]) {
    inventory.ledger.platforms = platforms.iter().map(|&triple| triple.into()).collect();
    inventory.platform = platforms[0].into();
}

/// Each unbuilt test as `ID: CONDITION`, with its cause, in a package `a` that lists `listed`.
fn unbuilt_in(source: &SourceTests, listed: &[&str], platforms: &[&str]) -> Vec<(String, Cause)> {
    let definitions = fixture::definitions(&[], &[("full", "all")]);
    let mut workspace = fixture::workspace(["a", "a::x"]);
    workspace.packages.get_mut("a").unwrap().features = ["on", "off"]
        .map(|name| (name.to_owned(), Vec::new()))
        .into();
    let mut inventory = fixture::inventory(&definitions, &workspace, listed);
    record(&mut inventory, platforms);
    let unbuilt = unbuilt::find(&inventory, source).into_iter();
    unbuilt
        .map(|test| (format!("{}: {}", test.id, test.subject()), test.cause))
        .collect()
}

#[test]
fn the_cause_is_only_the_part_of_the_cfg_that_does_not_hold() {
    let source = source_with(vec![
        ("a listed", feature("on")),
        (
            "a t",
            Expr::and([
                feature("on"),
                feature("off"),
                !option("loom"),
                option("unix"),
            ]),
        ),
        ("a u", Expr::and([feature("off"), option("windows")])),
        ("a v", !option("debug_assertions")),
        ("a w", Expr::Const(false)),
        ("a x", feature("typo")),
    ]);
    assert_eq!(
        unbuilt_in(&source, &["a listed"], &[LINUX]),
        [
            (r#"a t: cfg(feature = "off")"#.to_owned(), Cause::Feature),
            ("a u: cfg(windows)".to_owned(), Cause::Platform),
            ("a v: cfg(not(debug_assertions))".to_owned(), Cause::Cfg),
            ("a w: src/lib.rs".to_owned(), Cause::TurnedOff),
            (
                r#"a x: cfg(feature = "typo")"#.to_owned(),
                Cause::UndeclaredFeature
            ),
        ]
    );
}

#[test]
fn a_test_that_a_recorded_platform_should_build_is_not_unbuilt() {
    let source = source_with(vec![(
        "a t",
        Expr::and([option("windows"), !option("loom")]),
    )]);
    assert_eq!(unbuilt_in(&source, &["a other"], &[LINUX, WINDOWS]), []);
}

#[test]
fn a_missing_test_without_a_cause_raises_no_alarm() {
    let mut source = source_with(vec![
        ("a renamed", Expr::Const(true)),
        ("a cases", feature("off")),
        ("a moved", feature("off")),
    ]);
    source.in_targets[1].form = Form::WithAttributeMacro;
    source.in_targets[2].form = Form::InMacro;
    assert_eq!(
        unbuilt_in(&source, &["a cases::one", "a threaded::moved"], &[LINUX]),
        []
    );
}

#[test]
fn a_shared_function_is_built_if_one_target_builds_it() {
    let mut source = source_with(vec![("a t", feature("off")), ("a::x t", Expr::Const(true))]);
    source.in_targets[1].position = 0;
    assert_eq!(unbuilt_in(&source, &["a::x t"], &[LINUX]), []);
}

/// Hints for a source that has every test but `deleted`.
struct Hints;

impl SourceHints for Hints {
    fn find(&self, test: &TestId) -> InSource {
        if &*test.name == "deleted" {
            InSource::Nothing
        } else {
            InSource::Test(CfgConditions::UNKNOWN)
        }
    }
}

#[test]
fn only_what_is_certain_is_predicted_for_other_platforms() {
    let mut source = source_with(vec![
        ("a unix", option("unix")),
        ("a windows", option("windows")),
        ("a skipped", Expr::Const(true)),
        (
            "a in_doubt",
            Expr::and([option("windows"), option("has_console")]),
        ),
        ("a misread", option("windows")),
    ]);
    source.in_targets[2].ignored_if = option("windows");

    let definitions = fixture::definitions(&[], &[("full", "all")]);
    let workspace = fixture::workspace(["a"]);
    let listed = ["a deleted", "a misread", "a skipped", "a unix"];
    let mut inventory = fixture::inventory(&definitions, &workspace, &listed);
    record(&mut inventory, &[LINUX, WINDOWS]);
    let (_, deleted) = &mut inventory.ledger.tests[0];
    deleted.presence.exceptions = vec![(LINUX.to_owned().into(), TestState::NotBuilt)];

    let mut states = Vec::new();
    for (id, row) in predict(&inventory, &source, &Hints).tests {
        let [linux, windows] = [LINUX, WINDOWS].map(|triple| {
            row.presence
                .state_on(&Platform::from(triple), &BuildName::default_build())
        });
        states.push(format!("{id}: {linux}, {windows}"));
    }
    assert_eq!(
        states,
        [
            "a misread: runs, runs",
            "a skipped: runs, ignored",
            "a unix: runs, not built",
            "a windows: not built, runs"
        ]
    );
}
