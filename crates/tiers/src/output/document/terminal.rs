//! A document as lines for a terminal.

use tiers_core::util::text::printable;

use super::{Block, Column, Document};

const WIDEST_COLUMN: usize = 100;

impl Document {
    pub fn to_terminal(&self) -> String {
        let mut lines: Vec<String> = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Heading(text) if !lines.is_empty() => {
                    lines.extend([String::new(), text.clone()])
                }
                Block::Heading(text) | Block::Line(text) => lines.push(text.clone()),
                Block::Names(names, more) => {
                    lines.extend(names.iter().chain(more).map(|name| format!("  {name}")))
                }
                Block::Table(columns, rows) => lines.extend(aligned(columns, rows)),
            }
        }
        lines
            .iter()
            .map(|line| format!("{}\n", printable(line)))
            .collect()
    }
}

fn aligned(columns: &[Column], rows: &[Vec<String>]) -> Vec<String> {
    let titles: Vec<String> = columns
        .iter()
        .map(|column| column.title().to_owned())
        .collect();
    let rows: Vec<Vec<String>> = std::iter::once(&titles)
        .chain(rows)
        .map(|row| {
            row.iter()
                .map(|cell| printable(cell).into_owned())
                .collect()
        })
        .collect();
    let width = |at: usize| {
        rows.iter()
            .map(|row| row[at].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..columns.len())
        .map(|at| width(at).min(WIDEST_COLUMN))
        .collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter()
                .zip(columns)
                .zip(&widths)
                .map(|((cell, column), width)| match column {
                    Column::Number(_) => format!("  {cell:>width$}"),
                    _ => format!("  {cell:<width$}"),
                });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
