//! Turns a filterset that we have put together into text for nextest.

use super::Term;
use crate::util::expr::Expr;

/// Operands that are this long together, in bytes, are written one on each line.
const LINE_BREAK_BYTES: usize = 70;

/// A filterset being put together. Each leaf is text that needs no parentheses after `not`: a
/// single term, or something that is in parentheses already.
pub type FilterExpr = Expr<String>;

/// The text of the filterset. A long chain of `&` or `|` takes several lines.
pub fn to_text(expr: &FilterExpr) -> String {
    match expr {
        Expr::Const(true) => "all()".to_owned(),
        Expr::Const(false) => "none()".to_owned(),
        Expr::Leaf(text) => text.clone(),
        Expr::Not(inner) => format!("not {}", operand_text(inner)),
        Expr::And(operands) => chain_text(operands, "&"),
        Expr::Or(operands) => chain_text(operands, "|"),
    }
}

fn operand_text(operand: &FilterExpr) -> String {
    match operand {
        Expr::And(_) | Expr::Or(_) => format!("({})", to_text(operand)),
        _ => to_text(operand),
    }
}

fn chain_text(operands: &[FilterExpr], operator: &str) -> String {
    let texts: Vec<String> = operands.iter().map(operand_text).collect();
    let length: usize = texts.iter().map(String::len).sum();
    if length < LINE_BREAK_BYTES {
        texts.join(&format!(" {operator} "))
    } else {
        texts.join(&format!("\n{operator} "))
    }
}

/// The text of the filterset, on one line.
pub fn to_line(expr: &FilterExpr) -> String {
    to_text(expr).replace('\n', " ")
}

/// A part of a user's filter on one line, for quoting in a message. `filter_text` is the text of
/// the whole filter, which the spans of the terms point into.
pub fn quote_part(part: &Expr<Term>, filter_text: &str) -> String {
    let expr = part.substitute(&|term| Expr::Leaf(filter_text[term.span.clone()].to_owned()));
    to_line(&expr)
}

/// A filterset that somebody else wrote, in parentheses so that it can be used as an operand.
pub fn verbatim(filter: &str) -> FilterExpr {
    Expr::Leaf(format!("({})", filter.trim()))
}
