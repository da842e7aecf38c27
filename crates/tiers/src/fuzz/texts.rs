//! Gives one text to each parser that we wrote, and to each way in which we write users' text.

use std::collections::BTreeSet;

use tiers_core::{
    check::{
        ci,
        ci::{Job, Step, Variables},
    },
    config::{CiJob, Definitions, Select},
    filterset,
    filterset::Filter,
    id::TestId,
    inventory::Inventory,
    ledger::{Ledger, Row},
    render::fence::Fence,
    workspace::Workspace,
};

use crate::{
    formats::{fence::Fenced, marks, source::Outline, workflow},
    output::escape,
};

/// The first character chooses the check, so that each keeps a pace of its own.
///
/// # Panics
///
/// If the rest shows a fault of ours.
pub fn check_text(input: &str) {
    let checks: [fn(&str); 9] = [
        select,
        filter,
        names,
        script,
        fences,
        markup,
        |text| drop(workflow::job("ci.yml", text, "full")),
        |text| drop(Outline::of(text)),
        |text| drop(marks::parse(text.as_bytes())),
    ];
    let mut chars = input.chars();
    let choice = chars
        .next()
        .and_then(|digit| checks.get(digit.to_digit(10)? as usize));
    choice.iter().for_each(|check| check(chars.as_str()));
}

fn select(text: &str) {
    match Select::parse_recorded(text) {
        Ok(select) => assert_eq!(
            Select::parse_recorded(&select.to_string()).ok(),
            Some(select)
        ),
        Err(error) => assert!(text.get(error.span).is_some()),
    }
}

fn filter(text: &str) {
    match Filter::parse(text) {
        Ok(filter) => {
            let as_written =
                filterset::verbatim(&filter.text_for_nextest(&Workspace::default(), None));
            let error = Filter::parse(&filterset::to_text(&as_written)).err();
            assert!(
                error
                    .as_ref()
                    .is_none_or(|own| own.message.contains("at most")),
                "{error:?}"
            );
        }
        Err(error) => assert!(text.get(error.span).is_some()),
    }
}

/// Each line is a test's name. Every other one is listed, and the first starts a range.
fn names(text: &str) {
    let names: BTreeSet<&str> = text.split('\n').filter(|name| name.len() < 500).collect();
    let (definitions, workspace) = (Definitions::default(), Workspace::default());
    let tests = names
        .iter()
        .map(|name| (TestId::new(&"a".into(), name), Row::default()));
    let ledger = Ledger {
        tests: tests.collect(),
        ..Ledger::default()
    };
    let inventory = Inventory::new(&definitions, &workspace, ledger, &"any".into());
    let selected = |spelling| {
        let filter =
            Filter::parse(&filterset::to_text(&spelling)).expect("we can read what we spell");
        Vec::from_iter(inventory.matching(&filter.expr).ones())
    };
    let listed = selected(filterset::tests_named(names.iter().copied().step_by(2)));
    assert!(listed.into_iter().eq((0..names.len()).step_by(2)));
    if let Some(at) = names
        .iter()
        .position(|name| text.split('\n').next() == Some(name))
    {
        let range = selected(filterset::tests_sorting_from(&inventory.id(at).name));
        assert!(range.into_iter().eq(at..names.len()));
    }
}

fn script(text: &str) {
    let (definitions, workspace) = (Definitions::default(), Workspace::default());
    let tier =
        definitions.ad_hoc_tier("full", Select::parse("all", &[]).expect("it is a constant"));
    let inventory = Inventory::new(&definitions, &workspace, Ledger::default(), &"any".into());
    let step = Step {
        script: text.to_owned(),
        ..Step::default()
    };
    let job = Job {
        matrix: vec![Variables::new()],
        steps: vec![step],
        ..Job::default()
    };
    let claim = CiJob {
        workflow: "ci.yml".into(),
        job: "full".into(),
        span: 0..1,
    };
    ci::drift(
        &inventory,
        &tier,
        &claim,
        &job,
        &["test-full".to_owned()].into(),
    );
}

fn fences(text: &str) {
    let fenced = |text: &str| Fenced::new("file", Some(text.to_owned()), Fence::HASH);
    let Ok(before) = fenced(text) else { return };
    let after = fenced(&before.with_body("body\n")).expect("our fences pair up");
    assert!(after.edit("body\n").is_ok_and(|edit| edit.is_none()));
    assert_eq!(
        before.outside().text.split_whitespace().collect::<String>(),
        after.outside().text.split_whitespace().collect::<String>()
    );
}

fn markup(text: &str) {
    assert!(!escape(text).contains(|c: char| c.is_control() || "<>\"`|[]*".contains(c)));
}
