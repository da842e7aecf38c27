//! What an audit saw, beside its findings.

use std::cmp::Reverse;

use tiers_core::{
    check::audit::Audit,
    id::TestId,
    util::text::{count, format_time, join},
};

use crate::output::{
    Column::{Name, Number},
    Document,
};

const SHOWN: usize = 10;

pub fn describe(selection: &str, audit: &Audit, pure: &[TestId], failed: &[&TestId]) -> Document {
    let mut document = Document::default();
    document
        .heading(format!(
            "Audited {} of `{selection}`",
            count(audit.tests.len(), "test")
        ))
        .line(audit.effect_counts_line());
    let mut hungriest: Vec<_> = audit
        .tests
        .iter()
        .filter(|(_, seen)| seen.peak_memory_kib > 0)
        .collect();
    hungriest.sort_by_key(|(_, seen)| Reverse(seen.cpu));
    let rows = hungriest.iter().take(SHOWN / 2).map(|(id, seen)| {
        [
            format_time(seen.cpu),
            format!("{} MiB", seen.peak_memory_kib.div_ceil(1024)),
            id.to_string(),
        ]
    });
    document
        .heading("Most CPU time")
        .table([Number("CPU"), Number("Peak memory"), Name("Test")], rows);
    let races = audit.shared_writes();
    if !races.is_empty() {
        let lines = races
            .iter()
            .map(|(path, tests)| format!("{path}: {}", join(tests.iter().take(SHOWN), ", ")));
        document
            .heading("Paths that several tests write, which race in parallel")
            .names(lines, SHOWN);
    }
    let opted_out: Vec<_> = audit
        .tests
        .iter()
        .filter(|(_, seen)| seen.opted_out)
        .map(|(id, _)| id)
        .collect();
    for (tests, what) in [
        (
            pure.iter().collect(),
            "with no marker and provably pure: no socket, no child, no write",
        ),
        (opted_out, "not observed, by `observe = false`"),
        (
            failed.to_vec(),
            "failed, and may have stopped short of other effects",
        ),
    ] {
        if !Vec::is_empty(&tests) {
            document
                .heading(format!("{} {what}", count(tests.len(), "test")))
                .names(tests, SHOWN);
        }
    }
    document
}
