//! Findings and errors, as a compiler would print them, as JSON, and as GitHub annotations.

use annotate_snippets::{AnnotationKind, Group, Level as Severity, Origin, Renderer, Snippet};
use serde::Serialize;
use tiers_core::{
    Span,
    finding::{Code, Finding, Level, Place},
    id::TestId,
    util::text::{count, join, printable},
};

use super::Document;
use crate::error::{Error, Location, SourceFile};

/// How many lines of evidence are shown unless all are asked for.
const SHOWN: usize = 10;
const SHOWN_OF_A_DIFF: usize = 40;

/// The findings of one command, ready to print.
pub struct Findings {
    /// The user's levels have been applied, so none of these is allowed.
    pub list: Vec<Finding>,
    /// tiers.toml, which most findings point into.
    pub definitions_file: SourceFile,
    /// What GitHub needs in front of a path that starts at the workspace root.
    pub path_prefix: String,
}

/// One finding in a JSON result.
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
    tests: &'a [TestId],
    /// What to do about it.
    fix: &'a str,
    /// Lines of evidence.
    details: &'a [String],
    /// Relative to the workspace root.
    file: Option<&'a str>,
    line: Option<usize>,
}

impl Findings {
    pub fn has_denied(&self) -> bool {
        self.list.iter().any(|finding| finding.level == Level::Deny)
    }

    pub(super) fn to_json(&self) -> Vec<FindingJson<'_>> {
        let mut list = Vec::new();
        for finding in &self.list {
            let (file, line) = location(finding, &self.definitions_file);
            list.push(FindingJson {
                code: finding.code,
                level: finding.level,
                message: &finding.message,
                tests: &finding.tests,
                fix: &finding.fix,
                details: &finding.details,
                file,
                line,
            });
        }
        list
    }
}

pub struct Printer {
    pub color: bool,
    pub verbose: bool,
}

impl Printer {
    fn render(&self, mut group: Group<'_>, evidence: String, help: Option<&str>) -> String {
        if !evidence.is_empty() {
            group = group.element(Severity::NOTE.no_name().message(evidence));
        }
        group =
            group.elements(help.map(|help| Severity::HELP.message(printable(help).into_owned())));
        let renderer = if self.color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        renderer.render(&[group]) + "\n"
    }

    fn evidence(&self, lines: &[String], most: usize) -> String {
        let most = if self.verbose { lines.len() } else { most };
        let more = lines
            .len()
            .checked_sub(most)
            .filter(|&more| more > 0)
            .map(|more| format!("… and {more} more; `--verbose` shows all"));
        join(
            lines
                .iter()
                .take(most)
                .map(|line| printable(line).into_owned())
                .chain(more),
            "\n",
        )
    }

    fn evidence_of(&self, finding: &Finding) -> String {
        let most = if finding.code == Code::StaleRender {
            SHOWN_OF_A_DIFF
        } else {
            SHOWN
        };
        self.evidence(&evidence_lines(finding), most)
    }

    pub fn error(&self, error: &Error) -> String {
        let message = error.full_message();
        let mut group = Group::with_title(Severity::ERROR.primary_title(printable(&message)));
        if let Some(Location { file: source, span }) = error.location.as_deref() {
            group = point_at(group, source, span.as_ref());
        }
        self.render(
            group,
            self.evidence(&error.details, 5 * SHOWN),
            error.help.as_deref(),
        )
    }

    pub fn finding(&self, finding: &Finding, definitions: &SourceFile) -> String {
        let severity = if finding.level == Level::Deny {
            Severity::ERROR
        } else {
            Severity::WARNING
        };
        // Most suites have ignored tests for good, so this must not be more than a line.
        if finding.code == Code::UnrunIgnored && !self.verbose {
            let title = format!(
                "{}, such as `{}`; {}",
                finding.message,
                join(finding.tests.first(), ""),
                finding.fix
            );
            return self.render(
                Group::with_title(
                    severity
                        .primary_title(printable(&title))
                        .id(finding.code.as_str()),
                ),
                String::new(),
                None,
            );
        }
        let group = Group::with_title(
            severity
                .primary_title(printable(&finding.message))
                .id(finding.code.as_str()),
        );
        let group = match &finding.place {
            Some(Place::Definitions(span)) => point_at(group, definitions, Some(span)),
            Some(Place::DefinitionsFile) => group.element(Origin::path(&definitions.path)),
            Some(Place::File(path)) => group.element(Origin::path(path)),
            None => group,
        };
        self.render(group, self.evidence_of(finding), Some(&finding.fix)) + "\n"
    }

