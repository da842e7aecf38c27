//! The values of `--message-format`, and the other choices of how to print.
//!
//! To add a format:
//!
//! 1. Add a variant to [`Format`]. Its doc comment is its line in `--help`.
//! 2. Add a module of the same name beside this one, with a function `text`. `markdown.rs` is the
//!    shortest example.
//! 3. Call that function from an arm in `Outcome::into_text`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    /// Annotations for findings, step outputs for `pick`
    Github,
    Markdown,
}

/// How findings and errors are printed, in the formats that leave a choice.
#[derive(Clone, Copy)]
pub struct Style {
    pub color: bool,
    /// If true, all the evidence is shown, and not just its first lines.
    pub verbose: bool,
}
