//! Writes filtersets that nextest loads cheaply.

use crate::{filterset::Term, util::expr::Expr};

/// A filterset being put together. Each leaf is text that binds at least as tightly as `not`.
pub type FilterExpr = Expr<String>;

/// The finished filterset.
pub fn to_text(spelling: &FilterExpr) -> String {
    let operand = |part: &FilterExpr| match part {
        Expr::And(_) | Expr::Or(_) => format!("({})", to_text(part)),
        _ => to_text(part),
    };
    let chain = |parts: &[FilterExpr], operator: &str| {
        let parts: Vec<_> = parts.iter().map(operand).collect();
        let is_short = parts.iter().map(String::len).sum::<usize>() < 70;
        parts.join(&format!("{}{operator} ", if is_short { ' ' } else { '\n' }))
    };
    match spelling {
        Expr::Const(value) => if *value { "all()" } else { "none()" }.to_owned(),
        Expr::Leaf(leaf) => leaf.clone(),
        Expr::Not(inner) => format!("not {}", operand(inner)),
        Expr::And(parts) => chain(parts, "&"),
        Expr::Or(parts) => chain(parts, "|"),
    }
}

/// The finished filterset on one line.
pub fn to_line(spelling: &FilterExpr) -> String {
    to_text(spelling).replace('\n', " ")
}

/// A part of a user's filter, for quoting in a message.
pub fn quote_part(part: &Expr<Term>, filter_text: &str) -> String {
    to_line(&part.substitute(&|term| Expr::Leaf(filter_text[term.span.clone()].to_owned())))
}

/// A filterset that somebody else wrote, untouched.
pub fn verbatim(filter: &str) -> FilterExpr {
    Expr::Leaf(format!("({})", filter.trim()))
}
