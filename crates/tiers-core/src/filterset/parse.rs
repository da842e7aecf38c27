//! Parses a filterset with nextest's own parser, and converts the result into an [`Expr`] whose
//! terms we can evaluate, quote and rewrite one at a time.

use miette::{Diagnostic, SourceSpan};
use nextest_filtering::{ParsedExpr, ParsedLeaf, errors::ParseSingleError};

use super::{Filter, Predicate, Term};
use crate::{
    Span,
    util::expr::{Expr, MAX_DEPTH, SyntaxError},
};

/// nextest overflows a Windows main thread's stack near 6,300 terms.
const MAX_TERMS: usize = 2_000;

type ConvertResult = Result<Expr<Term>, SyntaxError>;

impl Filter {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        check_size(text)?;
        let parsed = ParsedExpr::parse(text).map_err(|errors| first_error(&errors, text))?;
        Ok(Self {
            text: text.to_owned(),
            expr: convert(&parsed, text)?,
        })
    }
}

/// nextest's parser recurses, so a filter that could overflow the stack is refused before it runs.
fn check_size(text: &str) -> Result<(), SyntaxError> {
    if text.matches('(').count() > MAX_TERMS {
        let message = format!(
            "a filter may have at most {MAX_TERMS} terms and other parentheses; \
             list exact ids under `tests`"
        );
        return Err(SyntaxError::new(message, 0..text.len()));
    }
    if nests_too_deep(text) {
        let message = format!("a filter may nest at most {MAX_DEPTH} deep");
        return Err(SyntaxError::new(message, 0..text.len()));
    }
    Ok(())
}

/// Estimates the nesting of `text` without parsing it, and compares that with [`MAX_DEPTH`].
///
/// Each open parenthesis is one level, and so is each negation. In `not (test(a) | !!test(b))`, `a`
/// is three deep and `b` is five deep. The argument of a term is skipped, since it may hold
/// parentheses that do not pair up, as in `test(/[)]/)`.
fn nests_too_deep(text: &str) -> bool {
    // For each parenthesis that is still open, the depth inside it.
    let mut open_depths = Vec::new();
    // How many negations stand directly before the current word or parenthesis.
    let mut negations = 0;

    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let depth = open_depths.last().unwrap_or(&0) + negations;
        if depth > MAX_DEPTH {
            return true;
        }
        let word_length = rest
            .find(|c: char| !c.is_ascii_alphabetic() && c != '_')
            .unwrap_or(rest.len());
        let (token, after) = rest.split_at(word_length.max(first.len_utf8()));
        rest = after.trim_start();

        negations = if token == "!" || token == "not" {
            negations + 1
        } else {
            0
        };
        match token {
            "(" => open_depths.push(depth + 1),
            ")" => open_depths.truncate(open_depths.len().saturating_sub(1)),
            "not" | "and" | "or" => {}
            _ if word_length > 0 && depth == MAX_DEPTH => return true,
            _ if word_length > 0 => rest = skip_argument(rest).trim_start(),
            _ => {}
        }
    }
    false
}

/// What follows the parenthesized argument that `text` starts with, or `text` if there is none.
fn skip_argument(text: &str) -> &str {
    let Some(argument) = text.strip_prefix('(') else {
        return text;
    };
    match argument.trim_start().strip_prefix('/') {
        Some(regex) => skip_past(skip_past(regex, '/'), ')'),
        None => skip_past(argument, ')'),
    }
}

/// What follows the first `end` in `text` that no backslash escapes.
fn skip_past(text: &str, end: char) -> &str {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c == end {
            break;
        }
        if c == '\\' {
            chars.next();
        }
    }
    chars.as_str()
}

/// The first of nextest's errors. It points at all of `text` unless nextest gives a valid span.
fn first_error(errors: &[ParseSingleError], text: &str) -> SyntaxError {
    let Some(nextest_error) = errors.first() else {
        return SyntaxError::new("invalid filterset", 0..text.len());
    };
    let mut error = SyntaxError::new(format!("invalid filterset: {nextest_error}"), 0..text.len());
    if let Some(label) = nextest_error.labels().and_then(|mut labels| labels.next()) {
        let span = to_span(*label.inner());
        if text.get(span.clone()).is_some() {
            error.span = span;
        }
        error.help = label.label().map(str::to_owned);
    }
    error
}

