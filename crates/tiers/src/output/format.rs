//! The values of `--message-format`.
//!
//! To add a format, add a variant here and an arm in `Outcome::into_text`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Human,
    Json,
    /// Annotations for findings, step outputs for `pick`
    Github,
    Markdown,
}
