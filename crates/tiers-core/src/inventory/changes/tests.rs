use std::time::Duration;

use super::*;
use crate::{
    fixture,
    inventory::hints::{CfgConditions, NoHints},
    ledger::{Row, TestState},
};

/// What the guard says when the tests `before` become `after`, and `fast` comes to select
/// `select`.
fn drift(before: &[&str], after: &[&str], select: &str, change: impl Fn(&mut Row)) -> Vec<String> {
    let workspace = fixture::workspace(["a", "b"]);
    let defined = |select| {
        fixture::definitions(
            &[("slow", "test(soak)")],
            &[("fast", select), ("full", "all")],
        )
    };
    let (old, new) = (defined("not slow"), defined(select));
    let mut recorded = fixture::inventory(&old, &workspace, before).ledger;
    recorded.tests.iter_mut().for_each(|(_, row)| change(row));
    let now = fixture::inventory(&new, &workspace, after);
    let changes = TestChanges::between(&recorded, &now, &NoHints);
    let findings = fixture::guard(&now).drift(&changes, &recorded);
    assert_eq!(changes.is_empty(), findings.is_empty());
    findings
        .iter()
        .flat_map(|finding| {
            finding
                .details
                .iter()
                .map(|line| format!("{} {line}", finding.code))
        })
        .collect()
}

#[test]
fn renames_are_paired_by_name_then_by_likeness() {
    let found = drift(
        &["a m::kept_name", "a parses_header", "a gone"],
        &["b kept_name", "a parses_headers", "a soak"],
        "not slow",
        |_| {},
    );
    assert_eq!(
        found,
        [
            "new-test a parses_headers: in fast, full; likely renamed from `a parses_header`, which was in fast, full",
            "new-test a soak: in full; marked slow (`test(soak)`)",
            "new-test b kept_name: in fast, full; likely renamed from `a m::kept_name`, which was in fast, full",
            "missing-test a gone: was in fast, full",
            "missing-test a m::kept_name: was in fast, full; likely renamed to `b kept_name`",
            "missing-test a parses_header: was in fast, full; likely renamed to `a parses_headers`",
        ]
    );
}

#[test]
fn a_move_names_its_cause() {
    let tests = ["a soak", "a t"];
    assert!(drift(&tests, &tests, "not slow", |_| {}).is_empty());
    assert_eq!(
        drift(&tests, &tests, "all", |_| {}),
        ["moved-test a soak: full -> fast, full"]
    );
    assert_eq!(
        drift(&tests, &tests, "not slow", |row| row.markers =
            vec!["old".into()]),
        [
            "moved-test a soak: fast, full -> full; now slow (`test(soak)`); no longer old",
            "moved-test a t: no longer old"
        ]
    );
    assert_eq!(
        drift(&["a t"], &["a t"], "not slow", |row| row.presence.usual =
            TestState::Ignored),
        ["moved-test a t: no tier -> fast, full; now runs (before: ignored)"]
    );
}

struct Gated;

impl SourceHints for Gated {
    fn find(&self, test: &TestId) -> InSource {
        match test.leaf() {
            "gated" => InSource::Test(CfgConditions::UNKNOWN),
            "demoted" => InSource::PlainFunction,
            _ => InSource::Nothing,
        }
    }
}

#[test]
fn a_rename_is_one_move_unless_the_old_test_is_still_in_the_source() {
    let tiers = [("fast", "not slow"), ("full", "all")];
    let definitions = fixture::definitions(&[("slow", "test(soak::)")], &tiers);
    let workspace = fixture::workspace(["a"]);
    let inventory = |ids| fixture::inventory(&definitions, &workspace, ids);
    let before = inventory(&["a demoted", "a gated", "a m::x", "a soak::y"]).ledger;
    let now = inventory(&["a demoted_too", "a gated_too", "a n::x", "a m::y"]);
    let TestChanges {
        added,
        removed,
        moved,
        ..
    } = TestChanges::between(&before, &now, &Gated).with_renames_as_moves();
    let costs = fixture::costs(&[("a soak::y", 900)]);
    assert_eq!(costs.of_change(&moved[0]), Some(Duration::from_millis(900)));
    let line = |own: &TestChange| format!("{}: {} {}", own.title(), own.detail, own.crosses_tiers);
    assert_eq!(
        Vec::from_iter([added, removed, moved].iter().flatten().map(line)),
        [
            "a demoted_too: in fast, full false",
            "a gated_too: in fast, full false",
            "a demoted: was in fast, full; its function is still there, but has lost its \
             `#[test]` false",
            "a gated: was in fast, full; still in the source, but no recorded platform builds \
             it with any tier's features false",
            "a m::y (was a soak::y): full -> fast, full; no longer slow true",
            "a n::x (was a m::x): still in fast, full false",
        ]
    );
}
