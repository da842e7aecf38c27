//! Results go to stdout, progress and errors to stderr.

mod document;
mod findings;
mod markup;
mod terminal;

use std::{collections::BTreeMap, fmt::Display, io, io::Write};

pub use document::{Column, Document};
use findings::Printer;
pub use markup::escape;
use serde::Serialize;
use serde_json::Value;
use tiers_core::{
    finding::{Code, Finding, Level, apply_levels},
    util::text::{join, printable},
};

use crate::{
    error::{Context, Error, Result, SourceFile},
    session::project::Project,
    sys::files::relative,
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
    /// Parts of the job that could not be done.
    errors: Vec<Error>,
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
            errors: Vec::new(),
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
                list: apply_levels(findings, &levels),
                definitions: project.source.clone(),
                prefix,
            }),
            ..self
        }
    }

    pub fn with_errors(self, errors: impl IntoIterator<Item = Error>) -> Self {
        Self {
            errors: errors.into_iter().collect(),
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
        Self {
            exit: if self.has_denied() { DENIED } else { self.exit },
            ..self
        }
    }

    pub fn print(self, format: Option<Format>, verbose: bool) -> Result<u8> {
        self.errors
            .iter()
            .for_each(|error| print_error(error, verbose));
        let (exit, format) = (self.exit, format.unwrap_or(self.preferred_format));
        let color = format == Format::Human
            && self.findings.is_some()
            && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let text = self.into_text(format, color, verbose)?;
        let written = if color {
            anstream::stdout().write_all(text.as_bytes())
        } else {
            io::stdout().write_all(text.as_bytes())
        };
        match written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(exit),
            written => written.map(|()| exit).context("cannot print the result"),
        }
    }

    pub fn into_text(self, format: Format, color: bool, verbose: bool) -> Result<String> {
        let (printer, mut document, all) =
            (Printer { color, verbose }, self.document, self.findings);
        let each = |print: &dyn Fn(&Finding, &Findings) -> String| {
            let Some(all) = all.as_ref().filter(|all| !all.list.is_empty()) else {
                return String::new();
            };
            let printed: String = all.list.iter().map(|finding| print(finding, all)).collect();
            format!("{printed}{}\n", findings::summary(&all.list))
        };
        Ok(match (format, self.verbatim) {
            (Format::Json, _) => {
                let mut data = (self.data)().context("cannot print the result")?;
                if let Some(Findings {
                    list, definitions, ..
                }) = &all
                {
                    data["findings"] = list
                        .iter()
                        .map(|own| findings::to_json(own, definitions))
                        .collect();
                }
                format!("{data}\n")
            }
            (_, Some(text)) => text,
            (Format::Human, None) => {
                let found = each(&|finding, all| printer.finding(finding, &all.definitions));
                join(
                    [document.to_terminal(), found]
                        .iter()
                        .filter(|own| !own.is_empty()),
                    "\n",
                )
            }
            (Format::Github, None) => {
                // The runner takes any line that starts with `::`, or holds `##[`, for a command.
                let said = document
                    .to_terminal()
                    .replace("##[", "## [")
                    .replace("  ::", "  \\::");
                said + &each(&|own, all| printer.annotation(own, &all.definitions, &all.prefix))
            }
            (Format::Markdown, None) => {
                let list = all.iter().flat_map(|all| &all.list);
                list.for_each(|finding| findings::describe(&mut document, finding));
                document.to_markdown()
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
    let _ = write!(
        anstream::stderr(),
        "{}",
        Printer {
            color: true,
            verbose
        }
        .error(error)
    );
}
