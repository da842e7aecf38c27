//! nextest filtersets, parsed by nextest's own parser and judged one term at a time.

use nextest_filtering::{ParsedExpr, ParsedLeaf, errors::ParseSingleError};

use super::{Filter, Predicate, Term};
use crate::util::expr::{Expr, MAX_DEPTH, SyntaxError};

/// nextest overflows a Windows main thread's stack near 6,300 terms.
const MAX_TERMS: usize = 2_000;

impl Filter {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        check_size(text)?;
        let parsed = ParsedExpr::parse(text).map_err(|errors| describe(errors.first(), text))?;
        Ok(Self {
            text: text.to_owned(),
            expr: convert(&parsed, text)?,
        })
    }
}

/// nextest's parser recurses, so sizes are checked before it runs.
fn check_size(text: &str) -> Result<(), SyntaxError> {
    let refuse = |message: String| Err(SyntaxError::new(message, 0..text.len()));
    if text.matches('(').count() > MAX_TERMS {
        return refuse(format!(
            "a filter may have at most {MAX_TERMS} terms and other parentheses; \
             list exact ids under `tests`"
        ));
    }
    // The depth inside each open parenthesis, and the run of negations that stands before the next
    // thing.
    let (mut open, mut negations, mut escaped) = (Vec::new(), 0, false);
    for c in text
        .replace("not", "!")
        .chars()
        .filter(|c| !c.is_whitespace())
    {
        let depth = open.last().unwrap_or(&0) + negations;
        match c {
            _ if depth > MAX_DEPTH => {
                return refuse(format!("a filter may nest at most {MAX_DEPTH} deep"));
            }
            '(' if !escaped => open.push(depth + 1),
            ')' if !escaped => _ = open.pop(),
            _ => {}
        }
        negations = if c == '!' { negations + 1 } else { 0 };
        escaped = c == '\\' && !escaped;
    }
    Ok(())
}

fn describe(error: Option<&ParseSingleError>, text: &str) -> SyntaxError {
    use miette::Diagnostic;
    let Some(error) = error else {
        return SyntaxError::new("invalid filterset", 0..text.len());
    };
    let label = error.labels().and_then(|mut labels| labels.next());
    let span = label
        .as_ref()
        .map(|label| label.offset()..label.offset() + label.len());
    SyntaxError {
        message: format!("invalid filterset: {error}"),
        span: span
            .filter(|span| text.get(span.clone()).is_some())
            .unwrap_or(0..text.len()),
        help: label.and_then(|label| label.label().map(str::to_owned)),
    }
}

/// Constants are kept, not folded: every term must stay in the tree to be judged and respelled.
fn convert(parsed: &ParsedExpr, text: &str) -> Result<Expr<Term>, SyntaxError> {
    let negated = |inner| convert(inner, text).map(|inner| Expr::Not(Box::new(inner)));
    // Chains lean left and may be thousands long, so they are walked rather than recursed into.
    let mut parts = Vec::new();
    let mut rest = parsed;
    let is_union = matches!(parsed, ParsedExpr::Union(..));
    loop {
        let (left, right) = match rest {
            ParsedExpr::Union(_, left, right) if is_union => (left, convert(right, text)?),
            ParsedExpr::Intersection(_, left, right) if !is_union => (left, convert(right, text)?),
            ParsedExpr::Difference(_, left, right) if !is_union => (left, negated(right)?),
            _ => break,
        };
        parts.push(right);
        rest = left;
    }
    let first = match rest {
        ParsedExpr::Set(leaf) => convert_leaf(leaf, text)?,
        ParsedExpr::Not(_, inner) => negated(inner)?,
        ParsedExpr::Parens(inner) => convert(inner, text)?,
        chain => convert(chain, text)?,
    };
    if parts.is_empty() {
        return Ok(first);
    }
    parts.push(first);
    parts.reverse();
    Ok(if is_union {
        Expr::Or(parts)
    } else {
        Expr::And(parts)
    })
}

