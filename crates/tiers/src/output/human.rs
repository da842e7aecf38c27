//! The format `human`: text for a terminal, with findings and errors as a compiler prints them.

use annotate_snippets::{AnnotationKind, Group, Level as Severity, Origin, Renderer, Snippet};
use tiers_core::{
    Span,
    finding::{Code, Finding, Level, Place},
    util::text::printable,
};

use super::{document::Document, evidence, findings::Findings, format::Style};
use crate::error::{Error, Location, SourceFile};

/// The document, then each finding, and then their count.
pub(super) fn text(document: &Document, findings: Option<&Findings>, style: Style) -> String {
    let mut text = document.to_terminal();
    let Some(findings) = findings else {
        return text;
    };
    if !text.is_empty() && !findings.list.is_empty() {
        text.push('\n');
    }
    for finding in &findings.list {
        text += &finding_text(finding, findings, style);
    }
    text + &findings.summary_line()
}

/// Errors are printed this way whatever the format of the result is.
pub(super) fn error_text(error: &Error, style: Style) -> String {
    let message = error.full_message();
    let mut group = Group::with_title(Severity::ERROR.primary_title(printable(&message)));
    if let Some(Location { file, span }) = error.location.as_deref() {
        group = point_at(group, file, span.as_ref());
    }
    group = with_evidence(group, evidence::of_error(error, style.verbose));
    if let Some(help) = &error.help {
        group = with_help(group, help);
    }
    render(group, style)
}

fn finding_text(finding: &Finding, findings: &Findings, style: Style) -> String {
    // Most suites have some tests that stay ignored, so this finding must not be more than a line.
    if finding.code == Code::UnrunIgnored && !style.verbose {
        return one_line_text(finding, style);
    }

    let mut group = titled_group(finding, &finding.message);
    let definitions_file = &findings.definitions_file;
    group = match &finding.place {
        Some(Place::NextestConfig(span)) => point_at(group, &findings.nextest_file, Some(span)),
        Some(Place::Definitions(span)) => point_at(group, definitions_file, Some(span)),
        Some(Place::DefinitionsFile) => group.element(Origin::path(&definitions_file.path)),
        Some(Place::File(path)) => group.element(Origin::path(path)),
        None => group,
    };
    group = with_evidence(group, evidence::of_finding(finding, style.verbose));
    group = with_help(group, &finding.fix);
    render(group, style) + "\n"
}

/// The finding's message, its first test and its fix, all in the title.
fn one_line_text(finding: &Finding, style: Style) -> String {
    let first_test = finding.tests.first().map(ToString::to_string);
    let title = format!(
        "{}, such as `{}`; {}",
        finding.message,
        first_test.unwrap_or_default(),
        finding.fix
    );
    render(titled_group(finding, &title), style)
}

/// A diagnostic that starts with `error[CODE]: TITLE` or `warning[CODE]: TITLE`.
fn titled_group<'a>(finding: &Finding, title: &'a str) -> Group<'a> {
    let severity = if finding.level == Level::Deny {
        Severity::ERROR
    } else {
        Severity::WARNING
    };
    Group::with_title(
        severity
            .primary_title(printable(title))
            .id(finding.code.as_str()),
    )
}

/// Quotes `file` with `span` underlined. Without a span that is valid in it, only names the file.
fn point_at<'a>(group: Group<'a>, file: &'a SourceFile, span: Option<&Span>) -> Group<'a> {
    if let Some(span) = span
        && file.text.get(span.clone()).is_some()
    {
        let snippet = Snippet::source(&*file.text)
            .path(&file.path)
            .annotation(AnnotationKind::Primary.span(span.clone()));
        return group.element(snippet);
    }
    group.element(Origin::path(&file.path))
}

fn with_evidence(group: Group<'_>, evidence: String) -> Group<'_> {
    if evidence.is_empty() {
        return group;
    }
    group.element(Severity::NOTE.no_name().message(evidence))
}

fn with_help<'a>(group: Group<'a>, help: &'a str) -> Group<'a> {
    group.element(Severity::HELP.message(printable(help)))
}

fn render(group: Group<'_>, style: Style) -> String {
    let renderer = if style.color {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    renderer.render(&[group]) + "\n"
}
