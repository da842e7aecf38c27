//! The findings of one command, and the facts about them that several formats print.

use tiers_core::{
    finding::{Finding, Level, Place},
    util::text::count,
};

use crate::error::SourceFile;

/// The findings of one command, ready to print.
pub struct Findings {
    /// The user's levels have been applied, so none of these is allowed.
    pub list: Vec<Finding>,
    /// tiers.toml, which most findings point into.
    pub definitions_file: SourceFile,
    /// The user's part of the nextest config.
    pub nextest_file: SourceFile,
    /// In a GitHub job, the path from the checkout to the workspace root. GitHub needs it in front
    /// of a path that starts at the workspace root.
    pub path_prefix: String,
}

/// The file and the line that a finding points at, as far as it has them.
pub(super) struct Position<'a> {
    /// Relative to the workspace root.
    pub file: Option<&'a str>,
    pub line: Option<usize>,
}

impl Findings {
    pub fn has_denied(&self) -> bool {
        self.list.iter().any(|finding| finding.level == Level::Deny)
    }

    /// A line such as `2 errors, 1 warning`. It is empty if there are no findings.
    pub(super) fn summary_line(&self) -> String {
        if self.list.is_empty() {
            return String::new();
        }
        let errors = self
            .list
            .iter()
            .filter(|finding| finding.level == Level::Deny)
            .count();
        let warnings = self.list.len() - errors;
        format!(
            "{}, {}\n",
            count(errors, "error"),
            count(warnings, "warning")
        )
    }

    pub(super) fn position_of<'a>(&'a self, finding: &'a Finding) -> Position<'a> {
        let definitions_file = &self.definitions_file;
        match &finding.place {
            Some(Place::Definitions(span)) => Position {
                file: Some(&definitions_file.path),
                line: Some(definitions_file.line_at(span.start)),
            },
            Some(Place::DefinitionsFile) => Position {
                file: Some(&definitions_file.path),
                line: Some(1),
            },
            Some(Place::NextestConfig(span)) => Position {
                file: Some(&self.nextest_file.path),
                line: Some(self.nextest_file.line_at(span.start)),
            },
            Some(Place::File(path)) => Position {
                file: Some(path),
                line: None,
            },
            None => Position {
                file: None,
                line: None,
            },
        }
    }
}
