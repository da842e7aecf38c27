//! Parses and evaluates a tier's `select`, such as `not slow and (db or http)`.
//!
//! `not` binds tightest and `or` loosest. The parser has one method for each rule of this grammar:
//!
//! ```text
//! or      = and { "or" and }
//! and     = operand { "and" operand }
//! operand = "all" | "not" operand | "(" or ")" | MARKER
//! ```

use std::{fmt, iter::Peekable};

use itertools::Itertools;

use crate::{
    Span,
    id::MarkerName,
    util::{
        expr::{Expr, MAX_DEPTH, SyntaxError},
        text::did_you_mean,
    },
};

/// Words that can never name a marker.
pub const KEYWORDS: [&str; 4] = ["all", "and", "not", "or"];
/// This leaves room for `and not MARKER` for each of the 500 markers that tiers.toml may define.
const MAX_TOKENS: usize = 2_000;

/// A parsed `select`. It is displayed as it was written, with white space collapsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Select {
    text: String,
    pub expr: Expr<MarkerName>,
}

impl Select {
    /// Parses `text`, in which only `markers` may be named.
    pub fn parse(text: &str, markers: &[&str]) -> Result<Self, SyntaxError> {
        Self::parse_with(text, Some(markers))
    }

    /// Parses an expression from the ledger. It may name any marker, since its markers may no
    /// longer be defined.
    pub fn parse_recorded(text: &str) -> Result<Self, SyntaxError> {
        Self::parse_with(text, None)
    }

    fn parse_with(text: &str, known_markers: Option<&[&str]>) -> Result<Self, SyntaxError> {
        let tokens = tokenize(text);
        if let Some(one_too_many) = tokens.get(MAX_TOKENS) {
            let message =
                format!("a selection may have at most {MAX_TOKENS} words and parentheses");
            return Err(one_too_many.error(message));
        }

        let mut parser = Parser {
            tokens: tokens.into_iter().peekable(),
            known_markers,
            end_of_text: text.len()..text.len(),
        };
        let expr = parser.parse_or(0)?;
        if let Some(leftover) = parser.tokens.next() {
            return Err(leftover.unexpected("`and` or `or`"));
        }
        Ok(Self {
            text: text.split_whitespace().join(" "),
            expr,
        })
    }

    /// True if a test is selected. `has_marker` says which markers the test has.
    pub fn matches(&self, has_marker: impl Fn(&MarkerName) -> bool) -> bool {
        self.expr.evaluate_partially(&|name| Some(has_marker(name))) == Some(true)
    }

    /// True if having `marker` is enough to keep a test out, whatever other markers it has.
    ///
    /// `not (slow or db)` excludes `slow`. `not slow or db` does not, because it selects a test
    /// that has both.
    pub fn excludes(&self, marker: &str) -> bool {
        let is_selected = self.expr.evaluate_partially(&|name| {
            if **name == *marker { Some(true) } else { None }
        });
        is_selected == Some(false)
    }
}

impl fmt::Display for Select {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// True if `c` can be part of a word in a `select`.
pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

/// A word, or any other single character that is not white space.
struct Token<'a> {
    text: &'a str,
    span: Span,
}

impl Token<'_> {
    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(message, self.span.clone())
    }

    fn unexpected(&self, expected: &str) -> SyntaxError {
        self.error(format!("expected {expected}, found `{}`", self.text))
    }
}

fn tokenize(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut chars = text.char_indices().peekable();
    while let Some((start, first)) = chars.next() {
        if first.is_whitespace() {
            continue;
        }
        let mut end = start + first.len_utf8();
        if is_name_char(first) {
            while let Some((_, next)) = chars.next_if(|&(_, c)| is_name_char(c)) {
                end += next.len_utf8();
            }
        }
        tokens.push(Token {
            text: &text[start..end],
            span: start..end,
        });
    }
    tokens
}

/// In its methods, `depth` is the number of `not`s and parentheses around the current token.
struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<Token<'a>>>,
    /// `None` if any marker may be named.
    known_markers: Option<&'a [&'a str]>,
    /// Where an error points if the text ends too early.
    end_of_text: Span,
}

type ParseResult = Result<Expr<MarkerName>, SyntaxError>;

