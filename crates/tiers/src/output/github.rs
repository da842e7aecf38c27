//! The format `github`: a log for GitHub Actions, with an annotation for each finding.
//!
//! An annotation is a workflow command, which is a line like this:
//!
//! ```text
//! ::error file=.config/tiers.toml,line=2,title=dead-selector::MESSAGE%0Ahelp: FIX
//! ```
//!
//! The runner takes any line that starts with `::`, or holds `##[`, for such a command. So the
//! user's text is escaped, both in the annotations and in the document before them.

use tiers_core::{
    finding::{Finding, Level},
    util::text::printable,
};

use super::{document::Document, evidence, findings::Findings, format::Style};

/// The document, then an annotation for each finding, and then their count.
pub(super) fn text(document: &Document, findings: Option<&Findings>, style: Style) -> String {
    // An item of a list or a table may start with `::`, after its indent of two spaces.
    let mut text = document
        .to_terminal()
        .replace("##[", "## [")
        .replace("  ::", "  \\::");
    if let Some(findings) = findings {
        for finding in &findings.list {
            text += &annotation(finding, findings, style);
        }
        text += &findings.summary_line();
    }
    text
}

fn annotation(finding: &Finding, findings: &Findings, style: Style) -> String {
    let command = if finding.level == Level::Deny {
        "error"
    } else {
        "warning"
    };

    let position = findings.position_of(finding);
    let mut properties = Vec::new();
    if let Some(file) = position.file {
        let path = format!("{}{file}", findings.path_prefix);
        properties.push(format!("file={}", escape_property(&path)));
    }
    if let Some(line) = position.line {
        properties.push(format!("line={line}"));
    }
    properties.push(format!("title={}", finding.code));

    let message = escape_message(&message(finding, style));
    format!("::{command} {}::{message}\n", properties.join(","))
}

/// The text of an annotation, on several lines.
fn message(finding: &Finding, style: Style) -> String {
    let mut parts = vec![
        printable(&finding.message).into_owned(),
        evidence::of_finding(finding, style.verbose),
        format!("help: {}", printable(&finding.fix)),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn escape_message(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
        .replace("##[", "## [")
}

/// A property's value must also be free of `,` and `::`, which would end it.
fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use tiers_core::finding::Code;

    use super::*;
    use crate::error::SourceFile;

    #[test]
    fn an_annotation_is_one_line_whatever_the_names() {
        let hostile_id = "app 100%\n::error::x ##[error]y".parse().unwrap();
        let finding = Finding::new(Code::NewTest, "1 test", "update")
            .with_tests(vec![hostile_id])
            .at(&(2..3));
        let findings = Findings {
            nextest_file: SourceFile::new("nextest.toml", ""),
            list: vec![finding],
            definitions_file: SourceFile::new("a,b.toml", "a\nb"),
            path_prefix: "sub/".to_owned(),
        };
        let style = Style {
            color: false,
            verbose: false,
        };

        assert_eq!(
            annotation(&findings.list[0], &findings, style),
            "::error file=sub/a%2Cb.toml,line=2,title=new-test::1 test%0Aapp \
             100%25\\u{a}::error::x ## [error]y%0Ahelp: update\n"
        );
    }
}
