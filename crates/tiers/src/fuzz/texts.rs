//! Gives one text to one of the parsers that we wrote, or to one of the functions that write a
//! user's text into a file of ours.
//!
//! An input is a digit that chooses the check, and then the text. `text-seeds/` has a sound input
//! for each check.

use std::collections::BTreeSet;

use tiers_core::{
    check::{
        ci,
        ci::{Job, Step, Variables},
    },
    config::{CiJob, Definitions, Select},
    filterset,
    filterset::{Filter, FilterExpr},
    id::TestId,
    inventory::Inventory,
    ledger::{Ledger, Row},
    render::fence::Fence,
    workspace::Workspace,
};

use super::assert_valid_filterset;
use crate::{
    error::Result,
    formats::{fence::FencedFile, marks, source::Outline, workflow},
    output::escape,
};

/// The seeds start with an index into this, so its order must stay.
pub(super) const CHECKS: [fn(&str); 9] = [
    marker_expression_round_trips,
    filterset_can_be_written_again,
    test_names_are_selected_exactly,
    script_does_not_panic,
    fences_keep_the_users_text,
    escaping_leaves_no_markup,
    workflow_does_not_panic,
    rust_source_does_not_panic,
    marks_do_not_panic,
];

/// Lines of this many bytes or more are not taken as test names.
const TEST_NAME_LIMIT: usize = 500;

/// Runs the check that the first character of `input` chooses, on the rest. Only one check runs, so
/// that a slow one does not hold back the others.
///
/// # Panics
///
/// If the input shows a bug of ours.
pub fn check_text(input: &str) {
    let mut chars = input.chars();
    if let Some(digit) = chars.next().and_then(|first| first.to_digit(10))
        && let Some(check) = CHECKS.get(digit as usize)
    {
        check(chars.as_str());
    }
}

fn marker_expression_round_trips(text: &str) {
    match Select::parse_recorded(text) {
        Ok(select) => {
            let parsed_again = Select::parse_recorded(&select.to_string());
            assert_eq!(parsed_again.ok(), Some(select));
        }
        Err(error) => assert!(text.get(error.span).is_some()),
    }
}

fn filterset_can_be_written_again(text: &str) {
    match Filter::parse(text) {
        Ok(filter) => {
            let for_nextest = filter.text_for_nextest(&Workspace::default(), None);
            assert_valid_filterset(&filterset::to_text(&filterset::verbatim(&for_nextest)));
        }
        Err(error) => assert!(text.get(error.span).is_some()),
    }
}

/// Takes each line as the name of a test, and checks two filtersets that we write: one that lists
/// every other name, and one for the names that sort at or after the first line.
fn test_names_are_selected_exactly(text: &str) {
    let names: BTreeSet<&str> = text
        .split('\n')
        .filter(|name| name.len() < TEST_NAME_LIMIT)
        .collect();
    let tests = names
        .iter()
        .map(|name| (TestId::new(&"a".into(), name), Row::default()));
    let ledger = Ledger {
        tests: tests.collect(),
        ..Ledger::default()
    };
    let definitions = Definitions::default();
    let workspace = Workspace::default();
    let inventory = Inventory::new(&definitions, &workspace, ledger, &"any".into());

    let every_other = filterset::tests_named(names.iter().copied().step_by(2));
    itertools::assert_equal(
        selected_by(&inventory, &every_other),
        (0..names.len()).step_by(2),
    );

    let first_line = text.split('\n').next();
    if let Some(start) = names.iter().position(|&name| Some(name) == first_line) {
        let range = filterset::tests_sorting_from(&inventory.id(start).name);
        itertools::assert_equal(selected_by(&inventory, &range), start..names.len());
    }
}

/// The indices of the tests that `expression` selects once it has been written and parsed again.
fn selected_by(inventory: &Inventory<'_>, expression: &FilterExpr) -> Vec<usize> {
    let filter = Filter::parse(&filterset::to_text(expression)).expect("we can read what we wrote");
    inventory.matching(&filter.expr).ones().collect()
}

/// Takes the text as the shell script of a workflow's step.
fn script_does_not_panic(text: &str) {
    let definitions = Definitions::default();
    let workspace = Workspace::default();
    let inventory = Inventory::new(&definitions, &workspace, Ledger::default(), &"any".into());
    let select_all = Select::parse("all", &[]).expect("it is a constant");
    let tier = definitions.ad_hoc_tier("full", select_all);

    let step = Step {
        script: text.to_owned(),
        ..Step::default()
    };
    let job = Job {
        matrix: vec![Variables::new()],
        steps: vec![step],
        ..Job::default()
    };
    let ci_job = CiJob {
        workflow: "ci.yml".into(),
        job: "full".into(),
        span: 0..1,
    };
    let recipes = BTreeSet::from(["test-full".to_owned()]);
    ci::drift(&inventory, &tier, &ci_job, &job, &recipes);
}

/// Takes the text as a user's file, and writes a generated block into it.
fn fences_keep_the_users_text(text: &str) {
    let Ok(before) = fenced(text) else { return };
    let after = fenced(&before.with_body("body\n")).expect("our fences pair up");

    let second_edit = after.edit("body\n");
    assert!(second_edit.is_ok_and(|edit| edit.is_none()));
    assert_eq!(
        users_text_without_spaces(&before),
        users_text_without_spaces(&after)
    );
}

fn fenced(text: &str) -> Result<FencedFile> {
    FencedFile::new("file", Some(text.to_owned()), Fence::HASH)
}

fn users_text_without_spaces(file: &FencedFile) -> String {
    file.users_source().text.split_whitespace().collect()
}

fn escaping_leaves_no_markup(text: &str) {
    assert!(!escape(text).contains(|c: char| c.is_control() || "<>\"`|[]*".contains(c)));
}

fn workflow_does_not_panic(text: &str) {
    let _ = workflow::job("ci.yml", text, "full");
}

fn rust_source_does_not_panic(text: &str) {
    let _ = Outline::of(text);
}

fn marks_do_not_panic(text: &str) {
    let _ = marks::parse(text.as_bytes());
}
