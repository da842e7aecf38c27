//! A document as Markdown or HTML.

use tiers_core::util::text::{join, printable};

use super::{Block, Column, Document};

impl Document {
    pub fn to_markdown(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("### {}\n", sentence(text)),
            Block::Line(text) => format!("{}\n", sentence(text)),
            Block::Names(names, more) => {
                items(names, more).map(|own| format!("- {own}\n")).collect()
            }
            Block::Table(columns, rows) => markdown_table(columns, rows),
        };
        join(self.blocks.iter().map(block), "\n")
    }

    pub fn to_html(&self) -> String {
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("<h2>{}</h2>\n", sentence(text)),
            Block::Line(text) => format!("<p>{}</p>\n", sentence(text)),
            Block::Names(names, more) => {
                let items = items(names, more).map(|own| format!("<li>{own}</li>"));
                format!("<ul>{}</ul>\n", join(items, ""))
            }
            Block::Table(columns, rows) => html_table(columns, rows),
        };
        self.blocks.iter().map(block).collect()
    }
}

fn markdown_table(columns: &[Column], rows: &[Vec<String>]) -> String {
    let rule = |column: &Column| {
        if matches!(column, Column::Number(_)) {
            "--:"
        } else {
            "---"
        }
    };
    let head = [
        titles(columns),
        columns
            .iter()
            .map(|column| rule(column).to_owned())
            .collect(),
    ];
    let all = head
        .into_iter()
        .chain(rows.iter().map(|row| cells(columns, row)));
    all.map(|cells| format!("| {} |\n", cells.join(" | ")))
        .collect()
}

fn html_table(columns: &[Column], rows: &[Vec<String>]) -> String {
    let row = |tag: &str, cells: Vec<String>| {
        let cell = |(column, cell): (&Column, String)| {
            let class = if matches!(column, Column::Number(_)) {
                " class=\"n\""
            } else {
                ""
            };
            format!("<{tag}{class}>{cell}</{tag}>")
        };
        format!(
            "<tr>{}</tr>\n",
            join(columns.iter().zip(cells).map(cell), "")
        )
    };
    let body = join(rows.iter().map(|own| row("td", cells(columns, own))), "");
    format!("<table>{}{body}</table>\n", row("th", titles(columns)))
}

fn titles(columns: &[Column]) -> Vec<String> {
    columns
        .iter()
        .map(|column| column.title().to_owned())
        .collect()
}

fn cells(columns: &[Column], row: &[String]) -> Vec<String> {
    let cell = |(column, cell): (&Column, &String)| match column {
        Column::Name(_) => code(cell),
        _ => escape(cell),
    };
    columns.iter().zip(row).map(cell).collect()
}

fn items(names: &[String], more: &Option<String>) -> impl Iterator<Item = String> {
    names.iter().map(|name| code(name)).chain(more.clone())
}

fn code(name: &str) -> String {
    if name.is_empty() {
        String::new()
    } else {
        format!("<code>{}</code>", escape(name))
    }
}

/// A sentence of ours, whose backticks mark names.
fn sentence(text: &str) -> String {
    let parts: Vec<&str> = text.split('`').collect();
    let part = |(at, part): (usize, &&str)| {
        if at % 2 == 1 && at + 1 < parts.len() {
            code(part)
        } else {
            escape(part)
        }
    };
    parts.iter().enumerate().map(part).collect()
}

/// Text that stays text in both HTML and Markdown.
pub fn escape(text: &str) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    let is_word = |at: Option<usize>| {
        at.and_then(|at| chars.get(at))
            .is_some_and(|c| c.is_alphanumeric())
    };
    let escaped = chars.iter().enumerate().map(|(at, &c)| match c {
        '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => c.to_string(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        _ if "&\"\\`*_[]|~#@$!".contains(c) => format!("&#{};", u32::from(c)),
        _ => c.to_string(),
    });
    escaped.collect()
}
