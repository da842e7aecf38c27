//! Boolean expressions. A tier's `select` and a nextest filterset differ only in their leaves.

use crate::{Span, TestSet};

/// How deep `not` and parentheses may nest. It keeps every recursion here off the end of the stack.
pub const MAX_DEPTH: usize = 64;

/// A fault in a `select` or a filterset. The span is relative to the expression.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl SyntaxError {
    pub(crate) fn new(message: impl Into<String>, span: Span) -> Self {
        Self {
            message: message.into(),
            span,
            help: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr<Leaf> {
    Const(bool),
    Leaf(Leaf),
    Not(Box<Self>),
    And(Vec<Self>),
    Or(Vec<Self>),
}

impl<Leaf> Expr<Leaf> {
    /// The conjunction of `parts`, with constants folded away.
    pub fn and(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::fold(parts, true)
    }

    /// The disjunction of `parts`, with constants folded away.
    pub fn or(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::fold(parts, false)
    }

    fn fold(parts: impl IntoIterator<Item = Self>, neutral: bool) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Const(value) if value == neutral => {}
                Self::Const(value) => return Self::Const(value),
                Self::And(inner) if neutral => kept.extend(inner),
                Self::Or(inner) if !neutral => kept.extend(inner),
                other => kept.push(other),
            }
        }
        match kept.len() {
            0 | 1 => kept.pop().unwrap_or(Self::Const(neutral)),
            _ if neutral => Self::And(kept),
            _ => Self::Or(kept),
        }
    }

    /// Replaces each leaf by an expression.
    pub fn substitute<New>(&self, leaf: &impl Fn(&Leaf) -> Expr<New>) -> Expr<New> {
        match self {
            Self::Const(value) => Expr::Const(*value),
            Self::Leaf(own) => leaf(own),
            Self::Not(inner) => !inner.substitute(leaf),
            Self::And(parts) => Expr::and(parts.iter().map(|part| part.substitute(leaf))),
            Self::Or(parts) => Expr::or(parts.iter().map(|part| part.substitute(leaf))),
        }
    }

    /// The verdict when only some leaves are known; `None` if it depends on the others.
    pub fn evaluate_partially(&self, leaf: &impl Fn(&Leaf) -> Option<bool>) -> Option<bool> {
        let chain = |parts: &[Self], neutral| {
            let mut verdict = Some(neutral);
            for part in parts {
                match part.evaluate_partially(leaf) {
                    Some(value) if value == neutral => {}
                    None => verdict = None,
                    decisive => return decisive,
                }
            }
            verdict
        };
        match self {
            Self::Const(value) => Some(*value),
            Self::Leaf(own) => leaf(own),
            Self::Not(inner) => inner.evaluate_partially(leaf).map(|value| !value),
            Self::And(parts) => chain(parts, true),
            Self::Or(parts) => chain(parts, false),
        }
    }

    /// The members among `len` tests, given the members of each leaf.
    pub fn evaluate(&self, len: usize, leaf: &impl Fn(&Leaf) -> TestSet) -> TestSet {
        let combine = |parts: &[Self], neutral, merge: fn(&mut TestSet, &TestSet)| {
            let mut set = Self::Const(neutral).evaluate(len, leaf);
            parts
                .iter()
                .for_each(|part| merge(&mut set, &part.evaluate(len, leaf)));
            set
        };
        match self {
            Self::Const(value) => {
                let mut set = TestSet::with_capacity(len);
                set.set_range(.., *value);
                set
            }
            Self::Leaf(own) => leaf(own),
            Self::Not(inner) => {
                let mut set = inner.evaluate(len, leaf);
                set.toggle_range(..);
                set
            }
            Self::And(parts) => combine(parts, true, TestSet::intersect_with),
            Self::Or(parts) => combine(parts, false, TestSet::union_with),
        }
    }

    pub fn children(&self) -> &[Self] {
        match self {
            Self::Const(_) | Self::Leaf(_) => &[],
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::And(parts) | Self::Or(parts) => parts,
        }
    }

    /// The leaves, left to right.
    pub fn leaves(&self) -> Vec<&Leaf> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            _ => self.children().iter().flat_map(Self::leaves).collect(),
        }
    }
}

impl<Leaf> std::ops::Not for Expr<Leaf> {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Const(value) => Self::Const(!value),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_chains_of_one_kind_are_flattened() {
        let [a, b, c] = [1, 2, 3].map(Expr::Leaf);
        let flat = vec![a.clone(), b.clone(), c.clone()];
        assert_eq!(
            Expr::or([Expr::or([a.clone(), b.clone()]), c.clone()]),
            Expr::Or(flat.clone())
        );
        assert_eq!(Expr::and([a, Expr::and([b, c])]), Expr::And(flat));
    }
}
