//! What can be read off Rust's tokens, whatever macro they stand in.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::Lit;
use tiers_core::{hints::DependsOn, pick::Vocabulary};

use super::attributes::depends_on;

/// syn's parser recurses, and so does everything here.
const MAX_NESTING: usize = 256;

pub fn is_nested_too_deeply(tokens: &TokenStream) -> bool {
    let mut pending = vec![(tokens.clone(), 0)];
    while let Some((tokens, depth)) = pending.pop() {
        if depth > MAX_NESTING {
            return true;
        }
        for token in tokens {
            if let TokenTree::Group(group) = token {
                pending.push((group.stream(), depth + 1));
            }
        }
    }
    false
}

/// What a whole file mentions.
#[derive(Default)]
pub struct Mentions {
    pub vocabulary: Vocabulary,
    /// The arguments of `include!`, `include_str!` and `include_bytes!`.
    pub included: BTreeSet<String>,
}

impl Mentions {
    pub fn add(&mut self, tokens: TokenStream) {
        let mut in_include = false;
        for token in tokens {
            match token {
                TokenTree::Ident(name) => {
                    let name = name.to_string();
                    in_include =
                        ["include", "include_str", "include_bytes"].contains(&name.as_str());
                    self.vocabulary.add_identifier(&name);
                }
                TokenTree::Literal(literal) => {
                    if let Some(text) = string_of(literal) {
                        self.vocabulary.add_string(&text);
                    }
                }
                TokenTree::Group(group) => {
                    if in_include {
                        self.included.extend(first_string(group.stream()));
                    }
                    match doc_comment(&group) {
                        Some(text) => self.add_doc_comment(&text),
                        None => self.add(group.stream()),
                    }
                }
                TokenTree::Punct(punct) => in_include &= punct.as_char() == '!',
            }
        }
    }

    /// Prose reads no file, but an example in it is a doctest, whose quoted strings may.
    fn add_doc_comment(&mut self, text: &str) {
        for quoted in text
            .split('"')
            .skip(1)
            .step_by(2)
            .filter(|quoted| quoted.contains(char::is_alphanumeric))
        {
            self.vocabulary.add_string(quoted);
        }
    }
}

/// The text of `[doc = "…"]`, which is what a doc comment is lexed as.
fn doc_comment(group: &Group) -> Option<String> {
    let mut tokens = group.stream().into_iter();
    let is_doc = matches!(tokens.next()?, TokenTree::Ident(name) if name == "doc");
    if group.delimiter() != Delimiter::Bracket || !is_doc {
        return None;
    }
    first_string(tokens.skip(1).collect())
}

/// The string literal that `tokens` start with.
pub fn first_string(tokens: TokenStream) -> Option<String> {
    match tokens.into_iter().next()? {
        TokenTree::Literal(literal) => string_of(literal),
        _ => None,
    }
}

fn string_of(literal: proc_macro2::Literal) -> Option<String> {
    match Lit::new(literal) {
        Lit::Str(text) => Some(text.value()),
        Lit::ByteStr(bytes) => String::from_utf8(bytes.value()).ok(),
        Lit::CStr(text) => text.value().into_string().ok(),
        _ => None,
    }
}

/// What stands in a macro's input or definition.
#[derive(Default)]
pub struct MacroTokens {
    pub identifiers: BTreeSet<String>,
    /// The most that any `cfg` among the tokens depends on.
    pub depends_on: DependsOn,
}

impl MacroTokens {
    pub fn of(tokens: TokenStream) -> Self {
        let mut found = Self::default();
        found.add(tokens);
        found
    }

    fn add(&mut self, tokens: TokenStream) {
        let mut previous = String::new();
        for token in tokens {
            match token {
                TokenTree::Ident(name) => {
                    previous = name.to_string().trim_start_matches("r#").to_owned();
                    self.identifiers.insert(previous.clone());
                }
                TokenTree::Group(group) => {
                    if previous == "cfg" || previous == "cfg_attr" {
                        let is_comma = |token: &TokenTree| token.to_string() == ",";
                        let predicate =
                            group.stream().into_iter().take_while(|token| !is_comma(token));
                        self.depends_on = self.depends_on.max(depends_on(predicate.collect()));
                    }
                    previous.clear();
                    self.add(group.stream());
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }
}
