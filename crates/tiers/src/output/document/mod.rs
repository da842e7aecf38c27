//! What a command has to say, in a form that a terminal, Markdown and HTML can all show.
//!
//! Everything in a document is plain text, and each printer escapes it. The one exception is that
//! backticks in a heading or a line mark a name, which Markdown and HTML show as code.

mod markup;
mod terminal;

use std::fmt::Display;

pub use markup::escape;

/// A sequence of headings, lines, lists and tables.
#[derive(Default)]
pub struct Document {
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    Line(String),
    Names(NameList),
    Table(Table),
}

struct NameList {
    names: Vec<String>,
    /// The names past the list's limit.
    left_out: Vec<String>,
}

impl NameList {
    /// A last item that counts the names that were left out, if any were.
    fn remainder(&self) -> Option<String> {
        let count = self.left_out.len();
        (count > 0).then(|| format!("… and {count} more"))
    }
}

struct Table {
    columns: Vec<Column>,
    /// Each row has one cell for each column.
    rows: Vec<Vec<String>>,
}

/// The title of a table's column, and what its cells hold.
#[derive(Clone, Copy)]
pub enum Column {
    /// Ids, expressions and commands, which Markdown and HTML show as code.
    Name(&'static str),
    Text(&'static str),
    /// Counts and times, which are aligned to the right.
    Number(&'static str),
}

impl Column {
    fn title(self) -> &'static str {
        match self {
            Self::Name(title) | Self::Text(title) | Self::Number(title) => title,
        }
    }
}

impl Table {
    fn titles(&self) -> Vec<String> {
        self.columns
            .iter()
            .map(|column| column.title().to_owned())
            .collect()
    }
}

impl Document {
    pub fn heading(&mut self, text: impl Display) -> &mut Self {
        self.blocks.push(Block::Heading(text.to_string()));
        self
    }

    pub fn line(&mut self, text: impl Display) -> &mut Self {
        self.blocks.push(Block::Line(text.to_string()));
        self
    }

    /// Adds a list of the first `limit` of `names`, with a count of the rest.
    pub fn names<T: Display>(
        &mut self,
        names: impl IntoIterator<Item = T>,
        limit: usize,
    ) -> &mut Self {
        let mut names = names.into_iter().map(|name| name.to_string());
        let shown = names.by_ref().take(limit).collect();
        self.blocks.push(Block::Names(NameList {
            names: shown,
            left_out: names.collect(),
        }));
        self
    }

    /// Undoes the limit of every list, for `--verbose`.
    pub fn show_whole_lists(&mut self) {
        for block in &mut self.blocks {
            if let Block::Names(list) = block {
                list.names.append(&mut list.left_out);
            }
        }
    }

    pub fn table<const N: usize>(
        &mut self,
        columns: [Column; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> &mut Self {
        self.blocks.push(Block::Table(Table {
            columns: columns.into(),
            rows: rows.into_iter().map(Vec::from).collect(),
        }));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_stays_text_in_every_format() {
        let name = "<script>`a|b`\n# [x](y) _z_ \u{1b}[2J plain_name";
        let mut document = Document::default();
        document.heading(name).line(name).names([name], 1).table(
            [Column::Name("a"), Column::Text("b")],
            [[name.into(), name.into()]],
        );

        for markup in [document.to_markdown(), document.to_html()] {
            for syntax in ["<script", "`", "a|b", "\n# ", "[x]", "_z_", "\u{1b}"] {
                assert!(!markup.contains(syntax), "{syntax:?} is in {markup}");
            }
            assert_eq!(markup.matches("plain_name").count(), 5);
        }

        let terminal = document.to_terminal();
        assert!(!terminal.contains('\u{1b}'), "{terminal:?}");
        assert_eq!(terminal.lines().count(), 5);
    }
}