/// Converts nextest's tree into ours.
///
/// This builds the variants of [`Expr`] directly, because `Expr::and` and `Expr::or` would fold
/// `test(a) | all()` into a constant. Every term must stay in the tree, so that the guard can check
/// it and [`Filter::text_for_nextest`] can rewrite it.
fn convert(parsed: &ParsedExpr, text: &str) -> ConvertResult {
    match parsed {
        ParsedExpr::Set(leaf) => convert_leaf(leaf, text),
        ParsedExpr::Parens(inner) => convert(inner, text),
        ParsedExpr::Not(_, inner) => convert_negated(inner, text),
        ParsedExpr::Union(..) => convert_union(parsed, text),
        ParsedExpr::Intersection(..) | ParsedExpr::Difference(..) => {
            convert_intersection(parsed, text)
        }
    }
}

fn convert_negated(parsed: &ParsedExpr, text: &str) -> ConvertResult {
    Ok(Expr::Not(Box::new(convert(parsed, text)?)))
}

/// Converts a chain such as `a | b | c` into one `Or`.
///
/// nextest parses it as `(a | b) | c`, so its tree is as deep as the chain is long, which may be
/// thousands of terms. We therefore loop down the left side and do not recurse into it.
fn convert_union(chain: &ParsedExpr, text: &str) -> ConvertResult {
    let mut operands = Vec::new();
    let mut rest = chain;
    while let ParsedExpr::Union(_, left, right) = rest {
        operands.push(convert(right, text)?);
        rest = left;
    }
    operands.push(convert(rest, text)?);
    operands.reverse();
    Ok(Expr::Or(operands))
}

/// Like [`convert_union`], for a chain such as `a & b - c`, which becomes `a and b and not c`.
fn convert_intersection(chain: &ParsedExpr, text: &str) -> ConvertResult {
    let mut operands = Vec::new();
    let mut rest = chain;
    loop {
        match rest {
            ParsedExpr::Intersection(_, left, right) => {
                operands.push(convert(right, text)?);
                rest = left;
            }
            ParsedExpr::Difference(_, left, right) => {
                operands.push(convert_negated(right, text)?);
                rest = left;
            }
            _ => break,
        }
    }
    operands.push(convert(rest, text)?);
    operands.reverse();
    Ok(Expr::And(operands))
}

fn convert_leaf(leaf: &ParsedLeaf, text: &str) -> ConvertResult {
    let (predicate, nextest_span) = match leaf.clone() {
        ParsedLeaf::All => return Ok(Expr::Const(true)),
        ParsedLeaf::None => return Ok(Expr::Const(false)),
        ParsedLeaf::Group(_, span) => {
            let message = "nextest does not allow `group()` in a profile's filter";
            return Err(SyntaxError::new(message, to_span(span)));
        }
        ParsedLeaf::Default(span) => (Predicate::Default, span),
        ParsedLeaf::Test(matcher, span) => (Predicate::Test(matcher), span),
        ParsedLeaf::Kind(matcher, span) => (Predicate::Kind(matcher), span),
        ParsedLeaf::Binary(matcher, span) => (Predicate::Binary(matcher), span),
        ParsedLeaf::BinaryId(matcher, span) => (Predicate::BinaryId(matcher), span),
        ParsedLeaf::Package(matcher, span) => (Predicate::Package(matcher), span),
        ParsedLeaf::Deps(matcher, span) => (Predicate::Deps(matcher), span),
        ParsedLeaf::Rdeps(matcher, span) => (Predicate::Rdeps(matcher), span),
        ParsedLeaf::Platform(platform, span) => {
            let host = platform.to_string() == "host";
            (Predicate::Platform { host }, span)
        }
    };
    let span = span_of_call(&predicate, to_span(nextest_span), text);
    Ok(Expr::Leaf(Term { predicate, span }))
}

