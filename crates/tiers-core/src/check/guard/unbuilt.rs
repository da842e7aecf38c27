//! Reports the tests in the source that no tier builds, unless `[unbuilt]` excuses them.

use std::{cmp::Reverse, collections::BTreeMap};

use super::Guard;
use crate::{
    config::UnbuiltExcuse,
    finding::{Code, Finding},
    inventory::source::{
        SourceTests, advice,
        unbuilt::{self, Cause, UnbuiltTest},
    },
    util::text::count,
};

impl Guard<'_> {
    /// One finding for each kind of cause, and one for each excuse that is no longer needed.
    pub fn check_unbuilt(&self, source: &SourceTests) -> Vec<Finding> {
        let excuses = &self.inventory.definitions.unbuilt;
        let mut tests = unbuilt::find(self.inventory, source);

        let mut findings = Vec::new();
        for excuse in excuses {
            if !tests.iter().any(|test| test.is_excused_by(excuse)) {
                findings.push(dead_selector_in_excuse(excuse));
            }
        }

        // `exclude` is an excuse of its own, and `unrun-harness` is about the unlisted binaries.
        tests.retain(|test| !matches!(test.cause, Cause::Excluded | Cause::Unlisted));
        tests.retain(|test| !excuses.iter().any(|excuse| test.is_excused_by(excuse)));
        tests.sort_by(|left, right| left.cause.cmp(&right.cause));
        for of_one_kind in tests.chunk_by(|a, b| a.cause.in_words() == b.cause.in_words()) {
            findings.push(unbuilt_test(of_one_kind));
        }
        findings
    }
}

/// `tests` are not empty, and all have the same kind of cause.
fn unbuilt_test(tests: &[UnbuiltTest]) -> Finding {
    let mut by_subject: BTreeMap<String, Vec<&UnbuiltTest>> = BTreeMap::new();
    for test in tests {
        by_subject.entry(test.subject()).or_default().push(test);
    }
    let mut groups = Vec::from_iter(by_subject);
    groups.sort_by_key(|(_, tests)| Reverse(tests.len()));

    let message = format!(
        "{} not built, because of {}",
        count(tests.len(), "test"),
        tests[0].cause.in_words()
    );
    let fix = format!(
        "{}; or excuse them in `[unbuilt]`",
        advice::fix(&Vec::from_iter(tests))
    );
    Finding::new(Code::UnbuiltTest, message, fix)
        .with_details(
            groups
                .iter()
                .map(|(subject, tests)| summary_line(subject, tests))
                .collect(),
        )
        .with_tests(tests.iter().map(|test| test.id.clone()).collect())
}

/// A line such as ``cfg(loom): `queue::races` in src/queue.rs, and 2 more``.
fn summary_line(subject: &str, tests: &[&UnbuiltTest]) -> String {
    let first = tests[0];
    let name = match first.cause {
        // The fix is in the table of this target, so its name matters.
        Cause::RequiredFeatures | Cause::UntestedTarget | Cause::CustomHarness => {
            first.id.to_string()
        }
        _ => first.id.function_name().to_owned(),
    };
    let mut line = format!("{subject}: `{name}`");
    if first.file != subject {
        line += &format!(" in {}", first.file);
    }
    if tests.len() > 1 {
        line += &format!(", and {} more", tests.len() - 1);
    }
    line
}

/// It is only advice, since the guard may be running on a platform that builds these tests but is
/// not recorded.
fn dead_selector_in_excuse(excuse: &UnbuiltExcuse) -> Finding {
    let message = format!("`{}` in `[unbuilt]` excuses no test", excuse.key);
    Finding::new(
        Code::DeadSelector,
        message,
        "correct or remove it; a key is a path, or a condition such as `cfg(loom)`",
    )
    .at(&excuse.span)
    .advisory()
}
