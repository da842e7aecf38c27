//! Results go to stdout, progress and errors to stderr.

pub mod document;
pub mod findings;

use std::{
    collections::BTreeMap,
    fmt::Display,
    io::{self, ErrorKind, Write},
};

pub use document::{Column, Document};
use findings::Printer;
use serde::Serialize;
use serde_json::Value;
use tiers_core::{
    finding::{Code, Finding, Level, settle},
    text::printable,
};

use crate::{
    cargo::relative,
    error::{Context, Error, Result, SourceFile},
    project::Project,
};

pub const CLEAN: u8 = 0;
pub const DENIED: u8 = 1;
pub const FAILED: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    /// Annotations for findings, step outputs for `pick`
    Github,
    Markdown,
}

/// What a command came to.
pub struct Outcome {
    pub document: Document,
    /// Printed as it is, in place of the document.
    pub verbatim: Option<String>,
    /// The format, unless the user names one.
    pub preferred_format: Format,
    exit: u8,
    /// Made only if JSON is asked for: it can be large.
    data: Box<dyn FnOnce() -> serde_json::Result<Value>>,
    findings: Option<Findings>,
}

struct Findings {
    list: Vec<Finding>,
    definitions: SourceFile,
    /// From the root of the CI checkout to the workspace's.
    prefix: String,
}

impl Outcome {
    /// `data` must serialize to an object.
    pub fn new(document: Document, data: impl Serialize + 'static) -> Self {
        Self {
            document,
            verbatim: None,
            preferred_format: Format::Human,
            exit: CLEAN,
            data: Box::new(|| serde_json::to_value(data)),
            findings: None,
        }
    }

    /// Adds findings at the levels that the definitions, and then `flags`, give them.
    pub fn with_findings(
        self,
        project: &Project,
        findings: Vec<Finding>,
        flags: &BTreeMap<Code, Level>,
    ) -> Self {
        let levels = project
            .definitions
            .levels
            .iter()
            .chain(flags)
            .map(|(code, level)| (*code, *level))
            .collect();
        let checkout = std::env::var_os("GITHUB_WORKSPACE")
            .filter(|checkout| project.root.starts_with(checkout));
        let folder = checkout
            .map(|checkout| relative(&project.root, checkout.as_ref()))
            .filter(|folder| !folder.is_empty());
        let prefix = folder.map(|folder| folder + "/").unwrap_or_default();
        Self {
            findings: Some(Findings {
                list: settle(findings, &levels),
                definitions: project.source.clone(),
                prefix,
            }),
            ..self
        }
    }

    pub fn with_exit(self, exit: u8) -> Self {
        Self { exit, ..self }
    }

    pub fn has_denied(&self) -> bool {
        self.findings
            .iter()
            .flat_map(|findings| &findings.list)
            .any(|finding| finding.level == Level::Deny)
    }

    /// Lets denied findings decide the exit code.
    pub fn enforced(self) -> Self {
        Self { exit: if self.has_denied() { DENIED } else { self.exit }, ..self }
    }

    pub fn print(self, format: Option<Format>, verbose: bool) -> Result<u8> {
        let (exit, format) = (self.exit, format.unwrap_or(self.preferred_format));
        let color = format == Format::Human
            && self.findings.is_some()
            && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let text = self.into_text(format, &Printer { color, verbose })?;
        let written = if color {
            anstream::stdout().write_all(text.as_bytes())
        } else {
            io::stdout().write_all(text.as_bytes())
        };
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(exit),
            written => written.map(|()| exit).context("cannot print the result"),
        }
    }

    fn into_text(mut self, format: Format, printer: &Printer) -> Result<String> {
        let each = |print: &dyn Fn(&Finding, &Findings) -> String| -> String {
            self.findings
                .iter()
                .flat_map(|all| all.list.iter().map(move |finding| print(finding, all)))
                .collect()
        };
        let summary = self
            .findings
            .as_ref()
            .filter(|all| !all.list.is_empty())
            .map(|all| findings::summary(&all.list) + "\n")
            .unwrap_or_default();
        Ok(match (format, self.verbatim) {
            (Format::Json, _) => {
                let mut data = (self.data)().context("cannot print the result")?;
                if let Some(all) = &self.findings {
                    data["findings"] = all
                        .list
                        .iter()
                        .map(|finding| findings::to_json(finding, &all.definitions))
                        .collect();
                }
                format!("{data}\n")
            }
            (_, Some(text)) => text,
            (Format::Human, None) => {
                let (said, found) = (
                    self.document.to_terminal(),
                    each(&|finding, all| printer.finding(finding, &all.definitions)),
                );
                let gap = if said.is_empty() || found.is_empty() { "" } else { "\n" };
                [said.as_str(), gap, &found, &summary].concat()
            }
            (Format::Github, None) => {
                // The runner takes any line that starts with `::`, or holds `##[`, for a command.
                let said =
                    self.document.to_terminal().replace("##[", "## [").replace("  ::", "  \\::");
                said + &each(&|finding, all| {
                    printer.annotation(finding, &all.definitions, &all.prefix)
                }) + &summary
            }
            (Format::Markdown, None) => {
                for finding in self.findings.iter().flat_map(|all| &all.list) {
                    self.document.heading(format!("`{}`: {}", finding.code, finding.message));
                    if finding.details.is_empty() {
                        self.document.names(&finding.tests, 20)
                    } else {
                        self.document.names(&finding.details, 20)
                    }
                    .line(&finding.fix);
                }
                self.document.to_markdown()
            }
        })
    }
}

/// One line on stderr, aligned with cargo's own.
pub fn progress(verb: &str, what: impl Display) {
    let _ = writeln!(io::stderr(), "{verb:>12} {}", printable(&what.to_string()));
}

pub fn print_error(error: &Error, verbose: bool) {
    // The stream strips the colors again where they are not wanted.
    let _ = write!(anstream::stderr(), "{}", Printer { color: true, verbose }.error(error));
}
