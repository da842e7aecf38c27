//! What can be read off Rust's tokens, whatever macro they stand in.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::Lit;
use tiers_core::{inventory::hints::DependsOn, plan::pick::FileReferences};

use super::attributes::depends_on;

/// syn's parser recurses, and so does everything here.
const MAX_NESTING: usize = 256;
const INCLUDES: [&str; 3] = ["include", "include_str", "include_bytes"];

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
    pub references: FileReferences,
    /// The arguments of `include!`, `include_str!` and `include_bytes!`.
    pub included: BTreeSet<String>,
    /// The values of `#[path]`, wherever it stands, as in the body of a function.
    pub moved_modules: BTreeSet<String>,
}

impl Mentions {
    pub fn add(&mut self, tokens: TokenStream) {
        let mut last_name = String::new();
        for token in tokens {
            match token {
                TokenTree::Ident(name) => {
                    last_name = name.to_string();
                    self.references.add_identifier(&last_name);
                }
                TokenTree::Literal(literal) => {
                    if let Some(text) = string_of(literal) {
                        self.references.add_string(&text);
                    }
                }
                TokenTree::Group(group) => self.add_group(&std::mem::take(&mut last_name), &group),
                TokenTree::Punct(punct) if punct.as_char() == '!' => {}
                TokenTree::Punct(_) => last_name.clear(),
            }
        }
    }

    /// `callee` is the name that stands right before `group`, if one does.
    fn add_group(&mut self, callee: &str, group: &Group) {
        let first = first_string(group.stream());
        if INCLUDES.contains(&callee) {
            self.included.extend(first.clone());
        }
        if let Some(value) = attribute_value(group, "path") {
            self.moved_modules.extend(first_string(value));
        }
        if let Some(value) = attribute_value(group, "doc") {
            return self.add_documentation(value);
        }
        let is_separator = match first.as_deref() {
            Some(".") => callee == "join" || is_string_method(callee),
            Some("..") => is_string_method(callee),
            _ => false,
        };
        if is_separator {
            self.add(group.stream().into_iter().skip(1).collect());
        } else {
            self.add(group.stream());
        }
    }

    /// Prose reads no file, but an example in it is a doctest, whose strings may.
    fn add_documentation(&mut self, value: TokenStream) {
        let Some(text) = first_string(value.clone()) else {
            // An included page is one known file, and so no hint of others that have its name.
            let mut within = Self::default();
            within.add(value.clone());
            if within.included.is_empty() {
                self.add(value);
            }
            return self.included.extend(within.included);
        };
        let parts: Vec<&str> = text.split('"').collect();
        for pair in parts.chunks_exact(2) {
            let follows_prose =
                pair[0].trim_end().ends_with(char::is_alphabetic) && pair[0].ends_with(' ');
            if !follows_prose && pair[1].contains(char::is_alphanumeric) {
                self.references.add_string(pair[1]);
            }
        }
    }
}

fn is_string_method(name: &str) -> bool {
    let stems = [
        "contains",
        "find",
        "push_str",
        "replace",
        "split",
        "strip_",
        "trim_",
        "_with",
        "write_str",
    ];
    stems.iter().any(|stem| name.contains(stem))
}

/// What follows the `=` in `[name = …]`. A doc comment is lexed as `[doc = "…"]`.
fn attribute_value(group: &Group, name: &str) -> Option<TokenStream> {
    if group.delimiter() != Delimiter::Bracket {
        return None;
    }
    let mut tokens = group.stream().into_iter();
    let is_named = matches!(tokens.next()?, TokenTree::Ident(ident) if ident == name);
    let is_assigned = matches!(tokens.next()?, TokenTree::Punct(punct) if punct.as_char() == '=');
    (is_named && is_assigned).then(|| tokens.collect())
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
                        let predicate = group
                            .stream()
                            .into_iter()
                            .take_while(|token| !is_comma(token));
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
