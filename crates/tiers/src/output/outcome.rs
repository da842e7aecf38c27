//! The result of a command, which is printed in the format that the user asks for.

use std::{io, io::Write};

use serde::Serialize;
use serde_json::Value;
use tiers_core::util::text::printable;

use super::{
    document::Document,
    findings::Findings,
    format::{Format, Style},
    github, human, json, markdown,
};
use crate::error::{Context, Error, Result};

/// The exit code when there is nothing to report, or only warnings.
pub const CLEAN: u8 = 0;
/// The exit code when a finding is denied, or `list` finds no test.
pub const DENIED: u8 = 1;
/// The exit code when the command could not do its job.
pub const FAILED: u8 = 2;

pub struct Outcome {
    pub document: Document,
    /// If set, every format but JSON prints exactly this, in place of the document.
    pub verbatim: Option<String>,
    /// If set, every format but JSON ends with this line, after the findings.
    pub closing_line: Option<String>,
    /// The format to use if the user names none.
    pub preferred_format: Format,
    exit: u8,
    /// The parts of the job that could not be done.
    errors: Vec<Error>,
    /// The result can be large, so it is converted only if JSON is asked for.
    to_json: Box<dyn FnOnce() -> serde_json::Result<Value>>,
    findings: Option<Findings>,
}

impl Outcome {
    /// `result` must serialize to an object.
    pub fn new(document: Document, result: impl Serialize + 'static) -> Self {
        Self {
            document,
            verbatim: None,
            closing_line: None,
            preferred_format: Format::Human,
            exit: CLEAN,
            errors: Vec::new(),
            to_json: Box::new(|| serde_json::to_value(result)),
            findings: None,
        }
    }

    /// Adds findings to print. They do not change the exit code; see [`Self::failing_if_denied`].
    pub fn with_findings(self, findings: Findings) -> Self {
        Self {
            findings: Some(findings),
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
        self.findings.as_ref().is_some_and(Findings::has_denied)
    }

    /// Sets the exit code to [`DENIED`] if any finding is denied.
    pub fn failing_if_denied(self) -> Self {
        if self.has_denied() {
            self.with_exit(DENIED)
        } else {
            self
        }
    }

    /// Prints the errors and the result, and returns the exit code.
    pub fn print(self, format: Option<Format>, verbose: bool) -> Result<u8> {
        for error in &self.errors {
            print_error(error, verbose);
        }
        let exit = self.exit;
        let format = format.unwrap_or(self.preferred_format);
        let color = format == Format::Human
            && self.findings.is_some()
            && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;

        let text = self.into_text(format, Style { color, verbose })?;
        let written = if color {
            anstream::stdout().write_all(text.as_bytes())
        } else {
            io::stdout().write_all(text.as_bytes())
        };
        match written {
            // The reader, such as `head`, has seen all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written.context("cannot print the result")?,
        }
        Ok(exit)
    }

    /// What [`Self::print`] writes to stdout.
    pub fn into_text(self, format: Format, style: Style) -> Result<String> {
        if !format.is_structured()
            && let Some(text) = self.verbatim
        {
            return Ok(text);
        }
        let findings = self.findings.as_ref();
        let mut document = self.document;
        if style.verbose {
            document.show_whole_lists();
        }
        let text = match format {
            Format::Human => human::text(&document, findings, style),
            Format::Github => github::text(&document, findings, style),
            Format::Markdown => markdown::text(document, findings),
            Format::Json => {
                let json = (self.to_json)().and_then(|result| json::text(result, findings));
                return json.context("cannot print the result");
            }
        };
        Ok(match self.closing_line {
            Some(line) => format!("{text}{}\n", printable(&line)),
            None => text,
        })
    }
}

pub fn print_error(error: &Error, verbose: bool) {
    // The stream strips the colors again where they are not wanted.
    let style = Style {
        color: true,
        verbose,
    };
    let _ = write!(anstream::stderr(), "{}", human::error_text(error, style));
}
