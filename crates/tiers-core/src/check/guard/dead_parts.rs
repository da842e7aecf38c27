//! Finds the parts of a filterset that match no test, which are called dead.

use crate::{Span, config::LocatedFilter, filterset::Term, util::expr::Expr};

/// If a filter has more dead parts than this, they become a single finding, without corrections.
pub const MAX_SEPARATE_FINDINGS: usize = 5;

/// A part of a filter, and whether it is there to leave tests out, as in `not PART`.
#[derive(Clone, Copy)]
pub struct Part<'e> {
    pub expr: &'e Expr<Term>,
    pub is_negated: bool,
}

/// The smallest parts of `expr` that are not live.
///
/// In `package(a) & test(gone)`, that is `test(gone)` alone, since it explains why the whole is
/// dead. If both terms match something, but no test matches both, it is the whole `&`.
pub fn find<'e>(expr: &'e Expr<Term>, is_live: &impl Fn(Part<'_>) -> bool) -> Vec<&'e Expr<Term>> {
    find_in(
        Part {
            expr,
            is_negated: false,
        },
        is_live,
    )
}

fn find_in<'e>(part: Part<'e>, is_live: &impl Fn(Part<'_>) -> bool) -> Vec<&'e Expr<Term>> {
    let is_negated = part.is_negated != matches!(part.expr, Expr::Not(_));
    let mut dead_parts = Vec::new();
    for expr in part.expr.children() {
        dead_parts.extend(find_in(Part { expr, is_negated }, is_live));
    }
    if dead_parts.is_empty() && is_expected_to_match(part.expr) && !is_live(part) {
        dead_parts.push(part.expr);
    }
    dead_parts
}

/// False for a part of a filter that is not at fault if it matches no test.
fn is_expected_to_match(part: &Expr<Term>) -> bool {
    // A union is dead only through its parts, which are checked by themselves.
    let is_union = matches!(part, Expr::Or(_));
    // A constant, such as `none()`, has its value whatever tests there are.
    let is_constant = part.evaluate_partially(&|_| None).is_some();
    // What `default()` matches is up to the user's nextest config.
    !is_union && !is_constant && !part.uses_default()
}

/// Where `part` of a filter is in its file, from its first term to its last.
pub fn span_in_file(part: &Expr<Term>, filter: &LocatedFilter) -> Span {
    let terms = part.leaves();
    match (terms.first(), terms.last()) {
        (Some(first), Some(last)) => filter
            .place
            .span_in_file(&(first.span.start..last.span.end)),
        _ => filter.place.whole.clone(),
    }
}
