//! Why a command could not do its job. Every such failure exits with 2.

use std::{fmt::Display, sync::Arc};

use tiers_core::{Span, plan::request::RefusedFlag};

pub type Result<T> = std::result::Result<T, Error>;

/// A file that messages can point into.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// Relative to the workspace root.
    pub path: String,
    pub text: Arc<str>,
}

impl SourceFile {
    pub fn new(path: &str, text: &str) -> Self {
        Self {
            path: path.to_owned(),
            text: text.into(),
        }
    }

    /// The 1-based line of a byte offset.
    pub fn line_at(&self, offset: usize) -> usize {
        self.text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1
    }

    pub fn error(&self, span: impl Into<Option<Span>>, message: impl Display) -> Error {
        Error {
            place: Some(Box::new((self.clone(), span.into()))),
            ..Error::new(message)
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub details: Vec<String>,
    pub help: Option<String>,
    pub place: Option<Box<(SourceFile, Option<Span>)>>,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            details: Vec::new(),
            help: None,
            place: None,
        }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self {
            help: help.into(),
            ..self
        }
    }

    pub fn details<T: Display>(self, details: impl IntoIterator<Item = T>) -> Self {
        Self {
            details: details.into_iter().map(|line| line.to_string()).collect(),
            ..self
        }
    }
}

impl From<RefusedFlag> for Error {
    fn from(refused: RefusedFlag) -> Self {
        Self::new(refused.message).help(refused.help)
    }
}

pub trait Context<T> {
    /// Says what was being done when a library or the system failed.
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| Error::new(format!("{doing}: {error}")))
    }
}
