//! A tier's `select`: `and`, `or`, `not` and parentheses over marker names and `all`.

use std::{fmt, iter::Peekable};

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
/// Room for `and not` before every marker that there may be.
const MAX_TOKENS: usize = 2_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Select {
    /// As written, with white space collapsed.
    text: String,
    pub expr: Expr<MarkerName>,
}

impl Select {
    /// Parses `text`, in which only `markers` may be named.
    pub fn parse(text: &str, markers: &[&str]) -> Result<Self, SyntaxError> {
        Self::parse_with(text, Some(markers))
    }

    /// Parses an expression from the ledger, whose markers may be gone by now.
    pub fn parse_recorded(text: &str) -> Result<Self, SyntaxError> {
        Self::parse_with(text, None)
    }

    fn parse_with(text: &str, markers: Option<&[&str]>) -> Result<Self, SyntaxError> {
        let tokens = tokens(text);
        if let Some((_, span)) = tokens.get(MAX_TOKENS) {
            let message =
                format!("a selection may have at most {MAX_TOKENS} words and parentheses");
            return Err(SyntaxError::new(message, span.clone()));
        }
        let mut parser = Parser {
            tokens: tokens.into_iter().peekable(),
            markers,
            end: text.len(),
        };
        let expr = parser.or(0)?;
        if let Some((word, span)) = parser.tokens.next() {
            return Err(SyntaxError::new(
                format!("expected `and` or `or`, found `{word}`"),
                span,
            ));
        }
        Ok(Self {
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
            expr,
        })
    }

    pub fn matches(&self, carries: impl Fn(&MarkerName) -> bool) -> bool {
        self.expr.evaluate_partially(&|name| Some(carries(name))) == Some(true)
    }

    /// Whether carrying `marker` is enough to keep a test out.
    pub fn excludes(&self, marker: &str) -> bool {
        self.expr
            .evaluate_partially(&|name| (**name == *marker).then_some(true))
            == Some(false)
    }
}

impl fmt::Display for Select {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

fn tokens(text: &str) -> Vec<(&str, Span)> {
    let mut spans: Vec<Span> = Vec::new();
    let mut in_word = false;
    for (at, c) in text.char_indices() {
        match spans.last_mut() {
            Some(word) if in_word && is_name_char(c) => word.end += c.len_utf8(),
            _ if c.is_whitespace() => {}
            _ => spans.push(at..at + c.len_utf8()),
        }
        in_word = is_name_char(c);
    }
    spans
        .into_iter()
        .map(|span| (&text[span.clone()], span))
        .collect()
}

struct Parser<'a> {
    tokens: Peekable<std::vec::IntoIter<(&'a str, Span)>>,
    markers: Option<&'a [&'a str]>,
    end: usize,
}

type Parsed = Result<Expr<MarkerName>, SyntaxError>;

impl Parser<'_> {
    fn eat(&mut self, wanted: &str) -> bool {
        self.tokens.next_if(|(word, _)| *word == wanted).is_some()
    }

    fn or(&mut self, depth: usize) -> Parsed {
        let mut parts = vec![self.and(depth)?];
        while self.eat("or") {
            parts.push(self.and(depth)?);
        }
        Ok(Expr::or(parts))
    }

    fn and(&mut self, depth: usize) -> Parsed {
        let mut parts = vec![self.atom(depth)?];
        while self.eat("and") {
            parts.push(self.atom(depth)?);
        }
        Ok(Expr::and(parts))
    }

    fn atom(&mut self, depth: usize) -> Parsed {
        let Some((word, span)) = self.tokens.next() else {
            return Err(SyntaxError::new(
                "expected a marker name or `all`",
                self.end..self.end,
            ));
        };
        if depth > MAX_DEPTH {
            return Err(SyntaxError::new(
                format!("nested more than {MAX_DEPTH} deep"),
                span,
            ));
        }
        match word {
            "all" => Ok(Expr::Const(true)),
            "not" => Ok(!self.atom(depth + 1)?),
            "(" => {
                let inner = self.or(depth + 1)?;
                match self.tokens.next() {
                    Some((")", _)) => Ok(inner),
                    Some((word, span)) => Err(SyntaxError::new(
                        format!("expected `and`, `or` or `)`, found `{word}`"),
                        span,
                    )),
                    None => Err(SyntaxError::new("this `(` is never closed", span)),
                }
            }
            _ if KEYWORDS.contains(&word) || !word.starts_with(is_name_char) => Err(SyntaxError {
                help: Some("combine marker names with `and`, `or`, `not` and parentheses".into()),
                ..SyntaxError::new(
                    format!("expected a marker name or `all`, found `{word}`"),
                    span,
                )
            }),
            _ => match self.markers {
                Some(known) if !known.contains(&word) => Err(SyntaxError {
                    help: Some(did_you_mean(word, known.iter().copied().chain(["all"]))),
                    ..SyntaxError::new(format!("unknown marker `{word}`"), span)
                }),
                _ => Ok(Expr::Leaf(word.into())),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Select, SyntaxError> {
        Select::parse(text, &["a", "b", "slow", "needs-db"])
    }

    #[test]
    fn not_binds_tightest_and_or_loosest() {
        let select = parse("not a and b or needs-db").unwrap();
        let matches = |markers: &[&str]| select.matches(|name| markers.contains(&&**name));
        assert!(matches(&["b"]));
        assert!(matches(&["a", "needs-db"]));
        assert!(!matches(&["a", "b"]));
        assert!(!matches(&[]));
    }

    #[test]
    fn a_marker_excludes_only_when_it_decides_alone() {
        assert!(parse("not (slow or a)").unwrap().excludes("slow"));
        assert!(!parse("not slow or a").unwrap().excludes("slow"));
    }

    #[test]
    fn errors_point_at_the_word() {
        let error = parse("a and not slwo").unwrap_err();
        assert_eq!(
            (error.span, error.help.unwrap()),
            (10..14, "did you mean `slow`?".into())
        );
        assert!(["a and &", "a and or"].iter().all(|text| {
            parse(text)
                .unwrap_err()
                .help
                .unwrap()
                .starts_with("combine")
        }));
        assert_eq!(parse("a b").unwrap_err().span, 2..3);
        assert_eq!(parse("(a or b").unwrap_err().span, 0..1);
        assert_eq!(parse("a and").unwrap_err().span, 5..5);
        assert!(
            parse(&"(".repeat(2_000))
                .unwrap_err()
                .message
                .contains("nested")
        );
        assert!(
            parse(&"(".repeat(2_001))
                .unwrap_err()
                .message
                .contains("at most")
        );
    }

    #[test]
    fn any_text_parses_or_points_inside_itself() {
        let words = [
            "a", "b", "and", "or", "not", "all", "(", ")", " ", "é", "\n", "&", "\u{0}",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let text: String = (0..rng.usize(..9))
                .map(|_| format!("{} ", words[rng.usize(..words.len())]))
                .collect();
            match parse(&text) {
                Ok(select) => assert_eq!(parse(&select.to_string()).unwrap(), select),
                Err(error) => assert!(text.get(error.span).is_some(), "{text:?}"),
            }
        }
    }

    #[test]
    fn an_expression_may_nest_up_to_the_limit() {
        let is_valid = |depth| parse(&format!("{}a", "not ".repeat(depth))).is_ok();
        assert_eq!([MAX_DEPTH, MAX_DEPTH + 1].map(is_valid), [true, false]);
    }
}
