//! The values of `--message-format`, and the other choices of how to print.
//!
//! To add a format:
//!
//! 1. Add a variant to [`Format`]. Its doc comment is its line in `--help`. Say in
//!    [`Format::is_structured`] whether stdout must hold nothing else.
//! 2. Add a module of the same name beside this one, with a function `text`. `markdown.rs` is an
//!    example for people, and `github.rs` one that gives each finding's file and line.
//! 3. Call that function from an arm in `Outcome::into_text`.
//! 4. Add the format to `findings_of_the_guard` in `crates/cargo-tiers/tests/snapshots/main.rs`,
//!    and to `docs/commands.md`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    /// Annotations for findings, step outputs for `pick`
    Github,
    Markdown,
}

impl Format {
    /// True if stdout must be one document for a program to parse. No plain text goes there then,
    /// neither from us nor from the tests.
    pub fn is_structured(self) -> bool {
        match self {
            Self::Json => true,
            Self::Human | Self::Github | Self::Markdown => false,
        }
    }
}

/// How findings and errors are printed, in the formats that leave a choice.
#[derive(Clone, Copy)]
pub struct Style {
    pub color: bool,
    /// If true, all the evidence is shown, and not just its first lines.
    pub verbose: bool,
}
