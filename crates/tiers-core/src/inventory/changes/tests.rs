use std::time::Duration;

use super::*;
use crate::{
    config::Definitions,
    fixture,
    inventory::hints::{CfgConditions, NoHints},
    ledger::TestState,
};

/// A marker `slow` for the soak tests, a tier `fast` that selects `select`, and a tier `full`.
fn definitions_with_fast(select: &str) -> Definitions {
    fixture::definitions(
        &[("slow", "test(soak)")],
        &[("fast", select), ("full", "all")],
    )
}

/// The ledger that has the tests `ids`, from when tier `fast` selected `not slow`.
fn ledger_of(ids: &[&str]) -> Ledger {
    let definitions = definitions_with_fast("not slow");
    fixture::inventory(&definitions, &fixture::workspace(["a", "b"]), ids).ledger
}

/// What the guard says about `recorded`, if the tests are `ids` and tier `fast` selects `select`.
fn drift(recorded: &Ledger, ids: &[&str], select: &str) -> Vec<String> {
    let workspace = fixture::workspace(["a", "b"]);
    let definitions = definitions_with_fast(select);
    let current = fixture::inventory(&definitions, &workspace, ids);

    let changes = TestChanges::between(recorded, &current, &NoHints);
    let findings = fixture::guard(&current).check_drift(&changes, recorded);
    assert_eq!(changes.is_empty(), findings.is_empty());

    let mut lines = Vec::new();
    for finding in &findings {
        for detail in &finding.details {
            lines.push(format!("{} {detail}", finding.code));
        }
    }
    lines
}

#[test]
fn renames_are_paired_by_name_then_by_likeness() {
    let recorded = ledger_of(&["a m::kept_name", "a parses_header", "a gone"]);
    let current = ["b kept_name", "a parses_headers", "a soak"];
    assert_eq!(
        drift(&recorded, &current, "not slow"),
        [
            "new-test a parses_headers: in fast, full; likely renamed from `a parses_header`, \
             which was in fast, full",
            "new-test a soak: in full; marked slow (`test(soak)`)",
            "new-test b kept_name: in fast, full; likely renamed from `a m::kept_name`, which was \
             in fast, full",
            "missing-test a gone: was in fast, full",
            "missing-test a m::kept_name: was in fast, full; likely renamed to `b kept_name`",
            "missing-test a parses_header: was in fast, full; likely renamed to `a parses_headers`",
        ]
    );
}

#[test]
fn a_move_names_its_cause() {
    let tests = ["a soak", "a t"];
    let recorded = ledger_of(&tests);
    assert!(drift(&recorded, &tests, "not slow").is_empty());
    assert_eq!(
        drift(&recorded, &tests, "all"),
        ["moved-test a soak: full -> fast, full"]
    );

    let mut with_other_markers = ledger_of(&tests);
    for (_, row) in &mut with_other_markers.tests {
        row.markers = vec!["old".into()];
    }
    assert_eq!(
        drift(&with_other_markers, &tests, "not slow"),
        [
            "moved-test a soak: fast, full -> full; gained marker slow (`test(soak)`); lost \
             marker old",
            "moved-test a t: lost marker old"
        ]
    );

    let mut ignored = ledger_of(&["a t"]);
    ignored.tests[0].1.presence.usual = TestState::Ignored;
    assert_eq!(
        drift(&ignored, &["a t"], "not slow"),
        ["moved-test a t: no tier -> fast, full; now runs (before: ignored)"]
    );
}

/// Source in which the test `gated` is behind a `cfg`, and `demoted` has lost its `#[test]`.
struct GatedAndDemoted;

impl SourceHints for GatedAndDemoted {
    fn find(&self, test: &TestId) -> InSource {
        match test.function_name() {
            "gated" => InSource::Test(CfgConditions::UNKNOWN),
            "demoted" => InSource::PlainFunction,
            _ => InSource::Nothing,
        }
    }
}

/// One line for each change. It ends in whether the test crosses tiers.
fn summaries(changes: &[TestChange]) -> Vec<String> {
    changes
        .iter()
        .map(|change| {
            format!(
                "{}: {} {}",
                change.title(),
                change.detail,
                change.crosses_tiers
            )
        })
        .collect()
}

#[test]
fn a_rename_is_one_move_unless_the_old_test_is_still_in_the_source() {
    let tiers = [("fast", "not slow"), ("full", "all")];
    let definitions = fixture::definitions(&[("slow", "test(soak::)")], &tiers);
    let workspace = fixture::workspace(["a"]);
    let old_ids = ["a demoted", "a gated", "a m::x", "a soak::y"];
    let new_ids = ["a demoted_too", "a gated_too", "a n::x", "a m::y"];
    let recorded = fixture::inventory(&definitions, &workspace, &old_ids).ledger;
    let current = fixture::inventory(&definitions, &workspace, &new_ids);

    let changes =
        TestChanges::between(&recorded, &current, &GatedAndDemoted).with_renames_as_moves();

    let costs = fixture::costs(&[("a soak::y", 900)]);
    assert_eq!(
        costs.of_change(&changes.moved[0]),
        Some(Duration::from_millis(900))
    );
    assert_eq!(
        summaries(&changes.added),
        [
            "a demoted_too: in fast, full false",
            "a gated_too: in fast, full false"
        ]
    );
    assert_eq!(
        summaries(&changes.removed),
        [
            "a demoted: was in fast, full; its function is still there, but has lost its \
             `#[test]` false",
            "a gated: was in fast, full; still in the source, but no tier builds it on any \
             recorded platform false",
        ]
    );
    assert_eq!(
        summaries(&changes.moved),
        [
            "a m::y (was a soak::y): full -> fast, full; lost marker slow true",
            "a n::x (was a m::x): still in fast, full false",
        ]
    );
}
