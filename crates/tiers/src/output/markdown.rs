//! The format `markdown`: text for a pull request or a job's summary.

use super::{document::Document, evidence, findings::Findings};

/// `--verbose` does not raise this limit.
const MAX_EVIDENCE_LINES: usize = 20;

/// The document, and then a section for each finding.
pub(super) fn text(mut document: Document, findings: Option<&Findings>) -> String {
    if let Some(findings) = findings {
        for finding in &findings.list {
            document
                .heading(format!("`{}`: {}", finding.code, finding.message))
                .names(evidence::all_lines(finding), MAX_EVIDENCE_LINES)
                .line(&finding.fix);
        }
    }
    document.to_markdown()
}
