//! What `audit` prints apart from its findings.

use std::cmp::Reverse;

use itertools::Itertools;
use tiers_core::{
    check::audit::Audit,
    id::TestId,
    util::text::{count, format_time},
};

use crate::output::{
    Column::{Name, Number},
    Document,
};

/// How many tests or paths a list names before it only counts the rest.
const MAX_NAMES_SHOWN: usize = 10;
const CPU_TABLE_ROWS: usize = 5;
const KIB_PER_MIB: u64 = 1024;

pub fn describe(selection: &str, audit: &Audit, pure: &[TestId], failed: &[TestId]) -> Document {
    let mut document = Document::default();
    let audited = count(audit.tests.len(), "test");
    document
        .heading(format!("Audited {audited} of `{selection}`"))
        .line(audit.effect_counts_line());
    add_cpu_table(&mut document, audit);
    add_races(&mut document, audit);

    let opted_out: Vec<TestId> = audit
        .tests
        .iter()
        .filter(|(_, observation)| observation.opted_out)
        .map(|(id, _)| id.clone())
        .collect();
    add_test_list(
        &mut document,
        pure,
        "with no marker and no effects: no sockets, child processes or writes",
    );
    add_test_list(
        &mut document,
        &opted_out,
        "not observed, because a marker has `observe = false`",
    );
    add_test_list(
        &mut document,
        failed,
        "failed, and may have further effects when passing",
    );
    document
}

/// Adds the tests that used the most CPU time.
fn add_cpu_table(document: &mut Document, audit: &Audit) {
    // A peak memory of zero means that the test's usage was not recorded.
    let rows = audit
        .tests
        .iter()
        .filter(|(_, observation)| observation.peak_memory_kib > 0)
        .sorted_by_key(|(_, observation)| Reverse(observation.cpu))
        .take(CPU_TABLE_ROWS)
        .map(|(id, observation)| {
            [
                format_time(observation.cpu),
                format!("{} MiB", observation.peak_memory_kib.div_ceil(KIB_PER_MIB)),
                id.to_string(),
            ]
        });
    document
        .heading("Most CPU time")
        .table([Number("CPU"), Number("Peak memory"), Name("Test")], rows);
}

/// Adds the paths that several tests write, if there are any.
fn add_races(document: &mut Document, audit: &Audit) {
    let races = audit.shared_writes();
    if races.is_empty() {
        return;
    }
    let lines = races.iter().map(|(path, tests)| {
        let writers = tests.iter().take(MAX_NAMES_SHOWN).join(", ");
        format!("{path}: {writers}")
    });
    document
        .heading("Paths that several tests write, which race in parallel")
        .names(lines, MAX_NAMES_SHOWN);
}

/// Adds `tests`, if there are any, under a heading of their count and `description`.
fn add_test_list(document: &mut Document, tests: &[TestId], description: &str) {
    if !tests.is_empty() {
        document
            .heading(format!("{} {description}", count(tests.len(), "test")))
            .names(tests, MAX_NAMES_SHOWN);
    }
}
