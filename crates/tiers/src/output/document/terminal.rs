//! Prints a document as lines for a terminal.

use tiers_core::util::text::printable;

use super::{Block, Column, Document, Table};

/// A longer cell is printed whole, but the other cells of its column are not padded to match.
const MAX_COLUMN_WIDTH: usize = 100;

impl Document {
    /// The document as text that holds nothing for a terminal to act on.
    pub fn to_terminal(&self) -> String {
        let mut lines: Vec<String> = Vec::new();
        for block in &self.blocks {
            match block {
                Block::Heading(text) => {
                    if !lines.is_empty() {
                        lines.push(String::new());
                    }
                    lines.push(text.clone());
                }
                Block::Line(text) => lines.push(text.clone()),
                Block::Names(list) => {
                    for item in list.names.iter().chain(&list.remainder()) {
                        lines.push(format!("  {item}"));
                    }
                }
                Block::Table(table) => lines.extend(table_lines(table)),
            }
        }
        lines
            .iter()
            .map(|line| format!("{}\n", printable(line)))
            .collect()
    }
}

fn table_lines(table: &Table) -> Vec<String> {
    // Escaping makes a cell longer, so it comes before the widths are measured.
    let mut rows = vec![table.titles()];
    for row in &table.rows {
        rows.push(
            row.iter()
                .map(|cell| printable(cell).into_owned())
                .collect(),
        );
    }
    let widths: Vec<usize> = (0..table.columns.len())
        .map(|column_index| column_width(&rows, column_index))
        .collect();
    rows.iter()
        .map(|row| aligned_row(row, &table.columns, &widths))
        .collect()
}

fn column_width(rows: &[Vec<String>], column_index: usize) -> usize {
    let cell_widths = rows.iter().map(|row| row[column_index].chars().count());
    cell_widths.max().unwrap_or(0).min(MAX_COLUMN_WIDTH)
}

fn aligned_row(row: &[String], columns: &[Column], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, column, width) in itertools::izip!(row, columns, widths) {
        line += &match column {
            Column::Number(_) => format!("  {cell:>width$}"),
            Column::Name(_) | Column::Text(_) => format!("  {cell:<width$}"),
        };
    }
    line.trim_end().to_owned()
}
