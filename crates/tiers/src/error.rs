//! Why a command could not do its job. Every such failure exits with code 2.

use std::{any::Any, fmt::Display, io, sync::Arc};

use tiers_core::{Span, plan::request::RefusedFlag};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// What went wrong, without its causes. See [`Self::full_message`].
    message: String,
    /// Lines to show below the message, such as the tests that it is about.
    pub details: Vec<String>,
    /// What the user can do about it.
    pub help: Option<String>,
    pub location: Option<Box<Location>>,
    source: Option<Box<dyn std::error::Error + Send + Sync>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command asks for something that does not exist, or cannot be done in this workspace.
    Usage,
    /// A file, or the output of a tool, is malformed or over a limit.
    InvalidData,
    /// The system would not read or write a file, or start a process.
    Io,
    /// cargo, nextest, git or just is missing, is too old, or has failed.
    Tool,
    /// A run took place, but is not fit to be recorded.
    RejectedRun,
    /// We got SIGINT or SIGTERM.
    Interrupted,
}

/// The place that an error points at.
#[derive(Debug)]
pub struct Location {
    pub file: SourceFile,
    /// `None` if the error is about the file as a whole.
    pub span: Option<Span>,
}

/// A file that errors and findings can point into.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// Relative to the workspace root.
    pub path: String,
    pub text: Arc<str>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            details: Vec::new(),
            help: None,
            location: None,
            source: None,
        }
    }

    pub fn help(self, help: impl Display) -> Self {
        self.maybe_help(Some(help.to_string()))
    }

    pub fn maybe_help(self, help: Option<String>) -> Self {
        Self { help, ..self }
    }

    pub fn details(self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        let details = lines.into_iter().map(|line| line.to_string()).collect();
        Self { details, ..self }
    }

    /// Points the error at `span` of `file`, or at the whole file.
    pub fn at(self, file: &SourceFile, span: impl Into<Option<Span>>) -> Self {
        let location = Location {
            file: file.clone(),
            span: span.into(),
        };
        Self {
            location: Some(Box::new(location)),
            ..self
        }
    }

    pub fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self {
            source: Some(Box::new(source)),
            ..self
        }
    }

    /// The message and then each of its causes, with colons between them.
    pub fn full_message(&self) -> String {
        let mut message = self.message.clone();
        let mut cause = std::error::Error::source(self);
        while let Some(error) = cause {
            // Some libraries already include the cause in their own message.
            let text = error.to_string();
            if !message.contains(&text) {
                message += &format!(": {text}");
            }
            cause = error.source();
        }
        message
    }
}

impl SourceFile {
    pub fn new(path: &str, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            text: text.into(),
        }
    }

    /// The line, counting from 1, that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        let line_breaks = self.text.bytes().take(offset).filter(|&byte| byte == b'\n');
        line_breaks.count() + 1
    }

    /// An error about the contents of this file.
    pub fn error(&self, span: impl Into<Option<Span>>, message: impl Display) -> Error {
        Error::new(ErrorKind::InvalidData, message).at(self, span)
    }
}

impl From<RefusedFlag> for Error {
    fn from(refused: RefusedFlag) -> Self {
        Self::new(ErrorKind::Usage, refused.message).help(refused.help)
    }
}

pub trait Context<T> {
    /// Wraps the error of the system or of a parser in a `message` that says what we were doing.
    fn context(self, message: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error + Send + Sync + 'static> Context<T> for Result<T, E> {
    fn context(self, message: impl Display) -> Result<T> {
        self.map_err(|source| {
            let is_io = (&source as &dyn Any).is::<io::Error>();
            let kind = if is_io {
                ErrorKind::Io
            } else {
                ErrorKind::InvalidData
            };
            Error::new(kind, message).caused_by(source)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;

    use super::*;

    #[test]
    fn context_keeps_the_cause_and_takes_its_kind_from_it() {
        let denied = io::Error::new(io::ErrorKind::PermissionDenied, "denied");
        let error = Err::<(), _>(denied).context("cannot read a").unwrap_err();
        assert_eq!(error.kind, ErrorKind::Io);
        assert_eq!(error.full_message(), "cannot read a: denied");
        assert!(error.source().unwrap().is::<io::Error>());

        let error = "x".parse::<u8>().context("bad number").unwrap_err();
        assert_eq!(error.kind, ErrorKind::InvalidData);
    }
}
