//! What a command has to say, in a form that a terminal, Markdown and HTML can all show.
//! Everything in it is plain text, and each format escapes it.

use std::fmt::Display;

use tiers_core::text::printable;

#[derive(Default)]
pub struct Document {
    blocks: Vec<Block>,
}

enum Block {
    Heading(String),
    Line(String),
    /// The names, and how many more there are.
    Names(Vec<String>, usize),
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
    fn title(self) -> &'static str {
        let (Self::Name(title) | Self::Text(title) | Self::Number(title)) = self;
        title
    }

    fn markup(self, cell: &str) -> String {
        if matches!(self, Self::Name(_)) && !cell.is_empty() {
            format!("<code>{}</code>", escape(cell))
        } else {
            escape(cell)
        }
    }
}

/// Text that stays text in both HTML and Markdown.
pub fn escape(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let is_word =
        |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let escaped = chars.iter().enumerate().map(|(at, &c)| match c {
        '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => c.to_string(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        _ if "&\"\\`*_[]|~#@$!".contains(c) => format!("&#{};", u32::from(c)),
        _ => c.to_string(),
    });
    escaped.collect()
}

/// A sentence of ours, whose backticks mark names.
fn sentence(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    let is_name = |at: usize| at % 2 == 1 && at + 1 < parts.len();
    parts
        .iter()
        .enumerate()
        .map(|(at, part)| if is_name(at) { Column::Name("").markup(part) } else { escape(part) })
        .collect()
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
        let shown = names.by_ref().take(most).map(|name| name.to_string()).collect();
        self.blocks.push(Block::Names(shown, names.count()));
        self
    }

    pub fn table<const N: usize>(
        &mut self,
        columns: [Column; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> &mut Self {
        self.blocks.push(Block::Table(columns.into(), rows.into_iter().map(Vec::from).collect()));
        self
    }

    pub fn to_terminal(&self) -> String {
        let mut lines: Vec<String> = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Heading(text) => lines.extend(
                    (!lines.is_empty())
                        .then(String::new)
                        .into_iter()
                        .chain([printable(text).into_owned()]),
                ),
                Block::Line(text) => lines.push(printable(text).into_owned()),
                Block::Names(names, more) => lines.extend(
                    names
                        .iter()
                        .cloned()
                        .chain(and_more(*more))
                        .map(|name| format!("  {}", printable(&name))),
                ),
                Block::Table(columns, rows) => lines.extend(aligned(columns, rows)),
            }
        }
        lines.iter().map(|line| format!("{line}\n")).collect()
    }

    pub fn to_markdown(&self) -> String {
        let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("### {}\n", sentence(text)),
            Block::Line(text) => format!("{}\n", sentence(text)),
            Block::Names(names, more) => names
                .iter()
                .map(|name| Column::Name("").markup(name))
                .chain(and_more(*more))
                .map(|item| format!("- {item}\n"))
                .collect(),
            Block::Table(columns, rows) => {
                let titles = columns.iter().map(|column| column.title().to_owned()).collect();
                let rule = columns
                    .iter()
                    .map(|column| {
                        if matches!(column, Column::Number(_)) { "--:" } else { "---" }.to_owned()
                    })
                    .collect();
                let cells = rows.iter().map(|cells| {
                    columns.iter().zip(cells).map(|(column, cell)| column.markup(cell)).collect()
                });
                [titles, rule].into_iter().chain(cells).map(row).collect()
            }
        };
        self.blocks.iter().map(block).collect::<Vec<_>>().join("\n")
    }

    pub fn to_html(&self) -> String {
        let class =
            |column: &Column| if matches!(column, Column::Number(_)) { " class=\"n\"" } else { "" };
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("<h2>{}</h2>\n", sentence(text)),
            Block::Line(text) => format!("<p>{}</p>\n", sentence(text)),
            Block::Names(names, more) => {
                let items =
                    names.iter().map(|name| Column::Name("").markup(name)).chain(and_more(*more));
                format!(
                    "<ul>{}</ul>\n",
                    items.map(|item| format!("<li>{item}</li>")).collect::<String>()
                )
            }
            Block::Table(columns, rows) => {
                let titles: String = columns
                    .iter()
                    .map(|column| format!("<th{}>{}</th>", class(column), column.title()))
                    .collect();
                let cells = |cells: &Vec<String>| {
                    columns
                        .iter()
                        .zip(cells)
                        .map(|(column, cell)| {
                            format!("<td{}>{}</td>", class(column), column.markup(cell))
                        })
                        .collect::<String>()
                };
                format!(
                    "<table><tr>{titles}</tr>\n{}</table>\n",
                    rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect::<String>()
                )
            }
        };
        self.blocks.iter().map(block).collect()
    }
}

fn and_more(more: usize) -> Option<String> {
    (more > 0).then(|| format!("… and {more} more"))
}

fn aligned(columns: &[Column], rows: &[Vec<String>]) -> Vec<String> {
    let titles: Vec<String> = columns.iter().map(|column| column.title().to_owned()).collect();
    let rows: Vec<Vec<String>> = std::iter::once(&titles)
        .chain(rows)
        .map(|row| row.iter().map(|cell| printable(cell).into_owned()).collect())
        .collect();
    let widths: Vec<usize> = (0..columns.len())
        .map(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0).min(100))
        .collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(columns).zip(&widths).map(|((cell, column), width)| match column {
                Column::Number(_) => format!("  {cell:>width$}"),
                _ => format!("  {cell:<width$}"),
            });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hostile_name_stays_text_in_every_format() {
        let name = "<script>`a|b`\n# [x](y) _z_ \u{1b}[2J plain_name";
        let mut document = Document::default();
        document
            .heading(name)
            .line(name)
            .names([name], 1)
            .table([Column::Name("a"), Column::Text("b")], [[name.into(), name.into()]]);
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