    /// `prefix` leads from the repository's root to the workspace's.
    pub fn annotation(&self, finding: &Finding, definitions: &SourceFile, prefix: &str) -> String {
        let data = |text: &str| {
            text.replace('%', "%25")
                .replace('\r', "%0D")
                .replace('\n', "%0A")
                .replace("##[", "## [")
        };
        let (file, line) = location(finding, definitions);
        let file = file.map(|file| {
            format!(
                "file={},",
                data(&format!("{prefix}{file}"))
                    .replace(':', "%3A")
                    .replace(',', "%2C")
            )
        });
        let place = file.unwrap_or_default()
            + &line.map(|line| format!("line={line},")).unwrap_or_default();
        let lines = [
            printable(&finding.message).into_owned(),
            self.evidence_of(finding),
            format!("help: {}", printable(&finding.fix)),
        ];
        let command = if finding.level == Level::Deny {
            "error"
        } else {
            "warning"
        };
        format!(
            "::{command} {place}title={}::{}\n",
            finding.code,
            data(&join(lines.iter().filter(|line| !line.is_empty()), "\n"))
        )
    }
}

fn point_at<'a>(group: Group<'a>, source: &'a SourceFile, span: Option<&Span>) -> Group<'a> {
    let Some(span) = span.filter(|&span| source.text.get(span.clone()).is_some()) else {
        return group.element(Origin::path(&source.path));
    };
    group.element(
        Snippet::source(&*source.text)
            .path(&source.path)
            .annotation(AnnotationKind::Primary.span(span.clone())),
    )
}

fn location<'a>(
    finding: &'a Finding,
    definitions: &'a SourceFile,
) -> (Option<&'a str>, Option<usize>) {
    match &finding.place {
        Some(Place::Definitions(span)) => (
            Some(&definitions.path),
            Some(definitions.line_at(span.start)),
        ),
        Some(Place::DefinitionsFile) => (Some(&definitions.path), Some(1)),
        Some(Place::File(path)) => (Some(path), None),
        None => (None, None),
    }
}

pub fn describe(document: &mut Document, finding: &Finding) {
    document.heading(format!("`{}`: {}", finding.code, finding.message));
    document
        .names(evidence_lines(finding), 2 * SHOWN)
        .line(&finding.fix);
}

fn evidence_lines(finding: &Finding) -> Vec<String> {
    if finding.details.is_empty() {
        finding.tests.iter().map(ToString::to_string).collect()
    } else {
        finding.details.clone()
    }
}

pub fn summary(findings: &[Finding]) -> String {
    let denied = findings
        .iter()
        .filter(|finding| finding.level == Level::Deny)
        .count();
    format!(
        "{}, {}",
        count(denied, "error"),
        count(findings.len() - denied, "warning")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_annotation_is_one_line_whatever_the_names() {
        let hostile = "app 100%\n::error::x ##[error]y".parse().unwrap();
        let finding = Finding::new(Code::NewTest, "1 test", "update")
            .with_tests(vec![hostile])
            .at(&(2..3));
        let line = Printer {
            color: false,
            verbose: false,
        }
        .annotation(&finding, &SourceFile::new("a,b.toml", "a\nb"), "sub/");
        assert_eq!(
            line,
            "::error file=sub/a%2Cb.toml,line=2,title=new-test::1 test%0Aapp 100%25\\u{a}::error::x ## [error]y%0Ahelp: update\n"
        );
    }
}