/// The span of a whole call, such as `test(=a)`. nextest's span covers only the argument, so it is
/// widened to the function's name on the left and to the closing parenthesis on the right.
fn span_of_call(predicate: &Predicate, nextest_span: Span, text: &str) -> Span {
    let function = match predicate {
        // `default()` has no argument, and nextest's span is already the whole call.
        Predicate::Default => return nextest_span,
        Predicate::Test(_) => "test",
        Predicate::Kind(_) => "kind",
        Predicate::Binary(_) => "binary",
        Predicate::BinaryId(_) => "binary_id",
        Predicate::Package(_) => "package",
        Predicate::Deps(_) => "deps",
        Predicate::Rdeps(_) => "rdeps",
        Predicate::Platform { .. } => "platform",
    };
    let start = text[..nextest_span.start].rfind(function).unwrap_or(0);
    let end = match text[nextest_span.end..].find(')') {
        Some(offset) => nextest_span.end + offset + 1,
        None => text.len(),
    };
    start..end
}

fn to_span(span: SourceSpan) -> Span {
    span.offset()..span.offset() + span.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(text: &str) -> SyntaxError {
        Filter::parse(text).unwrap_err()
    }

    fn chain_of(terms: usize) -> String {
        vec!["test(a)"; terms].join("|")
    }

    /// The parentheses of `all()` itself are the innermost level.
    fn nested_to(depth: usize) -> String {
        format!("{}all(){}", "(".repeat(depth - 1), ")".repeat(depth - 1))
    }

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
        let longest = Filter::parse(&chain_of(MAX_TERMS)).unwrap();
        assert_eq!(longest.expr.leaves().len(), MAX_TERMS);

        // Neither the `not` in a word nor an escaped parenthesis adds up to deep nesting.
        let regex = ["cannot", "\\("].repeat(99).join("|");
        assert!(Filter::parse(&format!("test(/{regex}/)")).is_ok());

        for (case, text) in [
            ("too many terms", chain_of(MAX_TERMS + 1)),
            ("too many `!`", "!".repeat(100_000)),
            ("too many `(`", "(".repeat(1_000)),
            ("too many `not`", "not ".repeat(100_000)),
        ] {
            assert!(error_of(&text).message.contains("at most"), "{case}");
        }
    }

    #[test]
    fn an_error_keeps_nextests_span() {
        assert_eq!(error_of("test(a) && all()").span, 8..10);
        assert_eq!(error_of("all() | group(db)").span, 14..16);
    }

    #[test]
    fn a_filter_may_nest_up_to_the_limit() {
        assert!(Filter::parse(&nested_to(MAX_DEPTH)).is_ok());
        assert!(Filter::parse(&nested_to(MAX_DEPTH + 1)).is_err());

        for (case, text) in [
            (
                "an escaped `)` closes nothing",
                "(test(/\\)/)|".repeat(MAX_DEPTH + 1),
            ),
            ("negations and parentheses add up", "(!".repeat(MAX_DEPTH)),
        ] {
            assert!(error_of(&text).message.contains("nest at most"), "{case}");
        }
    }

    #[test]
    fn operators_keep_their_meaning_in_a_mixed_chain() {
        for (text, expected) in [
            ("none() & all() | none()", false),
            ("all() - all() | none()", false),
            ("(all() | none()) & all()", true),
        ] {
            let filter = Filter::parse(text).unwrap();
            assert_eq!(
                filter.expr.evaluate_partially(&|_| None),
                Some(expected),
                "{text}"
            );
        }
    }

    #[test]
    fn a_parenthesis_in_an_argument_does_not_hide_the_nesting() {
        for term in ["test(/[)]/)", "test(a\\))", "test(a(/)", "test(/\\/[)]/)"] {
            let level = format!("{}({term} | ", "!".repeat(30));
            let nested =
                |levels: usize| format!("{}all(){}", level.repeat(levels), ")".repeat(levels));
            assert!(Filter::parse(&nested(2)).is_ok(), "{term}");
            let error = Filter::parse(&nested(3)).unwrap_err();
            assert!(error.message.contains("nest at most"), "{term}: {error}");
        }
    }
}
