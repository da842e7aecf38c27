//! Boolean expressions over any kind of leaf.
//!
//! A tier's `select` and a nextest filterset are both such expressions. The leaves of the first are
//! marker names, and those of the second are terms such as `test(=a)`.

use serde::{Deserialize, Serialize};

use crate::{Span, TestSet};

/// How deep `not` and parentheses may nest. The functions here recurse, so the parsers enforce this
/// limit to keep them from overflowing the stack.
pub const MAX_DEPTH: usize = 64;

/// An error in a `select` or a filterset. The span is relative to the text of the expression.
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

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

/// A boolean expression. [`Expr::and`], [`Expr::or`] and `!` simplify as they build one; use the
/// variants directly to keep every operand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expr<Leaf> {
    Const(bool),
    Leaf(Leaf),
    Not(Box<Self>),
    And(Vec<Self>),
    Or(Vec<Self>),
}

impl<Leaf> Expr<Leaf> {
    /// Joins `operands` with `and`. Constants are folded away, and nested `and`s are flattened.
    pub fn and(operands: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for operand in operands {
            match operand {
                Self::Const(true) => {}
                Self::Const(false) => return Self::Const(false),
                Self::And(nested) => kept.extend(nested),
                other => kept.push(other),
            }
        }
        match kept.len() {
            0 => Self::Const(true),
            1 => kept.remove(0),
            _ => Self::And(kept),
        }
    }

    /// Joins `operands` with `or`. Constants are folded away, and nested `or`s are flattened.
    pub fn or(operands: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for operand in operands {
            match operand {
                Self::Const(false) => {}
                Self::Const(true) => return Self::Const(true),
                Self::Or(nested) => kept.extend(nested),
                other => kept.push(other),
            }
        }
        match kept.len() {
            0 => Self::Const(false),
            1 => kept.remove(0),
            _ => Self::Or(kept),
        }
    }

    /// Replaces each leaf with the expression that `replace` returns for it, and simplifies.
    pub fn substitute<New>(&self, replace: &impl Fn(&Leaf) -> Expr<New>) -> Expr<New> {
        match self {
            Self::Const(value) => Expr::Const(*value),
            Self::Leaf(leaf) => replace(leaf),
            Self::Not(inner) => !inner.substitute(replace),
            Self::And(operands) => {
                Expr::and(operands.iter().map(|operand| operand.substitute(replace)))
            }
            Self::Or(operands) => {
                Expr::or(operands.iter().map(|operand| operand.substitute(replace)))
            }
        }
    }

    /// Evaluates the expression when `value_of` knows only some leaves, and returns `None` for the
    /// others. The result is `None` if the known leaves do not decide it.
    ///
    /// With `a` false and `b` unknown, `a and b` is `Some(false)`, but `a or b` is `None`.
    pub fn evaluate_partially(&self, value_of: &impl Fn(&Leaf) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Const(value) => Some(*value),
            Self::Leaf(leaf) => value_of(leaf),
            Self::Not(inner) => inner.evaluate_partially(value_of).map(|value| !value),
            Self::And(operands) => {
                all_true(operands, |operand| operand.evaluate_partially(value_of))
            }
            Self::Or(operands) => {
                any_true(operands, |operand| operand.evaluate_partially(value_of))
            }
        }
    }

    /// Evaluates the expression for `test_count` tests at once, and returns those for which it is
    /// true. `tests_of` does the same for one leaf.
    pub fn evaluate(&self, test_count: usize, tests_of: &impl Fn(&Leaf) -> TestSet) -> TestSet {
        match self {
            Self::Const(true) => all_tests(test_count),
            Self::Const(false) => TestSet::with_capacity(test_count),
            Self::Leaf(leaf) => tests_of(leaf),
            Self::Not(inner) => {
                let mut tests = inner.evaluate(test_count, tests_of);
                tests.toggle_range(..);
                tests
            }
            Self::And(operands) => {
                let mut tests = all_tests(test_count);
                for operand in operands {
                    tests.intersect_with(&operand.evaluate(test_count, tests_of));
                }
                tests
            }
            Self::Or(operands) => {
                let mut tests = TestSet::with_capacity(test_count);
                for operand in operands {
                    tests.union_with(&operand.evaluate(test_count, tests_of));
                }
                tests
            }
        }
    }

    /// The operands of the outermost operator. A leaf or a constant has none.
    pub fn children(&self) -> &[Self] {
        match self {
            Self::Const(_) | Self::Leaf(_) => &[],
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::And(operands) | Self::Or(operands) => operands,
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

/// Like [`Iterator::all`], for a `condition` that may be unknown. One false item decides the
/// result. Without one, any unknown item makes the result unknown.
fn all_true<T>(
    items: impl IntoIterator<Item = T>,
    condition: impl Fn(T) -> Option<bool>,
) -> Option<bool> {
    let mut result = Some(true);
    for item in items {
        match condition(item) {
            Some(true) => {}
            Some(false) => return Some(false),
            None => result = None,
        }
    }
    result
}

/// Like [`Iterator::any`], for a `condition` that may be unknown. One true item decides the result.
/// Without one, any unknown item makes the result unknown.
pub(crate) fn any_true<T>(
    items: impl IntoIterator<Item = T>,
    condition: impl Fn(T) -> Option<bool>,
) -> Option<bool> {
    let mut result = Some(false);
    for item in items {
        match condition(item) {
            Some(true) => return Some(true),
            Some(false) => {}
            None => result = None,
        }
    }
    result
}

fn all_tests(test_count: usize) -> TestSet {
    let mut tests = TestSet::with_capacity(test_count);
    tests.insert_range(..);
    tests
}

#[cfg(test)]
mod tests {
    use super::{Expr::Leaf, *};

    #[test]
    fn nested_chains_of_one_kind_are_flattened() {
        assert_eq!(
            Expr::or([Expr::or([Leaf(1), Leaf(2)]), Leaf(3)]),
            Expr::Or(vec![Leaf(1), Leaf(2), Leaf(3)])
        );
        assert_eq!(
            Expr::and([Leaf(1), Expr::and([Leaf(2), Leaf(3)])]),
            Expr::And(vec![Leaf(1), Leaf(2), Leaf(3)])
        );
    }
}
