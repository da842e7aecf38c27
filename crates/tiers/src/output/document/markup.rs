//! Prints a document as Markdown or as HTML.
//!
//! Markdown accepts HTML's character references and its `<code>` tag. So both escape text in the
//! same way, and differ only in how they write the blocks around it.

use itertools::Itertools;
use tiers_core::util::text::printable;

use super::{Block, Column, Document, NameList, Table};

/// Beside `<` and `>`, these may mean something in HTML or in GitHub's Markdown.
const SPECIAL_CHARACTERS: &str = "&\"\\`*_[]|~#@$!";

impl Document {
    pub fn to_markdown(&self) -> String {
        self.blocks.iter().map(markdown_block).join("\n")
    }

    /// The document as elements for the body of a page.
    pub fn to_html(&self) -> String {
        self.blocks.iter().map(html_block).collect()
    }
}

fn markdown_block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("### {}\n", sentence(text)),
        Block::Line(text) => format!("{}\n", sentence(text)),
        Block::Names(list) => list_items(list).map(|item| format!("- {item}\n")).collect(),
        Block::Table(table) => markdown_table(table),
    }
}

fn markdown_table(table: &Table) -> String {
    let alignments = table.columns.iter().map(|column| match column {
        Column::Number(_) => "--:",
        Column::Name(_) | Column::Text(_) => "---",
    });
    let mut rows = vec![table.titles(), alignments.map(str::to_owned).collect()];
    for row in &table.rows {
        rows.push(escaped_cells(&table.columns, row));
    }
    rows.iter()
        .map(|cells| format!("| {} |\n", cells.join(" | ")))
        .collect()
}

fn html_block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h2>{}</h2>\n", sentence(text)),
        Block::Line(text) => format!("<p>{}</p>\n", sentence(text)),
        Block::Names(list) => {
            let items: String = list_items(list)
                .map(|item| format!("<li>{item}</li>"))
                .collect();
            format!("<ul>{items}</ul>\n")
        }
        Block::Table(table) => html_table(table),
    }
}

fn html_table(table: &Table) -> String {
    let mut rows = html_row("th", &table.columns, &table.titles());
    for row in &table.rows {
        rows += &html_row("td", &table.columns, &escaped_cells(&table.columns, row));
    }
    format!("<table>{rows}</table>\n")
}

fn html_row(tag: &str, columns: &[Column], cells: &[String]) -> String {
    let mut row = String::new();
    for (column, cell) in columns.iter().zip(cells) {
        // The report's style sheet aligns the class `n` to the right.
        let class = match column {
            Column::Number(_) => " class=\"n\"",
            Column::Name(_) | Column::Text(_) => "",
        };
        row += &format!("<{tag}{class}>{cell}</{tag}>");
    }
    format!("<tr>{row}</tr>\n")
}

fn escaped_cells(columns: &[Column], row: &[String]) -> Vec<String> {
    columns
        .iter()
        .zip(row)
        .map(|(column, cell)| match column {
            Column::Name(_) => code(cell),
            Column::Text(_) | Column::Number(_) => escape(cell),
        })
        .collect()
}

fn list_items(list: &NameList) -> impl Iterator<Item = String> {
    let names = list.names.iter().map(|name| code(name));
    names.chain(list.remainder())
}

fn code(name: &str) -> String {
    if name.is_empty() {
        String::new()
    } else {
        format!("<code>{}</code>", escape(name))
    }
}

/// Escapes a heading or a line, and shows what is between each pair of backticks as code. A
/// backtick without a partner is dropped.
fn sentence(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    let mut markup = String::new();
    for (index, part) in parts.iter().enumerate() {
        let follows_opening_backtick = index % 2 == 1;
        let is_closed = index + 1 < parts.len();
        if follows_opening_backtick && is_closed {
            markup += &code(part);
        } else {
            markup += &escape(part);
        }
    }
    markup
}

/// Escapes `text` so that it stays text in both HTML and Markdown.
///
/// An underscore inside a word cannot start emphasis, and test names are full of them. So
/// `plain_name` stays as it is, while `_z_` becomes `&#95;z&#95;`.
pub fn escape(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let mut escaped = String::new();
    for (index, &c) in chars.iter().enumerate() {
        match c {
            '_' if is_inside_word(&chars, index) => escaped.push(c),
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            _ if SPECIAL_CHARACTERS.contains(c) => escaped += &format!("&#{};", u32::from(c)),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// True if the character at `index` has a letter or a digit on both sides.
fn is_inside_word(chars: &[char], index: usize) -> bool {
    let before = chars[..index].last();
    let after = chars.get(index + 1);
    before.is_some_and(|c| c.is_alphanumeric()) && after.is_some_and(|c| c.is_alphanumeric())
}