fn convert_leaf(leaf: &ParsedLeaf, text: &str) -> Result<Expr<Term>, SyntaxError> {
    let (function, predicate, argument) = match leaf.clone() {
        ParsedLeaf::All => return Ok(Expr::Const(true)),
        ParsedLeaf::None => return Ok(Expr::Const(false)),
        ParsedLeaf::Default(call) => {
            let span = call.offset()..call.offset() + call.len();
            return Ok(Expr::Leaf(Term {
                predicate: Predicate::Default,
                span,
            }));
        }
        ParsedLeaf::Group(_, span) => {
            let message = "nextest does not allow `group()` in a profile's filter";
            return Err(SyntaxError::new(
                message,
                span.offset()..span.offset() + span.len(),
            ));
        }
        ParsedLeaf::Test(matcher, span) => ("test", Predicate::Test(matcher), span),
        ParsedLeaf::Kind(matcher, span) => ("kind", Predicate::Kind(matcher), span),
        ParsedLeaf::Binary(matcher, span) => ("binary", Predicate::Binary(matcher), span),
        ParsedLeaf::BinaryId(matcher, span) => ("binary_id", Predicate::BinaryId(matcher), span),
        ParsedLeaf::Package(matcher, span) => ("package", Predicate::Package(matcher), span),
        ParsedLeaf::Deps(matcher, span) => ("deps", Predicate::Deps(matcher), span),
        ParsedLeaf::Rdeps(matcher, span) => ("rdeps", Predicate::Rdeps(matcher), span),
        ParsedLeaf::Platform(platform, span) => (
            "platform",
            Predicate::Platform {
                host: platform.to_string() == "host",
            },
            span,
        ),
    };
    // nextest's span covers the argument alone.
    let after = argument.offset() + argument.len();
    let start = text[..argument.offset()].rfind(function).unwrap_or(0);
    let end = text[after..]
        .find(')')
        .map_or(text.len(), |at| after + at + 1);
    Ok(Expr::Leaf(Term {
        predicate,
        span: start..end,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_keep_their_place_in_the_text() {
        let text = "test(/a(b)/ ) | not (kind(lib) - binary_id (x::y)) & all()";
        let filter = Filter::parse(text).unwrap();
        let terms: Vec<_> = filter
            .expr
            .leaves()
            .iter()
            .map(|term| &text[term.span.clone()])
            .collect();
        assert_eq!(terms, ["test(/a(b)/ )", "kind(lib)", "binary_id (x::y)"]);
    }

    #[test]
    fn oversized_filters_are_refused_before_parsing() {
        let chain = |terms: usize| vec!["test(a)"; terms].join("|");
        assert_eq!(
            Filter::parse(&chain(MAX_TERMS))
                .unwrap()
                .expr
                .leaves()
                .len(),
            MAX_TERMS
        );
        assert!(
            Filter::parse(&format!(
                "test(/{}/)",
                ["cannot", "\\("].repeat(99).join("|")
            ))
            .is_ok()
        );
        for text in [
            chain(MAX_TERMS + 1),
            "!".repeat(100_000),
            "(".repeat(1_000),
            "not ".repeat(100_000),
        ] {
            assert!(
                Filter::parse(&text)
                    .unwrap_err()
                    .message
                    .contains("at most")
            );
        }
    }

    #[test]
    fn an_error_keeps_nextests_span() {
        assert_eq!(
            ["test(a) && all()", "all() | group(db)"]
                .map(|text| Filter::parse(text).unwrap_err().span),
            [8..10, 14..16]
        );
    }

    #[test]
    fn a_filter_may_nest_up_to_the_limit() {
        let nested = |depth| format!("{}all(){}", "(".repeat(depth - 1), ")".repeat(depth - 1));
        assert_eq!(
            [MAX_DEPTH, MAX_DEPTH + 1].map(|n| Filter::parse(&nested(n)).is_ok()),
            [true, false]
        );
        // An escaped parenthesis closes nothing, and a depth can be passed in one step.
        for hidden in [
            "(test(/\\)/)|".repeat(MAX_DEPTH + 1),
            "(!".repeat(MAX_DEPTH),
        ] {
            assert!(
                Filter::parse(&hidden)
                    .unwrap_err()
                    .message
                    .contains("nest at most")
            );
        }
    }

    #[test]
    fn operators_keep_their_meaning_in_a_mixed_chain() {
        let verdict = |text| {
            Filter::parse(text)
                .unwrap()
                .expr
                .evaluate_partially(&|_| None)
                .unwrap()
        };
        let texts = [
            "none() & all() | none()",
            "all() - all() | none()",
            "(all() | none()) & all()",
        ];
        assert_eq!(texts.map(verdict), [false, false, true]);
    }
}
