//! The format `json`: the command's result as one object on one line.

use serde::Serialize;
use serde_json::Value;
use tiers_core::{
    finding::{Code, Finding, Level},
    id::TestId,
};

use super::findings::Findings;

/// One problem that a check has found.
#[derive(Serialize)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(rename = "Finding")
)]
pub struct FindingJson<'a> {
    code: Code,
    level: Level,
    message: &'a str,
    /// The tests that the finding is about.
    tests: &'a [TestId],
    /// What to do about it.
    fix: &'a str,
    /// Lines of evidence.
    details: &'a [String],
    /// The file that the finding points at, relative to the workspace root.
    file: Option<&'a str>,
    /// The line in that file, counted from 1.
    line: Option<usize>,
}

/// The object `result`, with the findings added under the key `findings`.
pub(super) fn text(mut result: Value, findings: Option<&Findings>) -> serde_json::Result<String> {
    if let Some(findings) = findings {
        let list: Vec<FindingJson<'_>> = findings
            .list
            .iter()
            .map(|finding| finding_json(finding, findings))
            .collect();
        result["findings"] = serde_json::to_value(list)?;
    }
    Ok(format!("{result}\n"))
}

fn finding_json<'a>(finding: &'a Finding, findings: &'a Findings) -> FindingJson<'a> {
    let position = findings.position_of(finding);
    FindingJson {
        code: finding.code,
        level: finding.level,
        message: &finding.message,
        tests: &finding.tests,
        fix: &finding.fix,
        details: &finding.details,
        file: position.file,
        line: position.line,
    }
}
