//! Chooses the lines of evidence that are printed under a finding or an error.
//!
//! One finding may be about a thousand tests, so only the first lines are shown unless the user
//! asks for `--verbose`.

use itertools::Itertools;
use tiers_core::{
    finding::{Code, Finding},
    util::text::printable,
};

use crate::error::Error;

const MAX_FINDING_LINES: usize = 10;
/// There may be a finding for each kind of cause, and together they should fit on a screen.
const MAX_UNBUILT_LINES: usize = 4;
const MAX_DIFF_LINES: usize = 40;
const MAX_ERROR_LINES: usize = 50;

/// All the evidence for `finding`: its details, or else the ids of its tests.
pub(super) fn all_lines(finding: &Finding) -> Vec<String> {
    if finding.details.is_empty() {
        finding.tests.iter().map(ToString::to_string).collect()
    } else {
        finding.details.clone()
    }
}

/// The evidence to print under `finding`. It is empty if there is none.
pub(super) fn of_finding(finding: &Finding, verbose: bool) -> String {
    let mut lines = all_lines(finding);
    let max_lines = match finding.code {
        Code::StaleRender => MAX_DIFF_LINES,
        Code::UnbuiltTest => MAX_UNBUILT_LINES,
        _ => MAX_FINDING_LINES,
    };
    // The details of this finding name only one test for each cause.
    if verbose && finding.code == Code::UnbuiltTest {
        lines.extend(finding.tests.iter().map(|id| format!("  {id}")));
    }
    first_lines(&lines, max_lines, verbose)
}

/// The evidence to print under `error`. It is empty if there is none.
pub(super) fn of_error(error: &Error, verbose: bool) -> String {
    first_lines(&error.details, MAX_ERROR_LINES, verbose)
}

fn first_lines(lines: &[String], max_lines: usize, verbose: bool) -> String {
    if verbose || lines.len() <= max_lines {
        return join_printable(lines);
    }
    let (shown, hidden) = lines.split_at(max_lines);
    format!(
        "{}\n… and {} more; `--verbose` shows all",
        join_printable(shown),
        hidden.len()
    )
}

fn join_printable(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line)).join("\n")
}
