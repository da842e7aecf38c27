//! What a command has to say, in a form that a terminal, Markdown and HTML can all show.
//! Everything in it is plain text, and each format escapes it.

mod markup;
mod terminal;

use std::fmt::Display;

pub use markup::escape;

#[derive(Default)]
pub struct Document {
    pub(super) blocks: Vec<Block>,
}

pub(super) enum Block {
    Heading(String),
    Line(String),
    /// The names, and a line about the rest if there are more.
    Names(Vec<String>, Option<String>),
    Table(Vec<Column>, Vec<Vec<String>>),
}

#[derive(Clone, Copy)]
pub enum Column {
    /// Ids, expressions and commands.
    Name(&'static str),
    Text(&'static str),
    Number(&'static str),
}

impl Column {
    pub(super) fn title(self) -> &'static str {
        let (Self::Name(title) | Self::Text(title) | Self::Number(title)) = self;
        title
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

    /// The first `most` of `names`, and a count of the rest.
    pub fn names<T: Display>(
        &mut self,
        names: impl IntoIterator<Item = T>,
        most: usize,
    ) -> &mut Self {
        let mut names = names.into_iter();
        let shown = names
            .by_ref()
            .take(most)
            .map(|name| name.to_string())
            .collect();
        let more = Some(names.count()).filter(|&more| more > 0);
        self.blocks.push(Block::Names(
            shown,
            more.map(|more| format!("… and {more} more")),
        ));
        self
    }

    pub fn table<const N: usize>(
        &mut self,
        columns: [Column; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> &mut Self {
        self.blocks.push(Block::Table(
            columns.into(),
            rows.into_iter().map(Vec::from).collect(),
        ));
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
            assert!(
                ["<script", "`", "a|b", "\n# ", "[x]", "_z_", "\u{1b}"]
                    .iter()
                    .all(|active| !markup.contains(active)),
                "{markup}"
            );
            assert_eq!(markup.matches("plain_name").count(), 5);
        }
        assert!(
            !document.to_terminal().contains('\u{1b}')
                && document.to_terminal().lines().count() == 5
        );
    }
}