impl Parser<'_> {
    /// Consumes the next token if it is `keyword`, and says whether it was.
    fn eat(&mut self, keyword: &str) -> bool {
        self.tokens.next_if(|token| token.text == keyword).is_some()
    }

    fn parse_or(&mut self, depth: usize) -> ParseResult {
        let mut operands = vec![self.parse_and(depth)?];
        while self.eat("or") {
            operands.push(self.parse_and(depth)?);
        }
        Ok(Expr::or(operands))
    }

    fn parse_and(&mut self, depth: usize) -> ParseResult {
        let mut operands = vec![self.parse_operand(depth)?];
        while self.eat("and") {
            operands.push(self.parse_operand(depth)?);
        }
        Ok(Expr::and(operands))
    }

    fn parse_operand(&mut self, depth: usize) -> ParseResult {
        let Some(token) = self.tokens.next() else {
            let message = "expected a marker name or `all`";
            return Err(SyntaxError::new(message, self.end_of_text.clone()));
        };
        if depth > MAX_DEPTH {
            return Err(token.error(format!("nested more than {MAX_DEPTH} deep")));
        }
        match token.text {
            "all" => Ok(Expr::Const(true)),
            "not" => Ok(!self.parse_operand(depth + 1)?),
            "(" => {
                let inner = self.parse_or(depth + 1)?;
                self.expect_closing_parenthesis(&token)?;
                Ok(inner)
            }
            _ => Ok(Expr::Leaf(self.marker_name(&token)?)),
        }
    }

    fn expect_closing_parenthesis(&mut self, opening: &Token<'_>) -> Result<(), SyntaxError> {
        match self.tokens.next() {
            Some(token) if token.text == ")" => Ok(()),
            Some(token) => Err(token.unexpected("`and`, `or` or `)`")),
            None => Err(opening.error("this `(` is never closed")),
        }
    }

    fn marker_name(&self, token: &Token<'_>) -> Result<MarkerName, SyntaxError> {
        let name = token.text;
        if KEYWORDS.contains(&name) || !name.starts_with(is_name_char) {
            let help = "combine marker names with `and`, `or`, `not` and parentheses";
            return Err(token.unexpected("a marker name or `all`").with_help(help));
        }
        if let Some(known_markers) = self.known_markers
            && !known_markers.contains(&name)
        {
            let help = did_you_mean(name, known_markers.iter().copied().chain(["all"]));
            return Err(token
                .error(format!("unknown marker `{name}`"))
                .with_help(help));
        }
        Ok(name.into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn parse(text: &str) -> Result<Select, SyntaxError> {
        Select::parse(text, &["a", "b", "slow", "needs-db"])
    }

    fn error_of(text: &str) -> SyntaxError {
        parse(text).unwrap_err()
    }

    #[test]
    fn not_binds_tightest_and_or_loosest() {
        let select = parse("not a and b or needs-db").unwrap();
        for (markers, expected) in [
            (vec!["b"], true),
            (vec!["a", "needs-db"], true),
            (vec!["a", "b"], false),
            (vec![], false),
        ] {
            let is_selected = select.matches(|name| markers.contains(&&**name));
            assert_eq!(is_selected, expected, "{markers:?}");
        }
    }

    #[test]
    fn a_marker_excludes_only_when_it_decides_alone() {
        assert!(parse("not (slow or a)").unwrap().excludes("slow"));
        assert!(!parse("not slow or a").unwrap().excludes("slow"));
    }

    #[test]
    fn errors_point_at_the_word() {
        let typo = error_of("a and not slwo");
        assert_eq!(typo.span, 10..14);
        assert_eq!(typo.help.unwrap(), "did you mean `slow`?");

        for text in ["a and &", "a and or"] {
            let help = error_of(text).help.unwrap();
            assert!(help.starts_with("combine"), "{text}");
        }

        assert_eq!(error_of("a b").span, 2..3);
        assert_eq!(error_of("(a or b").span, 0..1);
        assert_eq!(error_of("a and").span, 5..5);

        assert!(error_of(&"(".repeat(2_000)).message.contains("nested"));
        assert!(error_of(&"(".repeat(2_001)).message.contains("at most"));
    }

    /// Up to eight words, valid or not, each followed by a space.
    fn any_text() -> impl Strategy<Value = String> {
        const WORDS: &[&str] = &[
            "a", "b", "and", "or", "not", "all", "(", ")", " ", "é", "\n", "&", "\u{0}",
        ];
        let word = prop::sample::select(WORDS).prop_map(|word| format!("{word} "));
        prop::collection::vec(word, 0..=8).prop_map(|words| words.concat())
    }

    proptest! {
        // Every run tries the same cases, and a failure writes no file.
        #![proptest_config(ProptestConfig {
            cases: 5_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_parses_or_points_inside_itself(text in any_text()) {
            match parse(&text) {
                Ok(select) => prop_assert_eq!(parse(&select.to_string())?, select),
                Err(error) => prop_assert!(text.get(error.span).is_some()),
            }
        }
    }

    #[test]
    fn an_expression_may_nest_up_to_the_limit() {
        let deepest = format!("{}a", "not ".repeat(MAX_DEPTH));
        assert!(parse(&deepest).is_ok());
        assert!(parse(&format!("not {deepest}")).is_err());
    }
}
